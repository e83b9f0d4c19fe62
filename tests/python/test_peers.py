"""Agreement with scikit-learn and glmnet, through the conversions in docs/forms.md."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csc_matrix
from sklearn.linear_model import ElasticNet, MultiTaskElasticNet, Ridge

import lassogrid

ROWS = 40
SHAPES = {"tall": 12, "wide": 70}


def problem(shape):
    """Half zeros, half continuous values so that the solution is unique; y far from unit size."""
    rng, p = np.random.default_rng(1), SHAPES[shape]
    X = (rng.standard_normal((ROWS, p)) + 0.5) * rng.uniform(0.5, 3, p)
    X *= rng.random(X.shape) < 0.5
    return X, X[:, :5] @ [4, -3, 2, -2, 1] + 5 + 2 * rng.standard_normal(ROWS)


WEIGHTS = np.random.default_rng(2).uniform(0.1, 3, ROWS)


def expect_same(fit, coef, intercept):
    assert np.count_nonzero(coef[-1]) >= 3
    assert_allclose(fit.coef.toarray(), coef, rtol=0, atol=1e-6)
    assert_allclose(fit.intercept, intercept, rtol=0, atol=1e-6)


def expect_same_as_models(fit, models):
    expect_same(fit, [m.coef_ for m in models], [m.intercept_ for m in models])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("l1_ratio", [1, 0.4])
@pytest.mark.parametrize(
    "extras", ["", "weights", "positive", "no-intercept", "sparse", "sparse weights positive"]
)
def test_scikit_learns_elastic_net(shape, l1_ratio, extras):
    X, y = problem(shape)
    X = csc_matrix(X) if "sparse" in extras else X
    weights = WEIGHTS if "weights" in extras else None
    positive, intercept = "positive" in extras, "no-intercept" not in extras
    lambdas = [3, 1, 0.2]
    fit = lassogrid.path(
        X,
        y,
        lambdas,
        l1_ratio=l1_ratio,
        weights=weights,
        lower=0 if positive else None,
        intercept=intercept,
        standardize=False,
    )
    options = {"positive": positive, "fit_intercept": intercept, "tol": 1e-13, "max_iter": 10**6}
    models = [ElasticNet(a, l1_ratio=l1_ratio, **options).fit(X, y, weights) for a in lambdas]
    expect_same_as_models(fit, models)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("extras", ["", "weights", "sparse weights"])
def test_scikit_learns_ridge(shape, extras):
    X, y = problem(shape)
    weights = WEIGHTS if "weights" in extras else np.ones(ROWS)
    alphas = np.array([300, 5, 0.01])
    models = [Ridge(alpha, solver="svd").fit(X, y, weights) for alpha in alphas]
    X = csc_matrix(X) if "sparse" in extras else X
    options = {"l1_ratio": 0, "weights": weights, "standardize": False}
    expect_same_as_models(lassogrid.path(X, y, alphas, loss="sum", **options), models)
    expect_same_as_models(lassogrid.path(X, y, alphas / weights.sum(), **options), models)


def joint_problem(shape):
    X, y = problem(shape)
    return X, np.c_[y, X[:, 1] + X[:, 7] - y[::-1] / 4, 30 + X[:, 0] * X[:, 2]]


def expect_same_outputs(fit, coef, intercept):
    """From λ × outputs × features, and λ × outputs."""
    found = np.stack([each.toarray() for each in fit.coef], axis=1)
    assert np.count_nonzero(coef[-1][0]) >= 3
    assert_allclose(found, coef, rtol=0, atol=1e-6)
    assert_allclose(fit.intercept, intercept, rtol=0, atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("l1_ratio", [1, 0.4])
@pytest.mark.parametrize("form", [np.asarray, csc_matrix])
def test_scikit_learns_multi_task_elastic_net(shape, l1_ratio, form):
    (X, Y), lambdas = joint_problem(shape), [3, 1, 0.2]
    options = {"l1_ratio": l1_ratio, "joint": True, "standardize": False, "tol": 1e-11}
    fit = lassogrid.path(form(X), Y, lambdas, **options)
    options = {"l1_ratio": l1_ratio, "tol": 1e-13, "max_iter": 10**6}
    models = [MultiTaskElasticNet(a, **options).fit(X, Y) for a in lambdas]
    expect_same_outputs(fit, [m.coef_ for m in models], [m.intercept_ for m in models])


def test_the_textbook_scale():
    X, y = problem("wide")
    lambdas, alpha = np.array([1, 0.2]), 0.4
    mean = lassogrid.path(X, y, lambdas, l1_ratio=alpha, weights=WEIGHTS)
    textbook = {
        "lambdas": WEIGHTS.sum() * lambdas * (1 + alpha),
        "l1_ratio": 2 * alpha / (1 + alpha),
    }
    fit = lassogrid.path(X, y, loss="sum", weights=WEIGHTS, **textbook)
    expect_same(fit, mean.coef.toarray(), mean.intercept)


def glmnet_case(shape, alpha, extras):
    """glmnet's arguments."""
    X, y = problem(shape)
    p = X.shape[1]
    factors = np.r_[0, 3, np.inf, np.linspace(0.5, 4, p - 3)]
    return {
        "x": X,
        "y": y,
        "lambda": np.array([3, 1, 0.3]),
        "alpha": alpha,
        "weights": WEIGHTS if "weights" in extras else np.ones(ROWS),
        "penalty.factor": factors if "factors" in extras else np.ones(p),
        "lower.limits": np.resize([-np.inf, -1, 0] if "bounds" in extras else [-np.inf], p),
        "upper.limits": np.resize([2, np.inf] if "bounds" in extras else [np.inf], p),
        "intercept": "no-intercept" not in extras,
        "standardize": "own-units" not in extras,
    }


GLMNET_CASES = {
    f"{shape} {alpha} {extras}".strip(): glmnet_case(shape, alpha, extras)
    for shape in SHAPES
    for alpha in (1, 0.4, 0)
    for extras in (
        "",
        "weights",
        "factors",
        "bounds",
        "no-intercept",
        "weights factors bounds",
        "weights factors bounds own-units no-intercept",
    )
}
CV_CASES = {
    f"cv {shape} {extras}".strip(): glmnet_case(shape, 1, extras)
    | {"lambda": np.geomspace(10, 0.1, 30), "foldid": np.arange(ROWS) ** 2 % 11 % 3 + 1}
    for shape in SHAPES
    for extras in ("", "weights bounds", "own-units no-intercept")
}
JOINT_CASES = {
    f"{family} {shape} {alpha} {extras}".strip(): {
        key: value
        for key, value in glmnet_case(shape, alpha, extras).items()
        if "limits" not in key
    }
    | own
    for shape in SHAPES
    for alpha in (1, 0.4)
    for extras in ("", "weights factors own-units")
    for family, own in {
        "mgaussian": {"family": "mgaussian", "y": joint_problem(shape)[1]},
        "multinomial": {
            "family": "multinomial",
            "type.multinomial": "grouped",
            "y": problem(shape)[1].argsort().argsort() % 30 // 10,
            "lambda": np.array([0.2, 0.1, 0.03]),
        },
    }.items()
}


@pytest.fixture(scope="module")
def glmnet_answers(tmp_path_factory, rscript):
    """A row for each λ of each case. R starts once for them all."""
    folder, cases = tmp_path_factory.mktemp("glmnet"), GLMNET_CASES | CV_CASES | JOINT_CASES
    for name, arguments in cases.items():
        (folder / name).mkdir()
        for key, value in arguments.items():
            np.savetxt(
                folder / name / key,
                np.atleast_1d(value),
                "%s" if isinstance(value, str) else "%.18e",
            )
    subprocess.run([rscript, "--vanilla", Path(__file__).with_name("glmnet.R"), folder], check=True)
    return {
        name: np.fromfile(folder / name / "answer").reshape(len(case["lambda"]), -1)
        for name, case in cases.items()
    }


@pytest.mark.parametrize("name", GLMNET_CASES)
def test_glmnet(glmnet_answers, name):
    given = GLMNET_CASES[name]
    y, weights, factors = given["y"], given["weights"], given["penalty.factor"]
    centre = np.average(y, weights=weights) if given["intercept"] else 0
    y_scale = np.average((y - centre) ** 2, weights=weights) ** 0.5
    mix = given["alpha"] + (1 - given["alpha"]) / y_scale
    fit = lassogrid.path(
        given["x"],
        y,
        given["lambda"] * mix / np.where(np.isinf(factors), 1, factors).mean(),
        l1_ratio=given["alpha"] / mix,
        weights=weights,
        penalty_factor=factors,
        lower=given["lower.limits"],
        upper=given["upper.limits"],
        intercept=given["intercept"],
        standardize=given["standardize"],
    )
    expect_same(fit, glmnet_answers[name][:, 1:], glmnet_answers[name][:, 0])


@pytest.mark.filterwarnings("ignore::lassogrid.ConvergenceWarning")
@pytest.mark.parametrize("name", JOINT_CASES)
def test_glmnets_joint_outputs(glmnet_answers, name):
    """It does not scale several targets, so the elastic net needs no conversion."""
    given = JOINT_CASES[name]
    factors = given["penalty.factor"]
    fit = lassogrid.path(
        given["x"],
        given["y"],
        given["lambda"] / np.where(np.isinf(factors), 1, factors).mean(),
        family=given["family"].replace("mgaussian", "gaussian"),
        joint=True,
        l1_ratio=given["alpha"],
        weights=given["weights"],
        penalty_factor=factors,
        standardize=given["standardize"],
        tol=1e-14,  # as far as rounding lets it go
    )
    assert fit.gap.max() < 1e-11
    answer = glmnet_answers[name].reshape(3, 3, -1)
    expect_same_outputs(fit, answer[..., 1:], answer[..., 0])


@pytest.mark.parametrize("name", CV_CASES)
def test_cv_glmnet(glmnet_answers, name):
    given, answer = CV_CASES[name], glmnet_answers[name]
    found = lassogrid.cv(
        given["x"],
        given["y"],
        given["lambda"],
        folds=given["foldid"],
        weights=given["weights"],
        lower=given["lower.limits"],
        upper=given["upper.limits"],
        intercept=given["intercept"],
        standardize=given["standardize"],
    )
    assert_allclose(found.mean, answer[:, 0], rtol=1e-7)
    assert_allclose(found.se, answer[:, 1], rtol=1e-7)
    assert answer[found.at_min, 2] in (1, 3)
    assert answer[found.at_1se, 2] in (2, 3)
    assert_allclose(found.predicted_min, answer[found.at_min, 3:], atol=1e-6)
    assert_allclose(found.predicted_1se, answer[found.at_1se, 3:], atol=1e-6)
