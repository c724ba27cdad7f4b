"""Fixtures for the tests of deploy/."""

import os

import pytest

from cluster.conftest import cluster, penguins  # noqa: F401
from cluster.harness import train_here
from deploy.containers import Containers
from deploy.tools import need, run


@pytest.fixture(scope="module")
def private_network():
    """Moves the tests, and all that they start, to a network that has nothing but loopback.

    There, files can be run as they ship: fixed ports are free, and 0.0.0.0 exposes nothing.
    """
    need("ip")
    with open("/proc/thread-self/ns/net") as outside:
        try:
            os.unshare(os.CLONE_NEWNET)
        except PermissionError:
            pytest.skip("needs root, to make a network namespace")
        try:
            run("ip", "link", "set", "lo", "up")
            # With 127.0.0.1 alone, getaddrinfo takes the machine to have no IPv4.
            run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
            yield
        finally:
            os.setns(outside.fileno(), os.CLONE_NEWNET)


@pytest.fixture
def containers(private_network, hornbeam):
    started = Containers(hornbeam)
    yield started
    started.close()


@pytest.fixture
def penguins_model(hornbeam, penguins):  # noqa: F811
    """The bytes that every deployment must give."""
    return train_here(hornbeam, *penguins)
