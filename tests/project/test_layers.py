"""Imports point one way."""

import ast
from pathlib import Path

import pytest

import fastdr

PACKAGE = Path(fastdr.__file__).parent
LAYERS = [
    {"_machine"},
    {"_kernels"},
    {"_algorithms"},
    {"_validation", "_categories"},
    {"_functions"},
    {"_estimators", "stages"},
    {"_comparison"},
    {"_files", "datasets", "plots", "_report"},
    {"_cli", "__main__", "__init__"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


def imports(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize(
    "file", sorted(PACKAGE.rglob("*.py")), ids=lambda file: str(file.relative_to(PACKAGE))
)
def test_imports(file):
    level = LEVEL[file.relative_to(PACKAGE).with_suffix("").parts[0]]
    tree = ast.parse(file.read_text(encoding="utf-8"))
    # A result's `plot` and `save` reach up when called, so only imports at the top are ordered.
    for library, *path in imports(tree.body):
        if library == "fastdr" and path:
            assert LEVEL.get(path[0], 0) <= level, path
    for library, *path in imports(ast.walk(tree)):
        if library in ("numba", "llvmlite"):
            assert level <= LEVEL["_kernels"], library
        if library in ("sklearn", "matplotlib"):
            assert level >= LEVEL["_estimators"], library
        if library == "sklearn":
            assert not any(name.startswith("_") and name != "__version__" for name in path), path


def test_type_checkers_see_every_public_name():
    tree = ast.parse((PACKAGE / "__init__.py").read_text(encoding="utf-8"))
    seen = {
        path[-1]: ".".join(path[1:-1]) for path in imports(ast.walk(tree)) if path[0] == "fastdr"
    }
    assert seen == fastdr._HOMES | dict.fromkeys(fastdr._SUBMODULES, "")
