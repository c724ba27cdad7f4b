"""What users call besides training, each as a whole process."""

import statistics
from collections.abc import Iterator

from bench.product import Hornbeam
from bench.tables import Catalog, Table
from bench.work import Work

TABLES = ["small", "adult", "covertype", "flights"]
EXPLAINED_ROWS = 100


def time_commands(
    hornbeam: Hornbeam, catalog: Catalog, table: Table, repeats: int
) -> Iterator[str]:
    """The model is the table's default forest."""
    one_row, few_rows = (catalog.repeated(table, rows) for rows in (1, EXPLAINED_ROWS))
    forest, out = hornbeam.model, hornbeam.scratch / "out"
    data = (table.train, "--target", table.target, "--task", table.task)
    tree = ("train", *data, "-o", out, "--model", "tree")
    commands = {
        "inspect": ("inspect", table.train),
        "train a tree, pruned": tree,
        "train a tree, unpruned": (*tree, "--prune", "none"),
        "load and predict one row": ("predict", forest, one_row),
        "evaluate": ("evaluate", forest, table.test),
        "show": ("show", forest),
        "explain one row": ("explain", forest, one_row, "--row", 1),
        f"explain {EXPLAINED_ROWS} rows": ("explain", forest, few_rows, "--top", 3),
        "export": ("export", forest, "-o", out.with_suffix(".onnx")),
        "compare": ("compare", *data),
    }
    training = hornbeam.train(table, Work("forest"))
    yield f"{table.name}, whose forest trains in {training.seconds:.2f} s"
    for name, command in commands.items():
        seconds = statistics.median(hornbeam.time(*command).seconds for _ in range(repeats))
        yield f"  {name:<26}{seconds:8.3f} s"
    with hornbeam.cluster(0) as cluster:
        upload = hornbeam.time("train", *data, "--coordinator", cluster.address, "--detach")
        yield f"  {'upload':<26}{upload.seconds:8.3f} s"
