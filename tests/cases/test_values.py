"""Values, categories and labels of kinds that other trainers have got wrong."""

import html
import json
import math
import re

import pytest

from reading import grow, inspect, parse_csv, predict, refusal, save


def rules(hornbeam):
    """The tests of a tree with one split, as (operator, threshold, label)."""
    text = hornbeam("show", "model", "--format", "rules").stdout
    return re.findall(r"^if x (<=|>) (\S+) then y = (\S+)", text, re.MULTILINE)


@pytest.mark.parametrize(
    "pair",
    [
        (0, 1e-30),
        (20180130, 20180131),
        (2**53, 2**53 + 1),
        (2**63 - 2, 2**63 - 1),
        (-(2**63), 2**63 - 1),
        (1.6e308, 1.7e308),
        (-1.7e308, 1.7e308),
        (1.0, math.nextafter(1, 2)),
        (0, 5e-324),
        (-math.inf, math.inf),
        (1, math.inf),
        (-math.inf, 1),
    ],
    ids=str,
)
def test_any_two_values_separate(hornbeam, pair):
    data = save(hornbeam, {"x": pair, "y": "ab"})
    assert grow(hornbeam, data)["leaves"] == 2
    assert predict(hornbeam, data) == ["a", "b"]
    (_, text, low_label), (_, other_text, _) = rules(hornbeam)
    threshold = int(text) if re.fullmatch(r"-?\d+", text) else float(text)
    assert (low_label, other_text) == ("a", text)
    assert pair[0] <= threshold < pair[1]


@pytest.mark.parametrize("pair", [(0.1, 0.7), (1 / 3, 2 / 3), (1e-30, 3e-30), (3, 4)], ids=str)
def test_prediction_explanation_and_rule_agree_at_the_threshold(hornbeam, pair):
    grow(hornbeam, save(hornbeam, {"x": pair, "y": "ab"}))
    text = rules(hornbeam)[0][1]
    around = [math.nextafter(float(text), -math.inf), text, math.nextafter(float(text), math.inf)]
    data = save(hornbeam, {"x": around})
    assert predict(hornbeam, data) == ["a", "a", "b"]
    for row, (operator, label) in enumerate([("<=", "a"), ("<=", "a"), (">", "b")], start=1):
        why = hornbeam.json("explain", "model", data, "--row", row)
        assert (why["prediction"], why["rule"]) == (label, f"x {operator} {text}")


def test_decimal_comma_locale_changes_nothing(hornbeam, comma_locale):
    data = save(hornbeam, {"x": [0.25, 1.5, 2000.75], "y": [0.5, 1234.5, 2.25]})
    grow(hornbeam, data)
    commands = [("predict", "model", data), ("evaluate", "model", data), ("show", "model")]
    plain = [hornbeam(*command).stdout for command in commands]
    hornbeam.env |= comma_locale
    assert [hornbeam(*command).stdout for command in commands] == plain
    assert "1234.5" in plain[0]


@pytest.mark.parametrize("names", ["AB", "BA"])
def test_unseen_category_follows_the_larger_branch(hornbeam, names):
    grow(hornbeam, save(hornbeam, {"x": names[0] * 9 + names[1], "y": ["yes"] * 9 + ["no"]}))
    data = save(hornbeam, "x\nC\n")
    assert predict(hornbeam, data) == ["yes"]
    assert re.search("never s|unseen", hornbeam("explain", "model", data, "--row", 1).stdout)


@pytest.mark.parametrize("model", ["tree", "forest", "mlp"])
def test_last_row_alone_predicts_as_in_the_batch(hornbeam, examples, model):
    data = examples / "penguins.csv"
    hornbeam("train", data, "--target", "species", "--model", model, "-o", "model")
    lines = data.read_text().splitlines(keepends=True)
    last = save(hornbeam, lines[0] + lines[-1])
    whole, alone = (hornbeam("predict", "model", d, "--probabilities").stdout for d in (data, last))
    assert alone.splitlines()[1] == whole.splitlines()[-1]


@pytest.mark.parametrize("levels", [33, 65, 257, 4000])
def test_category_sets_have_no_fixed_width(hornbeam, levels):
    codes = list(range(levels)) * 20
    labels = [("even", "odd")[code % 2] for code in codes]
    data = save(hornbeam, {"x": codes, "y": labels})
    assert grow(hornbeam, data, "--categorical", "x")["leaves"] == 2
    assert predict(hornbeam, data) == labels


@pytest.mark.parametrize("labels", ["3 4 5", "-1 1", "1 2 10", "007 7a"])
def test_labels_are_never_indices(hornbeam, labels):
    labels = labels.split()
    data = save(hornbeam, {"x": range(len(labels)), "y": labels[::-1]})
    grow(hornbeam, data, "--task", "classification")
    header, *rows = parse_csv(hornbeam("predict", "model", data, "--probabilities").stdout)
    assert header == ["prediction", *(f"probability_{label}" for label in labels)]
    assert [row[0] for row in rows] == labels[::-1]
    assert all(float(row[header.index(f"probability_{row[0]}")]) > 0.5 for row in rows)


def test_missing_target_is_no_class(hornbeam):
    data = save(hornbeam, {"x": [1, 2, 3], "y": [0, 1, ""]})
    done = hornbeam("train", data, "--target", "y", "--json")
    assert json.loads(done.stdout)["classes"] == ["0", "1"]
    assert "ropped 1 row " in done.stderr


def test_missing_values_count_in_a_split(hornbeam):
    data = save(hornbeam, {"x": ["", "", 1, 2], "y": [5, 5, 5, 9]})
    assert grow(hornbeam, data, "--task", "regression")["leaves"] == 2
    assert predict(hornbeam, data) == ["5", "5", "5", "9"]


def test_columns_are_never_matched_by_position(hornbeam):
    a, b = [0, 0, 1, 1], [0, 1, 0, 1]
    grow(hornbeam, save(hornbeam, {"a": a, "b": b, "y": "pqrs"}))
    assert predict(hornbeam, save(hornbeam, {"b": b, "a": a, "extra": b})) == list("pqrs")
    data = save(hornbeam, {"b": b, "extra": a})
    assert 'no column "a"' in refusal(hornbeam, "predict", "model", data)


def test_type_comes_from_the_whole_file(hornbeam):
    data = save(hornbeam, "x,y\n" + "1000001,a\n1000002,b\n" * 260_000 + "NA,a\n1.5,c\n")
    column = inspect(hornbeam, data)["columns"]["x"]
    assert (column["type"], column["missing"], column["distinct"]) == ("number", 1, 3)
    grow(hornbeam, data)
    assert predict(hornbeam, data)[-3:] == ["b", "a", "c"]


def test_names_and_labels_stay_intact_and_inert(hornbeam):
    name, labels = 'size, "x" [m]', ["=1+1", "a&<b>"]
    data = save(hornbeam, {name: [1, 2], "y": labels})
    grow(hornbeam, data)
    shown = hornbeam.json("show", "model")
    assert (shown["columns"][0]["name"], shown["classes"]) == (name, labels)

    dot = hornbeam("show", "model", "--format", "dot").stdout
    texts = html.unescape(" ".join(re.findall(r'"((?:[^"\\]|\\.)*)"', dot))).replace('\\"', '"')
    assert all(text in texts for text in [name, *labels])

    page = hornbeam("show", "model", "--format", "html").stdout
    assert "a&<b>" not in page
    embedded = json.loads(re.search(r'type="application/json"[^>]*>(.*?)</script>', page, re.S)[1])
    assert all(json.dumps(text) in json.dumps(embedded) for text in [name, *labels])

    done = hornbeam("predict", "model", data)
    assert done.stdout == "prediction\n'=1+1\na&<b>\n"
    assert "apostrophe" in done.stderr
