"""Scripts as whole processes, on scikit-learn and on fastdr."""

import re
from functools import partial
from pathlib import Path

from benchmarks.harness import Contest, Row
from benchmarks.operations.command import python

MANUAL = Path(__file__).parents[2] / "docs" / "moving-a-script.md"


def same_output(ours, _, theirs):
    assert ours.stdout == theirs.stdout, (ours.stdout, theirs.stdout)


def manual_example():
    """The manual's example, with and without its change of imports."""
    page = MANUAL.read_text("utf-8")
    after = re.search(r"```python\n(.*?)```", page, re.S)[1]
    removed, added = (
        "".join(re.findall(rf"^{sign}(from.*\n)", page, re.M)) for sign in ("-", r"\+")
    )
    peers = {"scikit-learn": partial(python, "-c", after.replace(added, removed))}
    return Contest(partial(python, "-c", after), peers, same_output)


ROWS = [
    Row(
        "A script as a whole process",
        "the manual's example, with its imports changed",
        manual_example,
        slow=True,
        whole_job=True,
    )
]
