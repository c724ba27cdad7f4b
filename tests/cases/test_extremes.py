"""Targets and weights that span more than a machine word."""

import random
import re
import statistics
import sys

import pytest

from tables import read_csv, write_csv

EXACT = ("--model", "tree", "--prune", "none", "--validation-fraction", "0")


def predictions(hornbeam, table):
    return [row["prediction"] for row in read_csv(hornbeam("predict", "m", table).stdout)]


def line(rows, seed):
    draw = random.Random(seed)
    points = [(draw.random(), draw.random()) for _ in range(rows)]
    return [[a, b, 10 * b + draw.gauss(0, 0.1), 1] for a, b in points]


@pytest.mark.parametrize("model", [EXACT, ("--trees", "10"), (*EXACT, "--max-leaves", "200")])
def test_one_huge_target_does_not_blur_the_rest(hornbeam, tmp_path, model):
    rows, test = line(2000, 0), line(200, 1)
    rows[7][2] = 1e20
    train = write_csv(tmp_path / "train.csv", "abyw", rows)
    flags = ("train", train, "--target", "y", "--drop", "w", *model)
    hornbeam(*flags, "-o", "m")
    found = predictions(hornbeam, write_csv(tmp_path / "test.csv", "abyw", test))
    errors = [abs(float(value) - row[2]) for value, row in zip(found, test, strict=True)]
    assert statistics.median(errors) < 0.15
    hornbeam(*flags, "--plan", "spread", "-o", "spread")
    assert (tmp_path / "spread").read_bytes() == (tmp_path / "m").read_bytes()


def test_a_row_of_no_weight_leaves_the_out_of_bag_score_alone(hornbeam, tmp_path):
    rows, scores = line(500, 0), set()
    for target in (5, 1e20):
        rows[0][2:] = [target, 0]
        table = write_csv(tmp_path / "train.csv", "abyw", rows)
        trained = hornbeam.json("train", table, "--target", "y", "--weight", "w", "-o", "m")
        scores.add(trained["scores"]["rmse"])
    assert len(scores) == 1


@pytest.mark.parametrize(
    ("rows", "flags", "last"),
    [
        ([(1, 1, 1), (1, 2, 1), (1, 1e12, 1e-30)], ("--task", "regression"), "1.5"),
        ([(0, "a", 1e12), (1, "a", 1), (1, "a", 1), (1, "b", 500)], (), "b"),
        ([(0, "a", 1e308)] * 3 + [(1, "b", 1)], ("--class-weight", "balanced"), "b"),
        ([(0, "a", 1e-320), (1, "b", 1e-320)], (), "b"),
    ],
)
def test_leaves_follow_the_real_weights(hornbeam, tmp_path, rows, flags, last):
    table = write_csv(tmp_path / "train.csv", "xyw", rows)
    hornbeam("train", table, "--target", "y", "--weight", "w", *EXACT, *flags, "-o", "m")
    assert predictions(hornbeam, table)[-1] == last


@pytest.mark.parametrize("model", ["tree", "forest", "mlp", "hybrid"])
def test_targets_near_the_largest_number_are_explained_like_small_ones(hornbeam, tmp_path, model):
    found = {}
    for name, unit in [("small", 1.0), ("large", 2.0**1020)]:
        rows = [[a, b, (y + 4 * a) * unit] for a, b, y, _ in line(200, 0)]
        table = write_csv(tmp_path / "t.csv", "aby", rows)
        trained = hornbeam.json("train", table, "--target", "y", "--model", model, "-o", "m")
        explained = hornbeam.json("explain", "m", table, "--row", 3)
        found[name] = [part["contribution"] / unit for part in explained["contributions"]]
        found[name] += [column["importance"] for column in trained["importances"]]
    assert found["large"] == pytest.approx(found["small"], rel=0.05, abs=0.02)


@pytest.mark.parametrize("model", [EXACT, ("--trees", "10"), ("--model", "mlp")])
def test_a_contribution_that_no_number_holds_is_the_largest(hornbeam, tmp_path, model):
    rows = [(x, -1.7e308 if x < 10 else 1.7e308) for x in range(100)]
    table = write_csv(tmp_path / "t.csv", "xy", rows)
    hornbeam("train", table, "--target", "y", "--task", "regression", *model, "-o", "m")
    [part] = hornbeam.json("explain", "m", table, "--row", 1)["contributions"]
    assert part["contribution"] == -sys.float_info.max
    assert not re.search(r"\b(inf|nan)\b", hornbeam("explain", "m", table, "--row", 1).stdout)
