"""scikit-learn estimators for each of Hornbeam's learners.

They take pandas, Polars, Arrow or NumPy data, with text, dates and missing values as they are.
A parameter that is None takes the default of `hornbeam train`. docs/python.md lists them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from hornbeam.estimator_base import ProbabilityClassifier, Regressor, ScoreClassifier


@dataclass(kw_only=True, repr=False, eq=False)
class _Growth:
    criterion: str | None = None
    multiway: bool | None = None
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: int | float | None = None
    min_samples_leaf: int | float | None = None
    min_gain: float | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class _Tree(_Growth):
    prune: str | None = None
    ccp_alpha: float | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class _Forest(_Growth):
    n_estimators: int = 100
    max_features: int | float | str | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class _Epochs:
    epochs: int | None = None
    learning_rate: float | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class _Network(_Epochs):
    hidden_layer_sizes: Sequence[int] | int | None = None
    activation: str | None = None
    optimizer: str | None = None
    loss: str | None = None
    momentum: float | None = None
    weight_decay: float | None = None
    dropout: float | None = None
    batch_size: int | None = None
    patience: int | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class TreeClassifier(_Tree, ProbabilityClassifier):
    """One decision tree. From 50 rows up it is pruned on held-out rows, unless prune="none"."""

    _kind = "tree"


@dataclass(kw_only=True, repr=False, eq=False)
class TreeRegressor(_Tree, Regressor):
    """One regression tree. From 50 rows up it is pruned on held-out rows, unless prune="none"."""

    _kind = "tree"


@dataclass(kw_only=True, repr=False, eq=False)
class ForestClassifier(_Forest, ProbabilityClassifier):
    """A random forest, with probabilities that are calibrated on its out-of-bag votes."""

    _kind = "forest"


@dataclass(kw_only=True, repr=False, eq=False)
class ForestRegressor(_Forest, Regressor):
    """A random forest."""

    _kind = "forest"


@dataclass(kw_only=True, repr=False, eq=False)
class MLPClassifier(_Network, ProbabilityClassifier):
    """A multilayer perceptron, which scales, imputes and encodes its own inputs."""

    _kind = "mlp"


@dataclass(kw_only=True, repr=False, eq=False)
class MLPRegressor(_Network, Regressor):
    """A multilayer perceptron, which scales, imputes and encodes its own inputs."""

    _kind = "mlp"


@dataclass(kw_only=True, repr=False, eq=False)
class Perceptron(_Epochs, ScoreClassifier):
    """A linear classifier trained by the perceptron rule. It gives scores, not probabilities."""

    _kind = "perceptron"


@dataclass(kw_only=True, repr=False, eq=False)
class HybridClassifier(_Growth, _Network, ProbabilityClassifier):
    """A shallow tree for the rows that it decides reliably, and an MLP for the rest."""

    _kind = "hybrid"


@dataclass(kw_only=True, repr=False, eq=False)
class HybridRegressor(_Growth, _Network, Regressor):
    """A shallow tree for the rows that it decides reliably, and an MLP for the rest."""

    _kind = "hybrid"
