"""The default tree and the hybrid on the public tables."""

import statistics

import pytest

from tables import read_csv

# The others take too long for every run.
SMALL = ["adult", "telco", "credit_g", "california", "wine"]


def tables(data):
    return {row["name"]: row for row in read_csv((data / "datasets.csv").read_text())}


def train_and_test(hornbeam, data, table, *flags):
    roles = ("--target", table["target"], "--task", table["task"])
    trained = hornbeam.json(
        "train", data / f"{table['name']}.train.parquet", *roles, *flags, "-o", "m"
    )
    scores = hornbeam.json("evaluate", "m", data / f"{table['name']}.test.parquet")
    return trained, scores["rmse" if table["task"] == "regression" else "accuracy"]


def test_the_default_tree_beats_scikit_learns_with_far_fewer_leaves(hornbeam, data):
    leads, kept = {"classification": [], "regression": []}, []
    for table in tables(data).values():
        trained, score = train_and_test(hornbeam, data, table, "--model", "tree")
        ratio = score / float(table["sklearn_tree"])
        leads[table["task"]].append(1 - ratio if table["task"] == "regression" else ratio - 1)
        kept.append(trained["leaves"] / trained["pruning"]["grown_leaves"])
    assert all(statistics.mean(lead) > 0 for lead in leads.values())
    assert statistics.median(kept) < 0.1


@pytest.mark.parametrize("name", SMALL)
def test_the_hybrid_keeps_up_with_the_better_of_its_parts(hornbeam, data, name):
    table = tables(data)[name]
    hybrid, *parts = (
        train_and_test(hornbeam, data, table, "--model", model)[1]
        for model in ("hybrid", "tree", "mlp")
    )
    if table["task"] == "regression":
        assert hybrid <= 1.03 * min(parts)
    else:
        assert hybrid >= max(parts) - 0.01
