"""Starts coordinators and workers as real processes, and watches them from outside."""

import json
import os
import re
import signal
import subprocess
import time
import urllib.request
from pathlib import Path

import numpy as np

# A proxy that is set for the web must not be asked for loopback.
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_for(condition, what, timeout=60):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def write_table(path, rows, numbers=8, seed=0):
    """A noisy table with a category, missing values and the two-class target `y`."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, numbers)).round(4)
    group = random.integers(12, size=rows)
    signal_ = values[:, 0] * values[:, 1] + np.sin(2 * values[:, 2]) + 0.5 * (group % 3 - 1)
    label = signal_ + random.normal(scale=0.7, size=rows) > 0
    values[random.random(rows) < 0.1, 3] = np.nan
    with open(path, "w") as file:
        print(*(f"x{i}" for i in range(numbers)), "group", "y", sep=",", file=file)
        for row, g, y in zip(values.tolist(), group, label, strict=True):
            print(*row, f"g{g}", "yes" if y else "no", sep=",", file=file)
    return path


class Process:
    """One `hornbeam` process whose output goes to a file."""

    def __init__(self, command, log, **popen):
        self.log = log
        with open(log, "w") as file:
            self.popen = subprocess.Popen(command, stdout=file, stderr=file, **popen)
        self.pid = self.popen.pid

    def output(self):
        return self.log.read_text()

    def expect(self, pattern):
        """Waits for the pattern in the output, and returns the match."""

        def found():
            ended = self.popen.poll() is not None
            match = re.search(pattern, self.output())
            assert match or not ended, f"it ended without {pattern}:\n{self.output()}"
            return match

        return wait_for(found, f"{pattern} in {self.log}")

    def running(self):
        return self.popen.poll() is None

    def finish(self, status=0, timeout=120):
        assert self.popen.wait(timeout) == status, self.output()
        return self.output()

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def terminate(self):
        self.popen.terminate()

    def freeze(self):
        self.popen.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.popen.send_signal(signal.SIGCONT)

    def peak_bytes(self):
        with open(f"/proc/{self.pid}/status") as status:
            return int(re.search(r"VmHWM:\s*(\d+) kB", status.read())[1]) * 1024

    def page(self, path):
        address = self.expect(r" metrics=(\S+)")[1]
        with HTTP.open(f"http://{address}{path}", timeout=30) as page:
            return page.read().decode()

    def metrics(self):
        """Each series, spelled as on the page, with its value."""
        lines = (line for line in self.page("/metrics").splitlines() if not line.startswith("#"))
        return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines)}

    def total(self, name, label=""):
        """The sum of a metric's series that have the label."""
        series = self.metrics().items()
        return sum(v for k, v in series if k.partition("{")[0] == name and label in k)


class Cluster:
    """The processes of one test. Leaving the `with` block kills them."""

    def __init__(self, hornbeam):
        self.hornbeam = hornbeam
        self.folder = hornbeam.folder
        self.state = self.folder / "cluster-state"
        self.address = "127.0.0.1:0"
        self.coordinator = None
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()

    def spawn(self, *args, prefix=(), env=None, **popen):
        process = Process(
            [*prefix, self.hornbeam.binary, *map(str, args)],
            self.folder / f"{len(self.processes)}-{args[0]}.log",
            cwd=self.folder,
            env=self.hornbeam.env | (env or {}),
            **popen,
        )
        self.processes.append(process)
        return process

    def start(self, *flags, workers=0, **options):
        """Starts the coordinator, on the port that it had before if it had one."""
        where = ["--listen", self.address, "--metrics", "127.0.0.1:0", "--state-dir", self.state]
        self.coordinator = self.spawn("coordinator", *where, *flags, **options)
        self.address = self.coordinator.expect(r"event=listening address=(\S+)")[1]
        self.again = lambda: self.start(*flags, **options)
        return self.workers(workers)

    def restart(self):
        self.coordinator.kill()
        self.again()

    def worker(self, *flags, threads=1, **options):
        where = ["--coordinator", self.address, "--metrics", "127.0.0.1:0", "--threads", threads]
        return self.spawn("worker", *where, *flags, **options)

    def workers(self, count, *flags, **options):
        """Starts workers and waits until the coordinator has them."""
        started = [self.worker(*flags, **options) for _ in range(count)]
        for worker in started:
            worker.expect("event=connected")
        return started

    def run(self, *args, **options):
        return self.hornbeam(*args, "--coordinator", self.address, **options)

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def train(self, *args):
        """Starts a `train` that waits for its job and saves cluster.hbm."""
        (self.folder / "cluster.hbm").unlink(missing_ok=True)
        return self.spawn("train", *args, "-o", "cluster.hbm", "--coordinator", self.address)

    def model_of(self, train):
        train.finish()
        return (self.folder / "cluster.hbm").read_bytes()

    def submit(self, *args):
        return self.run("train", *args, "--detach").stdout.strip()

    def fetch(self, job):
        self.run("jobs", "fetch", job, "-o", "fetched.hbm")
        return (self.folder / "fetched.hbm").read_bytes()

    def job(self, job):
        return next(each for each in self.json("jobs", "list")["jobs"] if each["id"] == job)

    def tasks(self, outcome="succeeded"):
        return self.coordinator.total("hornbeam_tasks_total", f'outcome="{outcome}"')

    def await_tasks(self, count):
        wait_for(lambda: self.tasks() >= count, f"{count} finished tasks")


def with_own_mount(path, options, then="true"):
    """A command prefix that mounts an empty disk which only that command sees, or None."""
    script = f'mount -t tmpfs -o {options} none "{path}" && {then} && exec "$@"'
    prefix = ["unshare", "--mount", "sh", "-c", script, "sh"]
    works = (
        os.geteuid() == 0 and not subprocess.run([*prefix, "true"], capture_output=True).returncode
    )
    return prefix if works else None


def checkpoint_version():
    header = Path(__file__).resolve().parents[2] / "rpc/task_link.h"
    return int(re.search(r"kCheckpointVersion = (\d+)", header.read_text())[1])


def train_here(hornbeam, *args):
    """The model's bytes when no running cluster trains it."""
    hornbeam("train", *args, "-o", "here.hbm")
    return (hornbeam.folder / "here.hbm").read_bytes()


def tasks_done(worker):
    return worker.total("hornbeam_worker_tasks_total")
