"""scikit-learn's y and sample_weight as Arrow columns, and its labels beside a model's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from hornbeam import tables
from hornbeam.errors import InputError


def read_vector(values: Any, name: str, rows: int) -> Any:
    """An Arrow column of `rows` values, none missing or infinite."""
    if isinstance(values, pa.Table):
        values = values[0] if values.num_columns == 1 else np.asarray(values)
    if isinstance(values, np.ndarray) or not (
        isinstance(values, pa.Array | pa.ChunkedArray) or hasattr(values, "dtype")
    ):
        values = column_or_1d(np.asarray(values), warn=True)
    if str(getattr(values, "dtype", "")) == "object":
        # As text, which a feature would become, the label 1 would come back as "1".
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError) as error:
            raise InputError(f"{name} must hold values of one type: {error}") from None
    column = tables.to_column(values)
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    if len(column) != rows:
        raise InputError(f"X has {rows} rows, but {name} has {len(column)}")
    if column.null_count or (
        pa.types.is_floating(column.type) and not np.isfinite(np.asarray(column)).all()
    ):
        raise InputError(f"Input {name} contains NaN, infinity or a missing value")
    return column


def name_of(y: Any) -> str:
    """A Series's name or a one-column table's, which the model keeps, or else y."""
    columns = getattr(y, "column_names", None) or list(getattr(y, "columns", []))
    name = columns[0] if columns else getattr(y, "name", None)
    return name if isinstance(name, str) and name.strip() else "y"


def find_classes(y: Any, column: Any) -> NDArray[Any]:
    """The labels in order, in y's own type."""
    classes: NDArray[Any] = np.sort(pc.unique(column).to_numpy(zero_copy_only=False))
    if classes.dtype.kind == "f":
        if (classes != np.floor(classes)).any():
            raise InputError("Unknown label type: continuous. Use a regressor for quantities")
        classes = np.unique(classes)  # Arrow tells -0.0 from 0.0.
    return (
        classes.astype(y.dtype) if isinstance(y, np.ndarray) and y.dtype.kind in "US" else classes
    )


def match_levels(classes: NDArray[Any], levels: Sequence[str]) -> NDArray[np.intp] | None:
    """For each of a model's levels, its place in `classes`. None if they do not pair off."""
    if len(levels) != len(classes):
        return None
    if classes.dtype.kind in "biuf":
        return np.arange(len(classes))  # Both are sorted by value.
    for spell in (lambda label: str(label).strip(), _quote):
        places = {spell(label): at for at, label in enumerate(classes)}
        if places.keys() == set(levels):
            return np.array([places[level] for level in levels])
    return None


def quote_labels(column: Any) -> Any:
    """The labels in a form that no reader takes for missing (NA) or for each other (1 and 1.0)."""
    labels = pc.unique(column)
    quoted = pa.array([_quote(label) for label in labels.to_numpy(zero_copy_only=False)])
    return quoted.take(pc.index_in(column, labels))


def _quote(label: object) -> str:
    return f"'{label}'"
