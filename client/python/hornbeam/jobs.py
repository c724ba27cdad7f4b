"""A job as a client sees it, and its progress as a user does."""

import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, cast

from tqdm import tqdm

from hornbeam.errors import HornbeamError, error_for
from hornbeam.v1 import job_pb2

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]

_QUIET_SECONDS = 0.5


@dataclass(frozen=True)
class Job:
    """A job at one moment. `message` has every field of job.proto."""

    message: job_pb2.Job

    @property
    def id(self) -> str:
        return self.message.id

    @property
    def state(self) -> State:
        name = job_pb2.JobState.Name(self.message.state)
        return cast(State, name.removeprefix("JOB_STATE_").lower())

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")

    @property
    def created(self) -> datetime:
        return self.message.create_time.ToDatetime(UTC)

    @property
    def progress(self) -> job_pb2.JobProgress:
        """`done` of `total` `unit`, and a network's `training_loss` and `validation_loss`."""
        return self.message.progress

    @property
    def error(self) -> HornbeamError | None:
        """Why it has ended without a model."""
        if self.state == "failed":
            return error_for(self.message.error.code, self.message.error.message)
        return HornbeamError(f"job {self.id} was cancelled") if self.state == "cancelled" else None

    def __repr__(self) -> str:
        done = f", {self.progress.done}/{self.progress.total} {self.progress.unit}"
        return f"<Job {self.id}: {self.state}{done if self.progress.total else ''}>"


class ProgressBar:
    """On standard error. `shown=None` shows it in a terminal or a notebook, for a slow job."""

    def __init__(self, shown: bool | None) -> None:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._bar = None
        if watched if shown is None else shown:
            self._bar = tqdm(
                delay=0 if shown else _QUIET_SECONDS,
                leave=bool(shown),
                miniters=0,
                bar_format="{percentage:3.0f}%|{bar:24}| {desc} [{elapsed}<{remaining}{postfix}]",
            )

    def show(self, job: Job) -> None:
        progress = job.progress
        if self._bar is None or not progress.total:
            return
        losses = [name for name in ("training_loss", "validation_loss") if progress.HasField(name)]
        self._bar.set_postfix({name: getattr(progress, name) for name in losses}, refresh=False)
        self._bar.set_description_str(
            f"{progress.done:,}/{progress.total:,} {progress.unit}", refresh=False
        )
        self._bar.total = progress.total
        self._bar.update(progress.done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
