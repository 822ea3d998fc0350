"""Time the example of docs/moving-a-script.md as a whole process, before and after the move."""

import re
from functools import partial
from pathlib import Path

from benchmarks.harness import Contest, describe, race
from benchmarks.operations.command import python

PAGE = (Path(__file__).parents[1] / "docs" / "moving-a-script.md").read_text()


def same_output(ours, _, theirs):
    assert ours.stdout == theirs.stdout, (ours.stdout, theirs.stdout)


if __name__ == "__main__":
    after = re.search(r"```python\n(.*?)```", PAGE, re.S)[1]
    removed, added = (
        "".join(re.findall(rf"^{sign}(from.*\n)", PAGE, re.M)) for sign in ("-", r"\+")
    )
    peers = {"scikit-learn": partial(python, "-c", after.replace(added, removed))}
    print(describe(race(Contest(partial(python, "-c", after), peers, same_output), budget=10)))
