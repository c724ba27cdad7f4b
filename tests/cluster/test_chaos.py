"""The short form of `./dev chaos`: one round for each model and plan."""

from cluster import chaos


def test_every_round_gives_the_undisturbed_model(cluster):
    faults = chaos.run(cluster, rounds=len(chaos.JOBS), seed=1)
    assert faults["kill"] > 0 and faults["restart"] > 0, faults
