"""`train --workers N` leaves nothing behind, however it ends."""

import os
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from cluster.harness import train_here, wait_for


def proc(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def arguments(pid):
    """Empty once the process has ended."""
    return proc(pid, "cmdline").split("\0")[:-1]


def workers_of(train, count):
    def found():
        children = [int(pid) for pid in proc(train.pid, f"task/{train.pid}/children").split()]
        workers = [pid for pid in children if "worker" in arguments(pid)]
        return len(workers) == count and workers

    return wait_for(found, "the workers")


def flag(pid, name):
    return arguments(pid)[arguments(pid).index(name) + 1]


@pytest.mark.parametrize("ending", ["finish", "ctrl-c", "term", "kill"])
def test_no_process_or_file_is_left(cluster, table, ending):
    trees = 40 if ending == "finish" else 100_000
    train = cluster.spawn("train", *table, "--trees", trees, "--workers", 2, process_group=0)
    workers = workers_of(train, 2)
    folder = Path(flag(workers[0], "--private-folder"))
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert flag(workers[0], "--coordinator") == f"unix:{folder}/socket"
    assert sum(int(flag(pid, "--threads")) for pid in workers) == max(os.process_cpu_count(), 2)

    if ending == "finish":
        train.finish(0)
    elif ending == "kill":
        train.kill()
        wait_for(lambda: not any(map(arguments, workers)), "the workers to end")
    else:
        train.expect("trees")
        if ending == "term":
            train.terminate()
        else:
            os.killpg(train.pid, signal.SIGINT)
        assert train.finish(1).endswith("error: interrupted\n")
    assert not any(map(arguments, workers))
    assert not folder.exists()


def test_a_worker_that_dies_is_replaced(hornbeam, cluster, table):
    train = cluster.spawn("train", *table, "--workers", 1, "-o", "cluster.hbm")
    (worker,) = workers_of(train, 1)
    train.expect("trees")
    os.kill(worker, signal.SIGKILL)
    assert cluster.model_of(train) == train_here(hornbeam, *table)


def test_the_flag_outranks_another_clusters_variables(hornbeam, penguins):
    expected = train_here(hornbeam, *penguins)
    hornbeam.env |= {"HORNBEAM_COORDINATOR": "unix:none", "HORNBEAM_TLS_CA": "none.pem"}
    assert train_here(hornbeam, *penguins, "--workers", 1) == expected


def test_one_process_can_be_a_programs_own_cluster(hornbeam, cluster, penguins):
    cluster.start("--with-worker", "--temporary", "--exit-with-stdin", stdin=subprocess.PIPE)
    assert cluster.model_of(cluster.train(*penguins)) == train_here(hornbeam, *penguins)
    cluster.coordinator.popen.stdin.close()
    cluster.coordinator.finish(0)
