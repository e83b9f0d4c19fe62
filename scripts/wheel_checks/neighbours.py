"""Checks that lassogrid leaves NumPy, SciPy and PyTorch as they are without it, in either order."""

import ctypes
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

OURS = re.compile(r"/lassogrid(\.libs)?/")
BLAS = re.compile(r"d[a-z0-9]{3,5}_|openblas_\w+|blas_memory_\w+|cblas_\w+")


def use_lassogrid() -> None:
    lassogrid, np = import_module("lassogrid"), import_module("numpy")
    X = np.random.default_rng(1).standard_normal((3000, 500))
    y = X[:, :3].sum(axis=1)
    ridge = lassogrid.path(
        X, y, l1_ratio=0, n_lambdas=50, intercept=False, standardize=False, device="cpu"
    )
    penalty = len(X) * ridge.lambdas[-1] * np.eye(500)
    expected = np.linalg.solve(X.T @ X + penalty, X.T @ y)
    np.testing.assert_allclose(ridge.coef.toarray()[-1], expected, atol=1e-6)
    assert ridge.report.threads == lassogrid.info().threads


def describe_others() -> str:
    """Their answers to the last bit, their threads and kernels, and the C environment."""
    np, linalg, torch = map(import_module, ("numpy", "scipy.linalg", "torch"))
    A = np.random.default_rng(0).standard_normal((600, 600))
    answers = A @ A, linalg.lu_factor(A)[0], (torch.tensor(A) @ torch.tensor(A)).tanh().numpy()
    pools = import_module("threadpoolctl").threadpool_info()
    theirs = sorted(str(pool) for pool in pools if not OURS.search(pool["filepath"]))
    assert len(theirs) >= 3
    environ = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    variables: list[bytes] = []
    while variable := environ[len(variables)]:
        variables.append(variable)
    digests = [hashlib.sha256(answer.tobytes()).hexdigest() for answer in answers]
    settings = [v for v in sorted(variables) if b"LD_DEBUG" not in v]
    return "\n".join(map(str, [*digests, *theirs, torch.get_num_threads(), *settings]))


def check_bindings(log: str) -> None:
    """The loader's own record of which file serves each symbol."""
    bindings = re.findall(r"binding file (\S+) .* to (\S+) .* symbol `(\w+)'", log)
    assert any(OURS.search(user) for user, _, _ in bindings)
    for user, server, symbol in bindings:
        if OURS.search(server):
            assert OURS.search(user), f"{user} takes {symbol} from {server}"
        elif OURS.search(user):
            assert not BLAS.fullmatch(symbol), f"{user} takes {symbol} from {server}"


def run(order: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        debug = {"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": f"{folder}/log"}
        printed = subprocess.check_output([sys.executable, __file__, order], env=os.environ | debug)
        if order != "absent":
            check_bindings("".join(file.read_text() for file in Path(folder).iterdir()))
    return printed.decode()


def main() -> None:
    if order := "".join(sys.argv[1:]):
        if order == "first":
            use_lassogrid()
        describe_others()
        if order != "absent":
            use_lassogrid()
        print(describe_others())
        return
    alone = run("absent")
    for order in "first", "last":
        beside = run(order)
        assert beside == alone, f"With lassogrid {order}:\n{beside}\nWithout it:\n{alone}"


if __name__ == "__main__":
    main()
