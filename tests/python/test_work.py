"""Jobs whose wrong route costs many times the flops of the right one. Each limit lies between."""

import numpy as np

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


def test_descent_finishes_a_slow_batch_of_splines():
    rng = np.random.default_rng(0)
    X = structures.splines(rng, 2000, 12_000, 8)
    assert flops(X, targets(X, rng, 1, 1000)[:, 0], n_lambdas=20, min_ratio=0.01) < 1e9
