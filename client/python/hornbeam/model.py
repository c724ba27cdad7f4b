"""A trained model's file. The `hornbeam` program explains, draws and exports it."""

import html
import json
import os
import re
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from google.protobuf.message import DecodeError

from hornbeam import binary, tables
from hornbeam.connection import FilePath
from hornbeam.errors import BinaryNotFoundError, InputError
from hornbeam.tables import Data
from hornbeam.v1 import model_pb2, options_pb2, summary_pb2, table_pb2

# docs/model-file.md: the magic and the version, then the first record's kind, length and checksum.
_START = struct.Struct("<8sIIIQ")
_MAGIC = b"\x89HBM\r\n\x1a\n"
_VERSION = 1


def _read_head(data: bytes) -> model_pb2.Model:
    """All but the trees. Whatever uses the model checks the whole file."""
    if not data.startswith(_MAGIC) or len(data) < _START.size:
        raise InputError("this is not a Hornbeam model")
    _, version, _, length, _ = _START.unpack_from(data)
    if version != _VERSION:
        raise InputError(f"this model has format {version}; upgrade the hornbeam package")
    try:
        return model_pb2.Model.FromString(data[_START.size : _START.size + length])
    except DecodeError:
        raise InputError("this model is damaged") from None


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why one row got its prediction. It prints as `hornbeam explain` does."""

    prediction: Any
    # With the contributions and a forest's details["calibration"], it adds up to the explained
    # class's probability, or to the predicted value.
    baseline: float
    # By column, the weightiest first.
    contributions: dict[str, float]
    # The output of `hornbeam explain --json`.
    details: dict[str, Any]
    text: str

    def __repr__(self) -> str:
        return self.text


class Model:
    """The bytes that `hornbeam train` saves. `Client.predict` predicts with it."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._head = _read_head(data)

    @classmethod
    def load(cls, path: FilePath) -> "Model":
        return cls(Path(path).read_bytes())

    def save(self, path: FilePath) -> None:
        """Replaces any file there only once the new one is whole."""
        target = Path(path).resolve()
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is not a regular file")
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".hornbeam-") as folder:
            with open(Path(folder, "model"), "wb") as file:
                if target.exists():
                    os.chmod(file.name, target.stat().st_mode)
                file.write(self._data)
                file.flush()
                os.fsync(file.fileno())
            os.replace(file.name, target)

    @property
    def kind(self) -> str:
        """forest, tree, mlp, perceptron or hybrid."""
        return options_pb2.ModelKind.Name(self.options.model).removeprefix("MODEL_KIND_").lower()

    @property
    def schema(self) -> table_pb2.Schema:
        return self._head.schema

    @property
    def options(self) -> options_pb2.TrainOptions:
        """The options that trained it, with defaults filled in."""
        return self._head.options

    @property
    def summary(self) -> summary_pb2.TrainingSummary:
        """Its out-of-bag or validation scores, beside the baseline's."""
        return self._head.summary

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.schema.features]

    @property
    def classes(self) -> list[str]:
        """Empty for regression."""
        return list(self.schema.target.levels)

    @property
    def importances(self) -> dict[str, float]:
        return dict(zip(self.features, self.summary.importances, strict=True))

    def explain(self, data: Data, row: int = 0, *, label: str | None = None) -> Explanation:
        """Explains one row, counting from 0: its predicted class, or the one that `label` names."""
        if not tables.is_path(data):
            table = tables.to_table(data)
            if not -table.num_rows <= row < table.num_rows:
                raise InputError(f"there is no row {row} among {table.num_rows} rows")
            data, row = table.slice(row % table.num_rows, 1), 0
        with self._folder(data) as folder:
            command = ["explain", "model", "data", f"--row={row + 1}", *_label_flag(label)]
            details = json.loads(binary.run([*command, "--json"], folder))
            text = re.sub(r"^Row [\d,]+: ", "", binary.run(command, folder, notices=False))
        del details["row"]
        parts = {part["column"]: part["contribution"] for part in details["contributions"]}
        return Explanation(
            details["prediction"], details["baseline"], parts, details, text.rstrip()
        )

    def reasons(self, data: Data, top: int = 3, *, label: str | None = None) -> Any:
        """A pyarrow.Table of every row's prediction and `top` main reasons, in the rows' order."""
        import pyarrow.parquet

        with self._folder(data) as folder:
            flags = [f"--top={top}", "--output=reasons.parquet", *_label_flag(label)]
            binary.run(["explain", "model", "data", *flags], folder, notices=False)
            return pyarrow.parquet.read_table(folder / "reasons.parquet").drop_columns("row")

    def evaluate(self, data: Data, *, weight: str | None = None) -> dict[str, Any]:
        """The output of `hornbeam evaluate --json`. `data` includes the target's column."""
        flags = [] if weight is None else [f"--weight={weight}"]
        with self._folder(data) as folder:
            scores: dict[str, Any] = json.loads(
                binary.run(["evaluate", "model", "data", "--json", *flags], folder)
            )
        return scores

    def show(
        self,
        format: Literal["text", "rules", "json", "dot", "html"] = "text",
        *,
        tree: int | None = None,
        depth: int | None = None,
    ) -> str:
        """The output of `hornbeam show`. As there, a forest's trees count from 1."""
        flags = {"format": format, "tree": tree, "depth": depth}
        given = [f"--{name}={value}" for name, value in flags.items() if value is not None]
        with self._folder() as folder:
            return binary.run(["show", "model", *given], folder, notices=False)

    def export(self, path: FilePath) -> None:
        """Writes it as ONNX, with its preprocessing."""
        with self._folder() as folder:
            binary.run(["export", "model", "--json", f"--output={os.path.abspath(path)}"], folder)

    def __bytes__(self) -> bytes:
        return self._data

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._data,)

    def __repr__(self) -> str:
        target = self.schema.target.name
        return f"<Model: {self.kind} for {target!r} from {len(self.features)} columns>"

    def _repr_html_(self) -> str | None:
        try:
            page = self.show("html")
        except BinaryNotFoundError:
            return None
        # The frame keeps the page's styles and script away from the notebook's.
        return (
            f'<iframe sandbox="allow-scripts" title="{html.escape(repr(self))}" '
            f'style="width:100%;height:720px;border:0" srcdoc="{html.escape(page)}"></iframe>'
        )

    @contextmanager
    def _folder(self, data: Data = None) -> Iterator[Path]:
        """Holds the files `model` and `data`."""
        with tempfile.TemporaryDirectory(prefix="hornbeam-") as name:
            folder = Path(name)
            (folder / "model").write_bytes(self._data)
            if tables.is_path(data):
                (folder / "data").symlink_to(Path(data).resolve(strict=True))
            elif data is not None:
                with open(folder / "data", "wb") as file:
                    file.writelines(tables.table_chunks(tables.to_table(data)))
            yield folder


def _label_flag(label: str | None) -> list[str]:
    return [] if label is None else [f"--positive={label}"]
