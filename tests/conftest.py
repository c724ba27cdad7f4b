"""Fixtures for the tests that run the hornbeam binary."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


class Hornbeam:
    """Runs the binary in a test's own folder, with its own configuration folder."""

    def __init__(self, folder):
        self.binary = Path(os.environ.get("HORNBEAM_BINARY", ROOT / "build/release/hornbeam"))
        self.folder = folder
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("HORNBEAM_")}
        self.env["XDG_CONFIG_HOME"] = str(folder / "config")
        self.env["XDG_STATE_HOME"] = str(folder / "state")

    def __call__(self, *args, status=0, timeout=600, **kwargs):
        done = subprocess.run(
            [self.binary, *map(str, args)],
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=timeout,
            **kwargs,
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, *args, **kwargs):
        return json.loads(self(*args, "--json", **kwargs).stdout)


@pytest.fixture
def hornbeam(tmp_path):
    return Hornbeam(tmp_path)


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def data():
    """The folder of public benchmark tables. Tests that need it are skipped without it."""
    folder = os.environ.get("HORNBEAM_TEST_DATA")
    if not folder:
        pytest.skip("set HORNBEAM_TEST_DATA to the folder of benchmark tables")
    return Path(folder).resolve()


@pytest.fixture
def comma_locale(hornbeam):
    """The variables that choose a locale with a decimal comma."""
    numeric = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3;3\nEND LC_NUMERIC\n'
    source = hornbeam.folder / "comma.txt"
    source.write_text(numeric)
    german = {"LOCPATH": str(hornbeam.folder), "LC_NUMERIC": "comma", "LC_ALL": ""}
    # localedef fails over the categories that are left out, and writes the locale all the same.
    subprocess.run(
        f"localedef -c -i {source} {hornbeam.folder}/comma", shell=True, capture_output=True
    )
    probe = subprocess.run(
        ["locale", "decimal_point"], env=hornbeam.env | german, capture_output=True
    )
    if probe.stdout != b",\n":
        pytest.skip("localedef cannot make a locale here")
    return german
