"""Fixtures for the tests that run a cluster."""

import json
import os
import shutil
import subprocess

import pytest

from cluster.harness import Cluster, write_table


@pytest.fixture
def cluster(hornbeam):
    with Cluster(hornbeam) as started:
        yield started


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    """`train`'s arguments for a table on which a forest takes long enough to be disturbed."""
    return [write_table(tmp_path_factory.mktemp("table") / "table.csv", 20_000), "--target", "y"]


@pytest.fixture
def penguins(examples):
    return [examples / "penguins.csv", "--target", "species"]


@pytest.fixture(scope="session")
def descriptors(tmp_path_factory, examples):
    """The API's descriptors, compiled from proto/ into a JSON file."""
    path = tmp_path_factory.mktemp("api") / "descriptors.json"
    subprocess.run(["buf", "build", examples.parent / "proto", "-o", path], check=True)
    return path


class Refused(Exception):
    def __init__(self, code, message):
        super().__init__(f"{code}: {message}")
        self.code = code


class Api:
    """Calls the coordinator with JSON through `buf curl`, which shares no code with Hornbeam."""

    Refused = Refused

    def __init__(self, cluster, descriptors):
        self.cluster = cluster
        self.descriptors = descriptors

    def token(self):
        return (self.cluster.folder / "config/hornbeam/token").read_text().strip()

    def curl(self, path, *flags, token, tls=None, body=""):
        """`tls` is None for plain text, or else buf's certificate flags."""
        scheme, transport = ("https", tls) if tls else ("http", ["--http2-prior-knowledge"])
        header = ["-H", f"authorization: Bearer {token}"] if token else []
        url = f"{scheme}://{self.cluster.address}/{path}"
        command = ["buf", "curl", "--protocol", "grpc", *transport, *header, *flags, url]
        return subprocess.run(command, input=body, capture_output=True, text=True, timeout=120)

    def call(self, method, *messages, schema=None, **options):
        """Returns the responses, or raises Refused."""
        flags = ["--schema", schema or self.descriptors, "-d", "@-"]
        done = self.curl(method, *flags, body="\n".join(map(json.dumps, messages)), **options)
        if done.returncode != 0:
            code = json.loads(done.stderr)["code"] if done.stderr.startswith("{") else "failed"
            raise Refused(code, done.stderr)
        responses, text = [], done.stdout.strip()
        while text:
            response, end = json.JSONDecoder().raw_decode(text)
            responses.append(response)
            text = text[end:].strip()
        return responses

    def __call__(self, name, *messages):
        """The last response of one of TrainerService's methods."""
        return self.call(f"hornbeam.v1.TrainerService/{name}", *messages, token=self.token())[-1]


@pytest.fixture
def api(cluster, descriptors):
    return Api(cluster, descriptors)


@pytest.fixture
def namespaces():
    """Two new network namespaces, joined by one link and to nothing else."""
    if os.geteuid() != 0 or not shutil.which("ip"):
        pytest.skip("network namespaces need root and the ip command")
    names = [f"hornbeam-{os.getpid()}-{side}" for side in "ab"]

    def ip(*args):
        subprocess.run(["ip", *args], check=True, capture_output=True, text=True)

    try:
        try:
            for name in names:
                ip("netns", "add", name)
            pair = ["wire", "type", "veth", "peer", "wire", "netns", names[1]]
            ip("-n", names[0], "link", "add", *pair)
        except subprocess.CalledProcessError as error:
            pytest.skip(f"cannot make network namespaces: {error.stderr.strip()}")
        for host, name in enumerate(names, 1):
            ip("-n", name, "address", "add", f"192.0.2.{host}/24", "dev", "wire")
            ip("-n", name, "link", "set", "wire", "up")
            ip("-n", name, "link", "set", "lo", "up")
        near, far = (["ip", "netns", "exec", name] for name in names)
        yield near, far, lambda state: ip("-n", names[1], "link", "set", "wire", state)
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], capture_output=True)
