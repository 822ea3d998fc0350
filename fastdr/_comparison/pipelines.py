"""A configuration of the comparison as a scikit-learn pipeline."""

from typing import Any

from sklearn.pipeline import FeatureUnion, Pipeline

import fastdr
from fastdr._comparison.study import Study, parts
from fastdr.stages import NeighborVote, OrderedPipeline, RangeScaler, Standardizer, TablePreparer


def build_pipeline(study: Study, method: str, size: int, k: int) -> Pipeline:
    seed = study.matrices(method, 0)[0]
    reducers = [(part, _reducer(part, size, seed)) for part in parts(method)]
    normalize = study.normalize if study.genes is None or study.genes.all() else study.genes
    steps: list[tuple[str, Any]] = [("prepare", TablePreparer(study.log, normalize, study.columns))]
    if study.standardize:
        steps.append(("standardize", Standardizer(clip=study.standardize is True)))
    if method != "raw":
        steps.append(("reduce", FeatureUnion(reducers) if len(reducers) > 1 else reducers[0][1]))
    if study.rescale:
        steps.append(("rescale", RangeScaler()))
    if study.ranks is None:  # A result of format 1 settled ties by the order of its file.
        return Pipeline([*steps, ("knn", fastdr.KNeighborsClassifier(n_neighbors=k))])
    return OrderedPipeline([*steps, ("knn", NeighborVote(n_neighbors=k))])


def _reducer(part: str, size: int, seed: int) -> Any:
    match part:
        case "raw":
            return "passthrough"
        case "pca":
            return fastdr.PCA(size)
        case "pls":
            return fastdr.SIMPLS(size)
        case "ig":
            return fastdr.InfoGainSelector(size, keep=True)
        case "rp":
            return fastdr.AchlioptasProjection(size, random_state=seed)
    return fastdr.ClassConditionalProjection(size, method=part)
