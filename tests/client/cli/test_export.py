"""onnxruntime, given an exported model, agrees with `predict`."""

import json

import numpy as np
import onnxruntime
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tables import write_csv

MISSING_INTEGER = -(2**63)
QUICK = {
    "forest": ("--trees", 20),
    "tree": (),
    "mlp": ("--hidden", "16,8", "--epochs", 3),
    "perceptron": ("--epochs", 3),
    "hybrid": ("--hidden", "8", "--activation", "tanh", "--epochs", 3),
}


def as_input(column, onnx_type):
    if pa.types.is_timestamp(column.type):
        values = [value.value for value in column]
    else:
        values = column.to_pylist()
    missing, dtype = {
        "tensor(string)": ("", object),
        "tensor(double)": (np.nan, np.float64),
        "tensor(int64)": (MISSING_INTEGER, np.int64),
    }[onnx_type]
    return np.array([[missing if value is None else value] for value in values], dtype)


def assert_agreement(hornbeam, train, test, *flags):
    """Trains, exports and compares on the Arrow table `test`. Returns the predictions."""
    summary = hornbeam.json("train", train, *flags, "-o", "m")
    hornbeam("export", "m", "-o", "m.onnx")
    pq.write_table(test, hornbeam.folder / "test.parquet")
    classes = summary.get("classes")
    rows = hornbeam.json("predict", "m", "test.parquet", *["--probabilities"] * bool(classes))

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hornbeam.folder / "m.onnx", options)
    assert all(port.shape == ["rows", 1] for port in session.get_inputs())
    inputs = {port.name: as_input(test[port.name], port.type) for port in session.get_inputs()}
    (predictions,) = session.run(["prediction"], inputs)
    expected = [row["prediction"] for row in rows]
    # Networks work in floats, whose sums depend on their order.
    tolerance = 1e-4 if summary["weights"] else 1e-12
    if not classes:
        assert predictions == pytest.approx(expected, abs=tolerance * np.abs(expected).max())
        return expected
    assert list(predictions) == expected
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == classes
    probabilities = [[row[f"probability_{label}"] for label in classes] for row in rows]
    assert np.abs(session.run(["probabilities"], inputs)[0] - probabilities).max() < tolerance
    return expected


def mixed_table(rows, seed, levels):
    """Every type of column, with missing values, and a target of each kind."""
    random = np.random.default_rng(seed)
    size = random.normal(size=rows)
    place = random.integers(levels, size=rows)
    colour = random.integers(4, size=rows)
    step = random.integers(9, size=rows)
    day = random.integers(50, size=rows)
    signal = size + place % 3 + (colour == 1) + step / 4 - day / 25 + random.normal(size=rows) / 3

    def holes(values, dtype=None):
        return pa.array(values, dtype, mask=random.random(rows) < 0.1)

    return pa.table(
        {
            "size, [m]": holes(size),
            "place": holes(np.array([f"p{code}" for code in place])),
            "colour": holes(np.array(["red", "green", "blue", "grey"])[colour]),
            "serial": holes(2**60 + step),
            "day": holes(1_700_000_000_001 + day * 86_400_000, pa.timestamp("ms")),
            "two": np.where(signal > 1, "yes", "no"),
            "three": np.array(["low", "mid", "high"])[np.digitize(signal, [0.5, 2])],
            "amount": signal * 1000,
        }
    )


def train_on_mixed(hornbeam, target, *flags):
    pq.write_table(mixed_table(2000, 0, levels=80), hornbeam.folder / "train.parquet")
    others = ",".join({"two", "three", "amount"} - {target})
    roles = ("--target", target, "--drop", others, "--numeric", "serial")
    return assert_agreement(hornbeam, "train.parquet", mixed_table(600, 1, 90), *roles, *flags)


@pytest.mark.parametrize("kind", QUICK)
@pytest.mark.parametrize("target", ["two", "three", "amount"])
def test_missing_and_unseen_values_of_every_type(hornbeam, kind, target):
    if (kind, target) == ("perceptron", "amount"):
        kind, flags = "mlp", ("--activation", "sigmoid", *QUICK["mlp"])
    else:
        flags = QUICK[kind]
    assert len(set(train_on_mixed(hornbeam, target, "--model", kind, *flags))) > 1


def test_multiway_splits(hornbeam):
    train_on_mixed(hornbeam, "three", "--multiway", "--trees", 5)


@pytest.mark.parametrize("kind", ["forest", "tree", "mlp", "hybrid"])
@pytest.mark.parametrize(
    "name, target", [("adult", "income"), ("california", "median_house_value")]
)
def test_public_tables(hornbeam, data, name, target, kind):
    test = pq.read_table(data / f"{name}.test.parquet").slice(0, 3000)
    for index, field in enumerate(test.schema):
        values = test[index].to_pylist()
        values[index::40] = [None] * len(values[index::40])
        if isinstance(next(filter(None, values), None), str):
            values[index + 1 :: 40] = ["never seen"] * len(values[index + 1 :: 40])
        test = test.set_column(index, field.name, pa.array(values))
    flags = ("--target", target, "--model", kind, *QUICK[kind])
    assert_agreement(hornbeam, data / f"{name}.train.parquet", test, *flags)


@pytest.mark.parametrize("kind", ["forest", "tree", "mlp"])
@pytest.mark.parametrize("labels", ["aaaa", "abab", "aabb"])
def test_tiny_models(hornbeam, tmp_path, kind, labels):
    xs = [1.5, 1.5, 1.7e308, float("inf")]
    table = write_csv(tmp_path / "t.csv", "xy", zip(xs, labels, strict=True))
    test = pa.table({"x": [*xs, None, -float("inf"), 0.0]})
    assert_agreement(hornbeam, table, test, "--target", "y", "--model", kind)


def test_a_column_with_an_outputs_name(hornbeam, tmp_path):
    header = ["prediction", "prediction_", "_v0", "y"]
    write_csv(tmp_path / "t.csv", header, [[0.5, 1, 2, "a"], [1.5, 1, 2, "b"]])
    hornbeam("train", "t.csv", "--target", "y", "--model", "tree", "-o", "m")
    assert '"prediction__"' in hornbeam("export", "m", "-o", "m.onnx").stderr
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    inputs = {name: np.array([[1.5]]) for name in ["prediction__", "prediction_", "_v0"]}
    assert list(session.run(["prediction"], inputs)[0]) == ["b"]


def test_a_tree_20000_deep(hornbeam):
    table = pa.table({"x": [float(x) for x in range(20_000)], "y": ["a", "b"] * 10_000})
    pq.write_table(table, hornbeam.folder / "train.parquet")
    flags = ("--target", "y", "--model", "tree", "--prune", "none", "--validation-fraction", 0)
    assert hornbeam.json("train", "train.parquet", *flags, "-o", "m")["leaves"] == 20_000
    # onnxruntime recurses when it loads a tree, so only the export is checked.
    hornbeam("export", "m", "-o", "m.onnx")
    assert 20_000 < (hornbeam.folder / "m.onnx").stat().st_size < 500 * 20_000
