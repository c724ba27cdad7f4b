"""MLPs by PyTorch with fused Adam: in one process, or one a core under DistributedDataParallel."""

import itertools
import os
from typing import Any

import numpy as np
import pandas as pd

from bench.tables import Table
from bench.work import Work


class TorchNetwork:
    """Classifies tables of numbers. Batches are slices of one tensor, with no DataLoader."""

    def __init__(self, peer: str, table: Table, work: Work) -> None:
        import torch
        import torch.distributed

        self._table = table
        self._work = work
        self._rank, self._ranks = 0, 1
        if peer == "ddp":
            self._rank, self._ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
            torch.distributed.init_process_group(
                "gloo", os.environ["RENDEZVOUS"], rank=self._rank, world_size=self._ranks
            )
        torch.set_num_threads(len(os.sched_getaffinity(0)) // self._ranks)
        torch.manual_seed(0)
        # The optimizer imports much of PyTorch on first use, and imports are not timed.
        torch.optim.Adam([torch.zeros(1, requires_grad=True)], fused=True).step()

    def _inputs(self, frame: pd.DataFrame) -> Any:
        import torch

        x = torch.from_numpy(np.ascontiguousarray(frame.to_numpy(np.float32, copy=True)))
        if not hasattr(self, "_mean"):
            self._mean, self._spread = x.mean(0), x.std(0).clamp(min=1e-6)
        return x.sub_(self._mean).div_(self._spread)

    def fit(self, frame: pd.DataFrame) -> None:
        import torch

        codes, self._labels = pd.factorize(frame.pop(self._table.target))
        x, y = self._inputs(frame), torch.from_numpy(codes)
        widths = [x.shape[1], *self._work.hidden, len(self._labels)]
        layers: list[Any] = []
        for inputs, outputs in itertools.pairwise(widths):
            layers += [torch.nn.Linear(inputs, outputs), torch.nn.ReLU(inplace=True)]
        model: Any = torch.nn.Sequential(*layers[:-1])
        self._model = model
        if self._ranks > 1:
            model = torch.nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
        optimizer = torch.optim.Adam(model.parameters(), fused=True)
        for _ in range(self._work.epochs):
            for batch in torch.randperm(len(x)).split(self._work.batch):
                rows = batch[self._rank :: self._ranks]
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
                optimizer.step()

    def predict(self, frame: pd.DataFrame) -> Any:
        return self._labels[self._model(self._inputs(frame)).argmax(1).numpy()]
