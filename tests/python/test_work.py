"""Jobs whose wrong route takes many times the work of the right one. Each limit lies between."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls

import lassogrid
from race import structures


def targets(X, rng, count, true_features=10):
    signal = X[:, rng.choice(X.shape[1], true_features, replace=False)]
    signal = signal @ rng.standard_normal((true_features, count))
    return signal + 0.5 * signal.std() * rng.standard_normal(signal.shape)


def flops(X, y, share=None, **options):
    """At that share of λmax, or else on a grid. A λ that does not converge is an error here."""
    options |= {"threads": 1, "device": "cpu"}
    if share:
        options["lambdas"] = share * lassogrid.path(X, y, n_lambdas=1, **options).lambdas
    return lassogrid.path(X, y, **options).report.flops


def test_a_lone_lambda_drops_features_that_are_alike_and_idle():
    rng = np.random.default_rng(0)
    X = structures.spectra(rng, 60, 4000)
    assert flops(X, targets(X, rng, 10), 0.02, joint=True) < 1.2e9


def test_a_path_keeps_few_of_them():
    rng = np.random.default_rng(0)
    X = structures.spectra(rng, 100, 6000)
    y = targets(X, rng, 10)[:, 0]
    assert flops(X, y > np.median(y), family="binomial", l1_ratio=0.5, n_lambdas=20) < 2.5e9


def test_few_active_features_need_no_whole_gram_matrix():
    rng = np.random.default_rng(0)
    X = structures.spectra(rng, 1500, 1200)
    assert flops(X, targets(X, rng, 1)[:, 0], n_lambdas=100) < 1500 * 1200**2


def test_a_wide_joint_elastic_net_factors_only_the_rows():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 1500))
    assert flops(X, targets(X, rng, 5), 0.02, joint=True, l1_ratio=0.01) < 1500**3 / 3


@pytest.mark.parametrize("count", [1, 30])
def test_ridge_with_bounds_needs_no_dense_factor(count):
    rng = np.random.default_rng(0)
    X = structures.bands(rng, 900, 900, 15)
    y, lambdas = targets(X, rng, 1, 50)[:, 0], np.geomspace(1e-3, 1, count)
    options = {"l1_ratio": 0, "lower": 0, "intercept": False, "standardize": False}
    fit = lassogrid.path(X, y, lambdas, threads=1, device="cpu", **options)
    stacked = np.vstack([X.toarray(), np.sqrt(900 * lambdas[0]) * np.eye(900)])
    assert_allclose(fit.coef.toarray()[0], nnls(stacked, np.r_[y, np.zeros(900)])[0], atol=1e-6)
    assert fit.report.flops < 900**3 / 30


@pytest.mark.parametrize(
    ("options", "share"), [({"l1_ratio": 0.5}, 0.02), ({"l1_ratio": 0, "lower": 0}, 0.1)]
)
def test_words_that_always_occur_together_do_not_hold_up_a_lone_lambda(real_data, options, share):
    data = real_data("sms_spam")
    path = partial(lassogrid.path, data.X, data.y, threads=1, device="cpu", quiet=True)
    fit = path(share * path(n_lambdas=1).lambdas, max_iter=3000, **options)
    assert fit.report.solved_by["descent"] == 1
    assert fit.gap[0] < 1e-10


def test_descent_finishes_a_slow_batch_of_splines():
    rng = np.random.default_rng(0)
    X = structures.splines(rng, 2000, 12_000, 8)
    assert flops(X, targets(X, rng, 1, 1000)[:, 0], n_lambdas=20, min_ratio=0.01) < 1e9


def test_a_slight_l1_term_on_wide_x_is_solved_as_ridge_is():
    rng = np.random.default_rng(0)
    X = structures.expression(rng, 60, 3000)
    y = targets(X, rng, 1)[:, 0]
    options = {"family": "binomial", "l1_ratio": 0.001, "threads": 1, "device": "cpu"}
    fit = lassogrid.path(X, y > np.median(y), n_lambdas=5, min_ratio=1e-3, **options)
    assert fit.iterations.max() <= 8
