"""From a comparison's winner, fitted as a pipeline, to its model."""

from typing import Any

import numpy as np

import fastdr
from fastdr._comparison.model import Model, Reduction
from fastdr._comparison.result import Findings
from fastdr._comparison.scale_check import MOST_FEATURES, spaced
from fastdr._steps.encoding import sources


def refit(result: Findings) -> tuple[Any, Model]:
    """The winner fitted to all samples, as a pipeline and as a model."""
    pipeline = result.pipeline().fit(result._as_given(), result.y)
    return pipeline, model_of(pipeline, result)


def model_of(pipeline: Any, result: Findings) -> Model:
    steps, values = pipeline.named_steps, result._study.values
    prepare, reducer = steps["prepare"], steps.get("reduce")
    behind = sources(values.shape[1], prepare.levels_)
    reducers = [part for _, part in getattr(reducer, "transformer_list", [(None, reducer)])]
    reductions = [_reduction(part, len(behind)) for part in reducers]
    is_normalised = getattr(prepare, "depth_weights_", None) is not None

    # A winner that selects features keeps those, and a few more by which to check new samples.
    kept = np.arange(values.shape[1])
    if result.best["method"] == "ig" and not is_normalised:
        selected = np.asarray(reductions[0].columns)
        kept = np.union1d(behind[selected], spaced(kept, MOST_FEATURES))
        reductions = [Reduction(columns=np.isin(behind, kept).cumsum()[selected] - 1)]
    is_kept = np.isin(behind, kept)

    is_feature, names = getattr(prepare, "columns", None), result._sample_names
    about = {
        "winner": result.best.iloc[:3].to_dict(),
        "settings": result.settings,
        "has_names": result._feature_names is not None,
        # Pipelines that were pickled by release 0.1.0 tie only where distances are exactly equal.
        "rounding_ties": hasattr(pipeline, "order_"),
        "version": fastdr.__version__,
    }
    return Model(
        about,
        is_feature=np.ones(values.shape[1], bool) if is_feature is None else np.asarray(is_feature),
        feature_names=result._columns().to_numpy(),
        positions=kept,
        levels={int(kept.searchsorted(j)): one for j, one in prepare.levels_.items() if j in kept},
        values=values if is_kept.all() else values.take(kept, axis=1),
        codes=result._study.codes,
        classes=pipeline.classes_,
        case_names=np.arange(len(values)) if names is None else names,
        order=getattr(pipeline, "order_", np.arange(len(values))),
        fill=prepare.fill_[kept],
        reductions=reductions,
        depth=np.array(prepare.depth_) if is_normalised else None,
        depth_weights=prepare.depth_weights_ if is_normalised else None,
        scaling=steps["standardize"].scaling_.compress(is_kept, 1)
        if "standardize" in steps
        else None,
        rescaling=steps["rescale"].scaling_ if "rescale" in steps else None,
    )


def _reduction(reducer: Any, width: int) -> Reduction:
    if hasattr(reducer, "get_support"):
        return Reduction(columns=reducer.get_support(indices=True))
    if hasattr(reducer, "seed_"):
        return Reduction(seed_and_size=np.array([reducer.seed_, reducer.n_components_], np.uint64))
    if hasattr(reducer, "x_weights_"):
        return Reduction(centre=reducer.x_mean_, axes=np.ascontiguousarray(reducer.x_weights_.T))
    if hasattr(reducer, "components_"):
        return Reduction(centre=reducer.mean_, axes=np.ascontiguousarray(reducer.components_))
    return Reduction(columns=np.arange(width))
