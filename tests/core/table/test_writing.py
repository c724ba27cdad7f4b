"""Results are written faithfully, and inert in a spreadsheet."""

import os
import subprocess

import pyarrow.parquet as pq

from reading import grow, parse_csv, refusal, save

INERT = ["-1", "+2.5", "-", "-1e-3", "a=b", 'say "x", then\ny', "a;=1+1"]
FORMULAS = ["=1+1", "+A1", "-1+1", "@SUM(A1)", "-cmd|x"]


def test_formulas_get_an_apostrophe_in_csv_alone(hornbeam):
    labels = INERT + FORMULAS
    data = save(hornbeam, {"x": range(len(labels)), "=id": labels, "y": labels})
    grow(hornbeam, data, "--drop", "=id")
    done = hornbeam("predict", "model", data, "--keep", "=id")
    header, *rows = parse_csv(done.stdout)
    assert sorted(header) == ["'=id", "prediction"]
    assert rows == [[label] * 2 for label in INERT + ["'" + formula for formula in FORMULAS]]
    assert "apostrophe" in done.stderr

    done = hornbeam("predict", "model", data, "--keep", "=id", "-o", "out.PARQUET")
    table = pq.ParquetFile(hornbeam.folder / "out.PARQUET").read()
    assert table.to_pydict() == {"=id": labels, "prediction": labels}
    assert "apostrophe" not in done.stderr


def test_numbers_and_kept_text_read_back_exactly(hornbeam):
    values = [0.1, 1 / 3, 1e-30, -1.5e150, 123456789012.5, 100000.0]
    ids = ["007", "1.50", "", "NA", str(2**64), "2024-01-01T00:00"]
    data = save(hornbeam, {"x": range(6), "id": ids, "y": values})
    grow(hornbeam, save(hornbeam, {"x": range(6), "y": values}, "train.csv"))
    hornbeam("predict", "model", data, "--keep", "id", "-o", "out.parquet")
    table = pq.ParquetFile(hornbeam.folder / "out.parquet").read().to_pydict()
    rows = parse_csv(hornbeam("predict", "model", data, "--keep", "id").stdout)[1:]
    assert [row[0] for row in rows] == [text or "" for text in table["id"]] == ids
    assert [float(row[1]) for row in rows] == table["prediction"]
    assert -1.5e150 in table["prediction"]


def test_control_characters_are_escaped_on_a_terminal_alone(hornbeam):
    data = save(hornbeam, {"x": [1, 2], "y": ["\x1b[2Ja", "b"]})
    grow(hornbeam, data)
    assert hornbeam("predict", "model", data).stdout == "prediction\n\x1b[2Ja\nb\n"
    screen, terminal = os.openpty()
    with open(screen) as shown, open(terminal, "w") as out:
        command = [hornbeam.binary, "predict", "model", data]
        subprocess.run(command, cwd=hornbeam.folder, stdout=out, check=True)
        assert [shown.readline() for _ in range(2)] == ["prediction\n", "\\x1b[2Ja\n"]


def test_no_rows_give_a_header_and_other_formats_are_refused(hornbeam):
    grow(hornbeam, save(hornbeam, {"x": [1, 2], "y": "ab"}))
    data = save(hornbeam, "x\n")
    assert hornbeam("predict", "model", data).stdout == "prediction\n"
    hornbeam("predict", "model", data, "-o", "out.parquet")
    assert pq.ParquetFile(hornbeam.folder / "out.parquet").metadata.num_rows == 0
    assert ".csv or .parquet" in refusal(hornbeam, "predict", "model", data, "-o", "out.xlsx")
