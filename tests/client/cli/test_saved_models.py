"""Model files from every release still open, and predict what they did."""

from pathlib import Path

import pytest

from tables import read_csv

SAVED = Path(__file__).resolve().parents[2] / "saved_models"
MODELS = sorted(SAVED.glob("*/*.hbm"))


def test_every_kind_is_saved():
    assert {"forest", "tree", "mlp", "perceptron", "hybrid"} <= {model.stem for model in MODELS}


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model(hornbeam, model):
    rows = model.parent / "rows.csv"
    expected = read_csv(model.with_suffix(".expected.csv").read_text())
    classifies = len(expected[0]) > 1
    found = hornbeam.json("predict", model, rows, *["--probabilities"] * classifies)
    assert len(found) == len(expected) == 30
    for old, new in zip(expected, found, strict=True):
        if classifies:
            assert new.pop("prediction") == old.pop("prediction")
        assert new == pytest.approx({key: float(old[key]) for key in old}, rel=1e-4, abs=1e-5)
    assert hornbeam.json("evaluate", model, model.parent / "train.csv")["training_table"]
    hornbeam("show", model)
    hornbeam("explain", model, rows, "--row", 1)
    hornbeam("export", model, "-o", "m.onnx")
