"""The model's bytes do not depend on where or how it was trained."""

import numpy as np
import pytest

from cluster.harness import tasks_done, train_here

MODELS = {
    "tree": ["--model", "tree"],
    "forest": ["--trees", 6],
    "mlp": ["--model", "mlp", "--hidden", "32,16", "--epochs", 2, "--batch-size", 512],
}
PLANS = ["auto", "spread", "whole"]


@pytest.mark.parametrize(
    ("name", "target"), [("adult", "income"), ("california", "median_house_value")]
)
def test_every_cluster_and_plan_gives_the_in_process_model(hornbeam, cluster, data, name, target):
    jobs = [[data / f"{name}.train.parquet", "--target", target, *m] for m in MODELS.values()]
    expected = [train_here(hornbeam, *job, "--threads", 1) for job in jobs]
    for job, model in zip(jobs, expected, strict=True):
        for plan in PLANS:
            assert train_here(hornbeam, *job, "--threads", 2, "--plan", plan) == model

    cluster.start()
    for threads in (1, 2):
        workers = []
        for _ in range(3):
            workers += cluster.workers(1, threads=threads)
            for job, model in zip(jobs, expected, strict=True):
                for plan in PLANS:
                    before = [tasks_done(worker) for worker in workers]
                    case = (len(workers), threads, plan, job)
                    assert cluster.model_of(cluster.train(*job, "--plan", plan)) == model, case
                    if plan == "spread":
                        after = [tasks_done(worker) for worker in workers]
                        assert all(a > b for a, b in zip(after, before, strict=True)), case
        for worker in workers:
            worker.terminate()
            worker.finish()


@pytest.mark.parametrize("model", ["forest", "tree", "mlp", "perceptron", "hybrid"])
def test_a_private_cluster_gives_the_in_process_model(hornbeam, penguins, model):
    job = [*penguins, "--model", model]
    assert train_here(hornbeam, *job, "--workers", 2) == train_here(hornbeam, *job)


SMALL_CASES = {
    "rows sorted by label": ("x,z,y\n1,6,a\n2,5,a\n3,4,b\n4,3,b\n5,2,c\n6,1,c\n", [], [3]),
    "more workers than cells": ("x,y\n1,a\n2,b\n", [], [4]),
    "tied columns": (
        "a,b,c,w,y\n"
        + "".join(f"{i % 7},{i % 7},{i % 5},0.{i % 9 + 1},k{i % 3}\n" for i in range(40)),
        ["--weight", "w"],
        [2, 3],
    ),
}


@pytest.mark.parametrize("case", SMALL_CASES)
@pytest.mark.parametrize("model", [["tree", "--prune", "none"], ["forest", "--trees", 5]], ids=str)
def test_small_tables_give_the_one_worker_model(hornbeam, case, model):
    text, flags, counts = SMALL_CASES[case]
    (hornbeam.folder / "small.csv").write_text(text)
    job = ["small.csv", "--target", "y", *flags, "--model", *model, "--plan", "spread"]
    expected = train_here(hornbeam, *job, "--workers", 1)
    for workers in counts:
        assert train_here(hornbeam, *job, "--workers", workers) == expected


@pytest.mark.parametrize("plan", ["spread", "whole"])
def test_a_layer_over_4_mib_crosses_the_network(hornbeam, cluster, penguins, plan):
    job = [*penguins, "--model", "mlp", "--hidden", "1100,1100", "--epochs", 1]
    cluster.start(workers=2)
    model = cluster.model_of(cluster.train(*job, "--plan", plan))
    assert len(model) > 4 << 20
    assert model == train_here(hornbeam, *job)


def test_a_column_and_a_tree_over_4_mib_cross_the_network(hornbeam, cluster):
    x = np.random.default_rng(0).normal(size=600_000).tolist()
    (hornbeam.folder / "long.csv").write_text("x,y\n" + "".join(f"{v},{v * v}\n" for v in x))
    job = ["long.csv", "--target", "y", "--model", "tree", "--prune", "none", "--max-depth", 20]
    cluster.start(workers=1)
    model = cluster.model_of(cluster.train(*job))
    assert len(model) > 4 << 20
    assert model == train_here(hornbeam, *job)


def test_compare_gives_the_same_scores_on_a_cluster(hornbeam, cluster, penguins):
    job = ["compare", *penguins, "--models", "tree,forest", "--folds", 3]
    cluster.start(workers=2)
    here, there = hornbeam.json(*job), cluster.json(*job)
    assert [m["fold_scores"] for m in there["models"]] == [m["fold_scores"] for m in here["models"]]
    assert len(list((cluster.state / "tables").iterdir())) == 1
