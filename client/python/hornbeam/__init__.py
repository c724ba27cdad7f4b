"""Trains and uses Hornbeam's trees, forests and networks from Python. See docs/python.md."""

from typing import TYPE_CHECKING, Any

from hornbeam.client import Client, Table
from hornbeam.errors import (
    BinaryNotFoundError,
    HornbeamError,
    HornbeamWarning,
    InputError,
    NotFoundError,
    UnavailableError,
)
from hornbeam.jobs import Job
from hornbeam.model import Explanation, Model

if TYPE_CHECKING:
    from hornbeam.estimators import (
        ForestClassifier,
        ForestRegressor,
        HybridClassifier,
        HybridRegressor,
        MLPClassifier,
        MLPRegressor,
        Perceptron,
        TreeClassifier,
        TreeRegressor,
    )

__version__ = "0.1.0"
__all__ = [
    "BinaryNotFoundError",
    "Client",
    "Explanation",
    "ForestClassifier",
    "ForestRegressor",
    "HornbeamError",
    "HornbeamWarning",
    "HybridClassifier",
    "HybridRegressor",
    "InputError",
    "Job",
    "MLPClassifier",
    "MLPRegressor",
    "Model",
    "NotFoundError",
    "Perceptron",
    "Table",
    "TreeClassifier",
    "TreeRegressor",
    "UnavailableError",
]


def __getattr__(name: str) -> Any:
    # Importing scikit-learn takes a second, which a program that only uses Client is spared.
    if name not in __all__:
        raise AttributeError(f"module 'hornbeam' has no attribute {name!r}")
    import hornbeam.estimators

    return getattr(hornbeam.estimators, name)


def __dir__() -> list[str]:
    return __all__
