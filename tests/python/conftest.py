"""Fixtures for the Python client, whose packages `./dev test` installs."""

import os
import subprocess
import sys

import pytest

for package in ("grpc", "sklearn", "pandas", "polars", "hornbeam.v1"):
    pytest.importorskip(package, reason="run `./dev test`, which installs the client's packages")


@pytest.fixture(autouse=True)
def environment(hornbeam, monkeypatch):
    """The client finds this checkout's binary and the test's own token, and no other cluster."""
    for name in [name for name in os.environ if name.startswith("HORNBEAM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HORNBEAM_BINARY", str(hornbeam.binary))
    monkeypatch.setenv("XDG_CONFIG_HOME", hornbeam.env["XDG_CONFIG_HOME"])
    monkeypatch.chdir(hornbeam.folder)


@pytest.fixture
def penguins(examples):
    """X and y, with text and missing values."""
    import pandas as pd

    frame = pd.read_csv(examples / "penguins.csv")
    return frame.drop(columns="species"), frame["species"]


@pytest.fixture
def trained(hornbeam):
    """The bytes that `hornbeam train` saves."""

    def train(*args):
        hornbeam("train", *args, "-o", "command.hbm")
        return (hornbeam.folder / "command.hbm").read_bytes()

    return train


@pytest.fixture
def cluster(hornbeam):
    from cluster.harness import Cluster

    with Cluster(hornbeam) as started:
        yield started


@pytest.fixture
def python(examples):
    """Starts a script in a new interpreter."""
    processes = []

    def start(script, **variables):
        env = os.environ | {"PYTHONPATH": str(examples.parent / "client/python"), **variables}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(
            subprocess.Popen([sys.executable, "-c", script], env=env, text=True, **pipes)
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
