"""Helpers for the tests of how files are read."""

import csv
import io


def csv_text(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def parse_csv(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def save(hornbeam, content, name="data.csv"):
    """Writes text, bytes, or a dict of columns as CSV, into the test's folder."""
    if isinstance(content, dict):
        content = csv_text([content.keys(), *zip(*content.values(), strict=True)])
    path = hornbeam.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def inspect(hornbeam, data, *flags):
    """The report, with its columns by name and its notices as one text."""
    report = hornbeam.json("inspect", data, *flags)
    report["columns"] = {column["name"]: column for column in report["columns"]}
    report["notices"] = "\n".join(report["notices"])
    return report


def grow(hornbeam, data, *flags, target="y"):
    """Trains an unpruned tree on every row, as the file `model`, and returns the summary."""
    tree = ["--model", "tree", "--prune", "none", "--validation-fraction", 0]
    return hornbeam.json("train", data, "--target", target, *tree, "-o", "model", *flags)


def predict(hornbeam, data, *flags):
    """What the file `model` predicts, as text."""
    return [row[0] for row in parse_csv(hornbeam("predict", "model", data, *flags).stdout)[1:]]


def refusal(hornbeam, *args):
    """The one line with which a command refuses its input."""
    (line,) = hornbeam(*args, status=2).stderr.splitlines()
    return line
