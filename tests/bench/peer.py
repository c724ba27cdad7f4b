"""One timed run of a peer, in a process of its own. Imports are not timed or counted in memory."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from bench.peer_networks import TorchNetwork
from bench.peer_trees import SklearnTrees, YdfTrees
from bench.tables import Table
from bench.work import Timing, Work

PEERS: dict[str, type[SklearnTrees | YdfTrees | TorchNetwork]] = {
    "sklearn": SklearnTrees,
    "onedal": SklearnTrees,
    "ydf": YdfTrees,
    "pytorch": TorchNetwork,
    "ddp": TorchNetwork,
}


def run_peer(
    peer: str, table: Table, work: Work, predict: Path | None = None, timeout: float | None = None
) -> Timing | None:
    """Times the fit from its file, or with `predict` only the prediction of that file into another.

    Returns None if the peer is still running after `timeout` seconds.
    """
    ranks = len(os.sched_getaffinity(0)) if peer == "ddp" else 1
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "request").write_bytes(pickle.dumps((peer, table, work, predict)))
        env = os.environ | {
            "WORLD_SIZE": str(ranks),
            "RENDEZVOUS": (folder / "rendezvous").as_uri(),
            "GLOO_SOCKET_IFNAME": "lo",
        }
        command = [sys.executable, "-W", "ignore", "-m", "bench.peer", name]
        processes = [subprocess.Popen(command, env=env | {"RANK": str(r)}) for r in range(ranks)]
        try:
            if any(process.wait(timeout) != 0 for process in processes):
                raise RuntimeError(f"{peer} failed on {table.name}")
        except subprocess.TimeoutExpired:
            return None
        finally:
            for process in processes:
                process.kill()
                process.wait()
        timing: Timing = pickle.loads((folder / "timing0").read_bytes())
        return timing


def _memory_mib(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


def _main(folder: Path) -> None:
    peer, table, work, predict = pickle.loads((folder / "request").read_bytes())
    model = PEERS[peer](peer, table, work)
    pd.DataFrame({"warm": [0]}).to_parquet(folder / "warm.parquet")
    pd.read_parquet(folder / "warm.parquet")
    imported = _memory_mib("VmRSS")

    start = time.perf_counter()
    model.fit(pd.read_parquet(table.train))
    if predict:
        start = time.perf_counter()
        predictions = model.predict(pd.read_parquet(predict).drop(columns=table.target))
        pd.DataFrame({"prediction": predictions}).to_parquet(folder / "predictions.parquet")
    seconds, peak = time.perf_counter() - start, _memory_mib("VmHWM") - imported

    test = pd.read_parquet(table.test)
    truth, predicted = test.pop(table.target).to_numpy(), np.asarray(model.predict(test))
    classify = table.task == "classification"
    score = np.mean(truth == predicted) if classify else np.sqrt(np.mean((truth - predicted) ** 2))
    timing = Timing(seconds, peak, float(score), imported)
    (folder / f"timing{os.environ['RANK']}").write_bytes(pickle.dumps(timing))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
