"""Trains while processes are killed, frozen, added and restarted, and compares the models' bytes.

A round's job and faults follow from the seed and its number. Where they land is up to timing.
"""

import argparse
import itertools
import random
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

from cluster.harness import Cluster, train_here, wait_for, write_table
from conftest import Hornbeam

MLP = [
    "--model",
    "mlp",
    "--hidden",
    "64,32",
    "--dropout",
    0.1,
    "--patience",
    0,
    "--batch-size",
    512,
]
# Sized so that each takes a few tenths of a second.
JOBS = {
    ("tree", "spread"): ["--model", "tree", "--max-leaves", 150],
    ("tree", "whole"): ["--model", "tree", "--criterion", "entropy"],
    ("forest", "spread"): ["--trees", 3],
    ("forest", "whole"): ["--trees", 12],
    ("mlp", "spread"): [*MLP, "--epochs", 2],
    ("mlp", "whole"): [*MLP, "--epochs", 8],
}
FAULTS = ["kill", "kill", "freeze", "freeze", "join", "drain", "restart", "restart", "pause"]
# A fourth death under one task would rightly fail the job.
FAULTS_A_ROUND = 3


class Chaos:
    def __init__(self, cluster):
        self.cluster = cluster
        self.table = [write_table(cluster.folder / "table.csv", 60_000), "--target", "y"]
        self.expected = {}
        self.workers = cluster.start("--checkpoint-interval", "30ms")
        self.counts = Counter()

    def play(self, job, dice):
        cluster = self.cluster
        args = [*self.table, *JOBS[job]]
        if job not in self.expected:
            self.expected[job] = train_here(cluster.hornbeam, *args)
        size = dice.randint(1, 3)
        while len(self.workers) > size:
            self.workers.pop(0).kill()
        self.workers += cluster.workers(size - len(self.workers), threads=dice.randint(1, 2))

        train = cluster.train(*args, "--plan", job[1])
        job_id = train.expect(r"job (\w+) is submitted")[1]
        for _ in range(FAULTS_A_ROUND):
            fault, delay = dice.choice(FAULTS), dice.uniform(0, 0.08)
            wait_for(lambda: self.is_busy() or not train.running(), "the job to move")
            time.sleep(delay)
            if f"event=job_ended job={job_id}" not in cluster.coordinator.output():
                self.counts[fault] += 1
            self.inflict(fault, dice)
        assert cluster.model_of(train) == self.expected[job], f"the {job} model differs"
        cluster.run("jobs", "delete", job_id)

    def is_busy(self):
        return self.cluster.coordinator.total("hornbeam_assigned_tasks") > 0

    def inflict(self, fault, dice):
        worker, seconds = dice.choice(self.workers), dice.uniform(0.05, 0.5)
        if fault in ("kill", "drain"):
            self.workers.remove(worker)
            worker.kill() if fault == "kill" else worker.terminate()
        if fault in ("freeze", "pause"):
            victim = worker if fault == "freeze" else self.cluster.coordinator
            victim.freeze()
            time.sleep(seconds)
            victim.thaw()
        if fault == "restart":
            self.cluster.restart()
        if fault == "join" or not self.workers:
            self.workers.append(self.cluster.worker(threads=dice.randint(1, 2)))


def run(cluster, rounds, seed, report=lambda line: None):
    """Returns how many faults of each kind struck while a job was unfinished."""
    chaos = Chaos(cluster)
    for number, job in zip(range(1, rounds + 1), itertools.cycle(JOBS)):
        chaos.play(job, random.Random(f"{seed}/{number}"))
        report(f"round {number}: {job[0]}, {job[1]}: same bytes")
    return chaos.counts


def main():
    parser = argparse.ArgumentParser(prog="./dev chaos", description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="hornbeam-chaos-"))
    print(f"logs are in {folder}, which stays only if a round fails")
    with Cluster(Hornbeam(folder)) as cluster:
        counts = run(cluster, args.rounds, args.seed, lambda line: print(line, flush=True))
    shutil.rmtree(folder)
    faults = ", ".join(f"{count} {fault}" for fault, count in sorted(counts.items()))
    print(f"{args.rounds} of {args.rounds} rounds gave the undisturbed model's bytes")
    print(f"faults during a job: {faults}")


if __name__ == "__main__":
    main()
