"""What the estimators share: scikit-learn's conventions, carried out by a Client."""

import functools
import math
import numbers
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import check_is_fitted

from hornbeam import tables, targets
from hornbeam.client import Client, Progress, Table
from hornbeam.connection import FilePath
from hornbeam.errors import InputError, naming, warn
from hornbeam.model import Explanation, Model
from hornbeam.options import ARGUMENTS, Options, Roles
from hornbeam.tables import Data

# The options that scikit-learn has its own word for.
_PARAMETERS = {
    "trees": "n_estimators",
    "max_leaves": "max_leaf_nodes",
    "hidden": "hidden_layer_sizes",
    "seed": "random_state",
    "weight": "sample_weight",
    "validation": "X_val",
}


@functools.cache
def _shared_client(address: str | None, threads: int | None) -> Client:
    return Client(address, threads=threads)


def _threads(n_jobs: int | None) -> int | None:
    if n_jobs is None:
        # joblib sets this in each of its processes, so that together they fit the cores.
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return int(limit) or None if limit.isdecimal() else None
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise InputError(f"`n_jobs` cannot be {n_jobs!r}")
    if n_jobs == -1:
        return None
    return n_jobs if n_jobs > 0 else max(len(os.sched_getaffinity(0)) + 1 + n_jobs, 1)


def _unused_name(name: str, table: Any) -> str:
    taken = {column.strip() for column in table.column_names}
    while name.strip() in taken:
        name += "_"
    return name


def _count(value: Any, whole: int, least: int) -> Any:
    """scikit-learn's shares and words for a number of rows or columns."""
    if isinstance(value, str) and value in ("sqrt", "log2"):
        return max(int(getattr(math, value)(whole)), 1)
    if isinstance(value, float | np.floating) and 0 < value <= 1:
        return max(math.ceil(value * whole) if least else int(value * whole), least, 1)
    return value


@dataclass
class _Rows:
    """X and y as one table."""

    features: Any
    target: Any

    def joined(self, target: str, weight: str | None, weights: Any = None) -> Any:
        table = self.features.append_column(target, self.target)
        if weight is None:
            return table
        return table.append_column(weight, [np.ones(len(table))] if weights is None else weights)


@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(BaseEstimator):  # type: ignore[misc]
    """The parameters and methods of every estimator. docs/python.md describes them."""

    random_state: int | np.random.RandomState | None = 0
    validation_fraction: float | None = None
    metric: str | None = None
    categorical: Sequence[str | int] | None = None
    numeric: Sequence[str | int] | None = None
    coordinator: str | Client | None = None
    plan: str = "auto"
    n_jobs: int | None = None
    verbose: Progress = None

    _kind: ClassVar[str]
    _task: ClassVar[str]

    def fit(
        self,
        X: Data,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Data = None,
        y_val: Any = None,
    ) -> Self:
        """Trains on X and y. X_val and y_val, if given, are the rows to prune or to stop on."""
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None")
        if (X_val is None) != (y_val is None):
            raise InputError("X_val and y_val go together")
        client = self._client()
        client.connect()
        features = tables.to_table(X)
        if features.num_rows == 0:
            raise InputError("X has no rows")
        # A fit that fails must not leave one table's columns with another's model.
        self.__dict__.pop("model_", None)
        self._remember_columns(features, tables.has_names(X))
        training = _Rows(features, targets.read_vector(y, "y", features.num_rows))
        validation = None
        if X_val is not None:
            rows = self._features(X_val)
            validation = _Rows(rows, targets.read_vector(y_val, "y_val", rows.num_rows))
        with naming(ARGUMENTS | _PARAMETERS):
            table = self._upload(y, training, validation, self._weights(sample_weight, training))
            warn(table.notices)
            progress = (
                self.verbose
                if callable(self.verbose) or self.verbose is None
                else bool(self.verbose)
            )
            self.model_ = client.run(table, progress=progress, **self._options(table))
        return self

    def explain(self, X: Data, row: int = 0, *, label: Any = None) -> Explanation:
        """Why one row, counting from 0, gets its prediction, or its probability of `label`."""
        return self._model().explain(self._features(X), row, label=self._level(label))

    def reasons(self, X: Data, top: int = 3, *, label: Any = None) -> Any:
        """Every row's main reasons, as a pandas or Polars frame if X is one, or a pyarrow.Table."""
        table = self._reasons(X, top, label)
        if tables.is_instance(X, "pandas", "DataFrame"):
            return table.to_pandas().set_index(X.index)
        return type(X)(table) if tables.is_instance(X, "polars", "DataFrame") else table

    def show(
        self, format: Any = "text", *, tree: int | None = None, depth: int | None = None
    ) -> str:
        """The model as text, rules, json, dot or html."""
        return self._model().show(format, tree=tree, depth=depth)

    def save(self, path: FilePath) -> None:
        """Writes the model file that the command line reads."""
        self._model().save(path)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """One for each column of X; 0 for one that was left out."""
        known = self._model().importances
        names = (name.strip() or f"c{at + 1}" for at, name in enumerate(self._column_names()))
        return np.array([known.get(name, 0.0) for name in names])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    @property
    def _repr_html_(self) -> Any:
        diagram = super()._repr_html_
        return lambda: self._picture() or diagram()

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        if picture := self._picture():
            return {"text/plain": repr(self), "text/html": picture}
        return super()._repr_mimebundle_(**kwargs)

    def _picture(self) -> str | None:
        drawn = self.__sklearn_is_fitted__() and get_config()["display"] == "diagram"
        return self.model_._repr_html_() if drawn else None

    def _model(self) -> Model:
        check_is_fitted(self)
        return self.model_

    def _client(self) -> Client:
        if isinstance(self.coordinator, Client):
            return self.coordinator
        address = self.coordinator or os.environ.get("HORNBEAM_COORDINATOR")
        return _shared_client(address, None if address else _threads(self.n_jobs))

    def _reasons(self, X: Data, top: int, label: Any) -> Any:
        return self._model().reasons(self._features(X), top, label=self._level(label))

    def _level(self, label: Any) -> str | None:
        if label is not None:
            raise InputError("a regression model has no labels")
        return None

    def _remember_columns(self, features: Any, named: bool) -> None:
        self.n_features_in_: int = features.num_columns
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(features.column_names, dtype=object)

    def _column_names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return tables.positional_names(self.n_features_in_)

    def _features(self, X: Data) -> Any:
        """Columns are matched by name if both fit's and these have names, or else by position."""
        table, named = tables.to_table(X), hasattr(self, "feature_names_in_")
        if named and tables.has_names(X):
            return table
        name = type(self).__name__
        if table.num_columns != self.n_features_in_:
            raise InputError(
                f"X has {table.num_columns} features, but {name} is expecting "
                f"{self.n_features_in_} features as input."
            )
        if named:
            warn([f"X does not have valid feature names, but {name} was fitted with feature names"])
        return table.rename_columns(self._column_names())

    def _weights(self, sample_weight: Any, rows: _Rows) -> Any:
        if sample_weight is None:
            return None
        if len(getattr(sample_weight, "shape", ())) > 1:
            raise InputError("sample_weight must be one number for each row")
        if isinstance(sample_weight, numbers.Real):
            sample_weight = np.full(len(rows.target), sample_weight)
        weights = targets.read_vector(sample_weight, "sample_weight", len(rows.target))
        if not np.asarray(weights).any():
            raise InputError("sample_weight is zero in every row")
        return weights.cast(pa.float64()) if pa.types.is_boolean(weights.type) else weights

    def _named_columns(self, parameter: str) -> list[str]:
        columns, names = getattr(self, parameter), self._column_names()
        columns = [] if columns is None else [columns] if np.isscalar(columns) else list(columns)
        if columns and all(isinstance(column, bool | np.bool_) for column in columns):
            columns = list(np.flatnonzero(columns))
        try:
            return [column if isinstance(column, str) else names[column] for column in columns]
        except (IndexError, TypeError):
            raise InputError(f"`{parameter}` takes names or places of X's columns") from None

    def _upload(self, y: Any, training: _Rows, validation: _Rows | None, weights: Any) -> Table:
        target = _unused_name(targets.name_of(y), training.features)
        weight = None if weights is None else _unused_name(f"{target} weight", training.features)
        if validation:
            kept = [
                name for name in validation.features.column_names if name not in (target, weight)
            ]
            validation = replace(validation, features=validation.features.select(kept))
        roles = {
            "task": self._task,
            "weight": weight,
            "categorical": self._named_columns("categorical"),
            "numeric": self._named_columns("numeric"),
            "validation": validation.joined(target, weight) if validation else None,
        }
        table = training.joined(target, weight, weights)
        return self._client().upload(table, target, **cast(Roles, roles))

    def _options(self, table: Table) -> Options:
        parameters = self.get_params(deep=False)
        options = {
            name: parameters.get(_PARAMETERS.get(name, name)) for name in Options.__annotations__
        }
        options["model"] = self._kind
        if not isinstance(self.random_state, numbers.Integral):
            options["seed"] = check_random_state(self.random_state).randint(2**31)
        if isinstance(options["class_weight"], Mapping):
            del options["class_weight"]
        rows = table.info.rows - table.info.validation_rows
        options["max_features"] = _count(
            options["max_features"], len(table.info.schema.features), 0
        )
        options["min_samples_leaf"] = _count(options["min_samples_leaf"], rows, 1)
        options["min_samples_split"] = _count(options["min_samples_split"], rows, 2)
        return cast(Options, options)


@dataclass(kw_only=True, repr=False, eq=False)
class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    _task = "regression"

    def predict(self, X: Data) -> NDArray[np.float64]:
        model = self._model()
        return self._client().predict(model, self._features(X))

    def _upload(self, y: Any, training: _Rows, validation: _Rows | None, weights: Any) -> Table:
        for rows in filter(None, (training, validation)):
            if pa.types.is_boolean(rows.target.type):
                rows.target = rows.target.cast(pa.uint8())
        return super()._upload(y, training, validation, weights)


@dataclass(kw_only=True, repr=False, eq=False)
class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    class_weight: str | Mapping[Any, float] | None = None

    _task = "classification"

    def predict(self, X: Data) -> NDArray[Any]:
        """Each row's label, in y's own type."""
        model = self._model()
        levels = self._client().predict_indices(model, self._features(X))
        labels: NDArray[Any] = self.classes_[self._places][levels]
        return labels

    def explain(self, X: Data, row: int = 0, *, label: Any = None) -> Explanation:
        explanation = super().explain(X, row, label=label)
        place = self._places[self.model_.classes.index(explanation.prediction)]
        return replace(explanation, prediction=self.classes_.tolist()[place])

    def _reasons(self, X: Data, top: int, label: Any) -> Any:
        table = super()._reasons(X, top, label)
        levels = pc.index_in(table["prediction"], pa.array(self.model_.classes))
        labels = tables.to_column(self.classes_[self._places]).take(levels)
        return table.set_column(table.schema.get_field_index("prediction"), "prediction", labels)

    def _level(self, label: Any) -> str | None:
        if label is None:
            return None
        for level, place in zip(self.model_.classes, self._places, strict=True):
            if self.classes_[place] == label:
                return level
        raise InputError(f"{label!r} is not one of classes_")

    def _weights(self, sample_weight: Any, rows: _Rows) -> Any:
        weights = super()._weights(sample_weight, rows)
        if not isinstance(self.class_weight, Mapping):
            return weights
        by_class = compute_sample_weight(dict(self.class_weight), np.asarray(rows.target))
        return pa.array(by_class if weights is None else by_class * np.asarray(weights))

    def _upload(self, y: Any, training: _Rows, validation: _Rows | None, weights: Any) -> Table:
        self.classes_ = targets.find_classes(y, training.target)
        table = super()._upload(y, training, validation, weights)
        places = targets.match_levels(self.classes_, table.info.schema.target.levels)
        if places is None:
            for rows in filter(None, (training, validation)):
                rows.target = targets.quote_labels(rows.target)
            table = super()._upload(y, training, validation, weights)
            places = targets.match_levels(self.classes_, table.info.schema.target.levels)
        if places is None:
            raise InputError("y's labels cannot be told apart by their text")
        self._places: NDArray[np.intp] = places
        return table


@dataclass(kw_only=True, repr=False, eq=False)
class ProbabilityClassifier(Classifier):
    def predict_proba(self, X: Data) -> NDArray[np.float64]:
        """A row for each row, and a column for each of `classes_`."""
        model = self._model()
        probabilities = self._client().predict_proba(model, self._features(X))
        return probabilities.take(np.argsort(self._places), axis=1)


@dataclass(kw_only=True, repr=False, eq=False)
class ScoreClassifier(Classifier):
    def decision_function(self, X: Data) -> NDArray[np.float64]:
        """A score for each row and each of `classes_`. Of two classes, only the second's."""
        model = self._model()
        scores = self._client().predict_scores(model, self._features(X))
        scores = scores.take(np.argsort(self._places), axis=1)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores
