"""Data on a GPU. The producer's memory is the host's, so the library can be told to read it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from producer import CUDA, MANAGED, PINNED, ROCM, Producer

import lassogrid
from lassogrid import _library


@pytest.fixture
def seen(monkeypatch):
    """The device and the address of each matrix that the library is given."""
    matrices = []

    def on_host(matrix):
        matrices.append((matrix.device, matrix.data))
        assert not matrix.stream
        copy = _library.Matrix.from_buffer_copy(matrix)
        copy.device = None
        return copy

    def watched(function):
        return lambda *given: function(
            *(on_host(each) if isinstance(each, _library.Matrix) else each for each in given)
        )

    for name in ("path", "cv", "keep", "stability", "subset", "respond", "assess"):
        monkeypatch.setattr(_library, name, watched(getattr(_library, name)))
    return matrices


@pytest.mark.parametrize("major", [0, 1])
@pytest.mark.parametrize(
    ("form", "options"),
    [
        (np.asarray, {"strides": False}),
        (np.asfortranarray, {"device": (CUDA, 3)}),
        (lambda a: np.repeat(a, 2, 0).astype(np.float32)[::-2], {"device": (MANAGED, 0)}),
    ],
)
def test_data_is_read_where_it_lies_and_given_back(correlated, seen, major, form, options):
    host = [form(array) for array in correlated]
    X, y = (Producer(array, major=major, **options) for array in host)
    fit = lassogrid.path(X, y, n_lambdas=5)
    assert seen == [(f"cuda:{X.device[1]}".encode(), array.ctypes.data) for array in host]
    assert X.streams == y.streams == [1]
    assert X.is_settled()
    assert y.is_settled()
    assert X.copies == y.copies == 0
    assert_allclose(fit.coef.toarray(), lassogrid.path(*host, n_lambdas=5).coef.toarray())


CALLS = {
    "cv": lambda X, Y: lassogrid.cv(X, Y, n_lambdas=5).predict(X),
    "keep": lambda X, Y: lassogrid.cv(X, Y, n_lambdas=5, keep="1se").score(X, Y),
    "names": lambda X, Y: lassogrid.path(X, Y, 1, names=list("abcdefgh")).table()["r2"],
    "stability": lambda X, Y: lassogrid.stability(X, Y, n_lambdas=5)[1].max_frequency,
    "binomial": lambda X, Y: lassogrid.cv(X, [*"ab"] * 30, [0.1, 0.01], family="binomial").predict(
        X
    ),
    "cox": lambda X, Y: lassogrid.path(X, np.arange(1, 61), 0.1, family="cox", event=1).predict(X),
    "Logistic": lambda X, Y: lassogrid.LogisticRegression().fit(X, np.arange(60) % 3).coef_,
    "Lasso": lambda X, Y: lassogrid.Lasso().fit(X, Y).predict(X),
    "RidgeCV": lambda X, Y: lassogrid.RidgeCV().fit(X, Y).predict(X),
}
COPIED = {
    "LogisticCV": lambda X, Y: lassogrid.LogisticRegressionCV(Cs=2).fit(X, [0, 1] * 30).coef_,
    "cpu": lambda X, Y: lassogrid.path(X, Y, 1, device="cpu").coefficients(),
    "ignore": lambda X, Y: lassogrid.path(X, Y, 1, ignore="x2").coefficients(),
    "subset": lambda X, Y: lassogrid.subset(X, Y, 2).coefficients(2),
}


@pytest.mark.parametrize("name", CALLS | COPIED)
def test_every_call_takes_it(correlated, seen, name):
    call = (CALLS | COPIED)[name]
    host = correlated[0][:, :8], np.c_[correlated[1], correlated[1][::-1]]
    X, Y = map(Producer, host)
    found = call(X, Y)
    assert (seen[0][0], X.copies) == ((b"cuda:0", 0) if name in CALLS else (None, 1))
    assert X.is_settled()
    assert Y.is_settled()
    assert_allclose(found, call(*host))


def test_small_arguments_are_copied(correlated, seen):
    class Tensor(Producer):
        def cpu(self):
            return self.values

    rows = {"weights": np.arange(60.0), "groups": np.arange(60) % 9, "lambdas": np.array([2, 1])}
    expected = lassogrid.cv(*correlated, folds=3, **rows).mean
    for kind in (Producer, Tensor):
        given = {name: kind(values) for name, values in rows.items()}
        assert_allclose(lassogrid.cv(*correlated, folds=3, **given).mean, expected)
    assert lassogrid.cv(*correlated, 1, folds=Producer(rows["groups"])).held_out.folds == 9


def test_pinned_memory_is_the_hosts(correlated, seen):
    X, y = correlated
    lassogrid.path(Producer(X, (PINNED, 0)), y, 1)
    assert seen[0] == (None, X.ctypes.data)


def test_criteria_are_only_by_keep(correlated, seen):
    with pytest.raises(ValueError, match=r'on a GPU.*keep="aic"'):
        lassogrid.path(Producer(correlated[0]), correlated[1], 1).index("aic")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda X: Producer(X.astype(np.float16)), "X holds float16 on cuda:0; convert it"),
        (lambda X: Producer(X.astype(np.int64)), "X holds int64"),
        (lambda X: Producer(X > 0), "X holds bool"),
        (lambda X: Producer(X, type=(4, 16, 1)), "X holds bfloat16"),
        (lambda X: Producer(X, type=(2, 32, 2)), "X holds float32x2"),
        (lambda X: Producer(X, major=2), "X uses DLPack 2"),
        (lambda X: Producer(X, address=X.ctypes.data + 4), "X is not aligned"),
        (lambda X: Producer(X[0]), r"X must be two-dimensional.*\(25,\)"),
        (lambda X: Producer(X[1:]), "X has 59 rows but y has 60"),
    ],
)
def test_a_refused_array_is_given_back(correlated, make, message):
    X = make(correlated[0])
    with pytest.raises(ValueError, match=message):
        lassogrid.path(X, correlated[1])
    assert X.capsules
    assert X.is_settled()


def test_a_producers_refusal_and_other_devices_are_named(correlated):
    class Tracked(Producer):
        def __dlpack__(self, **_):
            raise BufferError("it requires a gradient")

    X, y = correlated
    with pytest.raises(ValueError, match="y cannot be read on its GPU: it requires a gradient"):
        lassogrid.path(X, Tracked(y))
    with pytest.raises(ValueError, match=r"X is not an array of numbers: .*device"):
        lassogrid.path(Producer(X, (ROCM, 0)), y)
