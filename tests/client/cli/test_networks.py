"""MLPs and perceptrons through the command line."""

import json
import math
import random
import re

import pytest

from tables import read_csv, write_csv

TEXTBOOK_XOR = [
    "--hidden",
    "3",
    "--activation",
    "sigmoid",
    "--optimizer",
    "sgd",
    "--loss",
    "squared-error",
    "--learning-rate",
    "0.5",
    "--momentum",
    "0.9",
    "--epochs",
    "3000",
    "--patience",
    "0",
]


def train(hornbeam, table, target, *flags, model="mlp"):
    return hornbeam.json("train", table, "--target", target, "--model", model, "-o", "m.hb", *flags)


def shown(hornbeam):
    return json.loads(hornbeam("show", "m.hb", "--format", "json").stdout)


def predictions(hornbeam, table):
    return [row["prediction"] for row in read_csv(hornbeam("predict", "m.hb", table).stdout)]


def noisy_table(path, seed, rows=400):
    draw = random.Random(seed)
    points = [[draw.gauss(0, 1) for _ in range(6)] for _ in range(rows)]
    labelled = [[*x, "yes" if x[0] + x[1] * x[2] + draw.gauss(0, 1) > 0 else "no"] for x in points]
    return write_csv(path, [*"abcdef", "y"], labelled)


@pytest.mark.parametrize(("flags", "needed"), [(TEXTBOOK_XOR, 18), ([], 20)])
def test_an_mlp_learns_xor(hornbeam, examples, flags, needed):
    results = [train(hornbeam, examples / "xor.csv", "y", "--seed", s, *flags) for s in range(20)]
    assert sum(result["scores"]["accuracy"] == 1 for result in results) >= needed


def test_a_perceptron_learns_and_and_stops_at_no_errors(hornbeam, examples):
    assert train(hornbeam, examples / "and.csv", "y", model="perceptron")["converged"]
    assert predictions(hornbeam, examples / "and.csv") == ["0", "0", "0", "1"]
    errors = [epoch["errors"] for epoch in shown(hornbeam)["history"]]
    assert errors[-1] == 0
    assert all(errors[:-1])


def test_a_perceptron_keeps_its_best_weights_on_xor(hornbeam, examples):
    result = train(hornbeam, examples / "xor.csv", "y", model="perceptron")
    assert not result["converged"]
    best = max(epoch["training_accuracy"] for epoch in shown(hornbeam)["history"])
    assert result["scores"]["accuracy"] == best == 0.75


def test_a_perceptron_separates_each_class_from_the_rest(hornbeam, tmp_path):
    draw = random.Random(0)
    corners = {"3": (0, 0), "4a": (900, 0), "10": (0, 0.009)}
    rows = [
        [x + draw.uniform(0, 200), y + draw.uniform(0, 0.002), label]
        for label, (x, y) in corners.items()
        for _ in range(15)
    ]
    table = write_csv(tmp_path / "t.csv", ["x", "y", "label"], rows)
    assert train(hornbeam, table, "label", model="perceptron")["converged"]
    assert predictions(hornbeam, table) == [row[2] for row in rows]


@pytest.mark.parametrize(
    ("metric", "key", "best"),
    [("accuracy", "accuracy", max), ("auc", "auc", max), ("log-loss", "log_loss", min)],
)
def test_early_stopping_keeps_the_best_epoch_by_the_metric(hornbeam, tmp_path, metric, key, best):
    table, held_out = noisy_table(tmp_path / "t.csv", 1), noisy_table(tmp_path / "v.csv", 2)
    flags = ["--validation", held_out, "--metric", metric, "--patience", 7]
    result = train(hornbeam, table, "y", *flags)
    scores = [epoch["validation_score"] for epoch in shown(hornbeam)["history"]]
    assert len(scores) == result["kept_epoch"] + 7
    assert scores[result["kept_epoch"] - 1] == best(scores)
    assert hornbeam.json("evaluate", "m.hb", held_out)[key] == pytest.approx(best(scores), abs=1e-5)


def test_no_patience_runs_every_epoch_and_keeps_the_last(hornbeam, tmp_path):
    table = noisy_table(tmp_path / "t.csv", 1)
    result = train(hornbeam, table, "y", "--patience", 0, "--epochs", 60)
    assert result["epochs"] == result["kept_epoch"] == 60


def test_regression_losses_are_in_the_targets_units(hornbeam, examples):
    result = train(hornbeam, examples / "penguins.csv", "body_mass_g")
    kept = shown(hornbeam)["history"][result["kept_epoch"] - 1]
    assert math.sqrt(kept["validation_loss"]) == pytest.approx(result["scores"]["rmse"], rel=1e-5)
    assert result["scores"]["rmse"] < result["baseline"]["rmse"] / 2


@pytest.mark.parametrize(("unit", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e12)])
def test_the_scale_of_columns_and_target_does_not_matter(hornbeam, tmp_path, unit, offset):
    rows = [[repr(offset + unit * x), repr(offset + unit * abs(x - 20.5))] for x in range(41)]
    table = write_csv(tmp_path / "t.csv", ["x", "y"], rows)
    train(hornbeam, table, "y", "--task", "regression")
    found = [(float(value) - offset) / unit for value in predictions(hornbeam, table)]
    assert found == pytest.approx([abs(x - 20.5) for x in range(41)], abs=0.5)


def test_rows_count_by_their_weights(hornbeam, tmp_path):
    rows = [["a", 0, 1], ["a", 10, 3], ["b", 0, 4], ["b", 10, 1], ["b", 1000, 0]]
    table = write_csv(tmp_path / "t.csv", ["x", "y", "w"], rows)
    train(hornbeam, table, "y", "--task", "regression", "--weight", "w")
    found = [float(value) for value in predictions(hornbeam, table)]
    assert found == pytest.approx([7.5, 7.5, 2, 2, 2], abs=0.05)


def test_thousands_of_levels_are_learned(hornbeam, tmp_path):
    rows = [[f"L{level}", "odd" if level % 2 else "even"] for level in range(4000)] * 20
    table = write_csv(tmp_path / "t.csv", ["level", "y"], rows)
    assert train(hornbeam, table, "y", "--epochs", 3)["scores"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("rows", "flags", "expected"),
    [
        ([[1, 2.5]], ["--task", "regression"], "2.5"),
        ([[x, 100] for x in range(60)], ["--task", "regression"], "100"),
        ([[x, "same"] for x in range(60)], [], "same"),
        ([[7, "a" if x % 4 else "b"] for x in range(60)], [], "a"),
    ],
)
def test_degenerate_tables(hornbeam, tmp_path, rows, flags, expected):
    table = write_csv(tmp_path / "t.csv", ["x", "y"], rows)
    result = train(hornbeam, table, "y", *flags)
    assert set(predictions(hornbeam, table)) == {expected}
    assert [column["importance"] for column in result["importances"]] == [0]


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("species", []),
        ("species", ["--loss", "squared-error"]),
        ("species", ["--activation", "tanh"]),
        ("species", ["--epochs", 1, "--batch-size", 1000, "--validation-fraction", 0]),
        ("body_mass_g", []),
    ],
)
def test_divergence_names_the_step_and_saves_nothing(hornbeam, examples, tmp_path, target, flags):
    (tmp_path / "m.hb").write_text("kept")
    done = hornbeam(
        *("train", examples / "penguins.csv", "--target", target, "--model", "mlp", "-o", "m.hb"),
        *("--optimizer", "sgd", "--learning-rate", "1e6", *flags),
        status=2,
    )
    assert re.search(r"diverged at step \d+ .*learning rate 1e\+06", done.stderr)
    assert (tmp_path / "m.hb").read_text() == "kept"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model", "mlp", "--hidden", "70000"], "--hidden"),
        (["--model", "mlp", "--hidden", "20000,20000"], "--hidden"),
        (["--model", "mlp", "--dropout", "1"], "--dropout"),
        (["--model", "perceptron", "--hidden", "3"], "--hidden does not apply"),
    ],
)
def test_refusals_name_the_flag(hornbeam, examples, flags, message):
    done = hornbeam("train", examples / "xor.csv", "--target", "y", *flags, status=2)
    assert message in done.stderr


def test_a_perceptron_keeps_the_epoch_that_is_best_by_the_metric(hornbeam, tmp_path):
    draw = random.Random(0)
    points = [(draw.gauss(0, 1), draw.gauss(0, 1)) for _ in range(600)]
    rows = [(a, b, "rare" if a + draw.gauss(0, 1) > 1.5 else "common") for a, b in points]
    train = ("train", write_csv(tmp_path / "t.csv", "aby", rows), "--target", "y", "-o", "m")
    plain = hornbeam.json(*train, "--model", "perceptron")
    chosen = hornbeam.json(*train, "--model", "perceptron", "--metric", "auc")
    assert chosen["scores"]["auc"] > plain["scores"]["auc"] + 0.05


def test_with_nothing_held_out_a_spike_in_the_loss_is_not_kept(hornbeam, examples):
    train = ("train", examples / "xor.csv", "--target", "y", "--model", "mlp", "-o", "m")
    rescued = 0
    for seed in range(8):
        flags = (*train, "--learning-rate", 0.3, "--seed", seed)
        last, kept = hornbeam.json(*flags, "--patience", 0), hornbeam.json(*flags)
        assert last["kept_epoch"] == last["epochs"] == kept["epochs"]
        assert kept["scores"]["accuracy"] >= last["scores"]["accuracy"]
        rescued += kept["scores"]["accuracy"] == 1 > last["scores"]["accuracy"]
    assert rescued > 0
    calm = hornbeam.json(*train)
    assert calm["kept_epoch"] == calm["epochs"]
