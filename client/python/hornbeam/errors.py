"""What this package raises and warns of."""

import inspect
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

import grpc


class HornbeamError(Exception):
    """The base of every error here."""


class InputError(HornbeamError, ValueError):
    """The data or an option is at fault."""


class NotFoundError(HornbeamError, LookupError):
    """The coordinator has no such job, table or model."""


class UnavailableError(HornbeamError, ConnectionError):
    """No coordinator answers."""


class BinaryNotFoundError(HornbeamError, FileNotFoundError):
    """The `hornbeam` program is needed and is not installed. The message says how to get it."""


class HornbeamWarning(UserWarning):
    """What the command line would print as a notice, such as that a column was left out."""


_ERRORS: dict[int, type[HornbeamError]] = {
    grpc.StatusCode.INVALID_ARGUMENT.value[0]: InputError,
    grpc.StatusCode.OUT_OF_RANGE.value[0]: InputError,
    grpc.StatusCode.NOT_FOUND.value[0]: NotFoundError,
    grpc.StatusCode.UNAVAILABLE.value[0]: UnavailableError,
}
_arguments: ContextVar[Mapping[str, str]] = ContextVar("arguments")


@contextmanager
def naming(arguments: Mapping[str, str]) -> Iterator[None]:
    """Inside, messages name the caller's arguments where the coordinator's name flags.

    `arguments` goes from an option to the caller's word for it. An outer caller's word wins.
    """
    token = _arguments.set({**arguments, **_arguments.get({})})
    try:
        yield
    finally:
        _arguments.reset(token)


def reword(message: str) -> str:
    arguments = _arguments.get({})

    def replace(match: re.Match[str]) -> str:
        name = arguments.get((match[1] or "").replace("-", "_"))
        return f"`{name}`" if name else match[0]

    # What is in quotation marks is the user's own text.
    return re.sub(r'"[^"]*"|--([a-z]+(?:-[a-z]+)*)', replace, message)


def error_for(code: int, message: str) -> HornbeamError:
    """The exception for a gRPC status."""
    return _ERRORS.get(code, HornbeamError)(reword(message))


def warn(notices: Iterable[str]) -> None:
    """Warns of each, at the line that called this package."""
    for notice in notices:
        level, frame = 1, inspect.currentframe()
        while frame and frame.f_globals.get("__package__") == __package__:
            level, frame = level + 1, frame.f_back
        warnings.warn(reword(notice), HornbeamWarning, stacklevel=level)
