"""What `train` saves and says."""

import os
import pty
import random
import select
import subprocess

import pytest
from pytest import approx

from tables import read_csv, write_csv

KINDS = ["forest", "tree", "mlp", "perceptron", "hybrid"]


@pytest.fixture
def penguins(examples):
    return ("train", examples / "penguins.csv", "--target", "species")


def noise_table(path, rows=600):
    draw = random.Random(0)
    cells = [(draw.random(), draw.random(), draw.choice("ab")) for _ in range(rows)]
    return write_csv(path, ["u", "v", "y"], cells)


def test_the_summary_and_a_new_name_each_time(hornbeam, penguins, tmp_path):
    (tmp_path / "penguins-forest.hbm").write_text("mine")
    done = hornbeam(*penguins)
    for part in ["344 out-of-bag rows", "baseline", "44.19%", "bill_length_mm"]:
        assert part in done.stdout
    assert done.stdout.endswith("saved to penguins-forest-2.hbm\n")
    assert "100/100 trees" in done.stderr and "\r" not in done.stderr
    assert hornbeam.json(*penguins)["path"] == "penguins-forest-3.hbm"
    assert (tmp_path / "penguins-forest.hbm").read_text() == "mine"


@pytest.mark.parametrize("kind", KINDS)
def test_the_file_depends_on_the_seed_and_not_on_the_run(hornbeam, examples, tmp_path, kind):
    (tmp_path / "copy.csv").write_bytes((examples / "penguins.csv").read_bytes())
    flags = ("--target", "species", "--model", kind)
    summary = hornbeam.json("train", examples / "penguins.csv", *flags, "-o", "a")
    hornbeam("train", "copy.csv", *flags, "-o", "b", "--threads", 1, "--seed", 0)
    hornbeam("train", "copy.csv", *flags, "-o", "c", "--seed", 1)
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b != c
    assert summary["score_kind"] == ("out-of-bag" if kind == "forest" else "validation")
    assert summary["scores"]["accuracy"] > 0.9 > summary["baseline"]["accuracy"]
    assert sum(column["importance"] for column in summary["importances"]) == approx(1)


@pytest.mark.parametrize("flags", [("--model", "forest"), ("--model", "tree", "--prune", "none")])
def test_scores_on_noise_are_honest(hornbeam, tmp_path, flags):
    table = noise_table(tmp_path / "t.csv")
    summary = hornbeam.json("train", table, "--target", "y", *flags, "--test-fraction", 0.25)
    assert summary["test_scores"]["rows"] == 150
    held_out = summary["scores"]["rows"] * (summary["score_kind"] == "validation")
    assert summary["training_rows"] + held_out == 450
    assert summary["scores"]["accuracy"] < 0.65 and summary["test_scores"]["accuracy"] < 0.65
    assert hornbeam.json("evaluate", summary["path"], table)["accuracy"] > 0.75


@pytest.mark.parametrize("rows, kind", [(49, "training"), (50, "validation")])
def test_a_small_table_is_not_held_out_and_says_so(hornbeam, tmp_path, rows, kind):
    train = ("train", noise_table(tmp_path / "t.csv", rows), "--target", "y", "--model", "tree")
    assert hornbeam.json(*train)["score_kind"] == kind
    assert ("training rows (not held out" in hornbeam(*train).stdout) == (kind == "training")
    assert hornbeam.json(*train, "--validation-fraction", 0.2)["score_kind"] == "validation"


@pytest.mark.parametrize("kind", KINDS)
def test_the_validation_score_is_what_evaluate_finds(hornbeam, examples, tmp_path, kind):
    header, *lines = (examples / "penguins.csv").read_text().splitlines(keepends=True)
    (tmp_path / "t.csv").write_text("".join([header, *lines[::2]]))
    (tmp_path / "v.csv").write_text("".join([header, *lines[1::2]]))
    flags = ("--target", "species", "--model", kind, "--class-weight", "balanced", "-o", "m")
    summary = hornbeam.json("train", "t.csv", "--validation", "v.csv", *flags)
    found = hornbeam.json("evaluate", "m", "v.csv")
    for key in ["rows", "accuracy", "log_loss"]:
        assert summary["scores"][key] == approx(found[key])
        assert summary["baseline"][key] == approx(found["baseline"][key])
    assert "validation table" in hornbeam("evaluate", "m", "v.csv").stderr


def test_rows_that_no_tree_left_out_are_not_scored(hornbeam, tmp_path):
    table = write_csv(tmp_path / "t.csv", "xy", [(x, 100) for x in range(10)])
    train = ("train", table, "--target", "y", "--task", "regression", "--trees", 1)
    summary = hornbeam.json(*train)
    assert summary["score_kind"] == "out-of-bag" and summary["scores"]["rmse"] == 0
    assert 0 < summary["coverage"] == summary["scores"]["rows"] / 10 < 1
    assert "coverage" in hornbeam(*train).stdout


def test_only_rows_with_weight_count(hornbeam, tmp_path):
    table = write_csv(tmp_path / "t.csv", "xwy", [(x, int(x == 4), x / 3) for x in (1, 2, 3, 4)])
    summary = hornbeam.json("train", table, "--target", "y", "--weight", "w", "--trees", 50)
    assert summary["score_kind"] == "training" and summary["scores"]["rows"] == 1
    predictions = read_csv(hornbeam("predict", summary["path"], table).stdout)
    assert [float(row["prediction"]) for row in predictions] == [4 / 3] * 4


def test_class_weights_leave_the_out_of_bag_score_honest(hornbeam, data):
    flags = ("--target", "y", "--class-weight", "balanced", "--test-fraction", 0.4)
    summary = hornbeam.json("train", data / "raw/bank-additional.csv", *flags)
    assert summary["scores"]["auc"] == approx(summary["test_scores"]["auc"], abs=0.025)


def test_no_churner_gets_probability_zero(hornbeam, data):
    hornbeam("train", data / "telco.train.parquet", "--target", "Churn", "-o", "m")
    predict = ("predict", "m", data / "telco.test.parquet")
    rows = hornbeam.json(*predict, "--probabilities")
    assert min(row["probability_Yes"] for row in rows) > 0.001
    # Without --probabilities the class comes from the raw votes.
    plain = hornbeam.json(*predict)
    assert [row["prediction"] for row in rows] == [row["prediction"] for row in plain]
    found = hornbeam.json("evaluate", "m", data / "telco.test.parquet")
    gaps = [b["rows"] * abs(b["predicted"] - b["observed"]) for b in found["calibration"]]
    assert sum(gaps) / found["rows"] < 0.04 and found["log_loss"] < 0.45


def test_a_terminal_gets_a_bar_that_is_then_erased(hornbeam, penguins):
    ours, theirs = pty.openpty()
    command = [hornbeam.binary, *penguins]
    run = {"cwd": hornbeam.folder, "env": hornbeam.env, "stdout": subprocess.DEVNULL}
    subprocess.run(command, stderr=theirs, check=True, **run)
    shown = ""
    while not shown.endswith("100/100 trees\r\x1b[K"):
        assert select.select([ours], [], [], 10)[0], shown
        shown += os.read(ours, 65536).decode()
    assert "[################] 100/100 trees" in shown
    os.close(ours)
    os.close(theirs)


def test_the_scale_of_weights_does_not_change_the_scores(hornbeam, tmp_path):
    scores = []
    for scale in (1, 2.0**1020, 2.0**-1000):
        rows = [(x / 7, (x % 3 + 1) * scale, "ab"[x % 5 < 2]) for x in range(80)]
        table = write_csv(tmp_path / "t.csv", "xwy", rows)
        scores.append(hornbeam.json("train", table, "--target", "y", "--weight", "w")["scores"])
    assert scores[0] == scores[1] == scores[2] and scores[0]["auc"] is not None
