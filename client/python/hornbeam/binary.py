"""Finds and runs the `hornbeam` program."""

import importlib.metadata
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hornbeam.errors import BinaryNotFoundError, HornbeamError, InputError, warn

_BAD_INPUT_STATUS = 2


def _way_to_the_source() -> str:
    """pip records the repository that it installed this package from, if there was one."""
    with suppress(importlib.metadata.PackageNotFoundError, KeyError):
        record = importlib.metadata.distribution("hornbeam").read_text("direct_url.json")
        origin = json.loads(record or "{}")
        url, commit = shlex.quote(origin["url"]), origin["vcs_info"]["commit_id"]
        return f"git clone {url} hornbeam && cd hornbeam && git checkout {commit}"
    return "cd hornbeam    # a checkout of Hornbeam's source"


def find_binary() -> str:
    """HORNBEAM_BINARY, or else `hornbeam` on PATH or beside this Python."""
    if named := os.environ.get("HORNBEAM_BINARY"):
        found, fault = shutil.which(named), f"HORNBEAM_BINARY is {named}, which is not a program"
    else:
        found = shutil.which("hornbeam") or shutil.which("hornbeam", path=Path(sys.prefix, "bin"))
        fault = "the `hornbeam` program is not on PATH"
    if found:
        return os.path.abspath(found)
    raise BinaryNotFoundError(
        f"{fault}. This package is only its client. To build the program (on Linux, with "
        "micromamba, mamba or conda on PATH):\n\n"
        f"    {_way_to_the_source()}\n"
        "    ./dev build\n"
        '    export HORNBEAM_BINARY="$PWD/build/release/hornbeam"\n\n'
        "Training and predicting on a running cluster need no program here: give its address, as "
        'in Client("HOST:PORT") or ForestClassifier(coordinator="HOST:PORT").'
    )


def environment() -> dict[str, str]:
    """This process's, without the variables that describe some other cluster."""
    return {name: value for name, value in os.environ.items() if not name.startswith("HORNBEAM_")}


def run(arguments: Sequence[object], folder: Path, *, notices: bool = True) -> str:
    """The command's standard output. With `notices`, what else it says becomes warnings."""
    done = subprocess.run(
        [find_binary(), *map(str, arguments)],
        cwd=folder,
        env=environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    said = done.stderr.splitlines()
    if done.returncode != 0:
        reason = said[-1] if said else f"hornbeam ended with status {done.returncode}"
        error = InputError if done.returncode == _BAD_INPUT_STATUS else HornbeamError
        raise error(reason.removeprefix("error: "))
    if notices:
        warn(said)
    return done.stdout
