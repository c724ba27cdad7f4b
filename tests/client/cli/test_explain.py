"""`explain` agrees with `predict`, adds up, and says when a value was missing or unseen."""

import itertools
import math
import random

import pyarrow.parquet
import pytest
from pytest import approx

from tables import read_csv, write_csv

TREE = ("--model", "tree", "--prune", "none")


def total(account):
    parts = sum(part["contribution"] for part in account["contributions"])
    return account["baseline"] + parts + account.get("calibration", 0)


@pytest.mark.parametrize("model", ["tree", "forest", "mlp", "hybrid"])
@pytest.mark.parametrize("target", ["species", "sex", "body_mass_g"])
def test_contributions_sum_to_what_predict_gives(hornbeam, examples, model, target):
    table = examples / "penguins.csv"
    hornbeam("train", table, "--target", target, "--model", model, "-o", "m")
    classifies = target != "body_mass_g"
    rows = read_csv(hornbeam("predict", "m", table, *["--probabilities"] * classifies).stdout)
    reasons = read_csv(hornbeam("explain", "m", table, "--top", 3).stdout)
    assert [r["prediction"] for r in reasons] == [r["prediction"] for r in rows]
    # The fourth penguin was not measured.
    for number in (4, 200, 344):
        row, account = rows[number - 1], hornbeam.json("explain", "m", table, "--row", number)
        explained = account["probability" if classifies else "prediction"]
        key = "probability_" + row["prediction"] if classifies else "prediction"
        assert explained == float(row[key])
        tolerance = 1e-4 if account["method"] == "integrated-gradients" else 1e-12
        assert total(account) == approx(explained, rel=tolerance)
        # A row's reasons are the same alone as among the others.
        parts = [p for p in account["contributions"] if p["contribution"] > 0 or not classifies]
        written = reasons[number - 1]
        assert written["row"] == str(number)
        assert written["reason_1"] == parts[0]["column"]
        assert float(written["contribution_1"]) == parts[0]["contribution"]
    assert "What each column adds" in hornbeam("explain", "m", table, "--row", 4, "--top", 2).stdout


def test_a_trees_reasons_are_the_tests_on_its_path(hornbeam, examples):
    table = examples / "tennis.csv"
    hornbeam("train", table, "--target", "Play", "--multiway", *TREE, "-o", "m")
    sunny_and_humid, _, overcast = read_csv(hornbeam("explain", "m", table, "--top", 3).stdout)[:3]
    assert [sunny_and_humid[f"reason_{rank}"] for rank in (1, 2, 3)] == ["Humidity", "Outlook", ""]
    assert float(sunny_and_humid["contribution_1"]) == approx(1 - 3 / 5)
    assert float(sunny_and_humid["contribution_2"]) == approx(3 / 5 - 5 / 14)
    assert (overcast["value_1"], overcast["reason_2"]) == ("Overcast", "")


def expected_vote(nodes, row, known, label):
    """From `show --json`: follows the row at known columns, and goes every way at the others."""
    vote, stack = 0, [(nodes[0], 1)]
    while stack:
        node, reach = stack.pop()
        if "children" not in node:
            vote += reach * node["counts"].get(label, 0) / node["weight"]
        elif node["column"] not in known:
            stack += [
                (nodes[c], reach * nodes[c]["weight"] / node["weight"]) for c in node["children"]
            ]
        elif "threshold" in node:
            side = float(row[node["column"]]) > node["threshold"]
            stack.append((nodes[node["children"][side]], reach))
        else:
            pairs = zip(node["children"], node["levels"], strict=True)
            listed = [child for child, levels in pairs if row[node["column"]] in levels]
            stack.append((nodes[listed[0] if listed else node["other_child"]], reach))
    return vote


def test_a_forests_contributions_are_shapley_values(hornbeam, examples):
    table = examples / "emails.csv"
    hornbeam("train", table, "--target", "priority", "--trees", 7, "-o", "m")
    trees = [tree["nodes"] for tree in hornbeam.json("show", "m")["trees"]]
    row = read_csv(table.read_text())[4]
    account = hornbeam.json("explain", "m", table, "--row", 5, "--positive", "low")
    assert sum(account["trees"].values()) == 7
    orders = list(itertools.permutations(list(row)[:-1]))
    expected = dict.fromkeys(orders[0], 0)
    for order, nodes in itertools.product(orders, trees):
        votes = [expected_vote(nodes, row, order[:n], "low") for n in range(len(order) + 1)]
        for column, (before, after) in zip(order, itertools.pairwise(votes), strict=True):
            expected[column] += (after - before) / len(orders) / len(trees)
    found = {part["column"]: part["contribution"] for part in account["contributions"]}
    assert found == approx(expected, abs=1e-12)


@pytest.mark.parametrize(("common", "rare"), ["AB", "BA"])
def test_an_unseen_category_follows_the_larger_branch(hornbeam, tmp_path, common, rare):
    table = write_csv(tmp_path / "t.csv", ["x", "y"], [(common, "yes")] * 9 + [(rare, "no")])
    hornbeam("train", table, "--target", "y", *TREE, "-o", "m")
    new = write_csv(tmp_path / "new.csv", ["x", "id"], [("C", 1), ("", 2)])
    for number, value, reason in [(1, "C", "unseen in training"), (2, None, "training had none")]:
        account = hornbeam.json("explain", "m", new, "--row", number)
        assert (account["prediction"], account["path"][0]["value"]) == ("yes", value)
        assert reason in account["path"][0]["note"]
        assert "follows the larger branch" in hornbeam("explain", "m", new, "--row", number).stdout


def test_a_category_that_no_training_row_had_at_a_split(hornbeam, tmp_path):
    rows = [(1, "A", "p"), (1, "A", "p"), (1, "B", "q")] + [(2, level, "r") for level in "ABC"]
    table = write_csv(tmp_path / "t.csv", "nxy", rows)
    hornbeam("train", table, "--target", "y", "--multiway", *TREE, "-o", "m")
    new = write_csv(tmp_path / "new.csv", "nx", [(1, "C"), (1, "A")])
    absent, seen = (hornbeam.json("explain", "m", new, "--row", number) for number in (1, 2))
    assert absent["rule"] == seen["rule"] == "n <= 1.5 and x != B"
    assert "no training row here" in absent["path"][1]["note"] and "note" not in seen["path"][1]


def test_a_missing_value_follows_trainings(hornbeam, tmp_path):
    table = write_csv(tmp_path / "t.csv", ["x", "y"], [("", 5), ("", 5), (1, 5), (2, 9)])
    hornbeam("train", table, "--target", "y", "--task", "regression", *TREE, "-o", "m")
    account = hornbeam.json("explain", "m", table, "--row", 1)
    assert (account["prediction"], account["rule"]) == (5, "x <= 1.5 or missing")
    assert "training's missing values" in account["path"][0]["note"]


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (0.1, 0.2),
        (0.0, 1e-30),
        (1.6e308, 1.7e308),
        (1.0, math.nextafter(1, 2)),
        (1 / 3, 2 / 3),
        (-math.inf, math.inf),
        (20180130, 20180131),
        (2**53, 2**53 + 1),
    ],
)
def test_prediction_explanation_and_rule_agree_at_a_threshold(hornbeam, tmp_path, low, high):
    table = write_csv(tmp_path / "t.csv", ["x", "y"], [(low, "low"), (high, "high")])
    hornbeam("train", table, "--target", "y", "--numeric", "x", *TREE, "-o", "m")
    rule = hornbeam("show", "m", "--format", "rules").stdout.split()
    assert rule[:3] + rule[4:8] == ["if", "x", "<=", "then", "y", "=", "low"]
    if low == 2**53:
        threshold = int(rule[3])
        probes = [threshold - 1, threshold, threshold + 1]
    else:
        threshold = float(rule[3])
        probes = [
            math.nextafter(threshold, -math.inf),
            threshold,
            math.nextafter(threshold, math.inf),
        ]
    assert low <= threshold < high
    new = write_csv(tmp_path / "new.csv", ["x"], [[x] for x in probes])
    predicted = [row["prediction"] for row in read_csv(hornbeam("predict", "m", new).stdout)]
    assert predicted == ["low", "low", "high"]
    for number, sign in enumerate(["<=", "<=", ">"], 1):
        account = hornbeam.json("explain", "m", new, "--row", number)
        assert (account["prediction"], account["rule"]) == (
            predicted[number - 1],
            f"x {sign} {rule[3]}",
        )
        assert total(account) == approx(1)


def test_dates_print_as_dates(hornbeam, tmp_path):
    table = write_csv(tmp_path / "t.csv", ["day", "y"], [("2024-03-01", "a"), ("2024-03-05", "b")])
    hornbeam("train", table, "--target", "y", *TREE, "-o", "m")
    step = hornbeam.json("explain", "m", table, "--row", 2)["path"][0]
    assert (step["test"], step["value"]) == ("day > 2024-03-03", "2024-03-05")


def test_a_perceptron_shows_its_sum(hornbeam, examples):
    table = examples / "and.csv"
    rows = read_csv(table.read_text())
    target = list(rows[0])[-1]
    hornbeam("train", table, "--target", target, "--model", "perceptron", "-o", "m")
    for number, row in enumerate(rows, 1):
        account = hornbeam.json("explain", "m", table, "--row", number)
        products = [term["input"] * term["weight"] for term in account["terms"]]
        assert account["sum"] == approx(account["bias"] + sum(products), abs=1e-6)
        assert account["step"] == (account["sum"] > 0) == int(row[target])
    assert "the step gives 1" in hornbeam("explain", "m", table, "--row", 4).stdout


def test_a_trace_can_be_worked_from_the_shown_weights(hornbeam, examples):
    table = examples / "penguins.csv"
    hornbeam("train", table, "--target", "species", "--model", "mlp", "--hidden", "5,4", "-o", "m")
    account = hornbeam.json("explain", "m", table, "--row", 7, "--trace")
    inputs = account["trace"]["inputs"]
    for layer, traced in zip(
        hornbeam.json("show", "m")["layers"], account["trace"]["layers"], strict=True
    ):
        sums = [
            bias
            + sum(x * weights[unit] for x, weights in zip(inputs, layer["weights"], strict=True))
            for unit, bias in enumerate(layer["bias"])
        ]
        assert traced["sums"] == approx(sums, abs=1e-4)
        inputs = traced["activations"]
    assert inputs == approx(list(account["probabilities"].values()), abs=1e-5)
    assert "Hidden layer 2 (relu)" in hornbeam("explain", "m", table, "--row", 7, "--trace").stdout


def test_a_hybrid_gives_the_easy_region_to_a_rule(hornbeam, tmp_path):
    draw = random.Random(0).random
    points = [(draw(), draw(), draw()) for _ in range(4000)]
    rows = [(a, b, c, "easy" if a < 0.4 else "over" if b > c else "under") for a, b, c in points]
    table = write_csv(tmp_path / "t.csv", ["a", "b", "c", "y"], rows)
    result = hornbeam.json("train", table, "--target", "y", "--model", "hybrid", "-o", "m")
    assert 0.35 < result["hybrid"]["rule_share"] < 0.95
    assert result["scores"]["accuracy"] >= result["hybrid"]["mlp_score"] - 0.002
    assert hornbeam.json("show", "m")["trees"][0]["depth"] == 5
    new = write_csv(tmp_path / "new.csv", "abc", [(0.1, 0.5, 0.5), (0.9, 0.5, 0.49)])
    easy, hard = (hornbeam.json("explain", "m", new, "--row", number) for number in (1, 2))
    assert (easy["decided_by"], hard["decided_by"]) == ("tree", "mlp")
    assert "accuracy 100.00%" in easy["why"]
    assert "The MLP decided" in hornbeam("explain", "m", new, "--row", 2).stdout
    assert [
        r["decided_by"] for r in read_csv(hornbeam("explain", "m", new, "--top", 1).stdout)
    ] == ["tree", "mlp"]
    assert "otherwise the MLP decides" in hornbeam("show", "m", "--format", "rules").stdout


def test_a_hybrid_deepens_its_tree_only_where_that_beats_the_mlp(hornbeam, tmp_path):
    draw = random.Random(2).random
    rows = [(x, int(64 * x) ** 2 % 67 + draw()) for x in (draw() for _ in range(20_000))]
    table = write_csv(tmp_path / "t.csv", "xy", rows)
    train = ("train", table, "--target", "y", "--model", "hybrid", "--epochs", 3, "-o", "m")
    shallow = hornbeam.json(*train, "--max-depth", 5)["scores"]["rmse"]
    assert hornbeam.json(*train)["scores"]["rmse"] < 0.8 * shallow
    assert hornbeam.json("show", "m")["trees"][0]["depth"] > 5


def test_reasons_for_one_outcome_at_a_threshold(hornbeam, tmp_path):
    draw = random.Random(1).random
    rows = [(f"0{i}", draw(), draw()) for i in range(40_000)]
    rows = [
        (i, debt, noise, "bad" if debt + 0.3 * draw() > 1 else "good") for i, debt, noise in rows
    ]
    table = write_csv(tmp_path / "t.csv", ["id", "debt", "noise", "loan"], rows)
    hornbeam(
        "train",
        table,
        "--target",
        "loan",
        "--drop",
        "id",
        "--trees",
        5,
        "--max-features",
        2,
        "--max-depth",
        5,
        "-o",
        "m",
    )
    decision = ("--positive", "bad", "--threshold", 0.2, "--keep", "id")
    result = hornbeam.json("explain", "m", table, "--top", 9, *decision, "-o", "r.parquet")
    assert result["rows"] == len(rows)
    reasons = pyarrow.parquet.ParquetFile(tmp_path / "r.parquet").read().to_pylist()
    predicted = read_csv(hornbeam("predict", "m", table, *decision).stdout)
    assert "reason_3" not in reasons[0]
    for row, reason, prediction in zip(rows, reasons, predicted, strict=True):
        assert (reason["id"], reason["prediction"]) == (row[0], prediction["prediction"])
        assert reason["contribution_1"] is None or reason["contribution_1"] > 0
        if reason["probability_bad"] > 0.6:
            assert (reason["reason_1"], float(reason["value_1"])) == ("debt", row[1])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--row N"),
        (["--row", "0"], "counts from 1"),
        (["--row", "15"], "has 14 rows"),
        (["--top", "0"], "--top"),
        (["--row", "1", "--trace"], "--trace needs a network"),
        (["--row", "1", "--positive", "Maybe"], "Maybe"),
        (["--top", "1", "--keep", "Day"], "Day"),
    ],
)
def test_refusals_leave_the_output_alone(hornbeam, examples, tmp_path, flags, message):
    table = examples / "tennis.csv"
    output = tmp_path / ("out.txt" if "--row" in flags else "out.csv")
    hornbeam("train", table, "--target", "Play", *TREE, "-o", "m")
    output.write_text("before")
    error = hornbeam("explain", "m", table, *flags, "-o", output, status=2).stderr
    assert message in error and error.count("\n") == 1
    assert output.read_text() == "before"
