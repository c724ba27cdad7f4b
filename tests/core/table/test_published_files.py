"""Public tables as their publishers saved them."""

import pytest

from reading import inspect, refusal

# File, flags, rows, the columns left out, and some columns' types and missing counts.
FILES = [
    ("adult.data", "c15 --no-header", 32561, [], {"c2": ("category", 1836), "c3": ("number", 0)}),
    ("winequality-red.csv", "quality --task regression", 1599, [], {"pH": ("number", 0)}),
    ("bank-additional.csv", "y", 4119, [], {"job": ("category", 0), "euribor3m": ("number", 0)}),
    ("titanic.csv", "Survived", 891, ["PassengerId", "Name"], {"Age": ("number", 177)}),
    ("Telco-Customer-Churn.csv", "Churn", 7043, ["customerID"], {"TotalCharges": ("number", 11)}),
    ("Heart.csv", "AHD", 303, ["c1"], {"Ca": ("number", 4)}),
    ("Auto.csv", "mpg", 397, [], {"horsepower": ("number", 5)}),
    ("penguins_raw.csv", "Species", 344, [], {"Date Egg": ("date", 0), "Sex": ("category", 11)}),
]


@pytest.mark.parametrize(("name", "flags", "rows", "left_out", "columns"), FILES)
def test_reading(hornbeam, data, name, flags, rows, left_out, columns):
    path, flags = data / "raw" / name, ["--target", *flags.split()]
    report = inspect(hornbeam, path, *flags)
    found = report["columns"]
    assert report["rows"] == rows
    assert [name for name in found if found[name]["role"] not in ("feature", "target")] == left_out
    assert {name: (found[name]["type"], found[name]["missing"]) for name in columns} == columns

    assert hornbeam.json("train", path, *flags, "--trees", 2, "-o", "m")["training_rows"] == rows
    scores = hornbeam.json("evaluate", "m", path, *set(flags) & {"--no-header"})
    assert scores["rows"] == rows


def test_missing_flags_are_named(hornbeam, data):
    assert "--no-header" in refusal(hornbeam, "train", data / "raw/adult.data", "--target", "c15")
    wine = data / "raw/winequality-red.csv"
    assert "--task" in refusal(hornbeam, "train", wine, "--target", "quality")
