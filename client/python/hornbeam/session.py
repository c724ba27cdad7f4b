"""What a Client holds while it is connected, and what becomes of that in a forked child."""

import os
import threading
import weakref
from collections import deque
from contextlib import suppress

from hornbeam.connection import Connection, Settings
from hornbeam.errors import NotFoundError
from hornbeam.model import Model
from hornbeam.prediction import Predictor
from hornbeam.v1 import trainer_pb2


class Session:
    def __init__(self, settings: Settings) -> None:
        self.connection = Connection(settings)
        self.predictor = Predictor(self.connection)
        self._unwanted_jobs: deque[str] = deque()

    def alive(self) -> bool:
        return self.connection.private is None or self.connection.private.running()

    def discard_job(self, job_id: str, after: Model | None = None) -> None:
        """Marks a private coordinator's job for deletion, so a long search cannot fill the disk.

        A collector may run at any point of any thread, so it makes no call itself.
        """
        if self.connection.private is None:
            return
        if after is None:
            self._unwanted_jobs.append(job_id)
        else:
            weakref.finalize(after, self._unwanted_jobs.append, job_id)

    def delete_discarded_jobs(self) -> None:
        with suppress(IndexError):
            while True:
                request = trainer_pb2.DeleteJobRequest(job_id=self._unwanted_jobs.popleft())
                with suppress(NotFoundError):
                    self.connection.call(request, trainer_pb2.DeleteJobResponse)


class LazySession:
    """Opens a session when one is needed, and another if its private coordinator has died."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._session: Session | None = None
        _ALL.add(self)

    def get(self) -> Session:
        with self._lock:
            if self._session is None or not self._session.alive():
                self._session = Session(self._settings)
            return self._session

    def close(self) -> None:
        with self._lock:
            session, self._session = self._session, None
        if session:
            session.connection.close()

    def leave_to_parent(self) -> None:
        session, self._session, self._lock = self._session, None, threading.Lock()
        _INHERITED.append(session)
        if session and session.connection.private:
            session.connection.private.disown()


_ALL: weakref.WeakSet[LazySession] = weakref.WeakSet()
# Kept, because destroying a channel in the child would disturb the parent's use of it.
_INHERITED: list[Session | None] = []


def _after_fork() -> None:
    for session in _ALL:
        session.leave_to_parent()


os.register_at_fork(after_in_child=_after_fork)
