"""How long an MLP's matrix products alone take in oneDNN: the limit for any trainer built on it."""

import ctypes
import itertools
import os
import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from bench.tables import Table
from bench.work import Work

TURN_SECONDS = 0.2


def _sgemm_seconds(
    library: ctypes.CDLL, transposes: bytes, rows: int, columns: int, depth: int
) -> float:
    left, right, out = (
        np.ones(size, np.float32) for size in (rows * depth, depth * columns, rows * columns)
    )
    arguments = [
        *(ctypes.c_char(flag) for flag in transposes),
        *(ctypes.c_int64(size) for size in (rows, columns, depth)),
        ctypes.c_float(1),
        ctypes.c_void_p(left.ctypes.data),
        ctypes.c_int64(rows if transposes.startswith(b"T") else depth),
        ctypes.c_void_p(right.ctypes.data),
        ctypes.c_int64(depth if transposes.endswith(b"T") else columns),
        ctypes.c_float(0),
        ctypes.c_void_p(out.ctypes.data),
        ctypes.c_int64(columns),
    ]
    # The first call builds the kernel.
    if library.dnnl_sgemm(*arguments) != 0:
        raise RuntimeError("dnnl_sgemm failed")
    start, calls = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < TURN_SECONDS:
        library.dnnl_sgemm(*arguments)
        calls += 1
    return seconds / calls


def product_seconds(table: Table, work: Work) -> float:
    """For a table of numbers, with each batch shared perfectly between all the cores."""
    # OpenMP reads its number of threads when a process starts.
    done = subprocess.run(
        [sys.executable, "-m", "bench.matrix_limit"],
        input=pickle.dumps((table, work)),
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        check=True,
    )
    return float(done.stdout)


def _one_thread_seconds(table: Table, work: Work) -> float:
    library = ctypes.CDLL(str(Path(os.environ["HORNBEAM_ENV"]) / "lib/libdnnl.so"))
    data = pq.read_table(table.train)
    widths = [data.num_columns - 1, *work.hidden, len(data[table.target].unique())]
    rows = work.batch // len(os.sched_getaffinity(0))
    step = 0.0
    for layer, (inputs, outputs) in enumerate(itertools.pairwise(widths)):
        step += _sgemm_seconds(library, b"NN", rows, outputs, inputs)
        step += _sgemm_seconds(library, b"TN", inputs, outputs, rows)
        if layer > 0:
            step += _sgemm_seconds(library, b"NT", rows, inputs, outputs)
    return step * work.epochs * int(data.num_rows) / work.batch


if __name__ == "__main__":
    print(_one_thread_seconds(*pickle.load(sys.stdin.buffer)))
