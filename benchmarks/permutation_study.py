"""How often the permutation test gives p <= 0.05: on noise (its level) and on weak signal (power).

    python -m benchmarks.permutation_study [--sets 1000] [--effect 0]

Each set has 30 features and gets a search of the five default methods, kept small so that thousands
can be run: three sizes, five folds, one random matrix for each repeat, and 19 permutations. It uses
public names alone, so that it also runs on earlier releases.
"""

import argparse

import numpy as np
from sklearn.model_selection import StratifiedKFold

import fastdr

N_FEATURES, N_MARKERS = 30, 5
SCORES = ("accuracy", "balanced_accuracy", "roc_auc")
# The samples or groups in each class, the samples in each group, and whether folds are given.
DESIGNS = {
    "15 + 15": ((15, 15), 1, False),
    "13 + 9": ((13, 9), 1, False),
    "8 + 8 groups of 3": ((8, 8), 3, False),
    "13 + 9, given stratified folds": ((13, 9), 1, True),
}


def p_value(design, scoring, effect, n_repeats, seed):
    """`effect` is how far apart the classes lie on each marker, in standard deviations."""
    (sizes, group_size, is_given), rng = DESIGNS[design], np.random.default_rng(seed)
    groups = np.arange(sum(sizes)).repeat(group_size)
    y = np.repeat([0, 1], sizes)[groups]
    X = rng.normal(size=(sum(sizes), N_FEATURES))[groups] + rng.normal(size=(len(y), N_FEATURES))
    X[:, :N_MARKERS] += effect * np.sqrt(2) * y[:, None]
    folds = {"cv": 5, "n_repeats": n_repeats}
    if is_given:
        folds = {"cv": list(StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y))}
    return fastdr.compare(
        X,
        y,
        n_components=[1, 3, 10],
        groups=groups if group_size > 1 else None,
        scoring=scoring,
        rp_runs=n_repeats,
        n_permutations=19,
        random_state=seed,
        n_jobs=1,
        **folds,
    ).p_value


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=1000)
    parser.add_argument("--effect", type=float, default=0)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--scores", nargs="+", choices=SCORES, default=SCORES)
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=DESIGNS)
    options = parser.parse_args()
    print("| Design |", " | ".join(options.scores), "|")
    for design in options.designs:
        shares = []
        for scoring in options.scores:
            own = design, scoring, options.effect, options.repeats
            p_values = [p_value(*own, seed) for seed in range(options.sets)]
            shares.append(f"{np.mean(np.less_equal(p_values, 0.05)):.1%}")
        print(f"| {design} |", " | ".join(shares), "|", flush=True)


if __name__ == "__main__":
    main()
