"""`compare` and its report."""

import json
import random

import numpy as np
import pytest
from pytest import approx

import browser
from tables import write_csv

HEADINGS = "return all('h2').map((heading) => heading.textContent)"


def plane(path, label, rows=400, header=("u", "v", "noise", "y")):
    draw = random.Random(0)
    points = [[draw.uniform(-1, 1) for _ in range(3)] for _ in range(rows)]
    return write_csv(path, header, [(*point, label(*point[:2], draw)) for point in points])


def by_name(result):
    return {entry["model"]: entry for entry in result["models"]}


def test_a_real_lead_is_beyond_noise(hornbeam, tmp_path):
    table = plane(tmp_path / "t.csv", lambda u, v, _: "ab"[u * v > 0])
    compare = ("compare", table, "--target", "y", "--models", "perceptron,forest", "--folds", 4)
    result = hornbeam.json(*compare, "--trees", 20, "--epochs", 20)
    assert result["pick"] == "forest" and not result["within_noise"]
    forest, perceptron = by_name(result)["forest"], by_name(result)["perceptron"]
    gaps = np.subtract(forest["fold_scores"], perceptron["fold_scores"])
    assert forest["score"] == approx(np.mean(forest["fold_scores"])) and forest["score"] > 0.9
    assert forest["spread"] == approx(np.std(forest["fold_scores"], ddof=1))
    assert perceptron["noise"] == approx(3.182 * np.sqrt(gaps.var(ddof=1) * (1 / 4 + 1 / 3)))
    assert forest["training_seconds"] > 0 and forest["prediction_seconds_per_row"] > 0
    assert forest["leaves"] > 20 and perceptron["weights"] == 4
    assert "Pick the forest" in hornbeam(*compare).stdout


def test_on_noise_nothing_beats_the_baseline(hornbeam, tmp_path):
    table = plane(tmp_path / "t.csv", lambda u, v, draw: "ab"[draw.random() < 0.3])
    result = hornbeam.json("compare", table, "--target", "y", "--models", "tree,forest")
    assert "Pick none" in result["verdict"] or "do not show that any" in result["verdict"]
    # Stratified folds give the baseline all but the same score on each.
    assert np.ptp(by_name(result)["baseline"]["fold_scores"]) <= 1 / 80 + 1e-9


@pytest.mark.parametrize("metric, best", [("auc", max), ("log-loss", min)])
def test_the_metric_ranks_the_models(hornbeam, examples, metric, best):
    compare = ("compare", examples / "penguins.csv", "--target", "species", "--folds", 2)
    result = hornbeam.json(*compare, "--metric", metric)
    assert set(by_name(result)) == {"tree", "forest", "mlp", "baseline"}
    assert by_name(result)[result["pick"]]["score"] == best(m["score"] for m in result["models"])


def test_workers_give_the_same_scores(hornbeam, examples):
    compare = ("compare", examples / "penguins.csv", "--target", "species", "--folds", 3)
    here, spread = hornbeam.json(*compare), hornbeam.json(*compare, "--workers", 2)
    assert [m["fold_scores"] for m in here["models"]] == [
        m["fold_scores"] for m in spread["models"]
    ]


def page_data(path):
    """The blocks that the page draws."""
    text = path.read_text()
    start = text.index(">", text.index('type="application/json"')) + 1
    return json.JSONDecoder().raw_decode(text[start:].lstrip())[0]["blocks"]


def test_the_report_on_two_classes(hornbeam, tmp_path):
    labels = ["</script><img src=x onerror=errors.push(1)>", "a&<b>"]
    table = plane(tmp_path / "t.csv", lambda u, v, _: labels[u > 0.3 and v > -0.2])
    result = hornbeam.json("compare", table, "--target", "y", "--folds", 4, "-o", "r.html")
    headings = browser.evaluate(tmp_path / "r.html", HEADINGS)
    assert headings[:3] == ["Decision boundaries", "Confusion matrices", 'Finding "a&<b>"']

    blocks = page_data(tmp_path / "r.html")
    assert "held at typical values" in json.dumps(blocks)
    for matrix in [block for block in blocks if block["kind"] == "matrix"]:
        right = matrix["values"][0] + matrix["values"][3]
        assert sum(matrix["values"]) == 400
        assert right / 400 == approx(by_name(result)[matrix["title"]]["score"])
    boundaries = [block for block in blocks if block["kind"] == "boundary"]
    assert len(boundaries) == 3
    for chart in boundaries:
        assert (chart["x"]["label"], chart["y"]["label"]) == ("u", "v")
        cells = np.reshape(chart["cells"], (96, 96))
        us, vs = np.meshgrid(np.linspace(-1.05, 1.05, 96), np.linspace(-1.05, 1.05, 96))
        assert np.mean(cells == ((us > 0.3) & (vs > -0.2))) > 0.93


def test_the_report_on_a_quantity_over_named_axes(hornbeam, examples, tmp_path):
    compare = ("compare", examples / "penguins.csv", "--target", "body_mass_g", "--folds", 2)
    hornbeam(*compare, "--models", "tree,hybrid", "--axes", "island,sex", "-o", "r.html")
    assert "Residuals" in browser.evaluate(tmp_path / "r.html", HEADINGS)
    chart = next(b for b in page_data(tmp_path / "r.html") if b["kind"] == "boundary")
    assert chart["x"]["names"] == ["Biscoe", "Dream", "Torgersen"] and len(chart["cells"]) == 6


def test_the_report_on_one_column_and_one_class(hornbeam, tmp_path):
    table = write_csv(tmp_path / "t.csv", "xy", [(1.5, "a")] * 6)
    assert "Pick none" in hornbeam("compare", table, "--target", "y", "-o", "r.html").stdout
    assert "no two columns" in browser.evaluate(
        tmp_path / "r.html", "return document.body.innerText"
    )


def test_the_table_itself_is_refused_as_validation_rows(hornbeam, tmp_path):
    rows = [(x % 17, "ab"[x % 3 == 0]) for x in range(60)]
    table = write_csv(tmp_path / "t.csv", "xy", rows)
    compare = ("compare", table, "--target", "y", "--models", "tree", "--validation")
    reordered = write_csv(tmp_path / "reordered.csv", "xy", rows[::-1])
    assert "--validation holds the same rows" in hornbeam(*compare, reordered, status=2).stderr
    hornbeam(*compare, write_csv(tmp_path / "other.csv", "xy", [(99, "a"), *rows[1:]]))
