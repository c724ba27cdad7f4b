"""What one spread tree level or network step costs the coordinator, as workers are added."""

import math
import os
import re
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq

from bench.product import Cluster, Hornbeam
from bench.tables import Table
from bench.work import Work

WORKER_COUNTS = [2, 4, 8, 16]


def _totals(cluster: Cluster) -> list[float]:
    """The coordinator's bytes out, bytes in and CPU seconds so far."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{cluster.metrics}/metrics") as page:
        moved = dict(
            re.findall(r'transferred_bytes_total\{kind="(\w+)"\} (\S+)', page.read().decode())
        )
    fields = Path(f"/proc/{cluster.coordinator_pid}/stat").read_text().rpartition(")")[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return [float(moved["tasks"]), float(moved["results"]), seconds]


def _cost(hornbeam: Hornbeam, cluster: Cluster, table: Table, flags: list[str]) -> list[float]:
    before = _totals(cluster)
    hornbeam.time(
        *("train", table.train, "--target", table.target, "--task", table.task, *flags),
        *("--plan", "spread", "--coordinator", cluster.address, "-o", hornbeam.model),
    )
    return [after - start for start, after in zip(before, _totals(cluster), strict=True)]


def measure(hornbeam: Hornbeam, tree_table: Table, network_table: Table) -> Iterator[str]:
    """Each figure is the difference between a longer and a shorter job, so set-up cancels out."""
    trees = [[*Work("tree").flags(), "--max-depth", str(depth)] for depth in (1, 17)]
    networks = [Work("mlp", hidden=(512, 512), batch=4096, epochs=n).flags() for n in (1, 3)]
    steps = 2 * math.ceil(pq.read_metadata(network_table.train).num_rows / 4096)
    yield "workers  unit                      kB out     kB in   CPU ms"
    for workers in WORKER_COUNTS:
        with hornbeam.cluster(workers) as cluster:
            for unit, table, (shorter, longer), count in [
                (f"level, {tree_table.name}", tree_table, trees, 16),
                (f"step, {network_table.name}", network_table, networks, steps),
            ]:
                costs = [_cost(hornbeam, cluster, table, f) for f in (shorter, shorter, longer)]
                sent, received, cpu = ((b - a) / count for a, b in zip(*costs[1:], strict=True))
                figures = f"{sent / 1e3:10.1f}{received / 1e3:10.1f}{cpu * 1e3:9.1f}"
                yield f"{workers:7}  {unit:<22}{figures}"
