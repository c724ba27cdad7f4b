"""Degenerate, deep and oddly weighted tables of kinds that other trainers have got wrong."""

import json
import random

import pytest

from reading import grow, predict, save

FORMATS = ["text", "rules", "json", "dot", "html"]


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_chain_of_twenty_thousand_splits(hornbeam):
    labels = ["a", "b"] * 10_000
    data = save(hornbeam, {"x": range(1, 20_001), "y": labels})
    assert grow(hornbeam, data)["leaves"] == 20_000
    assert predict(hornbeam, data) == labels
    assert hornbeam.json("explain", "model", data, "--row", 20_000)["prediction"] == "b"
    for form in FORMATS:
        hornbeam("show", "model", "--format", form, "-o", "shown")
        assert 0 < (hornbeam.folder / "shown").stat().st_size < 1000 * 40_000
    for method in ["reduced-error", "cost-complexity"]:
        flags = ["--target", "y", "--model", "tree", "--prune", method]
        assert hornbeam.json("train", data, *flags)["leaves"] < 20_000


@pytest.mark.parametrize("model", ["tree", "forest"])
@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1, 2, 3], "z": "pqr", "y": "aaa"},
        {"x": [1, 2, 3], "y": [2.5] * 3},
        {"x": [1] * 3, "z": "ppp", "y": "aab"},
        {"x": [1], "y": "a"},
    ],
    ids=["constant label", "constant number", "constant columns", "one row"],
)
def test_tree_with_nothing_to_split_on(hornbeam, model, columns):
    data = save(hornbeam, columns)
    trained = hornbeam("train", data, "--target", "y", "--model", model, "-o", "model", "--json")
    assert {entry["importance"] for entry in strict_json(trained.stdout)["importances"]} == {0}
    assert predict(hornbeam, data) == [str(columns["y"][0])] * len(columns["y"])
    for command in [
        ["evaluate", "model", data],
        ["explain", "model", data, "--row", 1],
        ["show", "model"],
    ]:
        strict_json(hornbeam(*command, "--json").stdout)
        assert not {"nan", "-nan", "nan%", "-nan%"} & set(hornbeam(*command).stdout.lower().split())
    for form in FORMATS:
        assert hornbeam("show", "model", "--format", form).stdout


def test_rows_that_no_tree_left_out_have_no_error(hornbeam):
    data = save(hornbeam, {"x": range(10), "y": [100] * 10})
    summary = hornbeam.json("train", data, "--target", "y", "--trees", 1, "--task", "regression")
    assert (summary["score_kind"], summary["scores"]["rmse"]) == ("out-of-bag", 0)
    assert 0 < summary["coverage"] == summary["scores"]["rows"] / 10 < 1


@pytest.mark.parametrize("targets", [["1.5", "2.5", "3.5", "4.5"], list("abcd")])
def test_rows_of_zero_weight_teach_nothing(hornbeam, targets):
    data = save(hornbeam, {"x": [1, 2, 3, 4], "w": [0, 0, 0, 1], "y": targets})
    hornbeam("train", data, "--target", "y", "--weight", "w", "--trees", 50, "-o", "model")
    assert predict(hornbeam, data) == [targets[3]] * 4


def test_class_weights_leave_the_out_of_bag_score_honest(hornbeam, data):
    header, *rows = (data / "raw/bank-additional.csv").read_text().splitlines(keepends=True)
    random.Random(0).shuffle(rows)
    train = save(hornbeam, "".join([header, *rows[:2600]]), "train.csv")
    test = save(hornbeam, "".join([header, *rows[2600:]]), "test.csv")
    flags = ["--target", "y", "--class-weight", "balanced", "-o", "model"]
    out_of_bag = hornbeam.json("train", train, *flags)["scores"]["auc"]
    assert out_of_bag == pytest.approx(hornbeam.json("evaluate", "model", test)["auc"], abs=0.025)
