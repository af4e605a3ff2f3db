"""Readable models with a certified worst-case error, differential privacy, or both.

Names are imported on first use, so that `steadfit --help` need not wait for scikit-learn.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from steadfit import theory as theory
    from steadfit._api.certificates import attack as attack
    from steadfit._api.certificates import certify as certify
    from steadfit._api.describe import describe as describe
    from steadfit._api.export import export as export
    from steadfit._api.plot import plot as plot
    from steadfit._api.report import report as report
    from steadfit._api.service import explain as explain
    from steadfit._api.service import row_status as row_status
    from steadfit._api.storage import load as load
    from steadfit._api.storage import save as save
    from steadfit._certify.certificate import Certificate as Certificate
    from steadfit._data.schema import Schema as Schema
    from steadfit._estimators.early_stopped import EarlyStoppedRegressor as EarlyStoppedRegressor
    from steadfit._estimators.glm import PrivateGLM as PrivateGLM
    from steadfit._estimators.path import radius_path as radius_path
    from steadfit._estimators.private import PrivateClassifier as PrivateClassifier
    from steadfit._estimators.private import PrivateRegressor as PrivateRegressor
    from steadfit._estimators.robust import RobustRegressor as RobustRegressor
    from steadfit._estimators.robust_classifier import RobustClassifier as RobustClassifier
    from steadfit._estimators.two_stage import TwoStageRegressor as TwoStageRegressor
    from steadfit._io import read_table as read_table
    from steadfit._solvers.private import GradientDescent as GradientDescent
    from steadfit._solvers.private import GreedyCoordinateDescent as GreedyCoordinateDescent
    from steadfit.exceptions import BudgetExceededError as BudgetExceededError
    from steadfit.exceptions import InputError as InputError
    from steadfit.exceptions import SteadfitWarning as SteadfitWarning
    from steadfit.privacy.ledger import Ledger as Ledger

__version__ = "0.2.0"

_HOMES = {
    "BudgetExceededError": "exceptions",
    "Certificate": "_certify.certificate",
    "EarlyStoppedRegressor": "_estimators.early_stopped",
    "GradientDescent": "_solvers.private",
    "GreedyCoordinateDescent": "_solvers.private",
    "InputError": "exceptions",
    "Ledger": "privacy.ledger",
    "PrivateClassifier": "_estimators.private",
    "PrivateGLM": "_estimators.glm",
    "PrivateRegressor": "_estimators.private",
    "RobustClassifier": "_estimators.robust_classifier",
    "RobustRegressor": "_estimators.robust",
    "Schema": "_data.schema",
    "SteadfitWarning": "exceptions",
    "TwoStageRegressor": "_estimators.two_stage",
    "attack": "_api.certificates",
    "certify": "_api.certificates",
    "describe": "_api.describe",
    "explain": "_api.service",
    "export": "_api.export",
    "load": "_api.storage",
    "plot": "_api.plot",
    "radius_path": "_estimators.path",
    "read_table": "_io",
    "report": "_api.report",
    "row_status": "_api.service",
    "save": "_api.storage",
}

__all__ = [*_HOMES, "theory"]


def __getattr__(name: str) -> object:
    if name == "theory":
        return _import_module("steadfit.theory")
    if name not in _HOMES:
        raise AttributeError(f"module 'steadfit' has no attribute {name!r}")
    found = getattr(_import_module(f"steadfit.{_HOMES[name]}"), name)
    if isinstance(found, type) and not issubclass(found, Exception):
        found.__module__ = __name__  # so that a pickle names no internal module
    return found


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
