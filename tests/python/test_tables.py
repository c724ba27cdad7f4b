"""Every kind of table gives the same model, and every size gets through."""

import datetime
import decimal

import hornbeam as hb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

FRAMES = {
    "categories": lambda X: X.astype({"island": "category", "sex": "category"}),
    "objects": lambda X: X.astype(object),
    "nullable": lambda X: X.convert_dtypes(),
    "arrow-backed": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "indexed": lambda X: X.set_index(np.arange(len(X))[::-1] * 3),
    "polars": pl.from_pandas,
    "polars categories": lambda X: pl.from_pandas(X).cast({"island": pl.Categorical}),
    "arrow": pa.table,
    "arrow views": lambda X: pa.table(pl.from_pandas(X)),
    "arrow chunks": lambda X: pa.Table.from_batches(pa.table(X).to_batches(7)),
    "arrow batch": lambda X: pa.RecordBatch.from_pandas(X),
    "arrow with an index": lambda X: pa.table(X.set_index(np.arange(len(X)) ** 2)),
    "columns": lambda X: X.to_dict("list"),
    "records": lambda X: X.to_dict("records"),
}


@pytest.mark.parametrize("convert", FRAMES.values(), ids=FRAMES)
@pytest.mark.filterwarnings("ignore:.*pandas index")
def test_frames(convert, penguins):
    X, y = penguins
    expected = hb.TreeClassifier().fit(X, y)
    tree = hb.TreeClassifier().fit(convert(X), y)
    assert bytes(tree.model_) == bytes(expected.model_)
    assert np.array_equal(tree.predict_proba(convert(X)), expected.predict_proba(X))


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        np.ma.masked_invalid,
        lambda X: np.ma.masked_equal(np.nan_to_num(X, nan=-9), -9),
        scipy.sparse.csr_matrix,
        pd.DataFrame,
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
        lambda X: X.astype(np.float32),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(object),
        lambda X: X.astype(str),
    ],
)
def test_arrays(convert, trained):
    random = np.random.default_rng(0)
    X = random.integers(-8, 8, size=(9000, 4)) / 4
    y = X[:, 0] * X[:, 1] + 0.125
    X[random.random(X.shape) < 0.1] = np.nan
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet("rows.parquet")
    expected = trained("rows.parquet", "--target", "y", "--model", "tree")
    assert bytes(hb.TreeRegressor().fit(convert(X), y).model_) == expected


@pytest.mark.parametrize("convert", [pl.from_pandas, lambda y: pa.table(y.to_frame())])
def test_targets_keep_their_names(convert, penguins):
    X, y = penguins
    fitted = [hb.TreeClassifier().fit(X, each).model_ for each in (y, convert(y))]
    assert bytes(fitted[0]) == bytes(fitted[1])
    assert fitted[0].schema.target.name == "species"


@pytest.mark.parametrize(
    "column",
    [
        pd.to_datetime(["2024-01-01", "2024-01-02"]).tz_localize("Asia/Tokyo"),
        [datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)],
        pd.to_timedelta([1, 2], unit="h"),
        pd.period_range("2024Q1", periods=2, freq="Q"),
        pd.cut([1, 9], 2),
        [decimal.Decimal("0.1"), decimal.Decimal("0.2")],
        [2**53, 2**53 + 1],
        np.array([1, "one"], dtype=object),
        [True, False],
    ],
    ids=lambda column: str(column[0]),
)
@pytest.mark.filterwarnings("ignore::hornbeam.HornbeamWarning", "ignore:Series.values")
def test_a_column_of_any_type_tells_rows_apart(column):
    X = pd.DataFrame({"x": column})
    assert hb.TreeClassifier().fit(X, ["a", "b"]).predict(X[::-1]).tolist() == ["b", "a"]


def test_numbers_marked_as_categories_are_categories():
    codes = np.tile(np.arange(8), 5)
    X = pd.DataFrame({"code": pd.Categorical(codes)})
    assert hb.TreeClassifier(max_depth=1).fit(X, codes % 2).score(X, codes % 2) == 1


@pytest.mark.filterwarnings("ignore:.*gives the target away")
def test_tables_and_answers_larger_than_a_message():
    X = np.random.default_rng(0).random((90_000, 100))
    y = (X[:, 99] > 0.5).astype(int)
    assert X.nbytes > 64 << 20
    assert hb.TreeClassifier(max_depth=1, validation_fraction=0).fit(X, y).score(X, y) == 1

    labels = np.arange(500)
    tree = hb.TreeClassifier(prune="none", validation_fraction=0).fit(labels[:, None] / 2, labels)
    rows = np.tile(labels, 40)
    probabilities = tree.predict_proba(rows[:, None] / 2)
    assert probabilities.nbytes > 64 << 20
    assert np.array_equal(probabilities.argmax(axis=1), rows)


def test_rows_of_very_different_sizes():
    tree = hb.TreeRegressor().fit({"x": [0.5, 1.5]}, [0, 1])
    notes = ["w" * (1 << 20)] * 80 + [""] * 9920
    x = np.arange(len(notes)) % 2
    assert np.array_equal(tree.predict({"x": x + 0.5, "notes": notes}), x)


@pytest.mark.parametrize("rows", [300, 5000], ids=["by the block", "narrowed"])
@pytest.mark.filterwarnings("ignore::hornbeam.HornbeamWarning")
def test_a_wide_frame_of_every_numeric_type_arrives_whole(rows, trained):
    random = np.random.default_rng(0)
    ends = [0, 127, 128, 255, 256, 2**15, 2**16 - 1, 2**16, 2**31 - 1, 2**31, 2**53 + 1]
    pairs = [(1, end) for end in ends] + [(-end, 2) for end in ends] + [(-129, 0)]
    X = pd.DataFrame({f"{a} or {b}": random.choice([a, b], rows) for a, b in pairs})
    X.insert(3, "text", random.choice(["a", "b"], rows))
    X.insert(5, "gaps", random.choice([0.1, 0.7, np.nan], rows).astype(np.float32))
    X.insert(7, "flag", random.random(rows) < 0.5)
    X["unsigned"] = random.choice(np.array([1, 2**63 + 1], np.uint64), rows)
    X["nullable"] = pd.array(random.choice([-1, 300, None], rows), "Int64")
    X["empty"] = pd.array([None] * rows, "Int64")
    y = pd.Series(random.random(rows), name="y")
    X.assign(y=y).to_parquet("rows.parquet")
    expected = trained("rows.parquet", "--target", "y", "--trees", "2")
    forest = hb.ForestRegressor(n_estimators=2).fit(X, y)
    assert bytes(forest.model_) == expected
    with hb.Client() as client:
        assert np.array_equal(forest.predict(X), client.predict(forest.model_, "rows.parquet"))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f8"])
@pytest.mark.parametrize("categorical", [None, ["x"]])
def test_nan_is_missing_in_any_float_column(dtype, categorical):
    values, y = [1, 2, None] * 4, list("abc") * 4
    tree = hb.TreeClassifier(categorical=categorical)
    expected = bytes(tree.fit(pa.table({"x": pa.array(values, pa.float64())}), y).model_)
    X = {"x": np.array(values, dtype)}
    assert bytes(tree.fit(X, y).model_) == expected
    assert tree.predict(X).tolist() == y
