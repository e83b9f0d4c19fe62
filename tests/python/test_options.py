"""Each keyword reaches the library, and each column of the result means what it says."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lassogrid


@pytest.mark.parametrize("solver", ["auto", "fista"])
def test_results_follow_the_users_grid(orthogonal, solver):
    fit = lassogrid.path(*orthogonal, [0.5, 10, 2, 0.5], solver=solver, tol=1e-12)
    assert_array_equal(fit.lambdas, [0.5, 10, 2, 0.5])
    assert_allclose(fit.coef.toarray(), [[2.5, 0.5], [0, 0], [1, 0], [2.5, 0.5]], atol=1e-5)
    assert_allclose(fit.intercept, 10)
    assert_array_equal(fit.nonzeros, [2, 0, 1, 2])


def test_default_grid(orthogonal):
    fit = lassogrid.path(*orthogonal)
    assert_allclose(fit.lambdas, np.geomspace(3, 3e-3, 1000))
    assert fit.nonzeros[0] == 0


def test_grid_is_never_cut_short(orthogonal):
    fit = lassogrid.path(*orthogonal, n_lambdas=5000, min_ratio=1e-4)
    assert fit.coef.shape == (5000, 2)
    assert_allclose(fit.coef.toarray()[-1], [2.9997, 0.9997])


def test_textbook_scale():
    fit = lassogrid.path([[1]], [3], [2, 0], loss="sum", intercept=False, standardize=False)
    assert_allclose(fit.coef.toarray(), [[2], [3]])


def test_standardised_without_intercept(orthogonal):
    X, y = orthogonal
    fit = lassogrid.path(np.add(X, [1, 0]), y, 0.5, intercept=False)
    assert_allclose(fit.coef.toarray(), [[6.25, 0.5]])
    assert fit.intercept[0] == 0


def test_not_standardised(orthogonal):
    X, y = orthogonal
    fit = lassogrid.path(X * 1e-4, y, 0.5e-4, standardize=False)
    assert_allclose(fit.coef.toarray(), [[25000, 5000]])


def test_columns_match_their_definitions(correlated):
    X, y = correlated
    fit = lassogrid.path(X, y, n_lambdas=40)
    w = fit.coef.toarray()
    mean_square = ((y - fit.intercept[:, None] - w @ X.T) ** 2).mean(axis=1)
    assert_allclose(fit.feature_sd, X.std(axis=0))
    assert_allclose(fit.l1_norm, np.abs(w) @ X.std(axis=0))
    assert_allclose(fit.r2, 1 - mean_square / y.var(), atol=1e-10)
    assert_allclose(fit.objective, mean_square / 2 + fit.lambdas * fit.l1_norm)
    assert fit.converged.dtype == bool
    assert fit.converged.all()
    assert fit.iterations.dtype == np.int64


def test_report(correlated):
    fit = lassogrid.path(*correlated, n_lambdas=40, solver="fista", device="cpu", threads=1)
    report = fit.report
    assert (report.device, report.threads, report.unconverged) == ("cpu", 1, 0)
    assert report.lambda_max == pytest.approx(fit.lambdas[0])
    assert report.solved_by["zero"] + report.solved_by["fista"] == 40
    assert {"stage", "solve", "store"} <= report.seconds.keys()
    assert report.flops > 0


def test_info_describes_the_device_that_a_sweep_uses(correlated):
    cpu, report = lassogrid.info(), lassogrid.path(*correlated, 1, device="cpu").report
    assert (cpu.device, cpu.name) == (report.device, report.device_name)
    assert "OpenBLAS" in cpu.libraries
    assert cpu.threads >= report.threads
    assert cpu.memory > 2**26


def test_unconverged_lambdas_are_flagged_and_warned_of(correlated):
    with pytest.warns(lassogrid.ConvergenceWarning, match=r"of 20 λ did not reach") as caught:
        fit = lassogrid.path(*correlated, n_lambdas=20, solver="fista", max_iter=1)
    assert caught[0].filename == __file__
    assert_array_equal(fit.converged, fit.gap <= 1e-6)
    assert fit.report.unconverged == (~fit.converged).sum() > 0


@pytest.mark.parametrize("targets", [1, 3])
def test_two_dimensional_y_gives_a_list(correlated, targets):
    X, y = correlated
    Y = np.column_stack([y, X[:, 7] - y, y[::-1]])[:, :targets]
    fits = lassogrid.path(X, Y, n_lambdas=10)
    assert isinstance(fits, list)
    assert {1: "of 1 target,", 3: "of 3 targets,"}[targets] in repr(fits)
    for fit, column in zip(fits, Y.T, strict=True):
        alone = lassogrid.path(X, column.copy(), n_lambdas=10)
        assert_allclose(fit.coef.toarray(), alone.coef.toarray(), atol=1e-9)
