"""Timed runs of the hornbeam binary, each as a whole process."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.tables import Table
from bench.work import Timing, Work

ROOT = Path(__file__).resolve().parents[2]
BINARY = ROOT / "build/release/hornbeam"


def _free_address() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


@dataclass(frozen=True)
class Cluster:
    address: str
    metrics: str
    coordinator_pid: int


class Hornbeam:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.model = scratch / "model.hornbeam"
        self.env = os.environ | {"XDG_CONFIG_HOME": str(scratch / "config")}

    def output(self, *args: object) -> str:
        command = [str(BINARY), *map(str, args)]
        return subprocess.run(
            command, env=self.env, check=True, capture_output=True
        ).stdout.decode()

    def time(self, *args: object) -> Timing:
        # A child starts with its parent's peak memory on record, so GNU time stands in between.
        peak = self.scratch / "peak"
        command = ["time", "--format=%M", f"--output={peak}", str(BINARY), *map(str, args)]
        start = time.perf_counter()
        done = subprocess.run(command, env=self.env, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return Timing(seconds, int(peak.read_text()) / 1024)

    def train(self, table: Table, work: Work, *flags: object) -> Timing:
        self.model.unlink(missing_ok=True)
        timing = self.time(
            *("train", table.train, "--target", table.target, "--task", table.task),
            *("-o", self.model, *work.flags(), *flags),
        )
        scores = json.loads(self.output("evaluate", self.model, table.test, "--json"))
        score = scores["accuracy" if table.task == "classification" else "rmse"]
        return Timing(timing.seconds, timing.peak_mib, score)

    @contextmanager
    def cluster(self, workers: int) -> Iterator[Cluster]:
        """A coordinator on loopback with one-thread workers."""
        address, metrics = _free_address(), _free_address()
        state = self.scratch / f"state-{address.rpartition(':')[2]}"
        processes: list[subprocess.Popen[bytes]] = []

        def start(*args: object) -> None:
            command = [str(BINARY), *map(str, args)]
            processes.append(subprocess.Popen(command, env=self.env, stderr=subprocess.DEVNULL))

        try:
            start("coordinator", "--listen", address, "--state-dir", state, "--metrics", metrics)
            self._await_workers(address, 0)
            for _ in range(workers):
                start("worker", "--coordinator", address, "--threads", 1, "--metrics", "off")
            self._await_workers(address, workers)
            yield Cluster(address, metrics, processes[0].pid)
        finally:
            for process in reversed(processes):
                process.kill()
                process.wait()

    def job_seconds(self, cluster: Cluster) -> float:
        """How long the newest job ran, by the coordinator's clock."""
        jobs = json.loads(self.output("jobs", "list", "--coordinator", cluster.address, "--json"))
        return float(jobs["jobs"][0]["seconds"])

    def _await_workers(self, address: str, count: int) -> None:
        for _ in range(100):
            time.sleep(0.1)
            try:
                status = json.loads(self.output("status", "--coordinator", address, "--json"))
            except subprocess.CalledProcessError:
                continue
            if len(status.get("workers", [])) == count:
                return
        raise RuntimeError(f"the cluster did not reach {count} workers")
