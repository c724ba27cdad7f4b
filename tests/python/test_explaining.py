"""Explanations and pictures are the command line's."""

from html.parser import HTMLParser

import hornbeam as hb
import pandas as pd
import polars as pl
import pytest

import browser


@pytest.mark.parametrize("kind", [hb.TreeClassifier, hb.ForestClassifier, hb.MLPClassifier])
def test_a_rows_explanation(kind, penguins, hornbeam, examples):
    X, y = penguins
    fitted = kind().fit(X, y)
    fitted.save("model.hbm")
    command = ["explain", "model.hbm", examples / "penguins.csv", "--row", 201]
    explanation = fitted.explain(X, row=200)
    assert explanation.details | {"row": 201} == hornbeam.json(*command)
    assert f"Row 201: {explanation}\n" == hornbeam(*command).stdout
    assert fitted.model_.explain(examples / "penguins.csv", 200) == explanation

    other = fitted.explain(X, row=-1, label="Adelie")
    total = other.baseline + sum(other.contributions.values()) + other.details.get("calibration", 0)
    assert total == pytest.approx(fitted.predict_proba(X)[-1, 0], abs=1e-6)
    with pytest.raises(hb.InputError, match="no row 344"):
        fitted.explain(X, row=344)


def test_every_rows_reasons(penguins, hornbeam, examples):
    X, y = penguins
    X = X.set_index(X.index + 1000)
    codes = y.map({"Adelie": 10, "Chinstrap": 2, "Gentoo": 3})
    forest = hb.ForestClassifier(n_estimators=10).fit(X, codes)
    forest.save("model.hbm")
    hornbeam("explain", "model.hbm", examples / "penguins.csv", "--top", 2, "-o", "reasons.parquet")
    expected = pd.read_parquet("reasons.parquet").set_index(X.index).drop(columns="row")
    expected["prediction"] = forest.predict(X)
    pd.testing.assert_frame_equal(forest.reasons(X, top=2), expected)
    assert forest.reasons(pl.from_pandas(X))["reason_1"].to_list()[0] == expected["reason_1"][1000]
    assert forest.explain(X).prediction == 10


def test_rules_and_onnx(penguins, hornbeam, tmp_path):
    tree = hb.TreeClassifier().fit(*penguins)
    tree.save("model.hbm")
    assert tree.show("rules") == hornbeam("show", "model.hbm", "--format", "rules").stdout
    tree.model_.export("python.onnx")
    hornbeam("export", "model.hbm", "-o", "command.onnx")
    assert (tmp_path / "python.onnx").read_bytes() == (tmp_path / "command.onnx").read_bytes()
    with pytest.raises(hb.InputError, match="tree"):
        tree.show(tree=2)


def test_a_fitted_estimator_draws_itself_and_names_stay_text(penguins, tmp_path):
    X, y = penguins
    hostile = '"></iframe><script>alert(1)</script>'
    tree = hb.TreeClassifier()
    assert "<iframe" not in tree._repr_mimebundle_()["text/html"]
    tree.fit(X.rename(columns={"flipper_length_mm": hostile}), y.rename(hostile + "y"))
    assert tree._repr_mimebundle_()["text/html"] == tree._repr_html_()

    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(tree._repr_html_())
    [(tag, frame)] = tags
    assert (tag, frame["sandbox"]) == ("iframe", "allow-scripts")
    (tmp_path / "page.html").write_text(frame["srcdoc"])
    assert hostile in browser.evaluate(tmp_path / "page.html", "return document.body.innerText")
