"""The tables that the benchmarks run on: a folder of public ones, and generated ones."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

TEST_ROWS = 50_000


@dataclass(frozen=True)
class Table:
    name: str
    train: Path
    test: Path
    target: str
    task: str


def _signal(x: Any, random: np.random.Generator) -> Any:
    """Smooth terms, interactions and noise, from the first ten columns."""
    return (
        x[:, :6] @ np.linspace(1, 0.3, 6)
        + 1.5 * x[:, 6] * x[:, 7]
        + 2 * np.sin(2 * x[:, 8])
        + np.abs(x[:, 9])
        + 0.7 * random.standard_normal(len(x))
    )


def _continuous(
    columns: int, classes: int = 2, missing: float = 0, levels: int = 0
) -> Callable[[int, np.random.Generator], pa.Table]:
    def make(rows: int, random: np.random.Generator) -> pa.Table:
        x = random.standard_normal((columns, rows), dtype=np.float32).T
        y = _signal(x, random)
        if missing:
            x[random.random(x.shape) < missing] = np.nan
        data = {f"x{i}": x[:, i] for i in range(columns)}
        for i in range(2 if levels else 0):
            codes = random.integers(levels, size=rows)
            y += random.standard_normal(levels)[codes]
            data[f"group{i}"] = np.char.add("g", codes.astype(str))
        data["y"] = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
        return pa.table(data)

    return make


def _mixed(rows: int, random: np.random.Generator) -> pa.Table:
    """Six classes, from categories of 2 to 200 levels and rounded numbers."""
    classes = 6
    data, votes = {}, random.gumbel(size=(rows, classes))
    for levels in (2, 3, 4, 5, 6, 8, 12, 30, 50, 200):
        codes = random.integers(levels, size=rows)
        data[f"of{levels}"] = np.char.add("v", codes.astype(str))
        votes += random.standard_normal((levels, classes))[codes]
    for i in range(5):
        x = random.standard_normal(rows)
        data[f"x{i}"] = np.round(30 * x)
        votes += np.outer(x, random.standard_normal(classes))
    return pa.table(data | {"y": votes.argmax(axis=1)})


GENERATED = {
    "continuous": (500_000, _continuous(28)),
    "continuous_5m": (5_000_000, _continuous(28)),
    "wide": (4_000, _continuous(5_000)),
    "many_classes": (30_000, _continuous(20, classes=100)),
    "many_levels": (100_000, _continuous(10, levels=10_000)),
    "half_missing": (100_000, _continuous(20, missing=0.5)),
    "mixed": (100_000, _mixed),
    "small": (1_000, _continuous(20)),
}


class Catalog:
    """Finds tables by name, and generates those that it can on first use."""

    def __init__(self, data: Path | None, scratch: Path) -> None:
        self._scratch = scratch
        self._public: dict[str, Table] = {}
        if data:
            with (data / "datasets.csv").open() as listing:
                for row in csv.DictReader(listing):
                    name = row["name"]
                    train, test = (data / f"{name}.{part}.parquet" for part in ("train", "test"))
                    self._public[name] = Table(name, train, test, row["target"], row["task"])

    def __contains__(self, name: str) -> bool:
        return name in self._public or name in GENERATED

    def __getitem__(self, name: str) -> Table:
        if name in self._public:
            return self._public[name]
        train, test = (self._scratch / f"{name}.{part}.parquet" for part in ("train", "test"))
        if not test.exists():
            rows, make = GENERATED[name]
            table = make(rows + min(TEST_ROWS, 5 * rows), np.random.default_rng(0))
            pq.write_table(table.slice(0, rows), train, use_dictionary=False)
            pq.write_table(table.slice(rows), test, use_dictionary=False)
        return Table(name, train, test, "y", "classification")

    def repeated(self, table: Table, rows: int) -> Path:
        """A file of `rows` rows drawn from the table's test rows."""
        path = self._scratch / f"{table.name}.{rows}.parquet"
        if not path.exists():
            test = pq.read_table(table.test)
            pq.write_table(test.take(np.random.default_rng(0).integers(len(test), size=rows)), path)
        return path
