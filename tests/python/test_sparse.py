"""SciPy's sparse matrices: the dense answer from every format, and no copy of CSC or CSR."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import lassogrid


def counts(rows, cols):
    rng = np.random.default_rng(0)
    X = rng.poisson(0.3, (rows, cols)).astype(float)
    return X, X[:, :3] @ [3, -2, 1] + rng.standard_normal(rows)


@pytest.mark.parametrize("classes", [3, 8, 11])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_tall_multinomial_has_the_dense_answer_in_as_few_steps(classes, intercept):
    """A wrong Hessian would show in one or the other. Eight classes fill a vector."""
    rng = np.random.default_rng(classes)
    X = rng.poisson(0.3, (1500, 12)).astype(float)
    scores = X @ rng.standard_normal((12, classes)) + rng.gumbel(size=(1500, classes))
    options = {"family": "multinomial", "intercept": intercept, "weights": rng.integers(0, 3, 1500)}
    options |= {"l1_ratio": 0.5, "n_lambdas": 12, "min_ratio": 0.02, "tol": 1e-11, "threads": 2}
    dense, fit = (lassogrid.path(m, scores.argmax(1), **options) for m in (X, sparse.csc_array(X)))
    assert_allclose(fit.objective, dense.objective, rtol=1e-10)
    assert_allclose(
        sparse.hstack(fit.coef).toarray(), sparse.hstack(dense.coef).toarray(), atol=1e-4
    )
    assert fit.iterations.sum() <= 1.3 * dense.iterations.sum()


def wide_indices(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype("i8"), matrix.indptr.astype("i8")
    return matrix


def repeated_entries(X):
    halves = sparse.csc_array(X / 2)
    parts = halves.data.repeat(2), halves.indices.repeat(2), 2 * halves.indptr
    return sparse.csc_array(parts, X.shape)


IN_PLACE = {
    "csc": sparse.csc_array,
    "csr": sparse.csr_matrix,
    "float32": lambda X: sparse.csc_array(X, dtype=np.float32),
    "64-bit indices": wide_indices,
    "repeated entries": repeated_entries,
}
CONVERTED = {
    "coo": sparse.coo_array,
    "lil": sparse.lil_matrix,
    "int8": lambda X: sparse.csr_array(X, dtype=np.int8),
}


@pytest.mark.parametrize("form", [*IN_PLACE, *CONVERTED])
def test_sparse_equals_dense(form):
    X, y = counts(60, 25)
    matrix = (IN_PLACE | CONVERTED)[form](X)
    fit, dense = (lassogrid.path(design, y, n_lambdas=20) for design in (matrix, X))
    assert_allclose(fit.coef.toarray(), dense.coef.toarray(), atol=1e-7)
    assert_allclose(fit.predict(matrix), X @ dense.coef.toarray().T + dense.intercept, atol=1e-6)
    assert_allclose(fit.score(matrix, y), dense.r2, atol=1e-7)


@pytest.mark.parametrize("form", IN_PLACE)
def test_csc_and_csr_are_not_copied(form):
    X, y = counts(4000, 100)
    matrix = IN_PLACE[form](X)
    tracemalloc.start()
    lassogrid.path(matrix, y, n_lambdas=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.indices.nbytes / 10


def test_a_damaged_matrix_is_refused():
    X, y = counts(60, 25)
    short, outside, missing = (sparse.csc_array(X) for _ in range(3))
    short.indptr = short.indptr[:-1]
    outside.indices[-1] = 60
    missing.data[0] = np.nan
    for matrix, message in ((short, "damaged"), (outside, "60"), (missing, "column 0")):
        with pytest.raises(ValueError, match=message):
            lassogrid.path(matrix, y)
