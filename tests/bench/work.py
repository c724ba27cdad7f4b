"""What is timed, and what a timing returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Work:
    """A model that Hornbeam and a peer are both asked for."""

    model: str
    trees: int = 100
    hidden: tuple[int, ...] = ()
    batch: int = 256
    epochs: int = 10
    entropy: bool = False

    def flags(self) -> list[str]:
        if self.model == "forest":
            return ["--trees", str(self.trees)]
        if self.model == "tree":
            flags = ["--model", "tree", "--prune", "none", "--validation-fraction", "0"]
            return [*flags, "--criterion", "entropy"] if self.entropy else flags
        return [
            *("--model", "mlp", "--hidden", ",".join(map(str, self.hidden))),
            *("--batch-size", str(self.batch), "--epochs", str(self.epochs)),
            *("--patience", "0", "--validation-fraction", "0"),
        ]

    def __str__(self) -> str:
        if self.model == "mlp":
            return f"MLP {','.join(map(str, self.hidden))}, batch {self.batch}"
        if self.model == "tree":
            return "tree by entropy" if self.entropy else "tree"
        return f"forest of {self.trees}"


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mib: float = 0
    # Test accuracy or RMSE, where it was asked for.
    score: float | None = None
    # What a peer held before it began, which its peak leaves out.
    imports_mib: float = 0
