"""lassogrid.h in ctypes: the same structures, field for field, and the loaded library."""

import ctypes
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char, c_char_p, c_double, c_int, c_int64, c_uint64, c_void_p
from importlib.resources import files
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# An enumerator's value is its position.
LOSSES = ("mean", "sum")
SOLVERS = ("auto", "fista")
TIES = ("efron", "breslow")
CHOICES = ("only", "aic", "bic", "min", "1se", "pooled", "each")
FLOAT64, FLOAT32, INT8, UINT8, BED = range(5)
DENSE, CSC, CSR = range(3)
EVERY_LAMBDA = 2**63 - 1
MAX_FOLDS_KEPT = 100
OK, INVALID, NO_MEMORY, DEVICE, CANCELLED = range(5)


def load(name: str) -> ctypes.CDLL:
    """One of the package's compiled parts."""
    file = files("lassogrid") / name
    if not file.is_file():
        raise ImportError(
            f"{file} is missing, so this lassogrid was not built. Install it with pip, and do not "
            "import it from its source folder."
        )
    try:
        return ctypes.CDLL(str(file))
    except OSError as error:
        raise ImportError(
            f"lassogrid cannot load {file}: {error}. A build needs the libraries of the machine "
            "that it was made on. Build it on this one, or install the manylinux wheel, which "
            "needs only glibc 2.28."
        ) from None


_library = load("liblassogrid.so")


def _function(name: str, returns: Any, *arguments: Any) -> Callable[..., Any]:
    function = getattr(_library, f"lassogrid_{name}")
    function.restype = returns
    function.argtypes = arguments
    return function  # type: ignore[no-any-return]


def _names(function_name: str) -> tuple[str, ...]:
    names = map(_function(function_name, c_char_p, c_int), count())
    return tuple(name.decode() for name in takewhile(bool, names))


VERSION: str = _function("version", c_char_p)().decode()
PHASES = _names("phase_name")
METHODS = _names("method_name")
FAMILIES = _names("family_name")
MEASURES = _names("measure_name")


class Count(ctypes.Structure):
    _fields_ = (("done", c_int64), ("total", c_int64))


# The callback is a generator's `send`, which takes one argument. The 64-bit Linux ABIs pass a pair
# of integers in the same registers as the two alone. The context goes unread.
Progress = ctypes.CFUNCTYPE(c_bool, Count)


class Error(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", c_char * 508))


class Matrix(ctypes.Structure):
    arrays: tuple[Any, ...]  # keeps alive what the fields point to
    _fields_ = (
        ("data", c_void_p),
        ("type", c_int),
        ("rows", c_int64),
        ("cols", c_int64),
        ("row_stride", c_int64),
        ("col_stride", c_int64),
        ("layout", c_int),
        ("start", c_void_p),
        ("index", c_void_p),
        ("wide_indices", c_bool),
        ("entries", c_int64),
        ("store", c_void_p),
        ("device", c_char_p),
        ("stream", c_void_p),
        ("fill", c_void_p),
        ("skipped_calls", c_int64),
        ("covariates", c_void_p),
        ("first_covariate", c_int64),
        ("covariate_stride", c_int64),
    )


class Options(ctypes.Structure):
    arrays: tuple[Any, ...] = ()  # keeps alive what the fields point to
    _fields_ = (
        ("lambdas", c_void_p),
        ("n_lambdas", c_int64),
        ("min_ratio", c_double),
        ("radii", c_void_p),
        ("max_nonzeros", c_int64),
        ("loss", c_int),
        ("l1_ratio", c_double),
        ("intercept", c_bool),
        ("standardize", c_bool),
        ("relax", c_bool),
        ("weights", c_void_p),
        ("penalty_factor", c_void_p),
        ("lower", c_void_p),
        ("upper", c_void_p),
        ("max_size", c_int64),
        ("time_limit", c_double),
        ("tol", c_double),
        ("max_iter", c_int64),
        ("solver", c_int),
        ("device", c_char_p),
        ("threads", c_int),
        ("memory", c_int64),
        ("progress", Progress),
        ("progress_context", c_void_p),
        ("ledger", c_void_p),
        ("node_rank", c_int),
        ("family", c_int),
        ("n_classes", c_int64),
        ("offset", c_void_p),
        ("event", c_void_p),
        ("start", c_void_p),
        ("strata", c_void_p),
        ("ties", c_int),
        ("feature_groups", c_void_p),
        ("joint", c_bool),
        ("warm_start", c_void_p),
    )


class Solutions(ctypes.Structure):
    arrays: tuple[Any, ...]  # keeps alive what the fields point to
    _fields_ = (
        ("n_lambdas", c_int64),
        ("n_features", c_int64),
        ("lambdas", c_void_p),
        ("radii", c_void_p),
        ("intercept", c_void_p),
        ("l1_norm", c_void_p),
        ("r2", c_void_p),
        ("objective", c_void_p),
        ("gap", c_void_p),
        ("iterations", c_void_p),
        ("converged", c_void_p),
        ("coef_start", c_void_p),
        ("coef_feature", c_void_p),
        ("coef_value", c_void_p),
        ("feature_sd", c_void_p),
        ("n_outputs", c_int64),
    )


class Subsets(ctypes.Structure):
    _fields_ = (
        ("n_models", c_int64),
        ("n_features", c_int64),
        ("sizes", c_void_p),
        ("lambdas", c_void_p),
        ("intercept", c_void_p),
        ("rss", c_void_p),
        ("r2", c_void_p),
        ("proven", c_void_p),
        ("coef_start", c_void_p),
        ("coef_feature", c_void_p),
        ("coef_value", c_void_p),
        ("feature_sd", c_void_p),
    )


class Report(ctypes.Structure):
    _fields_ = (
        ("device", c_char * 16),
        ("device_name", c_char * 128),
        ("threads", c_int),
        ("lambda_max", c_double),
        ("unconverged", c_int64),
        ("solved_by", c_int64 * len(METHODS)),
        ("seconds", c_double * len(PHASES)),
        ("transfer_seconds", c_double),
        ("flops", c_double),
    )


class Resampling(ctypes.Structure):
    arrays: tuple[Any, ...] = ()  # keeps alive what the fields point to
    _fields_ = (
        ("seed", c_uint64),
        ("groups", c_void_p),
        ("folds", c_int64),
        ("fold_labels", c_void_p),
        ("l1_ratios", c_void_p),
        ("n_l1_ratios", c_int64),
        ("validation_x", POINTER(Matrix)),
        ("validation_y", POINTER(Matrix)),
        ("resamples", c_int64),
        ("threshold", c_double),
        ("false_selections", c_double),
        ("same_lambda", c_bool),
        ("measure", c_int),
        ("validation_offset", c_void_p),
        ("validation_event", c_void_p),
        ("validation_start", c_void_p),
        ("validation_strata", c_void_p),
        ("forward", c_bool),
        ("splits", c_void_p),
        ("left_out_residuals", c_void_p),
    )


class Curve(ctypes.Structure):
    _fields_ = (
        ("path", c_void_p),
        ("l1_ratio", c_double),
        ("mean", c_void_p),
        ("se", c_void_p),
        ("at_min", c_int64),
        ("at_1se", c_int64),
        ("predicted_min", c_void_p),
        ("predicted_1se", c_void_p),
        ("decades_added", c_int64),
        ("try_min_ratio", c_double),
        ("unconverged", c_int64),
        ("by_fold", c_void_p),
    )


class Validation(ctypes.Structure):
    _fields_ = (
        ("n_curves", c_int64),
        ("curves", POINTER(Curve)),
        ("best", c_int64),
        ("n_rows", c_int64),
        ("n_folds", c_int64),
        ("fold", c_void_p),
    )


class Models(ctypes.Structure):
    _fields_ = (
        ("models", c_void_p),
        ("lambda_max", c_void_p),
        ("l1_ratio", c_void_p),
        ("mean", c_void_p),
        ("se", c_void_p),
        ("lambda_min", c_void_p),
        ("lambda_1se", c_void_p),
        ("try_min_ratio", c_void_p),
        ("unconverged", c_int64),
        ("n_rows", c_int64),
        ("n_folds", c_int64),
        ("fold", c_void_p),
    )


class Frequencies(ctypes.Structure):
    _fields_ = (
        ("n_lambdas", c_int64),
        ("n_features", c_int64),
        ("lambdas", c_void_p),
        ("start", c_void_p),
        ("feature", c_void_p),
        ("frequency", c_void_p),
        ("max_frequency", c_void_p),
        ("n_selected", c_int64),
        ("selected", c_void_p),
        ("entrants", c_int64),
        ("unconverged", c_int64),
    )


class DeviceInfo(ctypes.Structure):
    _fields_ = (
        ("device", c_char * 16),
        ("name", c_char * 128),
        ("libraries", c_char * 256),
        ("threads", c_int),
        ("memory", c_int64),
    )


describe_device = _function("describe_device", c_int, c_char_p, POINTER(DeviceInfo), POINTER(Error))
default_options = _function("default_options", Options)
default_resampling = _function("default_resampling", Resampling)
_PROBLEM = (POINTER(Matrix), POINTER(Matrix), POINTER(Options))
_OUTCOME = (POINTER(c_void_p), POINTER(Error))
path = _function("path", c_int, *_PROBLEM, *_OUTCOME)
subset = _function("subset", c_int, *_PROBLEM, *_OUTCOME)
cv = _function("cv", c_int, *_PROBLEM, POINTER(Resampling), *_OUTCOME)
keep = _function("keep", c_int, *_PROBLEM, POINTER(Resampling), c_int, *_OUTCOME)
stability = _function("stability", c_int, *_PROBLEM, POINTER(Resampling), *_OUTCOME)
criteria = _function(
    "criteria", c_int, *_PROBLEM, POINTER(Solutions), c_void_p, c_void_p, c_void_p, POINTER(Error)
)
_MODELS, _ERROR = POINTER(Solutions), POINTER(Error)
respond = _function(
    "respond", c_int, _MODELS, c_int64, POINTER(Matrix), POINTER(Options), c_bool, c_void_p, _ERROR
)
assess = _function("assess", c_int, _MODELS, *_PROBLEM, c_int, c_void_p, c_void_p, _ERROR)
hazard = _function(
    "hazard", c_int, _MODELS, c_int64, *_PROBLEM, c_void_p, c_int64, c_void_p, _ERROR
)
result_solutions = _function("result_solutions", POINTER(Solutions), c_void_p)
result_report = _function("result_report", POINTER(Report), c_void_p)


class Handle(c_void_p):
    """Memory that the library gave, freed with its last reference."""

    # Bound to the class because module globals may be gone when the interpreter exits.
    _free: Any
    each_target = True
    """Whether a call gives one of these for each target, or one for all."""

    def __del__(self) -> None:
        self._free(self)


class ResultHandle(Handle):
    _free = staticmethod(_function("result_free", None, c_void_p))


class SubsetsHandle(Handle):
    _free = staticmethod(_function("subsets_free", None, c_void_p))


class ValidationHandle(Handle):
    _free = staticmethod(_function("validation_free", None, c_void_p))


class ModelsHandle(Handle):
    _free = staticmethod(_function("models_free", None, c_void_p))
    each_target = False


class FrequenciesHandle(Handle):
    _free = staticmethod(_function("frequencies_free", None, c_void_p))


def address(array: NDArray[Any]) -> int:
    """As `array.ctypes.data`, which takes three times as long as a buffer that is in one piece."""
    flags = array.flags
    if flags.writeable and flags.forc and array.size:
        buffer: Any = array if flags.c_contiguous else array.T
        return ctypes.addressof(c_char.from_buffer(buffer))
    return array.ctypes.data


def point(structure: Any, field: str, values: ArrayLike, code: str = "f8") -> None:
    """Points a field at the values, in this type, for as long as the structure lives."""
    array = np.ascontiguousarray(values, code)
    setattr(structure, field, address(array))
    structure.arrays = (*getattr(structure, "arrays", ()), array)
