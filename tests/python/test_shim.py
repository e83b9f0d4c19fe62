"""Arrays on the simulated card, which the host cannot read, from Python to the kernels.

The shim has its own copy of the library, so the test runs this file in a process that loads that.
"""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from producer import Producer

import lassogrid

ROOT = Path(__file__).parents[2]
SHIM = ROOT / "build-test" / "shim"


@pytest.mark.skipif(not SHIM.is_dir(), reason="the shim is built only with the CUDA toolkit")
def test_arrays_on_the_card_give_the_hosts_answers(tmp_path):
    package, module = tmp_path / "lassogrid", SHIM / "liblassogrid_cuda.so"
    package.mkdir()
    files = {file.name: file for file in Path(lassogrid.__file__).parent.glob("*.*")}
    files |= {"liblassogrid.so": next(SHIM.glob("liblassogrid.so.*")), module.name: module}
    for name, file in files.items():
        (package / name).symlink_to(file)
    folders = [f"-I{ROOT / name}" for name in ("include", "src", "kernels", "tests")]
    source, helper = Path(__file__).with_name("card.c"), tmp_path / "card.so"
    subprocess.run(["cc", "-shared", "-fPIC", *folders, source, module, "-o", helper], check=True)
    places = {"PYTHONPATH": str(tmp_path), "LD_LIBRARY_PATH": str(SHIM / "driver")}
    subprocess.run([sys.executable, __file__, helper], env=os.environ | places, check=True)


CALLS = {
    "path": lambda X, y, Y: lassogrid.path(X, y, n_lambdas=4).score(X, y),
    "one λ": lambda X, y, Y: lassogrid.path(X, Y, 0.1).predict(X),
    "cv": lambda X, y, Y: lassogrid.cv(X, y, [0.3, 0.01], folds=2).predicted_min,
    "keep": lambda X, y, Y: lassogrid.cv(X, Y, [0.3, 0.01], folds=2, keep="min").score(X, Y),
    "bic": lambda X, y, Y: lassogrid.path(X, Y, [0.3, 0.01], keep="bic").coefficients(),
    "validation": lambda X, y, Y: lassogrid.path(X, y, [0.3, 0.01], validation=(X, y)).mean,
    "stability": lambda X, y, Y: lassogrid.stability(X, y, [1, 0.1], resamples=2).max_frequency,
    "binomial": lambda X, y, Y: (
        lassogrid.path(X, [*"aaba"] * 50, 0.01, family="binomial", tol=1e-14).r2
    ),
    "RidgeCV": lambda X, y, Y: lassogrid.RidgeCV().fit(X, Y).best_score_,
}


def main(card):
    card.put_on_card.restype, card.bytes_uploaded.restype = ctypes.c_void_p, ctypes.c_int64
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 12)).astype(np.float32)
    Y = X[:, :3] @ rng.standard_normal((3, 9)) + rng.standard_normal((200, 9))
    host = X, Y[:, 0].copy(), Y

    def lend(array):
        address = card.put_on_card(array.ctypes, ctypes.c_int64(array.nbytes // 8))
        return Producer(array, address=address)

    lent = [lend(array) for array in host]
    before = card.bytes_uploaded()
    assert lassogrid.path(*lent[:2], 0.1).report.device == "cuda:0"
    assert card.bytes_uploaded() - before < X.nbytes
    for name, call in CALLS.items():
        assert_allclose(call(*lent), call(*host), atol=1e-8, err_msg=name)
    narrow = [(9 * array).astype(np.int8) for array in host]
    for name in "path", "one λ", "cv":
        assert_allclose(CALLS[name](*map(lend, narrow)), CALLS[name](*narrow), atol=1e-8)
    assert all(array.is_settled() for array in lent)
    assert lent[0].copies == 0


if __name__ == "__main__":
    main(ctypes.CDLL(sys.argv[1]))
