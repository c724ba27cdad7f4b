"""Every way to grow a tree gives the same bytes when its columns are spread over workers."""

import random

import pytest

from tables import write_csv


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    draw = random.Random(5)
    rows = []
    for _ in range(6000):
        x, level, rare = draw.gauss(0, 1), draw.randrange(40), int(draw.random() < 0.05)
        signal = x + level % 3 + 2 * rare + draw.gauss(0, 1)
        holed = "" if draw.random() < 0.3 else round(signal + draw.gauss(0, 2), 1)
        colour = draw.choice(["red", "green", "blue", ""])
        label = "abcd"[min(3, max(0, int(signal)))]
        rows.append([x, x, f"v{level}", rare, holed, colour, draw.random() * 3, label, signal])
    header = ["x", "twin", "level", "rare", "holed", "colour", "w", "label", "amount"]
    return write_csv(tmp_path_factory.mktemp("plans") / "table.csv", header, rows)


@pytest.mark.parametrize(
    "flags",
    [
        "--target label --model tree --prune none --weight w",
        "--target label --model tree --multiway --criterion gain-ratio",
        "--target label --model tree --criterion entropy --max-leaves 30 --class-weight balanced",
        "--target label --model tree --multiway --max-leaves 50 --min-gain 0.001",
        "--target label --trees 6 --weight w --min-samples-leaf 3",
        "--target label --trees 6 --multiway --max-features 1",
        "--target amount --model tree --prune none --weight w --min-samples-split 9",
        "--target amount --trees 6 --max-leaves 20 --test-fraction 0.2",
        "--target amount --trees 6 --min-samples-leaf 1 --max-depth 12",
    ],
)
def test_spread_and_whole_agree(hornbeam, tmp_path, table, flags):
    other_target = "amount" if "label" in flags else "label"
    models = set()
    for where in ["--threads 1", "--threads 3", "--plan spread", "--plan spread --workers 3"]:
        hornbeam("train", table, *flags.split(), "--drop", other_target, *where.split(), "-o", "m")
        models.add((tmp_path / "m").read_bytes())
    assert len(models) == 1
