"""Cox's baseline hazard, which comes from the rows that a model was fitted to."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arguments, _by_row, _library, _sample
from ._call import call
from ._family import listed, places
from ._models import Models

_SAME_R2 = 1e-7


def _training(fit: Any, given: Any) -> _sample.Sample:
    """Checked against the fit, since other rows would give a hazard that only looks right."""
    origin, sample = fit._origin, fit._training
    if fit.family != "cox":
        raise ValueError(f'survival and hazards need family="cox", not "{fit.family}"')
    if given is not None:
        about = origin.features, origin.response, [origin.target], ("weights", *_by_row.OF_A_MODEL)
        missing = "fill" if origin.features.means else "drop"
        sample = _sample.unpack("training", given, *about, missing=missing)
    if sample is None:
        raise ValueError(
            "the baseline hazard needs the rows that the model was fitted to, which a result does "
            "not keep if it was saved or pickled, or if X was on a GPU; give them as training="
        )
    row = int(fit.r2.argmax())
    if len(sample.y) != origin.rows or abs(fit._assess(sample, row)[0] - fit.r2[row]) > _SAME_R2:
        weights = ", with their weights" * origin.weighted
        raise ValueError(
            f"{'the data has changed since the fit' if given is None else 'training is other data'}"
            f"; give the {origin.rows} rows that the model was fitted to{weights} as training="
        )
    return sample  # type: ignore[no-any-return]


def baseline(
    fit: Models, row: int, times: ArrayLike, given: Any, centred: bool = False
) -> tuple[Any, list[Any], float]:
    """The cumulative hazard as strata × times, the strata's labels if any, and the η it is for.

    That is 0, or if `centred` the rows' mean: 0 may be so far away that its hazard overflows.
    """
    sample, at = _training(fit, given), np.array(_arguments.row("times", times), float)
    has_strata = "strata" in sample.by_row
    strata = _by_row.labels("strata", sample.by_row["strata"])[0].tolist() if has_strata else []
    hazard = np.empty((len(strata) or 1, len(at)))
    problem, output = sample.problem(fit._origin.settings), hazard.ctypes.data
    centre = float(fit._respond(sample, row, link=True).mean()) if centred else 0.0
    model = fit._solutions(row)
    _library.point(model, "intercept", fit.intercept[[row]] - centre)
    call(_library.hazard, model, 0, *problem, at.ctypes.data, len(at), output)
    return hazard, strata, centre


def survival(
    fit: Models, row: int, sample: _sample.Sample, hazard: Any, strata: list[Any], centre: float
) -> NDArray[np.float64]:
    if "strata" in sample.by_row:
        labels, codes = _by_row.labels("strata", sample.by_row.pop("strata"))
        own = places(strata, labels.tolist())[codes]
        for i in np.flatnonzero(own < 0)[:1]:
            raise ValueError(
                f"strata: row {i} has {labels.tolist()[codes[i]]!r}, but the model has "
                f"{listed(strata) or 'none'}"
            )
        hazard = hazard[own]
    eta = fit._respond(sample, row, link=True)[:, None] - centre
    with np.errstate(divide="ignore", over="ignore"):  # in logs, as a risk alone may overflow
        return np.asarray(np.exp(-np.exp(np.log(hazard) + eta)))
