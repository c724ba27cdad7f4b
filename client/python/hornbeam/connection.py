"""Calls to one coordinator: its channel, its token, and waiting out its restarts."""

import ipaddress
import os
import re
import socket
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from hornbeam.errors import HornbeamError, InputError, UnavailableError, error_for, warn
from hornbeam.private import PrivateCoordinator

MAX_MESSAGE_BYTES = 64 << 20
CHUNK_BYTES = 1 << 20
# Pings find a dead coordinator long before this; it is for a live one that is stuck.
_CALL_SECONDS = 300
_RETRY_SECONDS = 0.1
# rpc/wire.h and rpc/channel.cc give the reasons.
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 300),
    ("grpc.min_reconnect_backoff_ms", 5000),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.keepalive_time_ms", 2000),
    ("grpc.keepalive_timeout_ms", 5000),
    ("grpc.http2.ping_timeout_ms", 5000),
]
# A coordinator that is stopping cancels the calls in flight.
_OUTAGES = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)

Response = TypeVar("Response", bound=Message)
Result = TypeVar("Result")
FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Settings:
    """Client's arguments."""

    address: str | None = None
    token_file: FilePath | None = None
    tls_ca: FilePath | None = None
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    insecure: bool = False
    patience: float = 0
    threads: int | None = None


def _file(settings: Settings, name: str) -> Path | None:
    path = getattr(settings, name) or os.environ.get(f"HORNBEAM_{name.upper()}")
    return Path(path) if path else None


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _is_loopback(host: str) -> bool:
    try:
        found = socket.getaddrinfo(host.strip("[]"), None)
    except (OSError, UnicodeError):
        return False
    return all(ipaddress.ip_address(entry[4][0]).is_loopback for entry in found)


def _open_channel(address: str, settings: Settings) -> grpc.Channel:
    is_socket_file = address.startswith("unix:")
    parts = re.fullmatch(r"([\w.-]+|\[[\w:.]+\]):\d{1,5}", address, re.ASCII)
    if not parts and not is_socket_file:
        raise InputError(f"an address is HOST:PORT, such as 127.0.0.1:7420, not {address!r}")
    target = address if is_socket_file else f"dns:///{address}"

    paths = (_file(settings, name) for name in ("tls_ca", "tls_key", "tls_cert"))
    ca, key, cert = (_read(path) if path else None for path in paths)
    if (key is None) != (cert is None):
        raise InputError("tls_cert and tls_key go together")
    if ca is not None or cert is not None:
        credentials = grpc.ssl_channel_credentials(ca, key, cert)
        return grpc.secure_channel(target, credentials, _CHANNEL_OPTIONS)
    variable = os.environ.get("HORNBEAM_INSECURE", "").lower()
    insecure = settings.insecure or variable in ("1", "true", "yes", "on")
    if parts and not insecure and not _is_loopback(parts[1]):
        raise InputError(
            f"calling {address} without TLS would show the token and the data to the network; "
            "give Client a tls_ca, or insecure=True"
        )
    return grpc.insecure_channel(target, _CHANNEL_OPTIONS)


def _default_token_file() -> Path:
    config = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    return (config if config.is_absolute() else Path.home() / ".config") / "hornbeam/token"


def _first_token(path: Path) -> str:
    lines = (line.strip() for line in _read(path).splitlines())
    token = next((line for line in lines if line and not line.startswith(b"#")), b"")
    if not re.fullmatch(rb"[!-~]{1,4096}", token):
        raise InputError(f"{path} does not start with a token")
    return token.decode()


class Connection:
    """Thread-safe. A call's method is named by its response's type."""

    def __init__(self, settings: Settings) -> None:
        self._patience = settings.patience
        self._answered = False
        self._callables: dict[type[Message], Any] = {}
        self.private: PrivateCoordinator | None = None
        if address := settings.address or os.environ.get("HORNBEAM_COORDINATOR"):
            self._address, self._token_file = address, _file(settings, "token_file")
            self._channel = _open_channel(address, settings)
        else:
            self.private = PrivateCoordinator(settings.threads)
            self._address, self._token_file = self.private.address, self.private.token_file
            self._channel = grpc.insecure_channel(self._address, _CHANNEL_OPTIONS)
        self._metadata: tuple[tuple[str, str], ...] = ()
        self._load_token()

    def close(self) -> None:
        self._channel.close()
        if self.private:
            self.private.stop()

    def call(self, request: Message, response: type[Response], *, patient: bool = True) -> Response:
        method = self._method(self._channel.unary_unary, response)
        result: Response = self.retry(
            lambda: method(request, timeout=_CALL_SECONDS, metadata=self._metadata), patient
        )
        return result

    def upload(
        self, requests: Callable[[], Iterator[Message]], response: type[Response]
    ) -> Response:
        """`requests` is called once for each attempt."""
        method = self._method(self._channel.stream_unary, response)

        def attempt() -> Any:
            # gRPC reads the requests on a thread of its own, and only logs what they raise.
            failures: list[Exception] = []

            def guarded() -> Iterator[Message]:
                try:
                    yield from requests()
                except Exception as error:
                    failures.append(error)
                    raise

            call = method.future(guarded(), metadata=self._metadata)
            try:
                return call.result()
            except grpc.RpcError:
                if failures:
                    raise failures[0] from None
                raise
            finally:
                call.cancel()

        result: Response = self.retry(attempt)
        return result

    def stream(self, request: Message, response: type[Response]) -> Generator[Response, None, None]:
        """One attempt, which raises grpc.RpcError. Read it inside `retry`."""
        call = self._method(self._channel.unary_stream, response)(request, metadata=self._metadata)
        try:
            yield from call
        finally:
            call.cancel()

    def retry(self, attempt: Callable[[], Result], patient: bool = True) -> Result:
        """Repeats `attempt` through an outage, unless the coordinator has never answered."""
        lost: float | None = None
        while True:
            try:
                result = attempt()
            except grpc.RpcError as error:
                if error.code() == grpc.StatusCode.UNAUTHENTICATED and self._load_token():
                    continue
                if error.code() not in _OUTAGES or self.private or not (patient and self._answered):
                    raise self._explain(error) from None
                if lost is None:
                    lost = time.monotonic()
                    warn([f"lost the coordinator; waiting up to {self._patience:g} s for it"])
                if time.monotonic() - lost >= self._patience:
                    raise self._explain(error) from None
                time.sleep(_RETRY_SECONDS)
            else:
                self._answered = True
                return result

    def _method(self, kind: Callable[..., Any], response: type[Message]) -> Any:
        if self.private:
            self.private.await_listening()
        if response not in self._callables:
            self._callables[response] = kind(
                f"/hornbeam.v1.TrainerService/{response.__name__.removesuffix('Response')}",
                request_serializer=lambda request: request.SerializeToString(),
                response_deserializer=response.FromString,
            )
        return self._callables[response]

    def _load_token(self) -> bool:
        """Whether it has changed, as it does when it is rotated."""
        path = self._token_file or _default_token_file()
        if not self._token_file and not path.exists():
            return False
        before = self._metadata
        self._metadata = (("authorization", f"Bearer {_first_token(path)}"),)
        return self._metadata != before

    def _explain(self, error: grpc.RpcError) -> HornbeamError:
        code, details = error.code(), error.details() or ""
        if code in (*_OUTAGES, grpc.StatusCode.DEADLINE_EXCEEDED):
            if self.private:
                return self.private.failure("has stopped")
            cause = details.rpartition(": ")[2]
            return UnavailableError(f"no coordinator answers at {self._address} ({cause})")
        if code == grpc.StatusCode.UNAUTHENTICATED:
            path = self._token_file or _default_token_file()
            fault = f"refused the token in {path}" if self._metadata else "needs a token_file"
            return HornbeamError(f"the coordinator at {self._address} {fault}")
        return error_for(code.value[0], details)
