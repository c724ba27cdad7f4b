"""Finds and runs the outside programs that .ci/install-test-tools installs."""

import json
import shutil
import subprocess
import urllib.parse
from pathlib import Path

import pytest

from cluster.harness import HTTP

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"


def need(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {', '.join(missing)} on PATH; see .ci/install-test-tools")


def attempt(*command, **options):
    command = list(map(str, command))
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def run(*command, **options):
    """The output of a command that must succeed."""
    done = attempt(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def get(url):
    """A page, or None while nothing serves it."""
    try:
        with HTTP.open(url, timeout=30) as page:
            return page.read().decode()
    except OSError:
        return None


def query(address, expression):
    """Prometheus's answer as (labels, value) pairs; none while it is starting."""
    page = get(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}")
    series = json.loads(page)["data"]["result"] if page else []
    return [(each["metric"], float(each["value"][1])) for each in series]
