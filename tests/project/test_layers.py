"""Imports point one way, and the heavy libraries stay where they belong."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import fastdr

PACKAGE = Path(fastdr.__file__).parent
FILES = sorted(PACKAGE.rglob("*.py"))
# A folder may import from those before it.
ORDER = [
    "_machine",
    "_linalg",
    "_input",
    "_sklearn",
    "_neighbors",
    "_pca",
    "_pls",
    "_projection",
    "_gain",
    "_factors",
    "_steps",
    "stages",
    "_comparison",
    "_files",
    "datasets",
    "plots",
    "_report",
    "_workflow",
    "_papers",
    "_cli",
    "__main__",
    "__init__",
]
# Below these, only a subject's estimators may import scikit-learn.
FIRST_WITH_SKLEARN = ORDER.index("stages")


def imports(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def parts(file):
    return file.relative_to(PACKAGE).with_suffix("").parts


def parsed(file):
    return ast.parse(file.read_text(encoding="utf-8"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: "/".join(parts(file)))
def test_imports(file):
    folder, tree = parts(file)[0], parsed(file)
    for library, *path in imports(tree.body):
        if library == "fastdr" and path and path[0] in ORDER:
            assert ORDER.index(path[0]) <= ORDER.index(folder), path
    for library, *path in imports(ast.walk(tree)):
        if library in ("numba", "llvmlite"):
            assert folder == "_machine" or "kernels" in parts(file), library
        if library in ("sklearn", "matplotlib") and ORDER.index(folder) < FIRST_WITH_SKLEARN:
            assert folder == "_sklearn" or "estimators" in parts(file), library
        if library == "sklearn" and folder != "_sklearn":
            assert not any(name.startswith("_") and name != "__version__" for name in path), path


def test_no_module_imports_itself_however_indirectly():
    modules = {parts(file): file for file in FILES}
    graph = {
        module: {
            candidate
            for library, *path in imports(parsed(file).body)
            for candidate in (tuple(path), tuple(path[:-1]))
            if library == "fastdr" and candidate in modules
        }
        for module, file in modules.items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(modules)


def test_type_checkers_see_every_public_name():
    tree = parsed(PACKAGE / "__init__.py")
    seen = {
        path[-1]: ".".join(path[1:-1]) for path in imports(ast.walk(tree)) if path[0] == "fastdr"
    }
    assert seen == fastdr._HOMES | dict.fromkeys(fastdr._SUBMODULES, "")
