"""A comparison's result in words."""

from typing import Any

from fastdr._comparison.scoring import SCORINGS


def cell(row: Any) -> str:
    method, size, k = row["method"], row["n_components"], row["n_neighbors"]
    unit = ("feature" if method in ("raw", "ig") else "component") + "s" * int(size != 1)
    return f"{method} with {size:,} {unit}, k = {k}"


def headline(result: Any) -> str:
    score, low, high = result.estimate
    return (
        f"Expected {SCORINGS[result.settings['scoring']]} on new samples: {score:.3f} "
        f"(95% interval {low:.3f} to {high:.3f})"
    )


def caveat(result: Any) -> str | None:
    if result.estimate.low > result.chance:
        return None
    accuracy = result.settings["scoring"] == "accuracy"
    baseline = "the largest class's share" if accuracy else "the score of guessing"
    return (
        f"The interval {'includes' if result.estimate.high >= result.chance else 'lies below'} "
        f"{baseline} ({result.chance:.3f}), so these data do not show that the classes can be "
        "told apart better than by always answering the largest one."
    )


def summary(result: Any) -> str:
    settings = result.settings
    tied = f" ({result.n_tied} cells tie)" if result.n_tied > 1 else ""
    lines = [
        headline(result),
        f"Largest class's share: {result.majority_share:.3f}. "
        f"Raw features, at their best k: {result.raw_score:.3f}.",
        caveat(result),
        result.p_value
        and f"p = {result.p_value:.3g}, from {settings['n_permutations']:,} permutations.",
        f"Best of {len(result.table):,} cells: {cell(result.best)}{tied}.",
        f"\nEach method at its best, in {settings['n_repeats']} x {settings['n_folds']} folds "
        "(optimistic, since the best were picked):",
        result.ranking.to_string(index=False, float_format="{:.3f}".format),
    ]
    return "\n".join(filter(None, lines))
