"""With default options, forests and MLPs keep up with their peers on every public table."""

import math
import statistics

import pytest

from tables import read_csv

# The peers' columns in datasets.csv, and the accuracy and the share of RMSE that may be given away.
RIVALS = {
    "forest": (["sklearn_forest", "onedal_forest"], 0.005, 0.015),
    "mlp": (["sklearn_mlp"], 0.01, 0.03),
}
FEW_TEST_ROWS = 2000


@pytest.mark.parametrize("model", RIVALS)
def test_defaults_are_close_on_every_table_and_ahead_on_average(hornbeam, data, model):
    peers, accuracy_slack, rmse_slack = RIVALS[model]
    leads, behind = [], {}
    for table in read_csv((data / "datasets.csv").read_text()):
        name, roles = table["name"], ("--target", table["target"], "--task", table["task"])
        hornbeam("train", data / f"{name}.train.parquet", *roles, "--model", model, "-o", "m")
        scores = hornbeam.json("evaluate", "m", data / f"{name}.test.parquet")
        theirs, rows = [float(table[peer]) for peer in peers], scores["rows"]
        if table["task"] == "classification":
            ours, best = scores["accuracy"], max(theirs)
            lead, slack, noise = ours - best, accuracy_slack, math.sqrt(best * (1 - best) / rows)
        else:
            ours, best = scores["rmse"], min(theirs)
            lead, slack, noise = 1 - ours / best, rmse_slack, math.sqrt(0.5 / rows)
        print(f"{model} on {name}: {ours:.5g} against {best:.5g}, lead {lead:+.4f}")
        leads.append(lead)
        # A small test table is allowed one standard error more.
        if lead < -slack - (noise if rows < FEW_TEST_ROWS else 0):
            behind[name] = lead
    assert not behind
    assert statistics.mean(leads) > 0
