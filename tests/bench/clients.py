"""Times the ways in from other programs: the Python estimators, and Predict over gRPC."""

import json
import os
import pickle
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from bench.product import BINARY, ROOT, Hornbeam
from bench.tables import Table
from bench.work import Work

PYTHON_WORK = [
    ("small", Work("forest")),
    ("adult", Work("forest")),
    ("covertype", Work("forest")),
    ("covertype", Work("mlp", hidden=(128, 128), epochs=20)),
    ("fashion", Work("tree")),
    ("flights", Work("forest")),
    ("continuous", Work("tree")),
]
GRPC_WORK = [
    ("small", Work("forest")),
    ("adult", Work("forest")),
    ("adult", Work("tree")),
    ("covertype", Work("forest")),
    ("covertype", Work("mlp", hidden=(128, 128), epochs=1)),
]


def python_races(hornbeam: Hornbeam, table: Table, work: Work, repeats: int) -> Iterator[str]:
    """A new process's first fit and predict, from a pandas frame, beside the whole commands."""
    saved, output = hornbeam.scratch / "python.hbm", hornbeam.scratch / "predictions.parquet"
    env = {k: v for k, v in os.environ.items() if k != "HORNBEAM_COORDINATOR"}
    env |= {"PYTHONPATH": f"{ROOT}/tests:{ROOT}/client/python", "HORNBEAM_BINARY": str(BINARY)}
    command = [os.environ["HORNBEAM_PYTHON"], "-m", "bench.clients"]
    runs = []
    for _ in range(repeats):
        train = hornbeam.train(table, work).seconds
        predict = hornbeam.time("predict", hornbeam.model, table.train, "-o", output).seconds
        request = pickle.dumps((table, work, saved))
        done = subprocess.run(command, env=env, input=request, stdout=subprocess.PIPE, check=True)
        if saved.read_bytes() != hornbeam.model.read_bytes():
            raise RuntimeError(f"{work} on {table.name}: the models differ")
        runs.append([train, predict, *json.loads(done.stdout)])
    train, predict, fit, python_predict, one_row = map(statistics.median, zip(*runs, strict=True))
    yield f"{work} on {table.name}"
    for name, ours, theirs in [("fit", fit, train), ("predict", python_predict, predict)]:
        more = f"{ours - theirs:+.3f} s, {ours / theirs - 1:+.0%}"
        yield f"  {name:<12}{ours:9.3f} s   command line {theirs:.3f} s ({more})"
    yield f"  {'one row':<12}{1000 * one_row:9.3f} ms"


def predict_latency(hornbeam: Hornbeam, table: Table, work: Work) -> str:
    rows = pq.read_table(table.test).drop_columns(table.target).slice(0, 1000).to_pylist()
    with hornbeam.cluster(2) as cluster:
        address = cluster.address
        hornbeam.train(table, work, "--coordinator", address)
        [job] = json.loads(hornbeam.output("jobs", "list", "--coordinator", address, "--json"))[
            "jobs"
        ]
        done = subprocess.run(
            [BINARY.parent / "tests/predict_latency", address],
            env=hornbeam.env,
            input=json.dumps({"job_id": job["id"], "rows": rows}, default=str).encode(),
            stdout=subprocess.PIPE,
            check=True,
        )
    predict, empty = map(float, done.stdout.split())
    return (
        f"one row, {work} on {table.name}: {predict:.0f} us, "
        f"{predict / empty:.2f} times an empty call's {empty:.0f} us"
    )


def _estimator(table: Table, work: Work) -> Any:
    import hornbeam

    role = "Classifier" if table.task == "classification" else "Regressor"
    if work.model == "forest":
        return getattr(hornbeam, f"Forest{role}")(n_estimators=work.trees)
    if work.model == "tree":
        return getattr(hornbeam, f"Tree{role}")(prune="none", validation_fraction=0)
    shape = {"hidden_layer_sizes": work.hidden, "batch_size": work.batch, "epochs": work.epochs}
    return getattr(hornbeam, f"MLP{role}")(**shape, patience=0, validation_fraction=0)


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _time_python(table: Table, work: Work, saved: Path) -> list[float]:
    """The fit includes starting the private coordinator, but no imports."""
    warnings.simplefilter("ignore")
    x = pq.read_table(table.train).to_pandas()
    y, estimator = x.pop(table.target), _estimator(table, work)
    row = x[:1]
    fit = _seconds(lambda: estimator.fit(x, y))
    predict = _seconds(lambda: estimator.predict(x))
    one_row = statistics.median(_seconds(lambda: estimator.predict(row)) for _ in range(50))
    estimator.save(saved)
    return [fit, predict, one_row]


if __name__ == "__main__":
    print(json.dumps(_time_python(*pickle.load(sys.stdin.buffer))))
