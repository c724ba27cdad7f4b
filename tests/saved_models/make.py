"""Saves a model of each kind, with its predictions, in a new folder beside this file.

    ./dev exec python tests/saved_models/make.py format-2

Run it when a release changes what model files hold. Never change a released folder: it stands for
the files that users already have.
"""

import csv
import datetime
import random
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
BINARY = HERE.parent.parent / "build/release/hornbeam"
CLASSES = "--target grade --drop price"
NETWORK = "--hidden 6,4 --epochs 30"
MODELS = {
    "forest": f"{CLASSES} --trees 8",
    "tree": f"{CLASSES} --model tree --multiway --max-depth 4",
    "mlp": f"{CLASSES} --model mlp {NETWORK} --learning-rate 0.03",
    "perceptron": f"{CLASSES} --model perceptron --epochs 10",
    "hybrid": f"{CLASSES} --model hybrid {NETWORK} --validation-fraction 0.5",
    "regression-forest": "--target price --drop grade --trees 3",
    "regression-mlp": f"--target price --drop grade --model mlp {NETWORK} --activation tanh",
}


def write_rows(path: Path, count: int, colours: list[str]) -> None:
    """A column of every type, each with missing values."""
    draw = random.Random(count)
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["size", "colour", "serial", "day", "grade", "price"])
        for _ in range(count):
            size, colour = round(draw.gauss(0, 1.5), 2), draw.choice(colours)
            step, day = draw.randrange(6), draw.randrange(20)
            value = size + (colour == "red") + step / 4 - day / 12 + draw.gauss(0, 0.2)
            date = datetime.date(2024, 1, 1) + datetime.timedelta(day)
            cells = [x if draw.random() > 0.05 else "" for x in (size, colour, 2**60 + step, date)]
            writer.writerow([*cells, "abc"[(value > 0) + (value > 1.2)], round(100 * value, 1)])


def main(folder: Path) -> None:
    folder.mkdir()
    write_rows(folder / "train.csv", 240, ["red", "green", "blue"])
    write_rows(folder / "rows.csv", 30, ["red", "green", "blue", "unseen"])
    for name, flags in MODELS.items():
        train = f"train train.csv --numeric serial {flags} -o {name}.hbm"
        predict = f"predict {name}.hbm rows.csv -o {name}.expected.csv"
        for command in (train, predict + " --probabilities" * flags.startswith(CLASSES)):
            subprocess.run([BINARY, *command.split()], cwd=folder, check=True)


if __name__ == "__main__":
    main(HERE / sys.argv[1])
