"""Workers die, freeze, join and leave; docs/failures.md says what must happen."""

import re
import shutil
import time

import pytest

from cluster.harness import tasks_done, train_here, wait_for

FOREST = ["--trees", 100]
ENDLESS = ["--trees", 100_000, "--max-depth", 8]
# Its first task outlasts each worker by far.
LONG_TASK = ["--model", "mlp", "--hidden", "2048,2048", "--plan", "whole"]


def connected(cluster):
    return cluster.coordinator.total("hornbeam_workers")


def test_with_no_worker_the_job_waits_and_says_why(hornbeam, cluster, table):
    (first,) = cluster.start(workers=1)
    job = cluster.submit(*table, *FOREST)
    cluster.await_tasks(3)
    first.kill()
    watch = cluster.spawn("jobs", "watch", job, "--coordinator", cluster.address)
    watch.expect("no worker is connected")
    assert cluster.tasks("lost") >= 1
    assert cluster.coordinator.total("hornbeam_job_waiting") == 1

    cluster.worker()
    assert f"{job} succeeded" in watch.finish()
    assert cluster.fetch(job) == train_here(hornbeam, *table, *FOREST)


def test_a_frozen_worker_is_dropped_within_10_seconds_and_can_come_back(hornbeam, cluster, table):
    job = [*table, "--trees", 12, "--plan", "spread"]
    frozen, _ = cluster.start(workers=2)
    train = cluster.train(*job)
    cluster.await_tasks(10)
    frozen.freeze()
    wait_for(lambda: connected(cluster) == 1, "the frozen worker to be dropped", timeout=10)
    assert cluster.tasks("lost") >= 1
    frozen.thaw()
    assert cluster.model_of(train) == train_here(hornbeam, *job)
    wait_for(lambda: connected(cluster) == 2, "the worker to come back")


def test_a_slow_workers_last_trees_go_to_an_idle_one(hornbeam, cluster, table):
    job = [*table, "--trees", 20]
    slow, _ = cluster.start(workers=2)
    slow.freeze()
    model = cluster.model_of(cluster.train(*job))
    assert cluster.coordinator.total("hornbeam_task_retries_total", "slow") == 1
    slow.thaw()
    # Its late replies, for the tree that it had begun and the one that waited behind it.
    wait_for(lambda: cluster.tasks("discarded") + cluster.tasks("lost") >= 2, "the late replies")
    assert cluster.tasks() == 20
    assert model == train_here(hornbeam, *job)


@pytest.mark.parametrize("plan", ["spread", "whole"])
def test_a_worker_that_joins_is_put_to_use(cluster, table, plan):
    cluster.start(workers=1)
    cluster.submit(*table, *ENDLESS, "--plan", plan)
    cluster.await_tasks(2)
    (late,) = cluster.workers(1)
    wait_for(lambda: tasks_done(late) > 0, "the new worker's first task")


@pytest.mark.parametrize("plan", ["spread", "whole"])
def test_sigterm_drains_a_worker(hornbeam, cluster, table, plan):
    job = [*table, "--trees", 20, "--plan", plan]
    leaver, _ = cluster.start(workers=2)
    train = cluster.train(*job)
    wait_for(lambda: tasks_done(leaver) > 0, "a first task")
    leaver.terminate()
    leaver.finish(0)
    assert cluster.model_of(train) == train_here(hornbeam, *job)
    assert cluster.tasks("lost") == 0
    assert cluster.coordinator.total("hornbeam_workers_lost_total") == 0


def test_a_task_that_keeps_killing_workers_fails_only_its_job(hornbeam, cluster, table, penguins):
    cluster.start()
    job = cluster.submit(*table, *LONG_TASK)
    for _ in range(4):
        (worker,) = cluster.workers(1)
        wait_for(lambda: cluster.coordinator.total("hornbeam_assigned_tasks") > 0, "the task")
        worker.kill()
        wait_for(lambda: connected(cluster) == 0, "the worker to be missed")
    assert "4 workers in a row died" in cluster.run("jobs", "watch", job, status=1).stderr
    cluster.worker()
    assert cluster.model_of(cluster.train(*penguins)) == train_here(hornbeam, *penguins)


def test_workers_that_die_together_are_not_blamed_on_the_task(cluster, table):
    workers = cluster.start(workers=6)
    job = cluster.submit(*table, *LONG_TASK)
    wait_for(lambda: cluster.coordinator.total("hornbeam_assigned_tasks") > 0, "the task")
    # Frozen, they cannot finish it, and are missed in the order in which it would move.
    for worker in workers:
        worker.freeze()
    (holder,) = (w for w in cluster.json("status")["workers"] if w["open_tasks"])
    order = [holder["name"], *(w["name"] for w in cluster.json("status")["workers"])]
    for name in dict.fromkeys(order):
        next(worker for worker in workers if name.endswith(f"/{worker.pid}")).kill()
        cluster.coordinator.expect(f"event=worker_lost .* name={re.escape(name)} ")
    cluster.coordinator.expect("event=job_(waiting|ended)")
    assert cluster.job(job)["waiting"] == "no worker is connected"


def test_a_worker_of_another_protocol_version_is_refused(cluster, api):
    cluster.start()
    version = cluster.json("status")["protocol_version"]
    hello = {"hello": {"protocolVersion": version + 1, "threads": 1, "memoryBytes": 1 << 30}}
    with pytest.raises(api.Refused, match=f"version {version + 1} .* version {version};"):
        api.call("hornbeam.v1.ClusterService/Work", hello, token=api.token())


def test_a_network_keeps_to_workers_with_its_arithmetic(hornbeam, cluster, table):
    job = [*table, "--model", "mlp", "--epochs", 12, "--patience", 0, "--plan", "spread"]
    (first,) = cluster.start(workers=1)
    train = cluster.train(*job)
    cluster.await_tasks(3)
    first.kill()
    (other,) = cluster.workers(1, env={"ONEDNN_MAX_CPU_ISA": "SSE41"})
    train.expect("no connected worker has a CPU that gives the same bits")
    cluster.worker()
    assert cluster.model_of(train) == train_here(hornbeam, *job)
    assert tasks_done(other) == 0


def test_a_worker_may_start_before_its_coordinator(cluster):
    cluster.start()
    cluster.coordinator.kill()
    shutil.rmtree(cluster.folder / "config")
    worker = cluster.worker()
    worker.expect("event=waiting_for_coordinator")
    cluster.again()
    worker.expect("event=connected")


def test_a_healed_partition_gives_the_same_model(hornbeam, cluster, table, namespaces):
    near, far, set_link = namespaces
    job = [*table, "--trees", 20, "--plan", "spread"]
    cluster.address = "192.0.2.1:7420"
    cluster.start("--insecure", prefix=near)
    workers = cluster.workers(2, "--insecure", prefix=far)
    where = ["--coordinator", cluster.address, "--insecure"]
    train = cluster.spawn("train", *job, "-o", "cluster.hbm", *where, prefix=far)
    for worker in workers:
        worker.expect("event=job_joined")

    set_link("down")
    cut = time.monotonic()
    cluster.coordinator.expect(re.compile("event=worker_lost.*event=worker_lost", re.S))
    assert time.monotonic() - cut < 10
    train.expect("lost the coordinator")
    assert "event=job_ended" not in cluster.coordinator.output()
    set_link("up")
    assert cluster.model_of(train) == train_here(hornbeam, *job)
