"""The tutorial's commands run, and print what it says they do."""

import os
import re
import subprocess


def test_the_tutorial(hornbeam, examples, tmp_path):
    (tmp_path / "examples").symlink_to(examples)
    env = hornbeam.env | {"PATH": f"{hornbeam.binary.parent}{os.pathsep}{os.environ['PATH']}"}
    page = (examples.parent / "docs/tutorial.md").read_text()
    sessions = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    steps = re.split(r"^\$ ", sessions, flags=re.MULTILINE)[1:]
    assert len(steps) > 10
    for step in steps:
        command, *lines = step.splitlines()
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        expected = "".join(
            r"(.*\n)*" if line == "..." else re.escape(line) + "\n" for line in lines
        )
        assert re.fullmatch(expected, done.stdout), f"{command}\n{done.stdout}"
    assert (tmp_path / "penguins.html").exists() and (tmp_path / "reasons.csv").exists()
