"""`warm_start` changes the work, and never the answer."""

import pickle

import numpy as np
import pytest

import lassogrid


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((250, 400))
    return X, X[:, :150].sum(axis=1) + rng.standard_normal(250)


@pytest.mark.parametrize("alphas", [np.geomspace(0.4, 0.1, 7), np.linspace(0.1, 0.4, 7)])
def test_a_loop_only_checks_the_answers_that_were_found_ahead(data, alphas):
    warm = lassogrid.Lasso(warm_start=True)
    for alpha in alphas:
        warm = pickle.loads(pickle.dumps(warm.set_params(alpha=alpha).fit(*data)))
        cold = lassogrid.Lasso(alpha).fit(*data)
        np.testing.assert_allclose(warm.coef_, cold.coef_, atol=1e-8)
    assert warm.n_iter_ <= 1


def test_other_data_in_mid_loop_gets_its_own_answer(data):
    X, y = data
    warm = lassogrid.ElasticNet(warm_start=True)
    for step, alpha in enumerate(np.geomspace(0.8, 0.2, 8)):
        given = (X, y) if step < 5 else (X, y[::-1]) if step < 7 else (X[:, :350], y)
        warm.set_params(alpha=alpha).fit(*given)
        cold = lassogrid.ElasticNet(alpha).fit(*given)
        np.testing.assert_allclose(warm.coef_, cold.coef_, atol=1e-6)
