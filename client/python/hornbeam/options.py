"""The flags of `hornbeam train` as keyword arguments. The coordinator checks their values."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
from google.protobuf.message import Message

from hornbeam.errors import InputError, reword
from hornbeam.tables import Data
from hornbeam.v1 import trainer_pb2

# How to read a CSV file: the fields of CsvFormat in trainer.proto.
Csv: TypeAlias = Mapping[str, Any] | None


class Roles(TypedDict, total=False):
    """What a table's columns are for."""

    task: Literal["classification", "regression"] | None
    drop: Sequence[str] | None
    categorical: Sequence[str] | None
    numeric: Sequence[str] | None
    weight: str | None
    # A second table, whose rows are held out.
    validation: Data | None
    csv: Csv


class Options(TypedDict, total=False):
    """What to train. None, like leaving one out, gives the command line's default."""

    model: Literal["forest", "tree", "mlp", "perceptron", "hybrid"] | None
    seed: int | None
    plan: Literal["auto", "spread", "whole"] | None
    class_weight: Literal["balanced"] | None
    validation_fraction: float | None
    test_fraction: float | None
    metric: Literal["accuracy", "auc", "log-loss", "rmse"] | None
    criterion: Literal["gini", "entropy", "gain-ratio", "squared-error"] | None
    multiway: bool | None
    max_depth: int | None
    max_leaves: int | None
    min_samples_split: int | None
    min_samples_leaf: int | None
    min_gain: float | None
    prune: Literal["auto", "none", "reduced-error", "cost-complexity"] | None
    ccp_alpha: float | None
    trees: int | None
    max_features: int | None
    hidden: Sequence[int] | None
    activation: Literal["relu", "sigmoid", "tanh"] | None
    optimizer: Literal["adam", "sgd"] | None
    loss: Literal["cross-entropy", "squared-error"] | None
    learning_rate: float | None
    momentum: float | None
    weight_decay: float | None
    dropout: float | None
    batch_size: int | None
    epochs: int | None
    patience: int | None


class RolesAndOptions(Roles, Options, total=False):
    """Both."""


ROLE_NAMES = frozenset(Roles.__annotations__)
ARGUMENTS = {name: name for name in (*RolesAndOptions.__annotations__, "target")}


def _enum_number(enum: Any, word: object) -> int:
    """CRITERION_GAIN_RATIO is "gain-ratio" or "gain_ratio", and the unspecified value "auto"."""
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    words = {v.name.removeprefix(prefix).lower().replace("_", "-"): v.number for v in enum.values}
    words["auto"] = words.pop("unspecified")
    if (number := words.get(str(word).replace("_", "-"))) is None:
        raise ValueError(f"it takes {', '.join(words)}")
    return int(number)


def _plain(value: Any) -> Any:
    """Grids of parameters are full of NumPy's scalars, which protobuf does not all take."""
    return value.item() if isinstance(value, np.generic) else value


def _set(message: Message, field_name: str, value: Any, argument: str) -> None:
    field = message.DESCRIPTOR.fields_by_name[field_name]
    try:
        if field.enum_type:
            setattr(message, field_name, _enum_number(field.enum_type, value))
        elif hasattr(values := getattr(message, field_name), "extend"):
            values.extend(
                map(_plain, [value] if isinstance(value, str | numbers.Number) else value)
            )
        else:
            setattr(message, field_name, _plain(value))
    except (TypeError, ValueError) as error:
        raise InputError(
            reword(f"--{argument.replace('_', '-')} cannot be ") + f"{value!r}: {error}"
        ) from None


def _given(arguments: Mapping[str, Any], known: Any) -> dict[str, Any]:
    if unknown := set(arguments) - set(known):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return {name: value for name, value in arguments.items() if value is not None}


def job_request(options: Mapping[str, Any]) -> trainer_pb2.CreateJobRequest:
    request = trainer_pb2.CreateJobRequest()
    train = request.options
    messages = (train, request, train.tree, train.prune, train.forest, train.network)
    for name, value in _given(options, Options.__annotations__).items():
        if name == "class_weight":
            if value != "balanced":
                raise InputError(f"`class_weight` cannot be {value!r}: it takes balanced")
            train.balance_classes = True
        elif name == "hidden" and np.size(value) == 0:
            raise InputError(reword("--hidden needs at least one layer's width"))
        else:
            field = "method" if name == "prune" else name
            _set(
                next(m for m in messages if field in m.DESCRIPTOR.fields_by_name),
                field,
                value,
                name,
            )
    return request


def upload_request(target: str, roles: Mapping[str, Any]) -> trainer_pb2.UploadTableRequest:
    """An upload's first message."""
    request = trainer_pb2.UploadTableRequest()
    _set(request.roles, "target", target, "target")
    for name, value in _given(roles, ROLE_NAMES).items():
        if name == "csv":
            request.csv.CopyFrom(trainer_pb2.CsvFormat(**value))
        elif name != "validation":
            _set(request.roles, name, value, name)
    return request
