"""The lasso at thousands of penalties at once, each with a certificate."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._cv import CrossValidation, cv
from ._device import Device, info
from ._fit import Fit, Report
from ._genotypes import Genotypes, read_bed
from ._held_out import HeldOut
from ._kept import Kept
from ._library import VERSION
from ._load import load
from ._path import path
from ._request import ConvergenceWarning, DataWarning, GridWarning
from ._results import Results
from ._stability import Stability, stability
from ._subset import Subsets, subset

if TYPE_CHECKING:
    from ._estimators import ElasticNet as ElasticNet
    from ._estimators import ElasticNetCV as ElasticNetCV
    from ._estimators import Lasso as Lasso
    from ._estimators import LassoCV as LassoCV
    from ._estimators import MultiTaskElasticNet as MultiTaskElasticNet
    from ._estimators import MultiTaskElasticNetCV as MultiTaskElasticNetCV
    from ._estimators import MultiTaskLasso as MultiTaskLasso
    from ._estimators import MultiTaskLassoCV as MultiTaskLassoCV
    from ._logistic import LogisticRegression as LogisticRegression
    from ._logistic import LogisticRegressionCV as LogisticRegressionCV
    from ._ridge import Ridge as Ridge
    from ._ridge import RidgeCV as RidgeCV
    from ._sklearn_paths import enet_path as enet_path
    from ._sklearn_paths import lasso_path as lasso_path

__version__ = VERSION
__all__ = [
    "ConvergenceWarning",
    "CrossValidation",
    "DataWarning",
    "Device",
    "Fit",
    "Genotypes",
    "GridWarning",
    "HeldOut",
    "Kept",
    "Report",
    "Results",
    "Stability",
    "Subsets",
    "cv",
    "info",
    "load",
    "path",
    "read_bed",
    "stability",
    "subset",
]


_FROM_SKLEARN = {
    **dict.fromkeys(["Lasso", "LassoCV", "ElasticNet", "ElasticNetCV"], "._estimators"),
    **dict.fromkeys(["MultiTaskLasso", "MultiTaskLassoCV"], "._estimators"),
    **dict.fromkeys(["MultiTaskElasticNet", "MultiTaskElasticNetCV"], "._estimators"),
    **dict.fromkeys(["LogisticRegression", "LogisticRegressionCV"], "._logistic"),
    **dict.fromkeys(["Ridge", "RidgeCV"], "._ridge"),
    **dict.fromkeys(["lasso_path", "enet_path"], "._sklearn_paths"),
}


def __getattr__(name: str) -> Any:
    """scikit-learn's names, which need it and so are imported on first use."""
    if name not in _FROM_SKLEARN:
        raise AttributeError(f"module 'lassogrid' has no attribute {name!r}")
    try:
        module = import_module(_FROM_SKLEARN[name], __name__)
    except ImportError as error:
        message = (
            f"lassogrid.{name} needs scikit-learn 1.6 or later: pip install 'lassogrid[sklearn]'"
        )
        raise ImportError(message) from error
    return getattr(module, name)
