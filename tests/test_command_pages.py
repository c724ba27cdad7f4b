"""The examples in docs/commands.md and docs/onnx.md run."""

import os
import re
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "name, printed", [("commands.md", "Pick the "), ("onnx.md", "tennis.onnx\nYes [")]
)
def test_the_examples(hornbeam, examples, tmp_path, name, printed):
    (tmp_path / "examples").symlink_to(examples)
    env = hornbeam.env | {"PATH": f"{hornbeam.binary.parent}{os.pathsep}{os.environ['PATH']}"}
    page = (examples.parent / "docs" / name).read_text()
    output = ""
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL):
        program = ["bash", "-e"] if language == "sh" else [sys.executable]
        output += subprocess.check_output([*program, "-c", code], cwd=tmp_path, env=env, text=True)
    assert printed in output
