"""The commands of docs/grpc.md run, and print what it says they do."""

import json
import re
import shutil
import subprocess

import pytest

from cluster.harness import Cluster


def json_values(text):
    values = []
    while text := text.strip():
        value, end = json.JSONDecoder().raw_decode(text)
        values.append(value)
        text = text[end:]
    return values


def test_the_walk(hornbeam, examples, tmp_path):
    if missing := [tool for tool in ("grpcurl", "jq") if not shutil.which(tool)]:
        pytest.skip(f"install {' and '.join(missing)} to run the walk")
    (tmp_path / "examples").symlink_to(examples)
    page = (examples.parent / "docs/grpc.md").read_text()
    script = "".join(re.findall(r"```bash\n(.*?)```", page, re.DOTALL))
    shown = "".join(re.findall(r"```json\n(.*?)```", page, re.DOTALL))

    with Cluster(hornbeam) as cluster:
        cluster.start("--with-worker")
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=tmp_path,
            env=hornbeam.env | {"HORNBEAM_COORDINATOR": cluster.address, "no_proxy": "*"},
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert (done.returncode, done.stderr) == (0, "")
    assert json_values(done.stdout) == json_values(shown) != []

    hornbeam("train", "examples/penguins.csv", "--target", "species", "-o", "command.hbm")
    assert (tmp_path / "penguins.hbm").read_bytes() == (tmp_path / "command.hbm").read_bytes()
