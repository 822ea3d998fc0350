"""The report's prose, above all a methods paragraph that states what was run."""

from collections.abc import Sequence
from typing import Any

from fastdr._comparison.scoring import SCORINGS
from fastdr._comparison.study import parts
from fastdr._files.names import listing
from fastdr._report.validation import samples_counted

# A smaller lead than this is not worth changing classifiers for.
_NOTABLE_GAIN = 0.03

_NAMES = {
    "raw": "the unreduced features",
    "pca": "principal components",
    "pls": "partial least squares (SIMPLS)",
    "ig": "selection by information gain",
    "rp": "Achlioptas random projection",
    "parametric": "parametric class-conditional projection",
    "nonparametric": "nonparametric class-conditional projection",
}


def method_name(method: str) -> str:
    return " joined with ".join(_NAMES[part] for part in parts(method))


def annotation_notes(summary: dict[str, Any]) -> list[str]:
    """What there is to say of the annotations that have no warning of their own."""
    rest = [one for one in summary["annotations"] if not one["warning"]]
    linked = [one["name"] for one in rest if one["is_linked"]]
    free = [one["name"] for one in rest if not one["is_linked"]]
    notes = {
        f"Features that go with the label: {listing(linked)}. Drop any that only records how "
        "samples were collected.": linked,
        f"No clear link with the label: {listing(free)}.": free,
    }
    return [note for note, applies in notes.items() if applies]


def feature_notes(summary: dict[str, Any]) -> list[str]:
    """What must be known to read the leading features rightly."""
    leaders = summary["leading_features"]
    winners = [part for part in parts(summary["best"]["method"]) if part not in ("raw", "rp")]
    notes = {
        "Principal components ignore the labels: these features vary together most, which need "
        "not be by class.": winners[:1] == ["pca"],
        "VIP is variable importance in projection; above 1 is above average.": leaders["measure"]
        == "VIP",
        "The winner ranks no features, so information gain is shown instead.": not leaders["used"],
        f"{leaders['n_tied']:,} features tie at the cut after the first {len(leaders['table']):,}, "
        "so others would have done as well.": leaders["n_tied"],
        "With no clear signal, these may well be noise.": summary["caveat"],
    }
    return [note for note, applies in notes.items() if applies]


def methods_paragraph(summary: dict[str, Any]) -> str:
    data = summary["data"]
    sentences = [
        f"We classified {data['n_samples']:,} samples with {_count(data['n_features'], 'feature')} "
        f"into {len(summary['classes']):,} classes by k nearest neighbours (Euclidean distance), "
        f"using fastdr {summary['versions']['fastdr']} with seed {summary['seed']}.",
        *_preparation(data, summary["settings"]),
        *_search(summary["scores"], data, summary["settings"]),
        *_outcome(summary),
        *_checks(summary),
    ]
    return " ".join(sentences)


def _preparation(data: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    clipped = "clipped to its training range and " * (settings["standardize"] is True)
    steps = {
        f"We set aside {_count(data['n_unlabelled'], 'unlabelled sample')}.": data["n_unlabelled"],
        f"We left out {_left_out(data['left_out'])}.": data["left_out"],
        "Counts were corrected for sequencing depth: each sample was thinned at random to a common "
        "depth, and divided by a size factor.": settings["normalize"],
        "Numeric values were transformed to log2(x + 1).": settings["log"],
        f"We replaced {_count(data['n_missing'], 'missing value')} by the training median or "
        "mode.": data["n_missing"],
        "Categorical features were binarised.": data["n_categorical"],
        f"Each feature was {clipped}standardised.": settings["standardize"],
        "The classifier's inputs were scaled to their training range.": settings["rescale"],
    }
    return [sentence for sentence, applies in steps.items() if applies]


def _search(
    rows: list[dict[str, Any]], data: dict[str, Any], settings: dict[str, Any]
) -> list[str]:
    sizes: dict[str, list[int]] = {}
    for row in rows:
        sizes.setdefault(row["method"], []).append(row["n_components"])
    methods = [
        method_name(method) + _span(own) * (method != "raw") for method, own in sizes.items()
    ]
    folds = f"stratified {settings['n_folds']}-fold cross-validation"
    if settings["cv"] == "given":
        folds = f"cross-validation on {_count(settings['n_folds'], 'given split')}"
    if settings["n_repeats"] > 1:
        folds += f", repeated {settings['n_repeats']:,} times"
    sentences = [
        f"We tried {_series(methods)}, with k = {_series(settings['n_neighbors'])}.",
        f"We scored {_count(len(rows), 'configuration')} by {SCORINGS[settings['scoring']]} in "
        f"{folds}, fitting every step to the training samples of its fold alone.",
    ]
    if settings["n_groups"]:
        sentences.append(
            f"Each of {settings['n_groups']:,} groups of samples, formed by "
            f"{_series(data['grouped_by'])}, stayed in one fold."
        )
    if settings["n_tested"] < data["n_samples"] and settings["cv"] != "given":
        sentences.append(
            f"A random {settings['n_tested']:,} of the samples were tested, and the scores were "
            "weighted back to the sizes of the classes."
        )
    if any("rp" in parts(method) for method in sizes) and settings["rp_runs"] > 1:
        sentences.append(f"Random projection was averaged over {settings['rp_runs']:,} matrices.")
    return sentences


def _outcome(summary: dict[str, Any]) -> list[str]:
    best, settings, estimate = summary["best"], summary["settings"], summary["estimate"]
    size = _span([best["n_components"]]) * (best["method"] != "raw")
    tied = f", tied with {_count(summary['n_tied'] - 1, 'other')}" * (summary["n_tied"] > 1)
    sentences = [
        f"The best configuration used {method_name(best['method'])}{size} and "
        f"k = {best['n_neighbors']}, and scored {best['score']:.3f}{tied}.",
        "After bootstrap bias correction for this choice (Tsamardinos et al. 2018), its expected "
        f"{SCORINGS[settings['scoring']]} is {estimate['score']:.3f} (95% interval "
        f"{estimate['low']:.3f} to {estimate['high']:.3f}); always answering the largest class "
        f"scores {summary['chance']:.3f}.",
    ]
    if summary["p_value"] is not None:
        blind = ", on folds drawn without regard to the labels," * (settings["cv"] != "given")
        sentences.append(
            f"Repeating the whole search on {_count(settings['n_permutations'], 'permutation')} of "
            f"the labels{blind} gave p = {summary['p_value']:.3g}."
        )
    return sentences


def _checks(summary: dict[str, Any]) -> list[str]:
    """The yardstick, the validation and the confounders."""
    n_rows = summary["yardstick"]["n_training_rows"]
    limited = f", fitted to {n_rows:,} training samples of each" if n_rows else ""
    sentences = [
        "For reference, L2-regularised logistic regression (C = 1) on all standardised features "
        f"scored {summary['yardstick']['score']:.3f} on the same folds{limited}."
    ]
    if (validation := summary.get("validation")) and validation["score"] is not None:
        sentences.append(
            "Refitted to all samples, the best configuration scored {score:.3f} (95% interval "
            "{low:.3f} to {high:.3f}) on ".format(**validation)
            + f"{samples_counted(validation)}."
        )
    warned = [one for one in summary["annotations"] if one["warning"]]
    return sentences + [f"{one['warning']} {one['test']}" for one in warned]


def _left_out(reasons: dict[str, str]) -> str:
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        by_reason.setdefault(reason, []).append(name)
    return "; ".join(f"{listing(names)} ({reason})" for reason, names in by_reason.items())


def yardstick_note(summary: dict[str, Any]) -> str | None:
    """A sentence if kNN may be the wrong classifier for these data."""
    score, estimate = summary["yardstick"]["score"], summary["estimate"]["score"]
    if score < estimate + _NOTABLE_GAIN or round(score - summary["best"]["score"], 3) <= 0:
        return None
    return (
        f"Logistic regression scores {score:.3f}, above the winner's expected {estimate:.3f}, so a "
        "linear model may suit these data better than nearest neighbours."
    )


def _span(sizes: list[int]) -> str:
    least = f"{min(sizes):,} to " * (min(sizes) < max(sizes))
    return f" ({least}{_count(max(sizes), 'dimension')})"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _series(items: Sequence[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last
