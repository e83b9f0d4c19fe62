"""The data: generated ones and real ones."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.sparse import csc_matrix

from .problem import Array, Problem


def chain(rng: Generator, n: int, p: int, link: float = 0.5) -> Array:
    """Correlation link^distance."""
    columns = rng.standard_normal((p, n))
    for j in range(1, p):
        columns[j] = link * columns[j - 1] + (1 - link**2) ** 0.5 * columns[j]
    return columns.T


def blocks(rng: Generator, n: int, p: int, size: int, correlation: float) -> Array:
    """One correlation within each run of `size` columns, and none between runs."""
    shared = rng.standard_normal((n, -(-p // size)))[:, np.arange(p) // size]
    own = rng.standard_normal((n, p))
    return np.asarray(correlation**0.5 * shared + (1 - correlation) ** 0.5 * own)


def factors(rng: Generator, n: int, p: int) -> Array:
    """Ten factors carry 80% of the variance."""
    loadings = rng.standard_normal((10, p))
    loadings *= 0.8**0.5 / np.linalg.norm(loadings, axis=0)
    return np.asarray(rng.standard_normal((n, 10)) @ loadings + rng.normal(0, 0.2**0.5, (n, p)))


def _cubics(rng: Generator, n: int, p: int) -> Array:
    """The first p monomials up to degree 3 of as few variables, uniform on (0, 1), as will do."""
    variables = next(m for m in range(1, p + 1) if comb(m + 3, 3) > p)
    base = rng.random((n, variables))
    terms = [t for d in (1, 2, 3) for t in combinations_with_replacement(range(variables), d)]
    X = np.column_stack([base[:, term].prod(axis=1) for term in terms[:p]])
    return np.asarray((X - X.mean(axis=0)) / X.std(axis=0))


def scattered(rng: Generator, n: int, p: int, entries: int) -> csc_matrix:
    """Gaussian entries at distinct random places, with variance 1 in the average column."""
    columns, rows = np.divmod(rng.choice(n * p, entries, replace=False), n)
    return csc_matrix((rng.normal(0, (n * p / entries) ** 0.5, entries), (rows, columns)), (n, p))


@dataclass(frozen=True)
class _Recipe:
    columns: Callable[[Generator, int, int], Any]
    n: int
    p: int
    true_features: int


GENERATED = {
    "small": _Recipe(chain, 200, 1_000, 20),
    "wide": _Recipe(chain, 500, 20_000, 50),
    "equi": _Recipe(partial(blocks, size=5_000, correlation=0.5), 1_000, 5_000, 50),
    "tall": _Recipe(chain, 20_000, 1_000, 100),
    "square": _Recipe(chain, 4_000, 3_000, 300),
}
NEW_SHAPES = {
    "very-tall": _Recipe(chain, 100_000, 300, 40),
    "very-wide": _Recipe(chain, 300, 50_000, 30),
    "factors": _Recipe(factors, 1_000, 4_000, 50),
    "blocks": _Recipe(partial(blocks, size=20, correlation=0.95), 1_500, 2_000, 50),
    "polynomial": _Recipe(_cubics, 3_000, 600, 30),
}
BATCH_SHAPES = {
    "voxels": _Recipe(chain, 600, 200, 20),
    "voxels-wide": _Recipe(chain, 600, 3_000, 20),
    "genes": _Recipe(chain, 200, 50, 5),
    "dictionary": _Recipe(partial(blocks, size=1, correlation=0), 64, 256, 6),
}
REAL = ("riboflavin", "wheat", "mice", "gasoline", "tecator", "crime", "ames")
TWELVE = (*GENERATED, *REAL)
BIG_SPARSE = _Recipe(partial(scattered, entries=5_000_000), 20_000, 500_000, 500)
REAL_FAMILIES = {
    **dict.fromkeys(["singh", "spambase", "sms_spam"], "binomial"),
    "car_claims": "poisson",
    "dlbcl": "cox",
    **dict.fromkeys(["khan", "vowel", "zip"], "multinomial"),
}
FROM_FILES = (*REAL, "we8there", *REAL_FAMILIES)

SIZE_SPREAD = 0.25  # a new shape's n and p each move by up to this fraction with the seed


def response(X: Any, true_features: int, rng: Generator) -> Array:
    support = rng.choice(X.shape[1], true_features, replace=False)
    signal = X[:, support] @ rng.standard_normal(len(support))
    return np.asarray(signal + rng.normal(0, signal.std() / 3**0.5, len(signal)))


def _generate(recipe: _Recipe, rng: Generator, spread: float) -> Problem:
    n, p = (round(size * (1 + spread * rng.uniform(-1, 1))) for size in (recipe.n, recipe.p))
    X = recipe.columns(rng, n, p)
    y = response(X, recipe.true_features, rng)
    if isinstance(X, csc_matrix):
        return Problem(X, y)
    # Units and offsets, which standardising removes again.
    X = (X + rng.normal(0, 3, p)) * rng.lognormal(0, 2, p)
    return Problem(np.ascontiguousarray(X), 100 + 10 * y)


def data_folder() -> Path | None:
    folder = os.environ.get("LASSOGRID_DATA")
    return Path(folder) if folder else None


def load(name: str, seed: int = 0) -> Problem:
    """A workload as users hold it: row-major, in its own units. Only new shapes use `seed`."""
    if recipe := (GENERATED | BATCH_SHAPES | {"big-sparse": BIG_SPARSE}).get(name):
        return _generate(recipe, np.random.default_rng(list(name.encode())), 0)
    if name in NEW_SHAPES:
        rng = np.random.default_rng([seed, *name.encode()])
        return _generate(NEW_SHAPES[name], rng, SIZE_SPREAD)
    folder, family = data_folder(), REAL_FAMILIES.get(name, "gaussian")
    file = f"{'families' if name in REAL_FAMILIES else 'bench'}/{name}.npz"
    if folder is None:
        raise FileNotFoundError(f"{name} needs LASSOGRID_DATA, the folder with {file}")
    with np.load(folder / file) as data:
        if "X" in data:
            X = np.ascontiguousarray(data["X"], float)
        else:
            parts = data["data"].astype(float), data["indices"], data["indptr"]
            X = csc_matrix(parts, tuple(data["shape"]))
        y = data["time" if family == "cox" else "y"].astype(float)
        others = {part: data[part].astype(float) for part in ("offset", "event") if part in data}
    outputs = int(y.max()) + 1 if family == "multinomial" else 1
    return Problem(X, y, family=family, outputs=outputs, **others)
