"""A private coordinator leaves no process and no file, however its owner ends."""

import gc
import os
import signal
import tempfile
from contextlib import suppress
from pathlib import Path

import hornbeam as hb
import pytest

from cluster.harness import wait_for

START = """
import gc
import os, sys, hornbeam
client = hornbeam.Client()
rows = {"x": [0.5, 1.5, 2.5], "y": ["a", "b", "a"]}
model = client.train(rows, "y")
"""
TRAIN_FOR_EVER = """
def progress(job):
    if job.progress.done:
        print("training", flush=True)
client.train(rows, "y", model="mlp", epochs=99_999, hidden=[999] * 2, patience=0, progress=progress)
"""


@pytest.fixture
def folder():
    """A temporary folder whose path is short enough for a socket."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        yield Path(name)


def processes_in(folder):
    """The coordinators and their keepers, by the folder in their arguments."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            arguments = (process / "cmdline").read_bytes().split(b"\0")
            if any(argument.startswith(bytes(folder / "hornbeam-")) for argument in arguments):
                found[int(process.name)] = arguments
    return found


def await_nothing_in(folder):
    wait_for(lambda: not processes_in(folder) and not os.listdir(folder), "the clean-up")


@pytest.mark.parametrize("ending", ["", "raise RuntimeError", "os._exit(0)"])
def test_ending(ending, python, folder):
    owner = python(
        f"{START}print(*os.listdir({str(folder)!r}), flush=True)\n{ending}", TMPDIR=folder
    )
    out, err = owner.communicate()
    assert out.startswith("hornbeam-")
    assert err == "" or err.endswith("RuntimeError\n")
    await_nothing_in(folder)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_signal_during_training(number, python, folder):
    owner = python(START + TRAIN_FOR_EVER, TMPDIR=folder)
    assert owner.stdout.readline() == "training\n"
    assert len(processes_in(folder)) == 2
    [private] = folder.iterdir()
    assert private.stat().st_mode & 0o077 == 0
    owner.send_signal(number)
    owner.communicate(timeout=60)
    await_nothing_in(folder)


def test_closing_collecting_and_dying(folder, monkeypatch, examples):
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    csv = examples / "penguins.csv"
    with hb.Client() as client:
        model = client.train(csv, "species", trees=3)
        expected = client.predict(model, csv).tolist()
    assert not processes_in(folder) and not os.listdir(folder)

    def kill_coordinator(_):
        for pid, arguments in processes_in(folder).items():
            if arguments[1] == b"coordinator":
                os.kill(pid, signal.SIGKILL)

    with pytest.raises(hb.UnavailableError, match="private coordinator has stopped"):
        client.train(
            csv, "species", model="mlp", epochs=99_999, patience=0, progress=kill_coordinator
        )
    await_nothing_in(folder)
    assert client.predict(model, csv).tolist() == expected
    del client
    gc.collect()
    assert not processes_in(folder) and not os.listdir(folder)


def test_a_forked_child_gets_a_coordinator_of_its_own(python, folder):
    script = """
import multiprocessing
def predict(_):
    return client.predict(model, rows).tolist()
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(predict, range(4)) == [predict(0)] * 4, len(client.jobs()))
"""
    owner = python(START + script, TMPDIR=folder, PYTHONWARNINGS="ignore")
    assert owner.communicate(timeout=60) == ("True 1\n", "")
    await_nothing_in(folder)


def test_a_coordinator_that_cannot_start_says_why(folder, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    with pytest.raises(hb.UnavailableError, match="did not start.*--threads"):
        hb.Client(threads=10**6).status()
    await_nothing_in(folder)


def test_a_long_temporary_path(tmp_path, monkeypatch):
    (long := tmp_path / ("x" * 120)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    with hb.Client() as client:
        assert len(client.status().workers) == 1
