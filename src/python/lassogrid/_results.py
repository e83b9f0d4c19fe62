"""The results of several targets."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from . import _arguments, _targets
from ._dlpack import to_host
from ._kept import Block
from ._lazy import LazyList
from ._models import Choice, Models, Output, Rows
from ._request import Request
from ._rules import Missing
from ._table import is_frame, is_missing, plain
from ._views import dense


class Results(LazyList[Any]):
    """A list with each target's result, which is made when it is first used.

    Its methods take one model of each target, which `at` picks as for a single result. `at` may be
    left out after `cv`, with `keep`, and for a grid of one λ.
    """

    _block: Block | None = None
    _chosen: Callable[[range, str], tuple[Rows, NDArray[np.float64]]] | None = None
    """Some targets' models at "min" or "1se", and their λ, without making their results."""

    @classmethod
    def of_block(cls, block: Block) -> "Results":
        results = cls.of(len(block.targets), block.item)
        results._block = block
        return results

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            names = self.target_names
            if key not in names:
                raise KeyError(f"no target is named {key!r}")
            key = names.index(key)
        return super().__getitem__(key)

    def _kept(self, at: Choice | None = None) -> Block | None:
        """The block of just these targets, if there is one and it has the models at `at`."""
        block, places = self._block, self._places
        if block is None or not places:
            return None
        if places != range(len(block.targets)):
            block = block.take(
                slice(places[0], None if places.stop < 0 else places.stop, places.step)
            )
        return block if block.holds(at) else None

    def _each(self, ask: Callable[[Any], Any]) -> list[Any]:
        if not self:
            raise ValueError("there are no results in this list")
        answers, features = [], self[0]._origin.features
        for target, result in enumerate(self):
            try:
                if result._origin.features != features:
                    raise ValueError("its features are not those of target 0")
                if result._origin.response != self[0]._origin.response:
                    raise ValueError("its family, classes or offset are not those of target 0")
                answers.append(ask(result))
            except ValueError as error:
                raise ValueError(f"target {target}: {error}") from None
        return answers

    def _rows(self, at: Choice | None) -> list[int]:
        if self and not isinstance(self[0], Models):
            raise ValueError(f"a {type(self[0]).__name__} holds no models")
        if self and self[0]._origin.response.outputs > 1:
            raise ValueError(
                "a multinomial or joint model has several outputs; ask each result itself"
            )
        return self._each(lambda result: result._one(at))

    def _models(self, at: Choice | None) -> Models:
        if block := self._kept(at):
            return block.models
        if self._chosen and self._places and (at is None or at in ("min", "1se")):
            return self._chosen(self._places, str(at or "min"))[0]
        picks = list(zip(self, self._rows(at), strict=True))
        spans = [(each.coef, slice(*each.coef.indptr[row : row + 2])) for each, row in picks]
        values = np.concatenate([coef.data[span] for coef, span in spans])
        features = np.concatenate([coef.indices[span] for coef, span in spans])
        starts = np.cumsum([0, *(span.stop - span.start for _, span in spans)])
        coef = csr_array((values, features, starts), (len(self), self[0].coef.shape[1]))
        return Rows(coef, np.array([each.intercept[row] for each, row in picks]), self[0]._origin)

    @property
    def target_names(self) -> tuple[str, ...]:
        """From a data frame, and otherwise y1, y2, …"""
        block = self._kept()
        return tuple(block.targets if block else (result._origin.target for result in self))

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(self[0].feature_names)

    def coefficients(self, at: Choice | None = None, *, sparse: bool = False) -> Any:
        """Targets × features: an array, or with `sparse` a `scipy.sparse.csr_array`."""
        coef = self._models(at).coef
        return coef.copy() if _arguments.flag("sparse", sparse) else dense(coef, copy=True)

    def intercepts(self, at: Choice | None = None) -> NDArray[np.float64]:
        return np.array(self._models(at).intercept)

    def table(self, at: Choice | None = None) -> dict[str, NDArray[Any]]:
        """The models' `lambdas`, `r2`, `gap`, held-out `mean` and so on, with an entry for each."""
        if block := self._kept(at):
            return block.columns()
        picks = [(each._columns(), row) for each, row in zip(self, self._rows(at), strict=True)]
        names = [name for name in picks[0][0] if all(name in columns for columns, _ in picks)]
        return {name: np.array([columns[name][row] for columns, row in picks]) for name in names}

    def _validated(self, name: str) -> NDArray[np.float64]:
        if self._chosen and self._places:
            return self._chosen(self._places, name.removeprefix("lambda_"))[1]
        block = self._kept()
        found: Any = block.by_target.get(name) if block else [getattr(r, name, None) for r in self]
        if found is None or (not block and None in found):
            raise AttributeError(f"{name} needs held-out errors; use cv, or give validation data")
        return np.asarray(found, float)

    @property
    def lambda_min(self) -> NDArray[np.float64]:
        return self._validated("lambda_min")

    @property
    def lambda_1se(self) -> NDArray[np.float64]:
        return self._validated("lambda_1se")

    def predict(
        self,
        X: _arguments.DesignLike,
        at: Choice | None = None,
        *,
        output: Output = "response",
        offset: ArrayLike | None = None,
        missing: Missing | None = None,
    ) -> NDArray[Any]:
        """Rows × targets. The arguments are as for a single result."""
        return self._models(at).predict(X, output=output, offset=offset, missing=missing)

    def score(
        self,
        X: _arguments.DesignLike,
        y: ArrayLike | None = None,
        at: Choice | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> NDArray[np.float64]:
        """Each target's R², against the null model of its column of this y.

        Without y, X is a data frame that also has the targets' columns.
        """
        models = self._models(at)
        if y is None and not is_frame(X):
            raise ValueError("score needs y, or a data frame that has the targets' columns")
        y = _targets.in_order(y, self.target_names) if is_frame(y) else to_host("y", y)
        targets = self.target_names if y is None else ()
        if models._origin.features.means:
            frame: Any = X
            cells = plain(frame[list(targets)] if targets else y)
            if cells.shape[1:] == (len(self),) and is_missing(cells).any():  # each has its own rows
                pairs = zip(self, targets or cells.T, strict=True)
                return np.array(
                    [each.score(X, own, at, offset=offset) for each, own in pairs]
                ).ravel()
        sample = models._read(X, {"offset": offset}, y, targets)
        shape = len(sample.y), len(self)
        observed = np.reshape(sample.y, shape) if y is None else np.asarray(sample.y)
        if observed.shape != shape:
            raise ValueError(f"y must have shape {shape}, rows × targets, not {observed.shape}")
        if models.family == "gaussian" and not sample.by_row:
            return _r2(observed, models._respond(sample, None, link=True))
        scores = np.empty(len(self))
        for target, column in enumerate(observed.T):
            sample.y = column
            scores[target] = models._assess(sample, target)[0]
        return scores

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> None:
        """Writes one result folder for all the targets, as a single result's `save` does."""
        if block := self._kept():
            draft = block.describe()
        else:
            self._each(self[0]._check_alike if self else id)
            draft = self[0]._describe_all(self)
        draft.write(folder, force)

    def __reduce__(self) -> tuple[Any, ...]:
        block = self._kept()
        return (Results.of_block, (block,)) if block else super().__reduce__()

    def __repr__(self) -> str:
        first = f", the first {self[0]!r}" if self else ""
        return f"<lassogrid.Results of {len(self)} target{'s' * (len(self) != 1)}{first}>"


def _r2(y: _arguments.Floats, predictions: NDArray[np.float64]) -> NDArray[np.float64]:
    if not np.isfinite(y).all():
        row, column = np.argwhere(~np.isfinite(y))[0]
        raise ValueError(f"y has {y[row, column]} at row {row}, column {column}")
    spread = np.subtract(y, y[0], dtype=float)  # which leaves a constant target exactly 0
    predictions -= y
    unit = np.maximum(abs(spread).max(axis=0), np.finfo(float).tiny)
    with np.errstate(over="ignore"):
        errors = np.square(predictions / unit).mean(axis=0)
    return explained(errors, (spread / unit).var(axis=0))


def explained(errors: NDArray[np.float64], variances: NDArray[np.float64]) -> NDArray[np.float64]:
    """R² as lassogrid_score has it: for a constant y, 1 if the error is 0, and else 0."""
    varies = variances > 0
    return np.where(varies, 1 - errors / np.where(varies, variances, 1), errors == 0)


def of_request(request: Request, make: Callable[[int], Any]) -> Any:
    """The result for a one-dimensional y or joint targets, and otherwise the list."""
    return Results.of(request.models, make) if request.gives_list else make(0)


def on_own_rows(request: Request, solve: Callable[[Request], Any], keep: str | None = None) -> Any:
    """Solves the request, or each of its targets if they lack different rows."""
    if request.absent is None:
        return solve(request)
    if keep is not None:
        raise ValueError(
            'keep fits all targets to the same rows; leave it out, or pass missing="drop"'
        )
    found = in_turn(request, lambda target: solve(request.of_target(target)))
    return Results.of(len(found), found.__getitem__)


def of_kept(request: Request, block: Block) -> Any:
    return Results.of_block(block) if request.y.ndim == 2 else block.item(0)


def in_turn(request: Request, solve: Callable[[int], Any]) -> Sequence[Any]:
    """For a function of the library that gives one result."""
    results = []
    for target in range(request.models):
        try:
            results.append(solve(target))
        except ValueError as error:
            error.args = (f"target {target}: " * (request.models > 1) + str(error),)
            raise
    return results
