"""`predict`, and `evaluate` against figures worked out here from what `predict` gives."""

import random

import numpy as np
import pyarrow.parquet as pq
import pytest
from pytest import approx

from tables import read_csv, write_csv

HEADER = ["id", "signal", "noise", "y"]


def make_rows(count, seed, outcome):
    draw = random.Random(seed)
    signals = [round(draw.gauss(0, 1), 2) for _ in range(count)]
    return [
        (f"{i:04}", signal, draw.random(), outcome(signal + draw.gauss(0, 0.6)))
        for i, signal in enumerate(signals)
    ]


def fit(hornbeam, outcome, test_rows=500):
    """Trains m on train.csv, writes test.csv and returns its targets."""
    write_csv(hornbeam.folder / "train.csv", HEADER, make_rows(800, 0, outcome))
    rows = make_rows(test_rows, 1, outcome)
    write_csv(hornbeam.folder / "test.csv", HEADER, rows)
    hornbeam("train", "train.csv", "--target", "y", "--drop", "id", "--trees", 20, "-o", "m")
    return np.array([row[-1] for row in rows])


def fraud(value):
    return "fraud" if value > 1.2 else "sound"


def grade(value):
    return "abc"[(value > -0.5) + (value > 0.7)]


def predicted(hornbeam, column, *flags):
    return np.array([row[column] for row in hornbeam.json("predict", "m", "test.csv", *flags)])


def auc(scores, positive):
    gaps = scores[positive][:, None] - scores[~positive]
    return np.mean((gaps > 0) + (gaps == 0) / 2)


def test_csv_parquet_and_json_hold_the_same_rows(hornbeam, tmp_path):
    fit(hornbeam, grade)
    predict = ("predict", "m", "test.csv", "--probabilities", "--keep", "id")
    printed = hornbeam(*predict).stdout
    assert printed.startswith("id,prediction,probability_a,probability_b,probability_c\n0000,")
    assert hornbeam(*predict, "-o", "out.csv").stdout == ""
    assert (tmp_path / "out.csv").read_text() == printed
    assert hornbeam.json(*predict, "-o", "out.parquet") == {"rows": 500, "path": "out.parquet"}
    rows = hornbeam.json(*predict)
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == rows
    for i, (row, line) in enumerate(zip(rows, read_csv(printed), strict=True)):
        shares = [row[f"probability_{label}"] for label in "abc"]
        assert row["id"] == f"{i:04}" and sum(shares) == approx(1)
        assert row["prediction"] == "abc"[np.argmax(shares)] == line["prediction"]
        assert float(line["probability_b"]) == shares[1]


@pytest.mark.parametrize("kind", ["forest", "tree", "mlp", "perceptron", "hybrid"])
def test_a_row_alone_predicts_as_in_a_batch(hornbeam, examples, kind):
    table = examples / "penguins.csv"
    hornbeam("train", table, "--target", "species", "--model", kind, "-o", "m")
    header, *lines = table.read_text().splitlines(keepends=True)
    alone = hornbeam.json("predict", "m", "-", "--probabilities", input=header + lines[-1])
    assert alone == hornbeam.json("predict", "m", table, "--probabilities")[-1:]


@pytest.mark.parametrize(
    "common, rare, positive",
    [("sound", "fraud", "fraud"), ("1", "0", "1"), ("Yes", "No", "Yes"), ("a", "b", "b")],
)
def test_the_default_positive_class(hornbeam, common, rare, positive):
    fit(hornbeam, lambda value: rare if value > 1 else common)
    assert hornbeam.json("evaluate", "m", "test.csv")["positive"] == positive


def test_a_threshold_decides_both_commands(hornbeam):
    actual = fit(hornbeam, grade)
    shares = {c: predicted(hornbeam, f"probability_{c}", "--probabilities") for c in "abc"}
    threshold = float(np.sort(shares["c"])[250])
    flags = ("--positive", "c", "--threshold", repr(threshold))
    labels = predicted(hornbeam, "prediction", *flags)
    others = np.where(shares["a"] >= shares["b"], "a", "b")
    assert list(labels) == list(np.where(shares["c"] >= threshold, "c", others))
    found = hornbeam.json("evaluate", "m", "test.csv", *flags)
    assert found["accuracy"] == approx(np.mean(labels == actual))
    (chosen,) = [row for row in found["thresholds"] if row["threshold"] == threshold]
    assert chosen["flagged"] == np.sum(labels == "c")


def test_class_scores(hornbeam):
    actual = fit(hornbeam, grade)
    labels = predicted(hornbeam, "prediction")
    shares = {c: predicted(hornbeam, f"probability_{c}", "--probabilities") for c in "abc"}
    found = hornbeam.json("evaluate", "m", "test.csv")
    assert found["rows"] == 500 and found["accuracy"] == approx(np.mean(labels == actual))
    assert found["log_loss"] == approx(
        -np.mean([np.log(shares[c][i]) for i, c in enumerate(actual)])
    )
    assert found["auc"] == approx(np.mean([auc(shares[c], actual == c) for c in "abc"]))
    assert found["baseline"]["accuracy"] == approx(np.mean(actual == "b"))
    matrix = [[np.sum((actual == a) & (labels == p)) for p in "abc"] for a in "abc"]
    assert found["confusion_matrix"] == matrix
    for entry in found["classes"]:
        is_label, said = actual == entry["label"], labels == entry["label"]
        assert entry["precision"] == approx(is_label[said].mean())
        assert entry["recall"] == approx(said[is_label].mean())


def test_figures_for_a_rare_outcome(hornbeam):
    positive = fit(hornbeam, fraud, test_rows=503) == "fraud"
    p = predicted(hornbeam, "probability_fraud", "--probabilities")
    found = hornbeam.json("evaluate", "m", "test.csv")
    assert found["auc"] == approx(auc(p, positive)) == found["positive_auc"]
    assert found["pr_auc"] == approx(np.mean([positive[p >= own].mean() for own in p[positive]]))
    assert found["brier"] == approx(np.mean((p - positive) ** 2))
    for row in found["thresholds"]:
        flagged = p >= row["threshold"]
        assert row["false_alarms"] == np.sum(flagged & ~positive)
        assert row["missed"] == np.sum(~flagged & positive)
    for band in found["calibration"]:
        inside = (p >= band["low"]) & (p < band["high"])
        assert (band["rows"], band["observed"]) == approx((inside.sum(), positive[inside].mean()))
    assert sum(band["rows"] for band in found["calibration"]) == 503
    # Tied rows share their positives, and ten copies of each row cut evenly into deciles.
    shared = [positive[p == own].mean() for own in np.sort(p)[::-1]]
    rates = np.repeat(shared, 10).reshape(10, -1).mean(axis=1)
    assert [row["lift"] for row in found["lift"]] == approx(rates / positive.mean())
    text = hornbeam("evaluate", "m", "test.csv").stdout
    for part in ["precision-recall AUC", "Lift by decile", "Calibration", "Thresholds"]:
        assert part in text


def test_regression_scores_over_many_batches(hornbeam):
    actual = fit(hornbeam, lambda value: 1e9 + value, test_rows=150_000)
    hornbeam("predict", "m", "test.csv", "-o", "out.parquet")
    errors = pq.read_table(hornbeam.folder / "out.parquet")["prediction"].to_numpy() - actual
    found = hornbeam.json("evaluate", "m", "test.csv", "--importance")
    assert found["rmse"] == approx(np.sqrt(np.mean(errors**2)))
    assert found["mae"] == approx(np.abs(errors).mean())
    assert found["r2"] == approx(1 - np.mean(errors**2) / actual.var())
    assert found["importance_rows"] == 20_000 and found["importances"][0]["column"] == "signal"


@pytest.mark.parametrize("metric", ["accuracy", "auc", "log-loss"])
def test_permutation_importance_tells_signal_from_noise(hornbeam, metric):
    fit(hornbeam, grade)
    evaluate = ("evaluate", "m", "test.csv", "--importance", "--metric", metric)
    signal, noise = hornbeam.json(*evaluate)["importances"]
    assert signal["column"] == "signal" and signal["importance"] > 0.2
    assert abs(noise["importance"]) < 0.04
    assert hornbeam.json(*evaluate)["importances"] == [signal, noise]


def test_the_training_table_is_recognised_in_any_order(hornbeam, tmp_path):
    fit(hornbeam, fraud)
    rows = make_rows(800, 0, fraud)
    write_csv(tmp_path / "turned.csv", HEADER[::-1], [row[::-1] for row in rows[::-1]])
    write_csv(tmp_path / "changed.csv", HEADER, [("0", 9, 9, rows[0][3]), *rows[1:]])
    for name, known in [("train", True), ("turned", True), ("changed", False), ("test", False)]:
        assert ("trained on" in hornbeam("evaluate", "m", f"{name}.csv").stderr) == known


def test_missing_and_unseen_labels(hornbeam, tmp_path):
    fit(hornbeam, fraud)
    rows = [("1", -2, 0.5, "sound"), ("2", -2, 0.5, ""), ("3", -2, 0.5, "other")]
    write_csv(tmp_path / "odd.csv", HEADER, rows)
    found = hornbeam.json("evaluate", "m", "odd.csv")
    assert (found["rows"], found["skipped_rows"], found["unseen_label_rows"]) == (2, 1, 1)
    assert found["accuracy"] == 0.5 and found["pr_auc"] is None
    done = hornbeam("evaluate", "m", "odd.csv", "--importance", "--metric", "auc")
    assert '"other"' in done.stderr and "1 row with no value" in done.stderr
    assert "nan" not in done.stdout


def flat(value, path=()):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {at: leaf for key, item in items for at, leaf in flat(item, (*path, key)).items()}


@pytest.mark.parametrize("outcome", [fraud, grade, float])
def test_a_weighted_row_counts_as_that_many_rows(hornbeam, tmp_path, outcome):
    fit(hornbeam, outcome)
    rows = [(*row, at % 4) for at, row in enumerate(make_rows(300, 2, outcome))]
    write_csv(tmp_path / "weighted.csv", [*HEADER, "w"], rows)
    write_csv(tmp_path / "repeated.csv", HEADER, [row[:-1] for row in rows for _ in range(row[-1])])
    weighted = flat(hornbeam.json("evaluate", "m", "weighted.csv", "--weight", "w"))
    repeated = flat(hornbeam.json("evaluate", "m", "repeated.csv"))
    assert weighted == approx(
        repeated | {("rows",): 300, ("baseline", "rows"): 300, ("weight",): "w"}
    )


def test_weights_reach_the_importances_and_the_text(hornbeam, tmp_path):
    fit(hornbeam, fraud)
    # The heavy rows have their labels the wrong way round, so shuffling the signal helps.
    rows = [(i, x, noise, fraud(x), 0.001) for i, x, noise, _ in make_rows(200, 2, fraud)]
    rows += [(i, x, noise, fraud(2.4 - x), 0.5) for i, x, noise, *_ in rows[:50]]
    write_csv(tmp_path / "t.csv", [*HEADER, "w"], rows)
    evaluate = ("evaluate", "m", "t.csv", "--importance")
    for flags, sign in [((), 1), (("--weight", "w"), -1)]:
        found = {
            c["column"]: c["importance"] for c in hornbeam.json(*evaluate, *flags)["importances"]
        }
        assert sign * found["signal"] > 0.05
    assert 'Scores on 250 rows, weighted by "w"' in hornbeam(*evaluate, "--weight", "w").stdout


@pytest.mark.parametrize(
    ("weights", "fault"),
    [((1, -1), 'row 2, column "w"'), ((1, ""), "missing"), ((0, 0), "add up to 0")],
)
def test_bad_weights_are_refused(hornbeam, tmp_path, weights, fault):
    fit(hornbeam, fraud)
    rows = [(*row, weight) for row, weight in zip(make_rows(2, 2, fraud), weights, strict=True)]
    write_csv(tmp_path / "t.csv", [*HEADER, "w"], rows)
    assert fault in hornbeam("evaluate", "m", "t.csv", "--weight", "w", status=2).stderr
