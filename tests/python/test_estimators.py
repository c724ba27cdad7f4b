"""The estimators keep scikit-learn's conventions, and their models are the command line's."""

import pickle
import warnings

import hornbeam as hb
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_class_weight_classifiers, check_estimator

RANDOM_ROWS = dict.fromkeys(
    [
        "check_sample_weight_equivalence_on_dense_data",
        "check_sample_weight_equivalence_on_sparse_data",
    ],
    "bags and batches are drawn by row, so a weight of 2 is not the same as a repeated row",
)
PURE_LEAVES = {"check_class_weight_classifiers": "no weight changes the vote of a pure leaf"}


@pytest.mark.parametrize(
    ("estimator", "exceptions"),
    [
        (hb.TreeClassifier(), {}),
        (hb.TreeRegressor(), {}),
        (hb.ForestClassifier(n_estimators=10), RANDOM_ROWS | PURE_LEAVES),
        (hb.ForestRegressor(n_estimators=10), RANDOM_ROWS),
        (hb.MLPClassifier(), RANDOM_ROWS),
        (hb.MLPRegressor(), RANDOM_ROWS),
        (hb.Perceptron(), RANDOM_ROWS),
        (hb.HybridClassifier(), RANDOM_ROWS),
        (hb.HybridRegressor(), RANDOM_ROWS),
    ],
    ids=lambda value: "" if isinstance(value, dict) else type(value).__name__,
)
@pytest.mark.filterwarnings("ignore")
def test_check_estimator_fails_only_where_the_docs_say(estimator, exceptions, examples):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert failed.keys() == exceptions.keys(), failed
    assert sum(r["status"] == "passed" for r in results) > 50
    assert all(name in (examples.parent / "docs/python.md").read_text() for name in exceptions)


def test_a_forest_follows_class_weights_once_its_leaves_are_mixed():
    check_class_weight_classifiers("forest", hb.ForestClassifier(min_samples_leaf=5))


@pytest.mark.parametrize(
    ("estimator", "flags"),
    [
        (hb.ForestClassifier(), ""),
        (hb.TreeClassifier(), "--model tree"),
        (hb.MLPClassifier(), "--model mlp"),
        (hb.Perceptron(), "--model perceptron"),
        (hb.HybridClassifier(), "--model hybrid"),
        (hb.ForestRegressor(), ""),
        (hb.TreeRegressor(), "--model tree"),
        (hb.MLPRegressor(), "--model mlp"),
        (hb.HybridRegressor(), "--model hybrid"),
        (
            hb.ForestClassifier(
                n_estimators=np.int64(7),
                max_features=0.5,
                criterion="gain_ratio",
                max_depth=4,
                min_samples_leaf=0.01,
                min_samples_split=9,
                class_weight="balanced",
                random_state=3,
                categorical=[3],
                plan="spread",
            ),
            "--trees 7 --max-features 3 --criterion gain-ratio --max-depth 4 --min-samples-leaf 4 "
            "--min-samples-split 9 --class-weight balanced --seed 3 "
            "--categorical flipper_length_mm",
        ),
        (
            hb.TreeClassifier(
                prune="cost-complexity",
                ccp_alpha=0.01,
                multiway=True,
                max_leaf_nodes=6,
                min_gain=0.001,
                validation_fraction=0.3,
                metric="log-loss",
            ),
            "--model tree --prune cost-complexity --ccp-alpha 0.01 --multiway --max-leaves 6 "
            "--min-gain 0.001 --validation-fraction 0.3 --metric log-loss",
        ),
        (
            hb.MLPClassifier(
                hidden_layer_sizes=(9, 5),
                activation="tanh",
                optimizer="sgd",
                momentum=0.5,
                learning_rate=0.1,
                weight_decay=0.01,
                dropout=0.1,
                batch_size=16,
                epochs=4,
                patience=0,
                loss="squared-error",
            ),
            "--model mlp --hidden 9,5 --activation tanh --optimizer sgd --momentum 0.5 "
            "--learning-rate 0.1 --weight-decay 0.01 --dropout 0.1 --batch-size 16 --epochs 4 "
            "--patience 0 --loss squared-error",
        ),
    ],
    ids=lambda value: "" if isinstance(value, str) else type(value).__name__,
)
def test_models_and_predictions_are_the_command_lines(
    estimator, flags, examples, hornbeam, trained
):
    target = "body_mass_g" if "Regressor" in type(estimator).__name__ else "species"
    X = pd.read_csv(examples / "penguins.csv").dropna(subset=target)
    X.convert_dtypes().to_csv("rows.csv", index=False)
    y = X.pop(target)
    fitted = clone(estimator).fit(X, y)
    assert bytes(fitted.model_) == trained("rows.csv", "--target", target, *flags.split())

    more = ["--probabilities"] * hasattr(fitted, "predict_proba")
    hornbeam("predict", "command.hbm", "rows.csv", *more, "-o", "expected.parquet")
    expected = pd.read_parquet("expected.parquet")
    assert fitted.predict(X).tolist() == expected.pop("prediction").tolist()
    if more:
        assert np.array_equal(fitted.predict_proba(X), expected)


def test_weights_and_validation_rows_are_the_command_lines(penguins, trained):
    X, y = penguins
    weights = np.random.default_rng(0).random(len(y))
    rows = X.assign(species=y, w=weights)
    rows[::2].to_parquet("train.parquet", index=False)
    rows[1::2].assign(w=1.0).to_parquet("held.parquet", index=False)
    tree = hb.TreeClassifier().fit(X[::2], y[::2], weights[::2], X_val=X[1::2], y_val=y[1::2])
    flags = ["--model", "tree", "--weight", "w", "--validation", "held.parquet"]
    assert bytes(tree.model_) == trained("train.parquet", "--target", "species", *flags)


def test_a_validation_label_that_training_lacks_is_warned_of(penguins):
    X, y = penguins
    known = y != "Gentoo"
    with pytest.warns(hb.HornbeamWarning, match="dropped 124 rows"):
        hb.TreeClassifier().fit(X[known], y[known], X_val=X, y_val=y)


@pytest.mark.parametrize(
    "labels",
    [
        [10, 2, -1],
        [2**62, 2**62 + 1, 0],
        [True, False],
        [1.0, 10.0, 2.0],
        ["10", "9", "007"],
        ["NA", "EU", "", "?"],
        ["1", "1.0", "2"],
        [" a", "a", "A"],
        [" <=50K", " >50K"],
        ["=1+1", 'a&<b>,"', "é\n"],
        ["True", "False"],
        list(np.array(["2024-01-02", "2023-05-06"], "M8[s]")),
    ],
    ids=str,
)
@pytest.mark.parametrize("container", [np.array, pd.Series, pd.Categorical, list])
@pytest.mark.filterwarnings("ignore::hornbeam.HornbeamWarning")
def test_labels_come_back_as_they_went_in(labels, container):
    X = np.repeat(np.arange(len(labels)), 3)[:, None] / 2
    y = np.repeat(np.array(labels), 3)
    tree = hb.TreeClassifier().fit(X, container(y))
    assert np.array_equal(tree.classes_, np.unique(y))
    assert np.array_equal(tree.predict(X), y)
    assert np.array_equal(tree.classes_[tree.predict_proba(X).argmax(axis=1)], y)


@pytest.mark.parametrize(("y", "fault"), [([1, "a"], "one type"), (["a", None], "missing")])
def test_labels_that_could_not_come_back_are_refused(y, fault):
    with pytest.raises(hb.InputError, match=fault):
        hb.TreeClassifier().fit([[0.5], [1.5]], pd.Series(y))


def test_a_search_over_a_pipeline_and_its_pickle(penguins, python):
    X, y = penguins
    encoder = make_column_transformer(
        (OneHotEncoder(), ["island", "sex"]), remainder="passthrough", sparse_threshold=1
    )
    grid = {"forestclassifier__max_depth": [1, None], "forestclassifier__n_estimators": [1, 20]}
    pipeline = make_pipeline(encoder, hb.ForestClassifier())
    search = GridSearchCV(pipeline, grid, cv=3, scoring="neg_log_loss").fit(X, y)
    assert list(search.best_params_.values()) == [None, 20]

    in_processes = clone(search).set_params(n_jobs=2).fit(X, y)
    scores = [each.cv_results_["mean_test_score"] for each in (search, in_processes)]
    assert np.array_equal(*scores)

    with open("search.pickle", "wb") as file:
        pickle.dump((search, X, search.predict_proba(X)), file)
    other = python(
        "import pickle; search, X, expected = pickle.load(open('search.pickle', 'rb'))\n"
        "print((search.predict_proba(X) == expected).all())"
    )
    assert other.communicate() == ("True\n", "")


def test_columns_are_matched_by_name(penguins):
    X, y = penguins
    forest = hb.ForestClassifier(n_estimators=5).fit(X, y)
    expected = forest.predict_proba(X)
    assert list(forest.feature_names_in_) == list(X)
    assert np.array_equal(forest.predict_proba(X.iloc[:, ::-1].assign(extra=1)), expected)
    assert np.array_equal(forest.predict_proba(X[-1:]), expected[-1:])
    assert forest.predict_proba(X[:0]).shape == (0, 3)
    with pytest.raises(ValueError, match="island"):
        forest.predict(X.drop(columns="island"))
    with pytest.warns(hb.HornbeamWarning, match="feature names"):
        assert np.array_equal(forest.predict_proba(X.to_numpy()), expected)


def test_a_feature_may_have_the_targets_name():
    X = pd.DataFrame({"y": [0.5, 1.5], "y_": [1.5, 1.5], "y__ weight": [1.5, 1.5]})
    assert hb.TreeRegressor().fit(X, [5, 7], [1, 2]).predict(X).tolist() == [5, 7]


def test_a_column_that_is_left_out_is_warned_of_and_has_no_importance(penguins):
    X, y = penguins
    X = pd.concat([pd.Series(range(len(y)), name="id"), X], axis=1)
    with pytest.warns(hb.HornbeamWarning, match='"id".*`numeric`') as caught:
        forest = hb.ForestClassifier(n_estimators=5).fit(X, y)
    assert caught[0].filename == __file__
    assert forest.feature_importances_.tolist() == [0, *forest.model_.importances.values()]
    with warnings.catch_warnings(action="ignore"):
        assert forest.set_params(numeric=["id"]).fit(X, y).feature_importances_[0] > 0


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (hb.ForestClassifier(n_estimators=0), "`n_estimators`"),
        (hb.ForestClassifier(n_estimators="many"), "`n_estimators`"),
        (hb.ForestClassifier(max_depth=2.5), "`max_depth`"),
        (hb.ForestClassifier(random_state=-1), "`random_state`"),
        (hb.ForestClassifier(criterion="squared-error"), "`criterion`"),
        (hb.ForestClassifier(criterion="best"), "`criterion`.*gini"),
        (hb.ForestClassifier(categorical=["nope"]), "`categorical`.*nope"),
        (hb.ForestClassifier(categorical=[9]), "`categorical`"),
        (hb.ForestClassifier(class_weight="even"), "`class_weight`"),
        (hb.ForestClassifier(n_jobs=0), "`n_jobs`"),
        (hb.MLPClassifier(hidden_layer_sizes=()), "`hidden_layer_sizes`"),
        (hb.MLPClassifier(optimizer="sgd", learning_rate=1e12), "learning.rate"),
    ],
)
def test_a_bad_parameter_is_named(estimator, name, penguins):
    with pytest.raises(ValueError, match=name):
        estimator.fit(*penguins)
    with pytest.raises(NotFittedError):
        estimator.predict(penguins[0])


@pytest.mark.parametrize("labels", [["no", "yes"], ["10", "9"], ["10", "9", "8"]], ids=str)
def test_a_perceptrons_scores_rank_rows_and_give_its_labels(labels):
    X = np.random.default_rng(0).normal(size=(300, len(labels)))
    y = np.array(labels)[X.argmax(axis=1)]
    perceptron = hb.Perceptron().fit(X, y)
    scores = perceptron.decision_function(X)
    assert len(np.unique(scores)) > 290
    places = scores.argmax(axis=1) if len(labels) > 2 else (scores > 0).astype(int)
    assert list(perceptron.classes_[places]) == list(perceptron.predict(X))
    if len(labels) == 2:
        assert cross_val_score(hb.Perceptron(), X, y, scoring="roc_auc", cv=2).min() > 0.95


def test_only_a_perceptron_has_scores():
    X = np.arange(4.0).reshape(-1, 1)
    model = hb.TreeClassifier().fit(X, [0, 0, 1, 1]).model_
    with hb.Client() as client, pytest.raises(hb.InputError, match="only a perceptron"):
        client.predict_scores(model, X)
