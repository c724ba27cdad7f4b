"""Predicts a table of any size through calls that each fit in a message."""

import os
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hornbeam import tables
from hornbeam.connection import CHUNK_BYTES, MAX_MESSAGE_BYTES, Connection
from hornbeam.errors import InputError, NotFoundError, warn
from hornbeam.model import Model
from hornbeam.options import Csv
from hornbeam.tables import Data
from hornbeam.v1 import trainer_pb2

_LEAST_PART_BYTES = 4 << 20
_MOST_PART_BYTES = 16 << 20
_MOST_DATA_BYTES = MAX_MESSAGE_BYTES - CHUNK_BYTES


def _parts(table: Any, most_rows: int, first_row: int = 0) -> Iterator[tuple[int, bytes]]:
    """Each part's first row and bytes. Rows differ in size, so a part may need cutting again."""
    for first in range(0, table.num_rows, most_rows):
        part = table.slice(first, most_rows)
        data = tables.serialize(part)
        if len(data) <= _MOST_DATA_BYTES or part.num_rows == 1:
            yield first_row + first, data
        else:
            yield from _parts(part, part.num_rows // 2, first_row + first)


def _split(data: Data, model: Model) -> Iterator[tuple[int, bytes]]:
    if tables.is_path(data):
        if os.path.getsize(data) > _MOST_DATA_BYTES:
            raise InputError(
                f"{data} is over {_MOST_DATA_BYTES >> 20} MiB; read it into a table and pass that, "
                "or run `hornbeam predict`"
            )
        return iter([(0, Path(data).read_bytes())])
    table = tables.narrow(tables.to_table(data))
    answer_bytes = 8 * (len(model.classes) + 1)
    # Small parts are copied within the cache, but each part is a pass over the whole model.
    size = min(max(2 * len(bytes(model)), _LEAST_PART_BYTES), _MOST_PART_BYTES)
    return _parts(table, min(tables.rows_within(table, size), size // answer_bytes))


class Predictor:
    """Remembers what one coordinator calls each model, and sends it those that it lacks."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._names: weakref.WeakKeyDictionary[Model, Mapping[str, Any]]
        self._names = weakref.WeakKeyDictionary()

    def remember(self, model: Model, job_id: str) -> None:
        self._names[model] = {"job_id": job_id}

    def predict(
        self,
        model: Model,
        data: Data,
        csv: Csv,
        *,
        by_class: Literal["probabilities", "scores"] | None = None,
    ) -> NDArray[Any]:
        """A number for each class, or else each row's place in the classes, or else its value."""
        classes = len(model.classes)
        if by_class and not classes:
            raise InputError(f"a regression model has no {by_class}")
        field = by_class or ("class_indices" if classes else "values")
        dtype = np.intp if field == "class_indices" else np.float64
        answers, notices = [np.empty(0, dtype)], []
        for first_row, part in _split(data, model):
            request = trainer_pb2.PredictRequest(
                data=part,
                csv=csv,
                probabilities=by_class == "probabilities",
                scores=by_class == "scores",
                class_indices=classes > 0,
            )
            try:
                response = self._call(model, request)
            except InputError as error:
                if first_row == 0:
                    raise
                raise InputError(f"after the first {first_row:,} rows: {error}") from None
            answers.append(np.asarray(getattr(response, field), dtype))
            notices.extend(response.notices)
        warn(dict.fromkeys(notices))
        joined = np.concatenate(answers)
        return joined.reshape(-1, classes) if by_class else joined

    def _call(self, model: Model, request: trainer_pb2.PredictRequest) -> Any:
        def call() -> Any:
            request.MergeFrom(trainer_pb2.PredictRequest(**self._names[model]))
            return self._connection.call(request, trainer_pb2.PredictResponse)

        if model in self._names:
            try:
                return call()
            except NotFoundError:
                pass  # Its job has been deleted, or the upload has expired.
        self._names[model] = {"model_id": self._upload(bytes(model))}
        return call()

    def _upload(self, data: bytes) -> str:
        def requests() -> Iterator[trainer_pb2.UploadModelRequest]:
            for first in range(0, len(data), CHUNK_BYTES):
                yield trainer_pb2.UploadModelRequest(data=data[first : first + CHUNK_BYTES])

        return self._connection.upload(requests, trainer_pb2.UploadModelResponse).model_id
