"""Runs contenders in turn and prints how they compare."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, field

from bench.work import Timing

Contender = Callable[[], Timing | None]

# A peer this many times slower than another is not run again.
HOPELESS = 2


@dataclass
class Race:
    """The first contender is measured against the fastest of the others."""

    title: str
    runs: dict[str, list[Timing]] = field(default_factory=dict)

    def run(self, contenders: dict[str, Contender], repeats: int) -> "Race":
        self.runs = {name: [] for name in contenders}
        ours, *_ = contenders
        for repeat in range(repeats):
            for name, contender in contenders.items():
                if repeat > 0 and name != ours and not self._is_close(name):
                    continue
                if timing := contender():
                    self.runs[name].append(timing)
        return self

    def seconds(self, name: str) -> float:
        return statistics.median(run.seconds for run in self.runs[name])

    def _rivals(self) -> list[str]:
        return [name for name, runs in list(self.runs.items())[1:] if runs]

    def _is_close(self, name: str) -> bool:
        return name in self._rivals() and self.seconds(name) < HOPELESS * self.rival_seconds()

    def rival_seconds(self) -> float:
        return min(map(self.seconds, self._rivals()), default=float("inf"))

    def ratio(self) -> float:
        """The median, over the turns, of the fastest rival's time over ours."""
        ours, *_ = self.runs.values()
        rival = self.runs[min(self._rivals(), key=self.seconds)]
        return statistics.median(b.seconds / a.seconds for a, b in zip(ours, rival, strict=False))

    def __str__(self) -> str:
        lines = [f"{self.title}: {self.ratio():.2f}x" if self._rivals() else self.title]
        for name, runs in self.runs.items():
            if not runs:
                lines.append(f"  {name:<12} stopped, being slower than another peer")
                continue
            line = f"  {name:<12}{self.seconds(name):9.3f} s"
            line += f"{max(run.peak_mib for run in runs):8.0f} MiB"
            if imports := runs[0].imports_mib:
                line += f" and {imports:.0f} of imports"
            lines.append(line + ("" if runs[0].score is None else f"   score {runs[0].score:.5g}"))
        return "\n".join(lines)
