"""scikit-learn's common checks, on every public estimator."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.drop_in.estimators import NAMES, make


@parametrize_with_checks([make(name) for name in NAMES])
def test_common_check(estimator, check):
    check(estimator)
