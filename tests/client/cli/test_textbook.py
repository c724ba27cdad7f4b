"""Splits, trees and pruning on the teaching tables, against figures that can be worked by hand."""

import math

import pytest
from pytest import approx

from tables import read_csv, write_csv

TENNIS = ("--target", "Play", "--multiway")
TENNIS_RULES = {
    "if Outlook = Overcast then Play = Yes",
    "if Outlook = Sunny and Humidity = High then Play = No",
    "if Outlook = Sunny and Humidity = Normal then Play = Yes",
    "if Outlook = Rain and Wind = Strong then Play = No",
    "if Outlook = Rain and Wind = Weak then Play = Yes",
}


def rules(hornbeam, model):
    lines = hornbeam("show", model, "--format", "rules").stdout.splitlines()
    return {line.split("  (")[0] for line in lines if line.startswith("if ")}


def by_column(result, key):
    return {split["column"]: split[key] for split in result["splits"]}


def test_information_gains(hornbeam, examples):
    result = hornbeam.json("splits", examples / "tennis.csv", *TENNIS, "--criterion", "entropy")
    assert result["impurity"] == approx(0.940, abs=5e-4)
    gains = {"Outlook": 0.247, "Humidity": 0.152, "Wind": 0.048, "Temperature": 0.029}
    assert list(by_column(result, "gain")) == list(gains)
    assert by_column(result, "gain") == approx(gains, abs=5e-4)


def test_weighted_gini(hornbeam, examples):
    impurities = by_column(hornbeam.json("splits", examples / "tennis.csv", *TENNIS), "impurity")
    assert impurities["Outlook"] == approx(0.343, abs=5e-4)
    assert impurities["Wind"] == approx(0.4286, abs=5e-5)


def test_gain_ratio_and_its_arithmetic(hornbeam, examples):
    command = ("splits", examples / "tennis.csv", *TENNIS, "--criterion", "gain-ratio")
    best = hornbeam.json(*command)["splits"][0]
    assert best["column"] == "Outlook"
    assert (best["gain"], best["information_gain"]) == approx((0.156, 0.247), abs=5e-4)
    text = hornbeam(*command).stdout
    assert "entropy = - 9/14 log2(9/14) - 5/14 log2(5/14) = 0.9403" in text
    assert "entropy after = 4/14 x 0.0000 + 5/14 x 0.9710 + 5/14 x 0.9710 = 0.6935" in text
    assert "gain ratio = 0.2467 / 1.5774 = 0.1564" in text


def test_splits_under_conditions(hornbeam, examples):
    command = ("splits", examples / "tennis.csv", *TENNIS, "--criterion", "entropy")
    sunny = hornbeam.json(*command, "--where", "Outlook=Sunny")
    assert sunny["counts"] == {"No": 3, "Yes": 2}
    gains = {"Humidity": 0.971, "Temperature": 0.571, "Wind": 0.020}
    assert by_column(sunny, "gain") == approx(gains, abs=5e-4)
    assert (
        hornbeam.json(*command, "--where", "outlook != Sunny", "--where", "Wind=Weak")["rows"] == 5
    )


@pytest.mark.parametrize(
    ("condition", "rows"),
    [("a<b<2", 1), ("a<b<=2", 2), ("a<b>2", 2), ("a<b>=2", 3), ("a<b=", 1), ("a<b!=2", 4)],
)
def test_conditions_on_numbers(hornbeam, tmp_path, condition, rows):
    table = write_csv(tmp_path / "t.csv", ["a<b", "y"], zip([1, 2, 3, 4, ""], "pqpqp", strict=True))
    assert hornbeam.json("splits", table, "--target", "y", "--where", condition)["rows"] == rows


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--where", "Sky=Sunny"], '"Sky" is not one of the columns'),
        (["--where", "Outlook=Foggy"], 'no value "Foggy"'),
        (["--where", "Outlook"], "Outlook=Sunny"),
        (["--where", "Outlook<Rain"], "only = and !="),
        (["--where", "Outlook=Rain", "--where", "Outlook=Sunny"], "leaves no row"),
        (["--max-depth", "2"], "--max-depth"),
    ],
)
def test_splits_refuses(hornbeam, examples, flags, message):
    error = hornbeam("splits", examples / "tennis.csv", *TENNIS, *flags, status=2).stderr
    assert message in error and error.count("\n") == 1


def test_splits_of_weighted_numbers(hornbeam, tmp_path):
    rows = [(1, 1, 3), (2, 5, 1), (3, 20, 2), (4, 22, 2)]
    table = write_csv(tmp_path / "t.csv", ["x", "y", "w"], rows)
    result = hornbeam.json(
        "splits", table, "--target", "y", "--weight", "w", "--task", "regression"
    )
    assert result["impurity"] == approx(92.25)
    branches = result["splits"][0]["branches"]
    assert [(b["test"], b["mean"], b["impurity"]) for b in branches] == [
        ("x <= 2.5", 2, 3),
        ("x > 2.5", 21, 1),
    ]
    assert result["splits"][0]["gain"] == approx(90.25)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "gain-ratio"])
def test_the_tennis_tree(hornbeam, examples, criterion):
    hornbeam(
        "train",
        examples / "tennis.csv",
        *TENNIS,
        "--model",
        "tree",
        "--criterion",
        criterion,
        "-o",
        "m",
    )
    assert rules(hornbeam, "m") == TENNIS_RULES


@pytest.mark.parametrize("method", ["reduced-error", "cost-complexity", "auto"])
def test_pruning_undoes_a_mislabelled_day(hornbeam, examples, tmp_path, method):
    clean, noisy = examples / "tennis.csv", tmp_path / "noisy.csv"
    noisy.write_text(clean.read_text() + "Sunny,Cool,Normal,Strong,No\n")
    train = ("train", noisy, *TENNIS, "--model", "tree", "--criterion", "entropy", "-o", "m")
    hornbeam(*train, "--prune", "none")
    assert len(rules(hornbeam, "m")) == 7
    assert "kept 5 of 7 leaves" in hornbeam(*train, "--prune", method, "--validation", clean).stdout
    assert rules(hornbeam, "m") == TENNIS_RULES


def test_an_urgent_email(hornbeam, examples, tmp_path):
    flags = ("--model", "tree", "--criterion", "entropy", "--max-depth", 4)
    hornbeam("train", examples / "emails.csv", "--target", "priority", *flags, "-o", "m")
    assert sum(i["importance"] for i in hornbeam.json("show", "m")["importances"]) == approx(1)
    header = ["sender", "contains_urgent", "length", "has_deadline"]
    email = write_csv(tmp_path / "new.csv", header, [["boss", "true", 75, "true"]])
    account = hornbeam.json("explain", "m", email, "--row", 1)
    assert account["prediction"] == "high"
    assert list(account["leaf"]["counts"]) == ["high"]
    text = hornbeam("explain", "m", email, "--row", 1).stdout
    assert account["path"] and all(step["test"] in text for step in account["path"])


def test_each_alpha_of_the_path_gives_its_tree_and_training_score(hornbeam, examples):
    table = examples / "penguins.csv"
    train = ("train", table, "--target", "body_mass_g", "--model", "tree", "-o", "m")
    hornbeam(*train, "--validation-fraction", 0)
    curve = hornbeam.json("show", "m")["pruning"]["curve"]
    assert curve[-1]["nodes"] == 1
    truth = [row["body_mass_g"] for row in read_csv(table.read_text())]
    for size in curve[1 :: len(curve) // 4]:
        result = hornbeam.json(*train, "--validation-fraction", 0, "--ccp-alpha", size["alpha"])
        assert result["leaves"] == size["leaves"]
        predicted = read_csv(hornbeam("predict", "m", table).stdout)
        pairs = zip(predicted, truth, strict=True)
        errors = [(float(p["prediction"]) - float(y)) ** 2 for p, y in pairs if y not in ("", "NA")]
        assert size["training_score"] == approx(math.sqrt(sum(errors) / len(errors)), rel=1e-6)


@pytest.mark.parametrize("metric", ["accuracy", "auc", "log-loss"])
@pytest.mark.parametrize("method", ["reduced-error", "cost-complexity"])
def test_the_kept_score_is_the_models(hornbeam, examples, metric, method):
    flags = ("--model", "tree", "--metric", metric, "--prune", method)
    hornbeam("train", examples / "penguins.csv", "--target", "island", *flags, "-o", "m")
    shown = hornbeam.json("show", "m")
    assert shown["leaves"] < shown["pruning"]["grown"]["leaves"]
    score = shown["scores"][metric.replace("-", "_")]
    assert shown["pruning"]["kept"]["validation_score"] == approx(score)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--prune", "reduced-error", "--validation-fraction", "0"], "--validation"),
        (["--prune", "none", "--ccp-alpha", "0.1"], "--ccp-alpha"),
        (["--ccp-alpha", "-1"], "--ccp-alpha"),
    ],
)
def test_pruning_refuses(hornbeam, examples, flags, message):
    command = ("train", examples / "tennis.csv", *TENNIS, "--model", "tree", *flags)
    assert message in hornbeam(*command, status=2).stderr
