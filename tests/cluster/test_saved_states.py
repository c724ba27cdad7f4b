"""State folders that earlier releases left behind still open, whole."""

import base64
import json
import shutil
from pathlib import Path

import pytest

from cluster.harness import checkpoint_version, train_here, wait_for

TESTS = Path(__file__).resolve().parent.parent
ROWS = TESTS / "saved_models/format-1/train.csv"
TABLE = [ROWS, "--target", "grade", "--numeric", "serial"]


@pytest.fixture(params=sorted((TESTS / "saved_states").glob("format-*")), ids=lambda p: p.name)
def saved(request, cluster):
    """Starts a coordinator on a copy of the folder, and returns what it should hold."""
    shutil.copytree(request.param / "state", cluster.state)
    cluster.start("--max-running-jobs", 2)
    contents = json.loads((request.param / "contents.json").read_text())
    return contents | {"folder": request.param / "state"}


def test_every_job_and_model_is_as_it_was(cluster, api, saved):
    listed = {job["id"]: job for job in api("ListJobs", {})["jobs"]}
    assert len(listed) == len(saved["jobs"])
    for name, entry in saved["jobs"].items():
        job = entry["job"]
        unfinished = "endTime" not in job
        for field in (
            ("tableId", "options", "plan", "requestId", "createTime") if unfinished else job
        ):
            assert listed[job["id"]].get(field) == job.get(field), name
        assert unfinished == ("endTime" not in listed[job["id"]]), name

    dropped = "event=checkpoints_dropped" in cluster.coordinator.output()
    assert dropped == (saved["checkpoint_version"] != checkpoint_version())

    done = saved["jobs"]["succeeded"]["job"]["id"]
    assert cluster.fetch(done) == (saved["folder"] / "models" / done).read_bytes()
    rows = {"data": base64.b64encode(ROWS.read_bytes()).decode()}
    labels = api("Predict", rows | {"jobId": done})["labels"]
    assert len(labels) == 240
    assert api("Predict", rows | {"modelId": saved["uploaded_model"]})["labels"] == labels


@pytest.mark.parametrize("name", ["queued", "checkpointed forest", "checkpointed mlp"])
def test_an_unfinished_job_ends_with_this_releases_model(hornbeam, cluster, saved, name):
    job, flags = saved["jobs"][name]["job"]["id"], saved["jobs"][name]["flags"]
    for entry in saved["jobs"].values():
        if entry["job"]["id"] != job:
            cluster.run("jobs", "cancel", entry["job"]["id"])
    cluster.workers(1)

    def other_cpu():
        return "same bits" in cluster.job(job).get("waiting", "")

    wait_for(
        lambda: cluster.job(job)["state"] not in ("queued", "running") or other_cpu(),
        "the job to end",
    )
    if other_cpu():
        pytest.skip("the network was begun on another kind of CPU")
    # If this fails after a change to a learner, raise kCheckpointVersion.
    assert cluster.fetch(job) == train_here(hornbeam, *TABLE, *flags)
