"""The package as users get it: installed outside the checkout, and used as its manual says."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

TRAIN = """
import hornbeam, pandas, sys
X = pandas.read_csv({csv!r})
hornbeam.ForestClassifier().fit(X, X.pop("species")).save("python.hbm")
print(hornbeam.__file__, hornbeam.__version__)
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def repository(examples, tmp_path):
    """A git repository of the package's sources as they are now."""
    copy = tmp_path / "repository"
    for name in ("client/python", "proto"):
        shutil.copytree(examples.parent / name, copy / name)
    for name in (".gitignore", "LICENSE"):
        shutil.copy(examples.parent / name, copy)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add the client"]):
        run(*git, *command, cwd=copy)
    run("git", "clean", "-fdx", cwd=copy)
    assert not list(copy.rglob("*_pb2.py"))
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installing(source, repository, tmp_path, python, examples, hornbeam, trained):
    pip = [sys.executable, "-m", "pip"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    package = f"git+{repository.as_uri()}#subdirectory=client/python"
    if source == "wheel":
        run(
            sys.executable,
            "-m",
            "hatchling",
            "build",
            "-t",
            "sdist",
            "-d",
            tmp_path,
            cwd=repository / "client/python",
        )
        run(*pip, "wheel", *offline, *tmp_path.glob("*.tar.gz"))
        [package] = tmp_path.glob("hornbeam-*-py3-none-any.whl")
        with zipfile.ZipFile(package) as wheel:
            assert "hornbeam/py.typed" in wheel.namelist()
            [metadata] = (name for name in wheel.namelist() if name.endswith("/METADATA"))
            assert b"Requires-Dist: protobuf>=" in wheel.read(metadata)
    run(*pip, "install", *offline, "--target", "site", package)

    csv, site = examples / "penguins.csv", tmp_path / "site"
    script = TRAIN.format(csv=str(csv))
    on_path = {"HORNBEAM_BINARY": "", "PATH": f"{hornbeam.binary.parent}:{os.defpath}"}
    out, err = python(script, PYTHONPATH=site, **on_path).communicate()
    version = hornbeam("--version").stdout.split()[1]
    assert (out, err) == (f"{site}/hornbeam/__init__.py {version}\n", "")
    assert (site / f"hornbeam-{version}.dist-info").is_dir()
    assert (tmp_path / "python.hbm").read_bytes() == trained(csv, "--target", "species")

    _, err = python(script, PYTHONPATH=site, HORNBEAM_BINARY="", PATH="").communicate()
    assert "BinaryNotFoundError" in err and "./dev build\n" in err
    assert (f"git clone {repository.as_uri()} " in err) == (source == "git")


def test_the_manuals_examples_run(examples, tmp_path, python, cluster):
    cluster.start(workers=1)
    (tmp_path / "examples").symlink_to(examples)
    page = (examples.parent / "docs/python.md").read_text()
    script = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    out, err = python(script.replace("127.0.0.1:7420", cluster.address)).communicate()
    assert err == ""
    for shown in re.findall(r"^print\(.*\)  # (.*)$", script, re.MULTILINE):
        assert shown in out
    assert (tmp_path / "penguins.hbm").exists()
