"""Every example in the docstrings and the manual runs."""

import doctest
import inspect
import re
import runpy
from pathlib import Path

import pytest

import fastdr

ROOT = Path(__file__).parents[2]
PAGES = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
}
PUBLIC = [("fastdr", name) for name in fastdr.__all__] + [
    (f"fastdr.{module}", name)
    for module in fastdr._SUBMODULES
    for name in getattr(fastdr, module).__all__
]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("module", "name"), PUBLIC)
def test_docstring_examples(module, name):
    value = getattr(pytest.importorskip(module), name)
    if not callable(value):
        return
    own = [member for member in vars(value).values() if inspect.isclass(value) and callable(member)]
    text = "\n\n".join(inspect.cleandoc(part.__doc__ or "") for part in [value, *own])
    assert "Examples\n--------\n" in inspect.cleandoc(value.__doc__)
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, None)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("page", PAGES)
def test_manual_examples(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text("\n".join(PAGES[page]), "utf-8")
    assert "fastdr" in script.read_text("utf-8")
    runpy.run_path(str(script), run_name="__main__")


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
