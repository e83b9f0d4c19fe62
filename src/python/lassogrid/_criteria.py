"""AIC and BIC. They can cost as much as the path, so they wait until they are asked for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _library
from ._call import call
from ._mapped import Watch

Values = tuple[NDArray[np.float64], NDArray[np.float64], float]
"""AIC, BIC and the noise variance."""
NOT_FOR_GROUPS = "AIC and BIC cannot be used with feature_groups or joint; choose by cv instead"

# A large X with so many features to a row is not kept on the chance of a rank below its rows.
# Nested indicators stay under that if each column has twice the levels of the one before.
_WIDE, _LARGE = 2, 10**6


class Criteria:
    def __init__(self, known: Values | str | None = None, problem: tuple[Any, ...] = ()) -> None:
        """From the values, the reason why there are none, or the X, y and options of a path."""
        self._known, self._problem = known, problem

    @classmethod
    def of(
        cls, x: _library.Matrix, y: _arguments.Dense, options: _library.Options, watch: Watch
    ) -> "Criteria":
        """For all of y's columns; `of_target` gives those of one."""
        is_gaussian = _library.FAMILIES[options.family] == "gaussian"
        if x.device or not isinstance(y, np.ndarray):
            return cls(
                "a result does not hold on to data on a GPU, which AIC and BIC would need; "
                + ('pass keep="aic" or keep="bic"' if is_gaussian else "give X on the host")
            )
        is_wide = x.cols > _WIDE * x.rows and x.rows * x.cols > _LARGE
        if is_gaussian and is_wide and not options.penalty_factor:
            return cls(
                f"AIC and BIC need more rows than independent features to estimate the noise, and "
                f"there are {x.rows} rows for {x.cols} features; choose by cv instead"
            )
        return cls(problem=(x, y, options, watch))

    def of_target(self, target: int, l1_ratio: float | None = None) -> "Criteria":
        if not self._problem:
            return self
        x, y, options, watch = self._problem
        if l1_ratio is not None:
            options, shared = _library.Options.from_buffer_copy(options), options
            options.l1_ratio, options.arrays = l1_ratio, (shared,)
        return Criteria(problem=(x, y[:, target] if y.ndim == 2 else y, options, watch))

    def find(self, solutions: _library.Solutions) -> Values | str:
        if problem := self._problem:
            x, y, options, watch = problem
            aic, bic, noise = *np.empty((2, solutions.n_lambdas)), np.empty(1)
            places = aic.ctypes.data, bic.ctypes.data, noise.ctypes.data
            try:
                watch.check()
                call(_library.criteria, x, _arguments.dense_matrix(y), options, solutions, *places)
                watch.check()
                self._known = aic, bic, float(noise[0])
            except ValueError as error:
                self._known = str(error)
            self._problem = ()
        assert self._known is not None
        return self._known
