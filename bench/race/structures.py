"""The kinds of X that users bring. Each function draws n rows and about p columns."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.interpolate import BSpline
from scipy.sparse import csc_matrix, hstack
from scipy.special import ndtri

from . import workloads
from .problem import Array

ZIPF = 1.1  # the exponent by which the frequencies of words and levels fall
LINKAGE = 0.9  # the correlation of the variables behind neighbouring markers
PEAKS = 25  # in a spectrum
SPECTRUM_NOISE = 0.003


def _zipf(rng: Generator, levels: int, count: int) -> NDArray[np.int64]:
    shares = np.arange(1, levels + 1) ** -ZIPF
    return rng.choice(levels, count, p=shares / shares.sum())


def genotypes(rng: Generator, n: int, p: int) -> Array:
    """0, 1 or 2 copies of each minor allele."""
    cuts = ndtri(rng.uniform(0.05, 0.5, p))
    first, second = (workloads.chain(rng, n, p, LINKAGE) < cuts for _ in range(2))
    return np.asarray(first.astype(float) + second)


def spectra(rng: Generator, n: int, p: int) -> Array:
    """Smooth peaks in varying amounts, and a little noise."""
    centres, widths = rng.random((PEAKS, 1)), rng.uniform(0.01, 0.1, (PEAKS, 1))
    peaks = np.exp(-(((np.linspace(0, 1, p) - centres) / widths) ** 2) / 2)
    return rng.lognormal(0, 0.5, (n, PEAKS)) @ peaks + rng.normal(0, SPECTRUM_NOISE, (n, p))


def expression(rng: Generator, n: int, p: int) -> Array:
    """Logarithms of counts, whose means share a few factors."""
    return np.log1p(rng.poisson(np.exp(workloads.factors(rng, n, p) + rng.normal(1, 1, p))))


def one_hot(levels: NDArray[np.int64]) -> csc_matrix:
    return csc_matrix((np.ones(len(levels)), (np.arange(len(levels)), levels)))


def indicators(rng: Generator, n: int, p: int, per_row: int) -> csc_matrix:
    """Of `per_row` variables with unequal numbers of levels, some even and some skewed."""
    sizes = np.maximum(2, p * rng.dirichlet(np.full(per_row, 0.5))).astype(int)
    drawn = (_zipf(rng, k, n) if rng.random() < 0.5 else rng.integers(0, k, n) for k in sizes)
    return csc_matrix(hstack([one_hot(levels) for levels in drawn]))


def table(rng: Generator, n: int, p: int) -> Array:
    """Half skewed numbers, and half indicators of variables with about five levels."""
    numbers = np.exp(workloads.chain(rng, n, p // 2) * rng.uniform(0.1, 1, p // 2))
    return np.hstack([numbers, indicators(rng, n, p - p // 2, max(1, p // 10)).toarray()])


def counts(rng: Generator, n: int, p: int, per_row: int) -> csc_matrix:
    """Of words in texts."""
    places = np.arange(n).repeat(per_row), _zipf(rng, p, n * per_row)
    return csc_matrix((np.ones(n * per_row), places), (n, p))


def bands(_: Generator, n: int, p: int, per_row: int) -> csc_matrix:
    """A Gaussian blur that is `per_row` columns wide."""
    reach = np.arange(per_row) - per_row // 2
    columns = (np.arange(n)[:, None] * p // n + reach).ravel()
    values, rows = (
        np.tile(np.exp(-((6 * reach / per_row) ** 2) / 2), n),
        np.arange(n).repeat(per_row),
    )
    inside = (columns >= 0) & (columns < p)
    return csc_matrix((values[inside], (rows[inside], columns[inside])), (n, p))


def splines(rng: Generator, n: int, p: int, per_row: int) -> csc_matrix:
    """Cubic B-splines of uniform variables, each of which has four entries in a row."""
    variables = max(1, per_row // 4)
    knots = np.pad(np.linspace(0, 1, max(2, p // variables - 2)), 3, "edge")
    bases = [BSpline.design_matrix(rng.random(n), knots, 3) for _ in range(variables)]
    return csc_matrix(hstack(bases))


def scattered(rng: Generator, n: int, p: int, per_row: int) -> csc_matrix:
    return workloads.scattered(rng, n, p, n * per_row)


DENSE: dict[str, Callable[[Generator, int, int], Any]] = {
    "independent": lambda rng, n, p: rng.standard_normal((p, n)).T,
    "chain": lambda rng, n, p: workloads.chain(rng, n, p, rng.uniform(0.3, 0.95)),
    "blocks": partial(workloads.blocks, size=20, correlation=0.8),
    "factors": workloads.factors,
    "table": table,
    "expression": expression,
    "genotypes": genotypes,
    "spectra": spectra,
}
SPARSE: dict[str, tuple[Callable[[Generator, int, int, int], csc_matrix], int, int]] = {
    # With the fewest and the most entries in a row.
    "counts": (counts, 10, 150),
    "indicators": (indicators, 2, 20),
    "bands": (bands, 5, 30),
    "splines": (splines, 4, 40),
    "scattered": (scattered, 5, 100),
}
