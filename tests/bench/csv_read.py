"""Times reading a CSV file beside Arrow's own reader, which is told every column's type.

./dev exec python tests/bench/csv_read.py --megabytes 1000
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

BINARY = Path(__file__).resolve().parents[2] / "build/release/hornbeam"
ROWS_PER_BATCH = 50_000
SHAPES = ["mixed", "doubles", "integers"]

# A process of its own, so that its time and memory are measured as Hornbeam's are. It prints what
# the read alone took, without Python's start.
ARROW_READ = """
import sys, time, pyarrow.csv as csv
types = csv.open_csv(sys.argv[1]).schema
wall, cpu = time.perf_counter(), time.process_time()
csv.read_csv(sys.argv[1], convert_options=csv.ConvertOptions(column_types=types))
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


def make_batch(shape: str, random: np.random.Generator) -> pa.Table:
    rows = ROWS_PER_BATCH
    columns = {}
    if shape == "doubles":
        columns = {f"x{i}": pa.array(random.normal(size=rows)) for i in range(20)}
    elif shape == "integers":
        columns = {f"n{i}": pa.array(random.integers(0, 256, rows)) for i in range(100)}
    else:
        for i in range(8):
            values = random.normal(0, 100, rows).round(4)
            columns[f"x{i}"] = pa.array(values, mask=random.random(rows) < 0.01)
        for i in range(5):
            columns[f"n{i}"] = pa.array(random.integers(0, 10 ** (i + 1), rows))
        for levels in (3, 12, 50, 2000):
            names = np.array([f"level_{level}" for level in range(levels)])
            columns[f"of{levels}"] = pa.array(random.choice(names, rows))
        seconds = random.integers(1_500_000_000, 1_700_000_000, rows)
        columns["at"] = pa.array(seconds.astype("datetime64[s]"))
    return pa.table({**columns, "y": random.integers(0, 2, rows)})


def write_csv(path: Path, shape: str, megabytes: int) -> None:
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            options = pyarrow.csv.WriteOptions(include_header=not file.tell(), quoting_style="none")
            pyarrow.csv.write_csv(make_batch(shape, random), file, options)


def measure(command: list[str], reports_itself: bool) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout is not None
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(output)
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    if reports_itself:
        wall, cpu = map(float, output.split())
    return wall, cpu, usage.ru_maxrss / 1000


def race(path: Path, repeats: int) -> None:
    data = [str(path), "--target", "y"]
    stump = ["--model", "tree", "--max-depth", "1", "--prune", "none", "-o", f"{path}.model"]
    commands = {
        "Arrow": [sys.executable, "-c", ARROW_READ, str(path)],
        "inspect": [str(BINARY), "inspect", *data],
        "train a stump": [str(BINARY), "train", *data, *stump],
    }
    runs: dict[str, list[tuple[float, float, float]]] = {name: [] for name in commands}
    for _ in range(repeats):
        for name, command in commands.items():
            runs[name].append(measure(command, reports_itself=name == "Arrow"))
    medians = {name: list(map(statistics.median, zip(*runs[name], strict=True))) for name in runs}
    arrow_wall, arrow_cpu, _ = medians["Arrow"]
    for name, (wall, cpu, peak) in medians.items():
        print(
            f"  {name:<14}{wall:6.2f} s ({wall / arrow_wall:.2f}x)"
            f"{cpu:7.2f} s of CPU ({cpu / arrow_cpu:.2f}x){peak:7.0f} MB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--shape", choices=SHAPES, action="append", help="default: all")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    for shape in args.shape or SHAPES:
        with tempfile.TemporaryDirectory(prefix="hornbeam-bench-") as folder:
            path = Path(folder) / "table.csv"
            write_csv(path, shape, args.megabytes)
            print(f"{shape}, {path.stat().st_size / 1e6:.0f} MB", flush=True)
            race(path, args.repeats)


if __name__ == "__main__":
    main()
