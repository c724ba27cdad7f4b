"""The coordinator's public API: tables, jobs, models and predictions."""

import io
import secrets
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, Unpack, cast

import grpc
import numpy as np
from numpy.typing import NDArray

from hornbeam import tables
from hornbeam.connection import Connection, FilePath, Settings
from hornbeam.errors import HornbeamError, InputError, NotFoundError, naming, warn
from hornbeam.jobs import Job, ProgressBar
from hornbeam.model import Model
from hornbeam.options import (
    ARGUMENTS,
    ROLE_NAMES,
    Csv,
    Options,
    Roles,
    RolesAndOptions,
    job_request,
    upload_request,
)
from hornbeam.session import LazySession
from hornbeam.tables import Data
from hornbeam.v1 import table_pb2
from hornbeam.v1 import trainer_pb2 as api

# True shows a bar and False none. None shows one in a terminal or a notebook, for a slow job.
# A function is called with the job after each change.
Progress = bool | None | Callable[[Job], object]

_MOST_UPLOADS = 5


@dataclass(frozen=True)
class Table:
    """An uploaded table. It keeps hold of its data, to send again if the coordinator drops it."""

    id: str
    info: table_pb2.TableInfo = field(repr=False)
    notices: tuple[str, ...]
    requests: Callable[[], Iterator[api.UploadTableRequest]] = field(repr=False, compare=False)


def _chunks(data: Data) -> Callable[[], Iterator[bytes]]:
    if not tables.is_path(data):
        return partial(tables.table_chunks, tables.to_table(data))
    open(data, "rb").close()  # So that a wrong name fails before any call.
    return partial(tables.file_chunks, data)


def _id(job: Job | str) -> str:
    return job.id if isinstance(job, Job) else job


class Client:
    """Talks to one coordinator, from the first call on. Thread-safe. It pickles as its arguments.

    Args:
        address: HOST:PORT, or else HORNBEAM_COORDINATOR. With neither, the client starts a private
            coordinator, which lasts until `close`, the client's collection or this process's end.
        token_file, tls_ca, tls_cert, tls_key, insecure: As the command line's flags, and with the
            same variables and default token.
        patience: How many seconds to wait for a coordinator that has gone away to come back.
        threads: A private coordinator's threads. None uses every core.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token_file: FilePath | None = None,
        tls_ca: FilePath | None = None,
        tls_cert: FilePath | None = None,
        tls_key: FilePath | None = None,
        insecure: bool = False,
        patience: float = 600,
        threads: int | None = None,
    ) -> None:
        self.__setstate__(
            Settings(address, token_file, tls_ca, tls_cert, tls_key, insecure, patience, threads)
        )

    def connect(self) -> None:
        """Starts to connect, without waiting. Any call does so itself."""
        self._session.get()

    def close(self) -> None:
        """Disconnects, and stops a private coordinator. A later call connects again."""
        self._session.close()

    def train(
        self,
        data: Data,
        target: str,
        *,
        progress: Progress = None,
        **flags: Unpack[RolesAndOptions],
    ) -> Model:
        """As `hornbeam train`: `upload`, then `run`."""
        roles = {name: value for name, value in flags.items() if name in ROLE_NAMES}
        options = {name: value for name, value in flags.items() if name not in ROLE_NAMES}
        with naming(ARGUMENTS):
            job_request(options)  # So that a misspelled option costs no upload.
            table = self.upload(data, target, **cast(Roles, roles))
            warn(table.notices)
        return self.run(table, progress=progress, **cast(Options, options))

    def upload(self, data: Data, target: str, **roles: Unpack[Roles]) -> Table:
        """Stores a table, or a CSV, Parquet or Arrow file, for any number of jobs."""
        with naming(ARGUMENTS):
            first = upload_request(target, roles)
            connection = self._connection()
            if not tables.is_path(data):
                data = tables.to_table(data)
                named = {target, first.roles.weight, *first.roles.numeric, *first.roles.drop}
                first.roles.categorical.extend(sorted(set(tables.coded_columns(data)) - named))
            training, validation = _chunks(data), roles.get("validation")
            held_out = (lambda: iter(())) if validation is None else _chunks(validation)

            def requests() -> Iterator[api.UploadTableRequest]:
                yield first
                yield from (api.UploadTableRequest(data=chunk) for chunk in training())
                yield from (api.UploadTableRequest(validation_data=chunk) for chunk in held_out())

            response = connection.upload(requests, api.UploadTableResponse)
        return Table(response.table_id, response.info, tuple(response.notices), requests)

    def run(
        self, table: Table | str, *, progress: Progress = None, **options: Unpack[Options]
    ) -> Model:
        """`submit`, `wait` and `download`. An interruption cancels the job."""
        session = self._session.get()
        job = self.submit(table, **options)
        try:
            session.delete_discarded_jobs()
            with naming(ARGUMENTS):
                self.wait(job, progress=progress)
            model = self.download(job)
        except BaseException:
            with suppress(HornbeamError):
                request = api.CancelJobRequest(job_id=job.id)
                session.connection.call(request, api.CancelJobResponse, patient=False)
                session.discard_job(job.id)
            raise
        session.discard_job(job.id, after=model)
        return model

    def submit(
        self, table: Table | str, *, request_id: str | None = None, **options: Unpack[Options]
    ) -> Job:
        """Queues a job. The same request with the same `request_id` gives the same job."""
        with naming(ARGUMENTS):
            request = job_request(options)
            request.table_id = table.id if isinstance(table, Table) else table
            request.request_id = request_id or secrets.token_hex(16)
            # Deleting another job on the same table can take the table away.
            for _ in range(_MOST_UPLOADS if isinstance(table, Table) else 0):
                with suppress(NotFoundError):
                    return Job(self._connection().call(request, api.CreateJobResponse).job)
                self._connection().upload(cast(Table, table).requests, api.UploadTableResponse)
            return Job(self._connection().call(request, api.CreateJobResponse).job)

    def job(self, job: Job | str) -> Job:
        """The job as it is now."""
        request = api.GetJobRequest(job_id=_id(job))
        return Job(self._connection().call(request, api.GetJobResponse).job)

    def jobs(self) -> list[Job]:
        """Every job, newest first."""
        jobs: list[Job] = []
        request = api.ListJobsRequest(page_size=1000)
        while True:
            page = self._connection().call(request, api.ListJobsResponse)
            jobs.extend(map(Job, page.jobs))
            if not page.next_page_token:
                return jobs
            request.page_token = page.next_page_token

    def watch(self, job: Job | str) -> Generator[Job, None, None]:
        """The job now and after each change, until it has finished, through any restart."""
        connection, request = self._connection(), api.WatchJobRequest(job_id=_id(job))

        def begin() -> tuple[api.WatchJobResponse, Generator[api.WatchJobResponse, None, None]]:
            stream = connection.stream(request, api.WatchJobResponse)
            return next(stream), stream

        while True:
            first, rest = connection.retry(begin)
            # If the stream breaks, beginning again finds out why.
            with closing(rest), suppress(grpc.RpcError):
                yield Job(first.job)
                yield from (Job(response.job) for response in rest)
                return

    def wait(self, job: Job | str, *, progress: Progress = None) -> Job:
        """The job once it has succeeded, or else its error. An interruption leaves it running."""
        told = {""}
        bar = ProgressBar(False if callable(progress) else progress)
        with closing(bar), closing(self.watch(job)) as changes:
            for now in changes:
                news = [
                    n for n in (*now.message.notices, now.message.waiting_reason) if n not in told
                ]
                told.update(news)
                warn(news)
                (progress if callable(progress) else bar.show)(now)
        if error := now.error:
            raise error
        return now

    def cancel(self, job: Job | str) -> Job:
        """Stops a job and keeps its record."""
        request = api.CancelJobRequest(job_id=_id(job))
        return Job(self._connection().call(request, api.CancelJobResponse).job)

    def delete(self, job: Job | str) -> None:
        """Removes a finished job, its model, and its table unless another job uses it."""
        self._connection().call(api.DeleteJobRequest(job_id=_id(job)), api.DeleteJobResponse)

    def download(self, job: Job | str) -> Model:
        """The model of a job that has succeeded."""
        session, request = self._session.get(), api.DownloadModelRequest(job_id=_id(job))

        def read() -> bytes:
            data = io.BytesIO()
            stream = session.connection.stream(request, api.DownloadModelResponse)
            data.writelines(response.data for response in stream)
            return data.getvalue()

        model = Model(session.connection.retry(read))
        session.predictor.remember(model, _id(job))
        return model

    def predict(self, model: Model, data: Data, *, csv: Csv = None) -> NDArray[Any]:
        """Each row's value, or its label as text. Columns are matched by name."""
        if not model.classes:
            return self._session.get().predictor.predict(model, data, csv)
        return np.array(model.classes, dtype=object)[self.predict_indices(model, data, csv=csv)]

    def predict_indices(self, model: Model, data: Data, *, csv: Csv = None) -> NDArray[np.intp]:
        """Each row's label as its place in `model.classes`."""
        if not model.classes:
            raise InputError("a regression model has no classes")
        return self._session.get().predictor.predict(model, data, csv)

    def predict_proba(self, model: Model, data: Data, *, csv: Csv = None) -> NDArray[np.float64]:
        """A row for each row, and a column for each of `model.classes`."""
        return self._session.get().predictor.predict(model, data, csv, by_class="probabilities")

    def predict_scores(self, model: Model, data: Data, *, csv: Csv = None) -> NDArray[np.float64]:
        """A perceptron's sum for each row and each of `model.classes`. Of two, the first has 0."""
        return self._session.get().predictor.predict(model, data, csv, by_class="scores")

    def status(self) -> api.GetStatusResponse:
        """The workers, and how many jobs there are."""
        return self._connection().call(api.GetStatusRequest(), api.GetStatusResponse)

    def _connection(self) -> Connection:
        return self._session.get().connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> Settings:
        return self._settings

    def __setstate__(self, settings: Settings) -> None:
        self._settings, self._session = settings, LazySession(settings)

    def __deepcopy__(self, _: object) -> Self:
        # scikit-learn copies parameters for every fit, and the copies should share a connection.
        return self

    def __repr__(self) -> str:
        return f"Client({self._settings.address!r})" if self._settings.address else "Client()"
