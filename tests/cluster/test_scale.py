"""Tables larger than a worker, and many workers and jobs."""

import re
import shutil

import numpy as np
import pyarrow as pa
import pytest

from cluster.harness import train_here, wait_for, with_own_mount, write_table

CAP = 160 << 20


def write_arrow(path, columns):
    table = pa.table(columns)
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=8192)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A folder of distinct floats. A network keeps four bytes for each, and a tree more."""
    parts, rows, columns = 8, 37_000, 305
    assert parts * rows * columns * 4 > 2 * CAP
    random = np.random.default_rng(0)
    folder = tmp_path_factory.mktemp("large")
    for part in range(parts):
        cells = {f"x{i}": random.random(rows, np.float32) for i in range(columns)}
        cells["y"] = cells["x0"] + cells["x1"] * cells["x304"] > 0.75
        write_arrow(folder / f"{part}.arrow", cells)
    yield [folder, "--target", "y"]
    shutil.rmtree(folder)


def test_a_table_over_twice_a_workers_memory_trains_within_the_cap(hornbeam, cluster, large):
    cluster.start()
    workers = cluster.workers(4, "--memory", CAP)

    def sent():
        return cluster.coordinator.total("hornbeam_transferred_bytes_total", "columns")

    def check(*flags, cut_upload=False):
        train = cluster.train(*large, "--model", *flags)
        if cut_upload:
            wait_for(lambda: any((cluster.state / "partial").iterdir()), "the upload to begin")
            cluster.restart()
            for worker in workers:
                worker.expect(re.compile("event=connected.*event=connected", re.S))
        train.expect("is submitted")
        assert train.peak_bytes() < 2 * CAP
        assert cluster.model_of(train) == train_here(hornbeam, *large, "--model", *flags)
        assert max(worker.peak_bytes() for worker in workers) < CAP

    check("mlp", "--hidden", 16, "--epochs", 2, cut_upload=True)
    assert not any((cluster.state / "partial").iterdir())
    stored = next((cluster.state / "tables").iterdir()).stat().st_size
    assert stored > 2 * CAP
    # The four cannot hold it all at once. Each epoch moves the rows less than twice even so.
    assert stored < sent() < 4 * stored
    check("tree", "--max-depth", 3)
    assert cluster.coordinator.peak_bytes() < 2 * CAP

    refusal = cluster.train(*large, "--plan", "whole").finish(1)
    assert re.search(r"needs a worker with \d+ MiB.*--memory", refusal)
    for job in cluster.json("jobs", "list")["jobs"]:
        cluster.run("jobs", "delete", job["id"])


def test_columns_that_nearly_fit_are_not_all_fetched_again_at_each_level(hornbeam, cluster):
    values = np.random.default_rng(0).random((25, 300_000), np.float32)
    cells = {f"x{i}": column for i, column in enumerate(values[1:])}
    write_arrow(cluster.folder / "t.arrow", cells | {"y": values[:4].sum(axis=0) > 2})
    job = ["t.arrow", "--target", "y", "--model", "tree", "--max-depth", 16]
    cluster.start()
    (worker,) = cluster.workers(1, "--memory", CAP)
    assert cluster.model_of(cluster.train(*job)) == train_here(hornbeam, *job)
    assert worker.peak_bytes() < CAP
    assert (
        1.1 * values.nbytes
        < worker.total("hornbeam_worker_column_bytes_total")
        < 12 * values.nbytes
    )


def test_a_tree_with_a_leaf_for_each_row_keeps_within_the_cap_or_says_what_it_needs(
    hornbeam, cluster
):
    random = np.random.default_rng(0)
    a, b, noise = random.random((3, 500_000), np.float32)
    write_arrow(cluster.folder / "t.arrow", {"a": a, "b": b, "y": a + noise})
    job = ["t.arrow", "--target", "y", "--model", "tree", "--prune", "none", "--plan", "spread"]
    cluster.start()

    (small,) = cluster.workers(1, "--memory", CAP)
    refusal = cluster.train(*job).finish(1)
    more = int(re.search(r"outgrown a worker's memory .* (\d+) MiB more", refusal)[1]) << 20
    assert small.peak_bytes() < CAP
    small.kill()

    (enough,) = cluster.workers(1, "--memory", CAP + more)
    assert cluster.model_of(cluster.train(*job)) == train_here(hornbeam, *job)
    assert enough.peak_bytes() < CAP + more < 1.5 * CAP


def test_a_workers_memory_defaults_to_its_cgroups_limit(cluster):
    limits = "memory.max memory/memory.limit_in_bytes"
    setup = f"(cd /sys/fs/cgroup && mkdir memory && echo {CAP} | tee {limits})"
    if not (prefix := with_own_mount("/sys/fs/cgroup", "size=1m", setup)):
        pytest.skip("standing in for the cgroup's files needs root")
    cluster.start()
    (worker,) = cluster.workers(1, prefix=prefix)
    assert worker.total("hornbeam_worker_memory_limit_bytes") == CAP


def test_32_workers_and_50_queued_jobs_complete(hornbeam, cluster, penguins):
    job = [*penguins, "--trees", 2]
    cluster.start()
    jobs = [cluster.submit(*job, "--plan", ("whole", "spread")[i % 2]) for i in range(50)]
    assert cluster.json("status")["jobs"] == {"queued": 34, "running": 16, "finished": 0}
    cluster.workers(32)
    assert {cluster.fetch(each) for each in jobs} == {train_here(hornbeam, *job)}
    assert len(cluster.json("status")["workers"]) == 32


def test_nothing_grows_over_500_small_jobs(cluster, examples):
    (worker,) = cluster.start("--temporary", workers=1)
    lines = (examples / "penguins.csv").read_text().splitlines(keepends=True)

    def run_50_jobs(number):
        """On a table of their own, so that caches of tables cannot hide a leak."""
        (cluster.folder / "table.csv").write_text("".join(lines[: len(lines) - number]))
        flags = ["--models", "tree,forest", "--trees", 2, "--folds", 25]
        cluster.run("compare", "table.csv", "--target", "species", *flags)
        return [process.metrics() for process in (cluster.coordinator, worker)]

    samples = [run_50_jobs(number) for number in range(12)]
    assert cluster.coordinator.total("hornbeam_jobs_total", "succeeded") == 600
    for before, after in zip(samples[1], samples[-1], strict=True):
        assert after.keys() == before.keys()
        # A scrape's connection may not be closed yet, and gRPC's pools breathe.
        assert after["process_open_fds"] <= before["process_open_fds"] + 2
        assert after["process_threads"] <= before["process_threads"] + 4
        memory = "process_resident_memory_bytes"
        assert after[memory] < before[memory] + (4 << 20)


def test_ten_times_the_rows_take_about_ten_times_the_memory(cluster):
    cluster.start()
    growth = []
    for rows in (30_000, 300_000):
        write_table(cluster.folder / "table.csv", rows, numbers=4)
        (worker,) = cluster.workers(1)
        idle = worker.peak_bytes()
        cluster.run("train", "table.csv", "--target", "y", "--trees", 2, "-o", "model.hbm")
        growth.append(worker.peak_bytes() - idle)
        worker.kill()
    assert growth[0] < growth[1] < 11 * growth[0]


def test_a_deep_trees_memory_follows_its_nodes(cluster):
    (worker,) = cluster.start(workers=1)

    def peak_after(rows):
        cells = "".join(f"{x},{'ab'[x % 2]}\n" for x in range(1, rows + 1))
        (cluster.folder / "chain.csv").write_text("x,y\n" + cells)
        flags = ["--model", "tree", "--prune", "none", "--validation-fraction", 0, "-o", "m"]
        assert cluster.json("train", "chain.csv", "--target", "y", *flags)["leaves"] == rows
        return worker.peak_bytes() + cluster.coordinator.peak_bytes()

    small = peak_after(100)
    # Even one byte for each row at each depth would come to 5,000 a node.
    assert peak_after(20_000) - small < 1000 * 40_000
