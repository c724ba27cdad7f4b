"""`show` in every format: ordinary, degenerate and very deep models, and awkward text."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from pytest import approx

import browser
from tables import read_csv, write_csv

TREE = ("--model", "tree", "--prune", "none", "--validation-fraction", 0)
FORMATS = ["text", "rules", "json", "dot", "html"]
AWKWARD_COLUMN = 'size, "x" [m]\\'
AWKWARD_LABELS = [
    "a&<b>",
    "=1+1",
    "</script><img src=x onerror=errors.push(1)>",
    "&lt;{{script}}<!--",
]


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} in JSON"))


def test_an_outline(hornbeam, examples):
    hornbeam("train", examples / "tennis.csv", "--target", "Play", "--multiway", *TREE, "-o", "m")
    assert (
        "all rows  (14 rows: 9 Yes, 5 No)\n"
        "├─ Outlook = Overcast -> Yes  (4 rows: 4 Yes)\n"
        "├─ Outlook = Rain  (5 rows: 3 Yes, 2 No)\n"
        "│  ├─ Wind = "
    ) in hornbeam("show", "m").stdout
    top = hornbeam("show", "m", "--depth", 1, "--format", "rules").stdout
    assert (
        "Sunny then Play = No [2 leaves not shown]  (support 5 rows, 35.7%; confidence 60.0%)"
        in top
    )


def test_rules_merge_their_conditions(hornbeam, tmp_path):
    table = write_csv(tmp_path / "t.csv", "xy", zip(range(8), "aabbccdd", strict=True))
    hornbeam("train", table, "--target", "y", *TREE, "-o", "m")
    lines = hornbeam("show", "m", "--format", "rules").stdout.splitlines()
    tests = [line.split(" then ")[0] for line in lines[:4]]
    assert tests == ["if x <= 1.5", "if 1.5 < x <= 3.5", "if 3.5 < x <= 5.5", "if x > 5.5"]


def test_a_split_of_missing_values_from_the_rest(hornbeam, tmp_path):
    table = write_csv(tmp_path / "t.csv", "xy", [(1, "a"), (2, "a"), (3, "a"), ("", "b")])
    hornbeam("train", table, "--target", "y", *TREE, "-o", "m")
    rules = hornbeam("show", "m", "--format", "rules").stdout
    assert "if x is not missing then y = a" in rules and "if x is missing then y = b" in rules
    assert (
        strict_json(hornbeam("show", "m", "--json").stdout)["trees"][0]["nodes"][0]["threshold"]
        == "inf"
    )


@pytest.mark.parametrize("model", ["tree", "forest", "hybrid"])
@pytest.mark.parametrize(
    "rows",
    [[(1, "a"), (2, "a")], [(1, "a"), (1, "b"), (1, "a")], [(1, "a")], [(1, 2.5), (2, 2.5)]],
    ids=["constant label", "constant column", "one row", "constant number"],
)
def test_degenerate_trees(hornbeam, tmp_path, model, rows):
    table = write_csv(tmp_path / "t.csv", "xy", rows)
    roles = ("--target", "y", "--numeric", "x", *["--task", "regression"] * (rows[0][1] == 2.5))
    hornbeam("train", table, *roles, "--model", model, "-o", "m")
    texts = [hornbeam("show", "m", "--format", name).stdout for name in FORMATS[:-1]]
    texts += [
        hornbeam("explain", "m", table, *flags).stdout for flags in (["--row", 1], ["--top", 2])
    ]
    texts.append(hornbeam("splits", table, *roles).stdout)
    assert all(text and "nan" not in text.lower() for text in texts)
    shown = strict_json(texts[2])
    assert all(tree["leaves"] == 1 for tree in shown["trees"])
    if model != "hybrid":
        assert [entry["importance"] for entry in shown["importances"]] == [0]
    if model == "tree":
        hornbeam("show", "m", "-o", "m.html")
        assert browser.evaluate(tmp_path / "m.html", "return all('.node').length") == 1


def test_a_tree_20000_deep(hornbeam, tmp_path):
    count = 20_000
    table = write_csv(tmp_path / "t.csv", "xy", [(x, "ab"[x % 2]) for x in range(1, count + 1)])
    train = ("train", table, "--target", "y", "--numeric", "x", "--model", "tree", "-o", "m")
    hornbeam(*train, "--prune", "reduced-error", "--validation", table)
    for name in FORMATS:
        hornbeam("show", "m", "--format", name, "-o", f"m.{name}")
        assert (tmp_path / f"m.{name}").stat().st_size < 500 * count
    tree = json.loads((tmp_path / "m.json").read_text())["trees"][0]
    assert tree["leaves"] == count and tree["depth"] == count - 1
    assert "if 9999.5 < x <= 10000.5 then y = a" in (tmp_path / "m.rules").read_text()
    account = hornbeam.json("explain", "m", table, "--row", 10_000)
    assert len(account["path"]) >= 10_000
    assert account["contributions"][0]["contribution"] == approx(0.5)
    script = """
      const folded = all('.node').length;
      all('.tool')[0].click();
      return [folded, all('.node').length];"""
    folded, opened = browser.evaluate(tmp_path / "m.html", script)
    assert folded < 30 < opened < 3000


@pytest.fixture
def awkward(hornbeam, tmp_path):
    rows = [(label, label) for label in [*AWKWARD_LABELS, "\x1b[31mred"]] * 2
    table = write_csv(tmp_path / "t.csv", [AWKWARD_COLUMN, "</title>y"], rows)
    hornbeam("train", table, "--target", "</title>y", "--multiway", *TREE, "-o", "m")
    return table


def test_awkward_text_in_json_csv_and_a_terminal(hornbeam, awkward):
    root = hornbeam.json("show", "m")["trees"][0]["nodes"][0]
    assert root["column"] == AWKWARD_COLUMN and set(AWKWARD_LABELS) < set(root["counts"])
    commands = [("show", "m", "--format", name) for name in FORMATS]
    commands += [
        ("explain", "m", awkward, "--row", 5),
        ("splits", awkward, "--target", "</title>y"),
    ]
    for command in commands:
        text = hornbeam(*command).stdout
        assert "\x1b" not in text and "[31mred" in text
    done = hornbeam("explain", "m", awkward, "--top", 1)
    first, second = read_csv(done.stdout)[:2]
    assert (first["reason_1"], first["value_1"]) == (AWKWARD_COLUMN, "a&<b>")
    assert second["prediction"] == second["value_1"] == "'=1+1" and "apostrophe" in done.stderr


def test_awkward_text_in_graphviz(hornbeam, awkward):
    if not shutil.which("dot"):
        pytest.skip("install graphviz to draw graphs")
    graph = hornbeam("show", "m", "--format", "dot").stdout
    drawn = subprocess.run(
        ["dot", "-Tsvg"], input=graph, capture_output=True, text=True, check=True
    )
    texts = {node.text for node in ElementTree.fromstring(drawn.stdout).findall(".//{*}text")}
    assert {AWKWARD_COLUMN + "?", *AWKWARD_LABELS} <= texts


def test_awkward_text_in_a_page(hornbeam, tmp_path, awkward):
    hornbeam("show", "m", "-o", "m.html")
    script = "return [document.title, all('img').length, all('.clip').map((n) => n.textContent)]"
    title, images, texts = browser.evaluate(tmp_path / "m.html", script)
    assert (title, images) == ("Decision tree for </title>y", 0)
    assert {AWKWARD_COLUMN, *AWKWARD_LABELS} <= set(texts)


def test_a_large_tree_opens_folded_and_unfolds(hornbeam, examples, tmp_path):
    flags = ("--target", "body_mass_g", "--model", "tree", "--prune", "none")
    leaves = hornbeam.json("train", examples / "penguins.csv", *flags, "-o", "m")["leaves"]
    hornbeam("show", "m", "-o", "m.html")
    script = """
      const counts = [];
      const click = (node) => { node.click(); counts.push(all('.node').length); };
      click(all('.tool')[1]);
      click(all('.node[aria-expanded=false]')[0]);
      const path = all('.tree-path')[0].textContent;
      click(all('.node')[0]);
      click(all('.tool')[0]);
      return [counts, path, all('.plot .strong')[0].textContent];"""
    (first, one_more, folded, everything), path, mark = browser.evaluate(
        tmp_path / "m.html", script
    )
    assert first < 30 and (one_more, folded, everything) == (first + 2, 1, 2 * leaves - 1)
    assert " › " in path and mark == f"kept: {everything} nodes"


@pytest.mark.parametrize(
    ("model", "headings"),
    [
        ("forest", ["Which columns matter", "Tree 1 of 100"]),
        ("perceptron", ["Learning curve", "Output layer"]),
        ("hybrid", ["Learning curve", "The tree", "Hidden layer 1", "Output layer"]),
    ],
)
def test_a_page_for_each_model(hornbeam, examples, tmp_path, model, headings):
    hornbeam("train", examples / "penguins.csv", "--target", "species", "--model", model, "-o", "m")
    hornbeam("show", "m", "-o", "m.html")
    found = browser.evaluate(tmp_path / "m.html", "return all('h3').map((h) => h.textContent)")
    assert set(headings) <= set(found)


def test_a_network_as_text_and_what_it_refuses(hornbeam, examples):
    flags = ("--target", "Play", "--model", "mlp", "--hidden", 3)
    hornbeam("train", examples / "tennis.csv", *flags, "-o", "m")
    text = hornbeam("show", "m").stdout
    assert f"{hornbeam.json('show', 'm')['layers'][0]['weights'][0][0]:.4f}" in text
    assert "Output layer: 3 inputs, 1 unit, sigmoid" in text
    assert (
        "--format rules needs a tree" in hornbeam("show", "m", "--format", "rules", status=2).stderr
    )


def test_one_tree_of_a_forest(hornbeam, examples):
    hornbeam("train", examples / "penguins.csv", "--target", "species", "--trees", 3, "-o", "m")
    assert (
        hornbeam.json("show", "m", "--tree", 2)["trees"] == hornbeam.json("show", "m")["trees"][1:2]
    )
    assert "from 1 to 3" in hornbeam("show", "m", "--tree", 4, status=2).stderr
    assert "would replace" in hornbeam("show", "m", "-o", "m", status=2).stderr
