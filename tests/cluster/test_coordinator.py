"""The coordinator's durability, its state folder and its sharing of workers among jobs."""

import re
import resource
import signal
import time

import pytest

from cluster.harness import train_here, wait_for, with_own_mount, write_table

OFTEN = ["--checkpoint-interval", "20ms"]
ENDLESS = ["--trees", 100_000, "--max-depth", 8]
MOMENTUM = ["--optimizer", "sgd", "--momentum", 0.9, "--dropout", 0.2, "--patience", 0]


def files(cluster, folder):
    return [path for path in (cluster.state / folder).rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "flags",
    [
        ["--trees", 100],
        ["--model", "tree", "--plan", "spread", "--max-leaves", 600],
        ["--model", "mlp", "--epochs", 5, "--plan", "spread", *MOMENTUM],
    ],
    ids=["forest", "tree", "mlp"],
)
def test_a_killed_coordinator_resumes_from_its_checkpoint(hornbeam, cluster, table, flags):
    cluster.start("--checkpoint-interval", "2ms", workers=1)
    expected = train_here(hornbeam, *table, *flags)
    assert cluster.model_of(cluster.train(*table, *flags)) == expected
    undisturbed = cluster.tasks()

    train = cluster.train(*table, *flags)
    cluster.await_tasks(1.3 * undisturbed)
    cluster.restart()
    assert cluster.model_of(train) == expected
    assert "the coordinator is back" in train.output()
    assert 0 < cluster.tasks() < 0.9 * undisturbed
    assert len(cluster.json("jobs", "list")["jobs"]) == 2
    wait_for(lambda: not files(cluster, "checkpoints"), "the checkpoints to go")


def test_a_damaged_checkpoint_costs_only_time(hornbeam, cluster, table):
    cluster.start(*OFTEN, workers=1)
    train = cluster.train(*table)
    wait_for(lambda: len(files(cluster, "checkpoints")) >= 3, "three checkpoints")
    cluster.coordinator.kill()
    damaged = sorted(files(cluster, "checkpoints"))[1]
    damaged.write_bytes(damaged.read_bytes()[:-1] + b"!")
    cluster.again()
    assert cluster.model_of(train) == train_here(hornbeam, *table)
    assert "event=checkpoints_dropped" in cluster.coordinator.output()


def test_finished_trees_are_saved_while_the_next_are_awaited(cluster, table):
    (worker,) = cluster.start("--checkpoint-interval", "1s", workers=1)
    job = cluster.submit(*table, *ENDLESS)
    cluster.await_tasks(3)
    worker.kill()
    cluster.coordinator.expect("event=job_waiting")
    done = cluster.job(job)["progress"]["done"]
    time.sleep(2)
    wait_for(lambda: not files(cluster, "partial"), "the disk")
    cluster.restart()
    cluster.workers(1)[0].freeze()
    wait_for(lambda: cluster.job(job)["progress"]["total"], "the job to resume")
    assert cluster.job(job)["progress"]["done"] >= done


def test_an_accepted_job_waits_for_its_large_workers_after_a_restart(hornbeam, cluster):
    job = [write_table(cluster.folder / "t.csv", 200_000, 4), "--target", "y", "--plan", "whole"]
    job += ["--trees", 20, "--max-depth", 4]
    (large,) = cluster.start(workers=1)
    train = cluster.train(*job)
    large.expect("event=job_joined")
    large.kill()
    least = cluster.worker("--memory", "1MiB").finish(2)
    cluster.workers(1, "--memory", re.search(r"at least (\d+MiB)", least)[1])
    cluster.restart()
    cluster.coordinator.expect("event=job_waiting .* MiB free")
    cluster.worker()
    assert cluster.model_of(train) == train_here(hornbeam, *job)


def test_a_job_fails_when_the_coordinator_has_died_25_times_under_it(cluster, penguins):
    cluster.start()
    job = cluster.submit(*penguins)
    for _ in range(24):
        cluster.restart()
        cluster.coordinator.expect(f"event=job_waiting job={job}")
    later = cluster.submit(*penguins)
    cluster.restart()
    assert (
        "died 25 times in a row" in cluster.run("jobs", "watch", job, status=1, timeout=60).stderr
    )
    cluster.worker()
    cluster.run("jobs", "watch", later)


def test_a_damaged_record_fails_only_its_job_and_loses_no_file(cluster, penguins):
    cluster.start(workers=1)
    damaged, sound = cluster.submit(*penguins), cluster.submit(*penguins)
    model = cluster.fetch(damaged)
    cluster.fetch(sound)
    record = cluster.state / "jobs" / damaged
    whole = record.read_bytes()

    def restart_with(content):
        cluster.coordinator.kill()
        record.write_bytes(content)
        cluster.again()

    restart_with(whole[: len(whole) // 2])
    assert "record of this job cannot be read" in cluster.job(damaged)["error"]
    assert cluster.fetch(sound) == model
    restart_with(whole)
    assert cluster.fetch(damaged) == model
    restart_with(b"")
    for job in (damaged, sound):
        cluster.run("jobs", "delete", job)
    assert cluster.json("status")["state_bytes"] == 0


@pytest.mark.parametrize("restart", [False, True])
def test_a_table_that_was_removed_by_hand_is_sent_again_and_kept(cluster, penguins, restart):
    (worker,) = cluster.start(workers=1)
    first = cluster.submit(*penguins)
    model = cluster.fetch(first)
    worker.kill()
    files(cluster, "tables")[0].unlink()
    if restart:
        cluster.restart()
    second = cluster.submit(*penguins)
    cluster.run("jobs", "delete", first)
    cluster.worker()
    assert cluster.fetch(second) == model


def test_jobs_and_models_outlast_a_stop(hornbeam, cluster, penguins):
    (worker,) = cluster.start(workers=1)
    done = cluster.submit(*penguins)
    model = cluster.fetch(done)
    worker.kill()
    waiting, cancelled = cluster.submit(*penguins), cluster.submit(*penguins)
    cluster.run("jobs", "cancel", cancelled)
    cluster.coordinator.terminate()
    cluster.coordinator.finish(0)

    cluster.again()
    cluster.worker()
    assert cluster.fetch(waiting) == cluster.fetch(done) == model
    listed = [(job["id"], job["state"]) for job in cluster.json("jobs", "list")["jobs"]]
    assert listed == [(cancelled, "cancelled"), (waiting, "succeeded"), (done, "succeeded")]


def test_a_second_coordinator_is_refused(hornbeam, cluster):
    cluster.start()
    metrics = cluster.coordinator.expect(r" metrics=(\S+)")[1]

    def refusal(listen, state, metrics="off"):
        flags = ["--listen", listen, "--state-dir", state, "--metrics", metrics]
        (line,) = hornbeam("coordinator", *flags, status=1, timeout=30).stderr.splitlines()
        return line

    assert f"cannot listen on {cluster.address}" in refusal(cluster.address, "other")
    assert "another coordinator is using it" in refusal("127.0.0.1:0", cluster.state)
    assert f"cannot serve metrics on {metrics}" in refusal("127.0.0.1:0", "other", metrics)


def test_a_folder_that_is_not_its_own_is_left_alone(hornbeam):
    flags = ["coordinator", "--listen", "127.0.0.1:0", "--metrics", "off", "--state-dir", "folder"]
    precious = hornbeam.folder / "folder/models/mine.hbm"
    precious.parent.mkdir(parents=True)
    precious.write_text("mine")
    assert "not a coordinator's" in hornbeam(*flags, status=2, timeout=30).stderr
    (hornbeam.folder / "folder/FORMAT").write_text("hornbeam-state 99\n")
    assert "format 99" in hornbeam(*flags, status=1, timeout=30).stderr
    assert precious.read_text() == "mine"


@pytest.fixture(params=["quota", "file size limit", "small disk"])
def cramped(request, cluster):
    """Starts a coordinator that can write 3 MiB, and returns what it says when it cannot."""
    if request.param == "quota":
        cluster.start("--state-quota", "3MiB", workers=1)
        return "--state-quota"
    if request.param == "file size limit":
        cluster.start(workers=1)
        resource.prlimit(cluster.coordinator.pid, resource.RLIMIT_FSIZE, (3 << 20, 3 << 20))
        return "disk is full"
    cluster.state.mkdir()
    if not (prefix := with_own_mount(cluster.state, "size=3m")):
        pytest.skip("mounting a small disk needs root")
    cluster.start(workers=1, prefix=prefix)
    return "disk is full"


def test_a_full_disk_fails_the_job_and_damages_nothing(cluster, cramped, table, penguins):
    earlier = cluster.submit(*penguins)
    model = cluster.fetch(earlier)
    assert cramped in cluster.train(*table).finish(1).splitlines()[-1]
    assert cluster.json("jobs", "list")["jobs"][0]["state"] == "failed"
    assert cluster.fetch(earlier) == model
    assert cluster.fetch(cluster.submit(*penguins)) == model


def test_a_damaged_table_fails_its_job_and_can_be_replaced(hornbeam, cluster, penguins):
    cluster.start()
    job = cluster.submit(*penguins)
    (stored,) = files(cluster, "tables")
    with open(stored, "r+b") as file:
        file.write(b"\xff" * 8)
    cluster.worker()
    assert "copy of the table cannot be read" in cluster.run("jobs", "watch", job, status=1).stderr
    cluster.run("jobs", "delete", job)
    assert cluster.fetch(cluster.submit(*penguins)) == train_here(hornbeam, *penguins)


@pytest.mark.parametrize("plan", ["whole", "spread"])
def test_a_short_job_is_not_held_up_by_a_long_one(cluster, table, penguins, plan):
    cluster.start(workers=1)
    long = cluster.submit(*table, "--trees", 100_000)
    cluster.await_tasks(2)
    before = cluster.job(long)["progress"]["done"]
    tasks = cluster.tasks()
    cluster.fetch(cluster.submit(*penguins, "--trees", 300, "--plan", plan))
    long_tasks = cluster.job(long)["progress"]["done"] - before
    # Its trees take a hundredth of the time, so taking turns task by task would not be fair.
    assert long_tasks < (cluster.tasks() - tasks - long_tasks) / 2


# One step of it is nearly a trillion operations.
HUGE_STEP = ["--model", "mlp", "--hidden", "2048,2048,2048", "--batch-size", 20_000]


@pytest.mark.parametrize(
    "flags",
    [ENDLESS, [*HUGE_STEP, "--plan", "whole"], [*HUGE_STEP, "--plan", "spread"]],
    ids=["forest", "mlp-whole", "mlp-spread"],
)
def test_cancel_frees_the_workers_within_a_second(cluster, table, flags):
    (worker,) = cluster.start("--temporary", workers=1)
    job = cluster.submit(*table, *flags)
    wait_for(lambda: worker.total("process_cpu_seconds_total") > 2, "the work to be under way")
    assert "cancel it before deleting it" in cluster.run("jobs", "delete", job, status=1).stderr
    assert cluster.json("jobs", "cancel", job)["state"] == "cancelled"
    wait_for(lambda: cluster.coordinator.total("hornbeam_assigned_tasks") == 0, "idle workers", 1)
    assert "was cancelled" in cluster.run("jobs", "fetch", job, status=1).stderr


def test_interrupting_train_cancels_its_job(cluster, table):
    cluster.start(workers=1)
    train = cluster.train(*table, *ENDLESS)
    job = train.expect(r"job (\w+) is submitted")[1]
    train.popen.send_signal(signal.SIGINT)
    assert train.finish(1).endswith("error: interrupted\n")
    assert cluster.job(job)["state"] == "cancelled"


def test_a_job_outlives_a_train_that_is_killed(hornbeam, cluster, penguins):
    cluster.start()
    train = cluster.train(*penguins)
    job = train.expect(r"job (\w+) is submitted")[1]
    train.kill()
    cluster.worker()
    assert cluster.fetch(job) == train_here(hornbeam, *penguins)


def test_a_table_is_sent_once_and_deleted_with_its_last_job(cluster, table):
    cluster.start(workers=1)
    first = cluster.submit(*table, "--trees", 1)
    sent = cluster.coordinator.total("hornbeam_transferred_bytes_total", "upload")
    second = cluster.submit(*table, "--trees", 2)
    assert cluster.coordinator.total("hornbeam_transferred_bytes_total", "upload") == sent > 0
    for job, tables_left in ((first, 1), (second, 0)):
        cluster.run("jobs", "watch", job)
        cluster.run("jobs", "delete", job)
        assert len(files(cluster, "tables")) == tables_left
    assert cluster.json("status")["state_bytes"] == 0
    assert "there is no job" in cluster.run("jobs", "watch", first, status=2).stderr


def test_only_tables_that_no_job_uses_expire(cluster, api, penguins):
    cluster.start("--expire-after", "1s")
    used = cluster.job(cluster.submit(*penguins))["table_id"]
    rows = [{"x": 1, "y": "a"}, {"x": 2, "y": "b"}]
    unused = api("UploadTable", {"roles": {"target": "y"}, "rows": rows})["tableId"]
    cluster.coordinator.expect(f"event=table_removed table={unused}")
    assert [path.name for path in files(cluster, "tables")] == [used]


@pytest.mark.parametrize(
    "command", [["status"], ["jobs", "list"], ["train", "t.csv", "--target", "y"]]
)
def test_no_coordinator_is_one_clear_line(cluster, command):
    cluster.start()
    cluster.coordinator.kill()
    (line,) = cluster.run(*command, status=1, timeout=30).stderr.splitlines()
    assert f"no coordinator answers at {cluster.address}" in line


@pytest.mark.parametrize(
    ("args", "named"),
    [
        (["status", "--coordinator", "nowhere"], "HOST:PORT"),
        (["worker", "--coordinator", "unix:none", "--memory", "lots"], "--memory"),
        (["worker", "--coordinator", "unix:none", "--memory", "1MiB"], "--memory must be at least"),
        (["coordinator", "--listen", "127.0.0.1:99999"], "--listen"),
        (["train", "t.csv", "--target", "y", "--workers", 0], "--workers"),
        (
            ["train", "t.csv", "--target", "y", "--workers", 1, "--coordinator", "unix:none"],
            "only one",
        ),
    ],
)
def test_bad_flags_are_named(hornbeam, args, named):
    (line,) = hornbeam(*args, status=2, timeout=30).stderr.splitlines()
    assert named in line
