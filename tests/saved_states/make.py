"""Saves a coordinator's state folder, as `kill -9` leaves it, in a new folder beside this file.

    PYTHONPATH=tests ./dev exec python tests/saved_states/make.py format-2

Run it when a release changes what the state folder holds. Never change a released folder: it stands
for the folders that users already have.
"""

import base64
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cluster.conftest import Api
from cluster.harness import Cluster, checkpoint_version
from conftest import ROOT, Hornbeam

TABLE = [ROOT / "tests/saved_models/format-1/train.csv", "--target", "grade", "--numeric", "serial"]
NETWORK = "--hidden 6 --epochs 150 --patience 0 --dropout 0.1"
JOBS = {
    "succeeded": "--trees 4",
    "failed": "--model mlp --optimizer sgd --learning-rate 1e9",
    "checkpointed forest": "--trees 40 --max-depth 4 --plan spread",
    "checkpointed mlp": f"--model mlp {NETWORK} --plan spread",
    "queued": "--model tree",
    "cancelled": "--model perceptron",
}


def run_part_way(cluster, forest, network):
    """Lets a worker run in short bursts, until both jobs have saved work."""
    (worker,) = cluster.workers(1)
    while True:
        worker.freeze()
        time.sleep(0.1)
        if all(cluster.job(job)["progress"]["done"] >= 3 for job in (forest, network)):
            return worker.kill()
        worker.thaw()
        time.sleep(0.002)


def fill(cluster):
    def submit(name):
        return cluster.submit(*TABLE, *JOBS[name].split())

    (worker,) = cluster.start("--checkpoint-interval", "3ms", "--max-running-jobs", 2, workers=1)
    ids = {name: submit(name) for name in ("succeeded", "failed")}
    model = cluster.fetch(ids["succeeded"])
    cluster.run("jobs", "watch", ids["failed"], status=2)
    worker.kill()
    ids |= {name: submit(name) for name in JOBS if name not in ids}
    cluster.run("jobs", "cancel", ids["cancelled"])

    descriptors = cluster.folder / "descriptors.json"
    subprocess.run(["buf", "build", ROOT / "proto", "-o", descriptors], check=True)
    api = Api(cluster, descriptors)
    uploaded = api("UploadModel", {"data": base64.b64encode(model).decode()})["modelId"]
    run_part_way(cluster, ids["checkpointed forest"], ids["checkpointed mlp"])
    cluster.restart()
    listed = {job["id"]: job for job in api("ListJobs", {})["jobs"]}
    jobs = {name: {"flags": JOBS[name].split(), "job": listed[ids[name]]} for name in JOBS}
    cluster.coordinator.kill()
    return {"jobs": jobs, "uploaded_model": uploaded, "checkpoint_version": checkpoint_version()}


def main(folder):
    with tempfile.TemporaryDirectory() as scratch, Cluster(Hornbeam(Path(scratch))) as cluster:
        contents = fill(cluster)
        shutil.copytree(cluster.state, folder / "state")
    (folder / "contents.json").write_text(json.dumps(contents, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(__file__).resolve().parent / sys.argv[1])
