import numpy as np
import pytest
import sklearn
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.random_projection import SparseRandomProjection as Original

from fastdr import SparseRandomProjection
from fastdr._projection import legacy_sampling, sparse_projection
from tests.projection.inputs import DTYPES, LAYOUTS, around, arranged, counts

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataDimensionalityWarning")

DENSITIES = ["auto", 0.001, 0.01, 1 / 3, 0.99, 1]
CONTAINERS = [sparse.csr_matrix, sparse.csr_array, sparse.csc_array, sparse.coo_matrix]
WITH_THREADS = settings(
    max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def assert_same(ours, theirs):
    assert (type(ours), ours.dtype) == (type(theirs), theirs.dtype)
    tolerance = 100 * np.finfo(theirs.dtype).eps * abs(dense(theirs)).max()
    assert_allclose(dense(ours), dense(theirs), rtol=0, atol=tolerance)


def both(X, size, **options):
    return [
        kind(size, random_state=0, **options).fit(X) for kind in (SparseRandomProjection, Original)
    ]


@pytest.mark.parametrize("density", DENSITIES)
@pytest.mark.parametrize("n_features", [1, 2, 100, 256, 257, 20_000])
@pytest.mark.parametrize("bits", [np.random.MT19937, np.random.PCG64])
def test_same_matrix_and_same_generator_afterwards(density, n_features, bits):
    X = np.ones((1, n_features), np.float32 if n_features == 256 else np.float64)
    ours, theirs = (
        kind(12, density=density, random_state=np.random.RandomState(bits(1))).fit(X)
        for kind in (SparseRandomProjection, Original)
    )
    assert type(ours.components_) is type(theirs.components_)
    assert_array_equal(dense(ours.components_), dense(theirs.components_), strict=True)
    assert ours.random_state.random() == theirs.random_state.random()
    assert vars(ours).keys() == vars(theirs).keys() | {"backend_"}
    assert (ours.density_, ours.backend_) == (theirs.density_, "fastdr")


def test_this_numpy_gets_the_compiled_sampler():
    sample = legacy_sampling.sampler(np.random.RandomState(0), 1000, original=None)
    assert_array_equal(sample(500), np.random.RandomState(0).permutation(1000)[:500])


@WITH_THREADS
@given(
    around(8, 16, 32, 64),
    around(8, 16, 300),
    around(8),
    st.sampled_from(DENSITIES),
    st.tuples(DTYPES, DTYPES),
    LAYOUTS,
    st.integers(1, 3),
)
def test_dense_input(threads, n_rows, n_features, size, density, dtypes, layout, n_threads):
    threads(n_threads)
    X = counts((n_rows, n_features))
    ours, theirs = both(X.astype(dtypes[0]), size, density=density)
    X = arranged(X.astype(dtypes[1]), layout)
    assert_same(ours.transform(X), theirs.transform(X))


@WITH_THREADS
@given(
    around(16),
    around(100),
    around(8),
    st.sampled_from(DENSITIES),
    st.tuples(DTYPES, DTYPES),
    st.sampled_from(CONTAINERS),
    st.booleans(),
    st.integers(1, 3),
)
def test_sparse_input(
    threads, n_rows, n_features, size, density, dtypes, container, dense_output, n_threads
):
    threads(n_threads)
    X = counts((n_rows, n_features), filled=0.2)
    ours, theirs = both(X.astype(dtypes[0]), size, density=density, dense_output=dense_output)
    X = container(X.astype(dtypes[1]))
    # With dense_output, some versions of the original refuse to mix float types.
    expected = theirs.set_params(dense_output=False).transform(X)
    assert_same(ours.transform(X), dense(expected) if dense_output else expected)


def test_sparse_product_in_many_pieces_stores_no_zeros(monkeypatch):
    monkeypatch.setattr(sparse_projection, "PRODUCT_ENTRIES", 1)
    X = sparse.csr_array(np.sign(counts((60, 80), filled=0.05)))
    ours, theirs = (model.transform(X) for model in both(X, 20, density=0.5))
    assert_same(ours, theirs)
    assert ours.nnz == theirs.nnz


def test_rows_too_long_for_a_panel(monkeypatch):
    monkeypatch.setattr(sparse_projection, "MAX_PANEL_FEATURES", 10)
    X = counts((20, 50))
    assert_same(*(model.transform(X) for model in both(X, 5)))


def test_unsorted_and_repeated_entries_are_summed_and_left_alone():
    X = sparse.csr_array((np.float32([1, 2, 3, 4]), [7, 2, 7, 0], [0, 3, 4]), shape=(2, 9))
    ours, theirs = both(np.ones((1, 9)), 6, density=0.6)
    assert_same(ours.transform(X), theirs.transform(X.copy()))
    assert X.indices.tolist() == [7, 2, 7, 0]


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="a newer setting")
@pytest.mark.parametrize("container", CONTAINERS)
def test_sparse_arrays_when_configured(container):
    X = container(counts((5, 50), filled=0.3))
    with sklearn.config_context(sparse_interface="sparray"):
        ours, theirs = both(X, 4)
        assert_same(ours.components_, theirs.components_)
        assert_same(ours.transform(X), theirs.transform(X))


@pytest.mark.parametrize("stored", [False, True])
def test_auto_and_inverse_transform(stored):
    X = counts((4, 300)) * 1e150
    ours, theirs = both(X, "auto", eps=0.5, compute_inverse_components=stored)
    assert ours.n_components_ == theirs.n_components_ == len(ours.get_feature_names_out())
    assert_same(*(model.inverse_transform(model.transform(X)) for model in (ours, theirs)))


@pytest.mark.parametrize(
    "alter", [lambda m: m.tocsc(), lambda m: m.toarray(), lambda m: m.sign().astype(int)[:2]]
)
def test_replaced_components_are_used(alter):
    X = counts((9, 40))
    ours, theirs = both(X, 5)
    ours.transform(X)
    for model in (ours, theirs):
        model.components_ = alter(model.components_)
    assert_same(ours.transform(X), theirs.transform(X))


@pytest.mark.parametrize("layout", ["C", "F", "strided", "sparse"])
@pytest.mark.parametrize("density", [0.01, 1])
@pytest.mark.parametrize("method", ["fit", "transform", "fit_transform"])
def test_nan_is_refused_wherever_it_is(layout, density, method):
    X = counts((20, 30))
    model = SparseRandomProjection(2, density=density, random_state=0).fit(X)
    X[-1, -1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        getattr(model, method)(sparse.csr_array(X) if layout == "sparse" else arranged(X, layout))


def test_fit_transform_calls_a_subclass_transform():
    class Doubled(SparseRandomProjection):
        def transform(self, X):
            return 2 * super().transform(X)

    X = counts((9, 40))
    expected = 2 * Original(5, random_state=0).fit_transform(X)
    assert_same(Doubled(5, random_state=0).fit_transform(X), expected)


def test_damaged_matrices_are_refused():
    X = counts((9, 40))
    model = SparseRandomProjection(5, random_state=0).fit(X)
    damaged = sparse.csr_array(X)
    damaged.indices[3] = -1
    with pytest.raises(ValueError, match="indices"):
        model.transform(damaged)
    model.components_.indices[0] = 40
    with pytest.raises(ValueError, match="components_"):
        model.transform(X)
    model.components_ = sparse.eye(5, 41).tocsr()
    with pytest.raises(ValueError, match="40 columns"):
        model.transform(X)


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="GB"):
        SparseRandomProjection(10**12).fit(np.ones((2, 10_000)))
