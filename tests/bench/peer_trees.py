"""Trees and forests by scikit-learn, oneDAL and YDF."""

import os
from typing import Any

import numpy as np
import pandas as pd

from bench.tables import Table
from bench.work import Work

THREADS = len(os.sched_getaffinity(0))


class SklearnTrees:
    """Categories become ordinal codes. oneDAL takes no missing values, so it gets medians."""

    def __init__(self, peer: str, table: Table, work: Work) -> None:
        from sklearn import ensemble, tree

        if peer == "onedal":
            from sklearnex import ensemble
        self._table = table
        self._impute = peer == "onedal"
        self._levels: dict[str, pd.Index] = {}
        self._medians: Any = None
        classify = table.task == "classification"
        if work.model == "tree":
            make = tree.DecisionTreeClassifier if classify else tree.DecisionTreeRegressor
            self._model = make(random_state=0)
        else:
            make = ensemble.RandomForestClassifier if classify else ensemble.RandomForestRegressor
            extra = {} if classify else {"max_features": 1 / 3, "min_samples_leaf": 5}
            self._model = make(n_estimators=work.trees, n_jobs=THREADS, random_state=0, **extra)

    def _matrix(self, frame: pd.DataFrame) -> Any:
        for name in frame.select_dtypes(exclude=["number", "bool"]):
            if name in self._levels:
                frame[name] = self._levels[name].get_indexer(frame[name])
            else:
                frame[name], self._levels[name] = pd.factorize(frame[name], sort=True)
        if self._impute and frame.isna().any(axis=None):
            self._medians = frame.median() if self._medians is None else self._medians
            frame = frame.fillna(self._medians)
        return frame.to_numpy(np.float32)

    def fit(self, frame: pd.DataFrame) -> None:
        target = frame.pop(self._table.target)
        if self._table.task == "classification":
            target, self._labels = pd.factorize(target, sort=True)
        self._model.fit(self._matrix(frame), np.asarray(target))

    def predict(self, frame: pd.DataFrame) -> Any:
        votes = self._model.predict(self._matrix(frame))
        return self._labels[votes] if self._table.task == "classification" else votes


class YdfTrees:
    """Set to the same depth, leaf size and columns per node as the others."""

    def __init__(self, _: str, table: Table, work: Work) -> None:
        import ydf

        ydf.verbose(0)
        self._table = table
        self._classify = table.task == "classification"
        shared = {
            "label": table.target,
            "task": ydf.Task.CLASSIFICATION if self._classify else ydf.Task.REGRESSION,
            "max_depth": -1,
            "min_examples": 1 if self._classify or work.model == "tree" else 5,
            "num_threads": THREADS,
        }
        if work.model == "tree":
            self._learner = ydf.CartLearner(validation_ratio=0.0, **shared)
        else:
            self._learner = ydf.RandomForestLearner(
                num_trees=work.trees, compute_oob_performances=False, **shared
            )

    def fit(self, frame: pd.DataFrame) -> None:
        if self._classify:
            frame[self._table.target], self._labels = pd.factorize(frame[self._table.target])
        self._model = self._learner.train(frame)

    def predict(self, frame: pd.DataFrame) -> Any:
        if self._classify:
            return self._labels[self._model.predict_class(frame).astype(int)]
        return self._model.predict(frame)
