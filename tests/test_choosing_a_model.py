"""The commands of docs/choosing-a-model.md run, and their results bear out the page."""

import json
import os
import re
import subprocess

from pytest import approx

MODELS = ["perceptron", "tree", "forest", "mlp"]


def test_choosing_a_model(hornbeam, examples, tmp_path):
    (tmp_path / "examples").symlink_to(examples)
    env = hornbeam.env | {"PATH": f"{hornbeam.binary.parent}{os.pathsep}{os.environ['PATH']}"}
    page = (examples.parent / "docs/choosing-a-model.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    subprocess.run(["bash", "-euo", "pipefail", "-c", script], cwd=tmp_path, env=env, check=True)
    assert (tmp_path / "penguins.html").exists()

    lines = re.findall(r"^\| ((?:line|box|circle) \|.*) \|$", page, re.MULTILINE)
    assert len(lines) == 9
    scores, picks = {}, {}
    for line in lines:
        shape, rows, noise, *printed = re.sub("[*,]", "", line).split(" | ")
        case = f"{shape}-{rows}-{noise}"
        result = json.loads((tmp_path / f"{case}.json").read_text())
        scores[case] = {entry["model"]: 100 * entry["score"] for entry in result["models"]}
        picks[case] = result["pick"]
        for model, text in zip(MODELS, printed, strict=True):
            # A network's bits depend on the CPU, and with 100 rows each row is a point.
            slack = 0.06 if model in ("tree", "forest") else 6 if rows == "100" else 1.5
            assert scores[case][model] == approx(float(text), abs=slack), (case, model)

    assert picks["line-2000-0"] == "perceptron" != picks["line-2000-0.2"]
    assert picks["box-2000-0"] in ("tree", "forest")
    assert scores["circle-2000-0"]["mlp"] > scores["circle-2000-0"]["forest"]
    worst = {m: min(scores[case][m] for case in scores if "-100-" in case) for m in MODELS}
    assert max(worst, key=worst.get) == "forest"
