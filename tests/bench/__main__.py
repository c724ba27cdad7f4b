"""The command line of ./dev bench."""

import argparse
import os
import tempfile
from pathlib import Path

from bench.product import Hornbeam
from bench.suites import Suites
from bench.tables import Catalog

SUITES = [
    "forest",
    "tree",
    "mlp",
    "ddp",
    "scaling",
    "traffic",
    "predict",
    "commands",
    "start",
    "python",
    "grpc",
    "shapes",
    "large",
]
DEFAULT_SUITES = ["forest", "mlp"]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Times Hornbeam and its peers in turn, and prints median ratios.",
        epilog="suites:\n" + "\n".join(f"  {s:<9}{getattr(Suites, s).__doc__}" for s in SUITES),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="or all; default: forest mlp")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("HORNBEAM_TEST_DATA"),
        help="a folder with datasets.csv and its tables; without it only generated tables are used",
    )
    parser.add_argument("--tables", type=lambda text: text.split(","), help="only these, as A,B")
    parser.add_argument("--peers", type=lambda text: text.split(","), help="only these, as A,B")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    chosen = SUITES if args.suites == ["all"] else args.suites or DEFAULT_SUITES
    if unknown := set(chosen) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    if args.data and not (args.data / "datasets.csv").exists():
        parser.error(f"--data: {args.data} has no datasets.csv")

    with tempfile.TemporaryDirectory(prefix="hornbeam-bench-") as folder:
        scratch = Path(folder)
        catalog = Catalog(args.data, scratch)
        suites = Suites(Hornbeam(scratch), catalog, args.repeats, args.tables, args.peers)
        for name in chosen:
            for result in getattr(suites, name)():
                print(result, flush=True)


if __name__ == "__main__":
    main()
