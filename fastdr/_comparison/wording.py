"""A comparison's result in words."""

from typing import Any

import numpy as np

from fastdr._comparison.samples import GIVEN, Samples
from fastdr._comparison.scoring import SCORINGS
from fastdr._comparison.study import Study


def configuration(row: Any) -> str:
    method, size, k = row["method"], row["n_components"], row["n_neighbors"]
    unit = ("feature" if method in ("raw", "ig") else "component") + "s" * int(size != 1)
    return f"{method} with {size:,} {unit}, k = {k}"


def headline(result: Any) -> str:
    (score, low, high), study = result.estimate, result._study
    tested = f", from {len(study.tested):,} tested samples" * study.sampled
    return (
        f"Expected {SCORINGS[result.settings['scoring']]} on new samples: {score:.3f} "
        f"(95% interval {low:.3f} to {high:.3f}{tested})"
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


def grouping_note(samples: Samples) -> str | None:
    """A sentence on the groups that were found, beyond any that were given."""
    if not (found := [reason for reason in samples.grouped_by if reason != GIVEN]):
        return None
    sizes = np.bincount(samples.units)
    sizes = sizes[sizes > 1]
    return (
        f"Rows were grouped by {' and by '.join(found)}, so that no row is predicted from its own "
        f"group: {sizes.sum():,} rows form {len(sizes):,} group{'s' * (len(sizes) > 1)}. "
        "To group nothing, give groups=False."
    )


def notes(study: Study) -> list[str]:
    lines = [
        f"Left out column {name!r} ({reason}). To use it as a feature, name it in keep."
        for name, reason in study.left_out.items()
    ]
    if note := grouping_note(study):
        lines.append(note)
    if study.genes is not None:
        lines.append(
            f"The values of {study.genes.sum():,} features were corrected for sequencing depth. "
            "To use them as they are, give normalize=False."
        )
    if study.sampled:
        lines.append(
            f"A random {len(study.tested):,} of the {len(study.codes):,} samples were tested, from "
            "every class, and scores are weighted back to the classes' sizes. To test them all, "
            f"give cv={study.cv}."
        )
    return lines


def summary(result: Any) -> str:
    settings = result.settings
    tied = f" ({result.n_tied} configurations tie)" if result.n_tied > 1 else ""
    lines = [
        headline(result),
        f"Largest class's share: {result.majority_share:.3f}. "
        f"Raw features, at their best k: {result.raw_score:.3f}.",
        caveat(result),
        *result.notes,
        result.p_value
        and f"p = {result.p_value:.3g}, from {settings['n_permutations']:,} permutations.",
        f"Best of {len(result.table):,} configurations: {configuration(result.best)}{tied}.",
        f"\nEach method at its best, in {settings['n_repeats']} x {settings['n_folds']} folds "
        "(optimistic, since the best were picked):",
        result.ranking.to_string(index=False, float_format="{:.3f}".format),
    ]
    return "\n".join(filter(None, lines))
