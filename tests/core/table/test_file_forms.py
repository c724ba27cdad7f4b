"""However a table is saved, it gives the same model and the same predictions."""

import bz2
import csv
import datetime
import decimal
import gzip
import io
import json
import random
import subprocess
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from conftest import Hornbeam
from reading import csv_text, inspect, parse_csv, refusal, save

HEADER = ["region", "day", "amount", "count", "member", "code", "tier"]
DAY, AMOUNT, COUNT = 1, 2, 3


def make_rows():
    draw = random.Random(3)
    rows = []
    for _ in range(90):
        day = datetime.date(2023, 1, 1) + datetime.timedelta(days=draw.randrange(500))
        amount = f"{draw.uniform(10, 9000):.2f}" if draw.random() < 0.9 else ""
        region = draw.choice(["North, East", "Süd", "West"])
        values = [amount, str(draw.randrange(5000)), draw.choice(["true", "false"])]
        rows.append([region, str(day), *values, draw.choice(["007", "120"]), draw.choice("abc")])
    return rows


ROWS = make_rows()
TABLE = [HEADER, *ROWS]
CLEAN = csv_text(TABLE)
LINES = CLEAN.splitlines()


def respell(columns, change, **dialect):
    def row_of(row):
        return [change(cell) if i in columns and cell else cell for i, cell in enumerate(row)]

    return csv_text([HEADER, *map(row_of, ROWS)], **dialect)


def dates_as(pattern):
    return respell({DAY}, lambda cell: datetime.date.fromisoformat(cell).strftime(pattern))


def numbers_as(group, point, **dialect):
    def change(cell):
        return f"{decimal.Decimal(cell):,}".translate({ord(","): group, ord("."): point})

    return respell({AMOUNT, COUNT}, change, **dialect)


def joined(*lines):
    return "\n".join(lines) + "\n"


def arrow_table(**types):
    readers = [str, datetime.date.fromisoformat, decimal.Decimal, int, "true".__eq__, str, str]
    columns = {
        name: pa.array([read(row[i]) if row[i] else None for row in ROWS])
        for i, (name, read) in enumerate(zip(HEADER, readers, strict=True))
    }
    if "amount" in types:
        columns["amount"] = pa.array([float(row[AMOUNT] or "nan") for row in ROWS])
    return pa.table({name: c.cast(types.get(name, c.type)) for name, c in columns.items()})


def parquet(table, **options):
    out = io.BytesIO()
    pq.write_table(table, out, **options)
    return out.getvalue()


def ipc(writer, table):
    out = io.BytesIO()
    with writer(out, table.schema) as batches:
        batches.write_table(table, max_chunksize=25)
    return out.getvalue()


def with_pandas_index(table):
    metadata = {"pandas": json.dumps({"index_columns": ["label"]})}
    table = table.append_column("label", pa.array([i % 7 for i in range(len(table))]))
    return table.replace_schema_metadata(metadata)


DICTIONARY = pa.dictionary(pa.int8(), pa.string())
FORMS = {
    "semicolons": csv_text(TABLE, delimiter=";"),
    "tabs": csv_text(TABLE, delimiter="\t"),
    "bars": csv_text(TABLE, delimiter="|"),
    "byte order mark": "\ufeff" + csv_text(TABLE, quoting=csv.QUOTE_ALL),
    "CRLF": csv_text(TABLE, lineterminator="\r\n"),
    "CR": csv_text(TABLE, lineterminator="\r"),
    "CR CR LF": csv_text(TABLE, lineterminator="\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "spaces": csv_text([[f" {cell}\u00a0" for cell in row] for row in TABLE]),
    "spaces before quotes": joined(*(", ".join(f'"{cell}"' for cell in row) for row in TABLE)),
    "blank rows": joined("", *LINES[:9], "", "  ", ",,,,,,", ",,", *LINES[9:], ",,,,,,", ""),
    "trailing separators": joined(*(line + "," for line in LINES)),
    "trailing separators in rows": joined(LINES[0], *(line + "," for line in LINES[1:])),
    "trailing separator in header": joined(LINES[0] + ",", *LINES[1:]),
    "title": joined("Orders, by region", "", *LINES),
    "export details": joined("Orders,,,,,,", "Exported:,2024-05-01,,,,,", ",,,,,,", *LINES),
    "comments": joined("# orders", "# of 2023, 2024", *LINES),
    "sep line": "sep=;\r\n" + csv_text(TABLE, delimiter=";"),
    "units row": joined(LINES[0], ",,EUR,pieces,,,", *LINES[1:]),
    "rule": joined(LINES[0], "------,---,------,-----,------,----,----", *LINES[1:]),
    "second header": joined(LINES[0], "Region,Tag,Betrag,Anzahl,Mitglied,Code,Stufe", *LINES[1:]),
    "group header": joined("Where,When,Order,,Who,,", *LINES),
    "repeated header": joined(*LINES[:40], LINES[0], *LINES[40:]),
    "totals row": joined(*LINES, "Total,,400000.5,220000,,,"),
    "closing note": joined(*LINES, "", "Source: the order book"),
    "pandas index": joined("," + LINES[0], *(f"{i},{line}" for i, line in enumerate(LINES[1:]))),
    "R row names": joined(LINES[0], *(f"{i + 1},{line}" for i, line in enumerate(LINES[1:]))),
    "missing as NA": csv_text([[cell or " NA" for cell in row] for row in TABLE]),
    "missing as an error": csv_text([[cell or "#DIV/0!" for cell in row] for row in TABLE]),
    "capital booleans": respell({4}, str.upper),
    "decimal commas": numbers_as("", ",", delimiter=";"),
    "quoted decimal commas": numbers_as("", ","),
    "thousands commas": numbers_as(",", "."),
    "thousands points": numbers_as(".", ",", delimiter=";"),
    "thousands spaces": numbers_as("\u202f", ",", delimiter="\t"),
    "thousands apostrophes": numbers_as("'", "."),
    "exponents": respell({AMOUNT}, lambda cell: f"{decimal.Decimal(cell):E}"),
    "whole numbers with points": respell({COUNT}, lambda cell: cell + ".0"),
    "day first": dates_as("%d/%m/%Y"),
    "month first": dates_as("%-m/%-d/%y"),
    "dotted dates": dates_as("%d.%m.%Y"),
    "month names": dates_as("%d-%b-%y"),
    "long dates": dates_as("%A, %B %-d, %Y"),
    "midnights": dates_as("%Y-%m-%dT02:00:00.000+02:00"),
    "zone abbreviations": dates_as("%Y-%m-%d 09:00:00 JST"),
    "zone names": dates_as("%Y-%m-%d 09:00:00 Asia/Tokyo"),
    "gzip": gzip.compress(CLEAN.encode()),
    "joined gzip": gzip.compress(CLEAN[:999].encode()) + gzip.compress(CLEAN[999:].encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "bzip2": bz2.compress(CLEAN.encode()),
    "Parquet": parquet(arrow_table()),
    "Parquet in row groups": parquet(arrow_table(), row_group_size=7),
    "Parquet of other types": parquet(
        arrow_table(
            region=DICTIONARY,
            day=pa.timestamp("ns", "UTC"),
            amount=pa.float64(),
            count=pa.uint64(),
            code=pa.large_binary(),
            tier=pa.string_view(),
        )
    ),
    "Parquet of text": parquet(pa.table(dict(zip(HEADER, zip(*ROWS, strict=True), strict=True)))),
    "Parquet with nulls": parquet(arrow_table().append_column("unused", pa.nulls(len(ROWS)))),
    "Parquet with lists": parquet(arrow_table().add_column(0, "tags", [[[1]] * len(ROWS)])),
    "Parquet with an index": parquet(with_pandas_index(arrow_table())),
    "Parquet in gzip": gzip.compress(parquet(arrow_table())),
    "Arrow file": ipc(pa.ipc.new_file, arrow_table(region=DICTIONARY, day=pa.date64())),
    "Arrow stream": ipc(pa.ipc.new_stream, arrow_table(count=pa.uint16())),
}


def train(hornbeam, data, *flags, **kwargs):
    hornbeam("train", data, "--target", "tier", "--trees", 3, "-o", "model", *flags, **kwargs)
    return (hornbeam.folder / "model").read_bytes()


def predict(hornbeam, data, *flags, **kwargs):
    return hornbeam("predict", "model", data, "--probabilities", *flags, **kwargs).stdout


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """The model and the predictions from the clean file."""
    hornbeam = Hornbeam(tmp_path_factory.mktemp("clean"))
    data = save(hornbeam, CLEAN)
    return train(hornbeam, data), predict(hornbeam, data)


@pytest.fixture
def trained(hornbeam, clean):
    save(hornbeam, clean[0], "model")
    return hornbeam


def results(hornbeam, data, *flags, **kwargs):
    return train(hornbeam, data, *flags, **kwargs), predict(hornbeam, data, *flags, **kwargs)


@pytest.mark.parametrize("form", FORMS)
def test_form_reads_as_the_clean_file(hornbeam, clean, form):
    assert results(hornbeam, save(hornbeam, FORMS[form], "DATA.CSV")) == clean


def test_training_passes_over_a_row_of_dashes(hornbeam, clean):
    data = save(hornbeam, joined(LINES[0], "-,-,-,-,-,-,-", *LINES[1:]))
    assert train(hornbeam, data) == clean[0]


def test_standard_input(hornbeam, clean):
    assert results(hornbeam, "-", input=FORMS["day first"]) == clean


@pytest.mark.parametrize("pattern", ["parts", "parts/part-*"])
def test_parts(hornbeam, clean, pattern):
    save(hornbeam, csv_text([HEADER, *ROWS[:30]]), "parts/part-1.csv")
    save(hornbeam, csv_text(row[::-1] for row in [HEADER, *ROWS[30:60]]), "parts/part-2.csv")
    save(hornbeam, "", "parts/part-3.csv")
    save(hornbeam, parquet(arrow_table().slice(60)), "parts/part-10.parquet")
    save(hornbeam, "done", "parts/_SUCCESS")
    save(hornbeam, "About the parts", "parts/README.md")
    assert results(hornbeam, pattern) == clean


def test_partition_folders_are_columns(hornbeam):
    save(hornbeam, "x\n1\n2\n", "parts/city=New%20York/0.csv")
    save(hornbeam, "x\n3\n", "parts/city=__HIVE_DEFAULT_PARTITION__/0.csv")
    city = inspect(hornbeam, "parts")["columns"]["city"]
    assert (city["type"], city["distinct"], city["missing"]) == ("category", 1, 1)


def test_part_with_other_columns_is_named(hornbeam):
    save(hornbeam, "a,b\n1,2\n", "parts/1.csv")
    save(hornbeam, "a,c\n1,2\n", "parts/2.csv")
    assert '2.csv: it lacks the first part\'s column "b"' in refusal(hornbeam, "inspect", "parts")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_their_name(hornbeam, clean, encoding):
    data = save(hornbeam, CLEAN.encode(encoding))
    assert "--encoding" in refusal(hornbeam, "train", data, "--target", "tier")
    assert results(hornbeam, data, "--encoding", encoding) == clean


def test_units_are_kept_and_checked(hornbeam, clean):
    euros = save(hornbeam, respell({AMOUNT}, "{} €".format))
    assert results(hornbeam, euros)[1] == clean[1]
    assert predict(hornbeam, save(hornbeam, CLEAN)) == clean[1]
    dollars = save(hornbeam, respell({AMOUNT}, "${}".format))
    assert 'is not in "€"' in refusal(hornbeam, "predict", "model", dollars)


def test_prediction_matches_columns_by_name(trained, clean):
    rows = [["extra", *row[-2::-1]] for row in ROWS]
    data = save(trained, csv_text([["x", *map(str.upper, HEADER[-2::-1])], *rows]))
    assert predict(trained, data) == clean[1]


def test_prediction_matches_values_of_another_type(trained, clean):
    table = arrow_table(code=pa.int32(), member=pa.int8(), count=pa.float32())
    assert predict(trained, save(trained, parquet(table))) == clean[1]
    decomposed = CLEAN.replace("ü", "u\u0308").replace("West", "WEST")
    assert predict(trained, save(trained, decomposed)) == clean[1]


@pytest.mark.parametrize("column", [0, DAY, AMOUNT])
def test_blank_column_is_all_missing(trained, clean, column):
    blank = predict(trained, save(trained, respell({column}, lambda _: "")))
    nulls = arrow_table().set_column(column, HEADER[column], pa.nulls(len(ROWS)))
    assert predict(trained, save(trained, parquet(nulls))) == blank != clean[1]


def test_quoted_line_breaks_anywhere_in_a_large_file(trained, clean):
    note = 'one,"two"\r\n' * 30
    rows = [[f"{note}{i}", *row] for i, row in enumerate(ROWS * 120)]
    data = save(trained, csv_text([["note", *HEADER], *rows]))
    assert data.stat().st_size > 4 << 20
    assert parse_csv(predict(trained, data))[1:] == parse_csv(clean[1])[1:] * 120
    assert inspect(trained, data)["columns"]["note"]["distinct"] == len(rows)


def workbook():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return out.getvalue()


REFUSED = {
    "empty": ("", "the file is empty"),
    "blank": ("\n \n", "the file is empty"),
    "no header": (joined(*LINES[1:]), "--no-header"),
    "short row": (joined(*LINES[:5], "West,2023-01-01", *LINES[5:]), "line 6: the row has 2 cells"),
    "long row": (joined(*LINES, LINES[1] + ",x"), "line 92: the row has 8 cells"),
    "open quote": (joined(*LINES, 'West,,,,,,"a', "West,,,,,,b"), "line 92: a quote"),
    "two stray quotes": (
        joined(*LINES, *['"West,2023-01-01,1,1,true,007,a'] * 2),
        "line 92: a quote",
    ),
    "repeated name": (CLEAN.replace("count", "amount", 1), "repeated, in columns 3 and 4"),
    "workbook": (workbook(), "save the sheet as CSV"),
    "cut gzip": (FORMS["gzip"][:-200], "Truncated"),
    "cut Parquet": (FORMS["Parquet"][:-20], "Parquet"),
    "open date order": (respell({DAY}, lambda _: "01/02/2024"), "--date-order"),
    "mixed units": (respell({COUNT}, lambda c: c + (" kg", " lb")[int(c) % 2]), "to one"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_refusal_names_the_file_and_the_cause(trained, clean, form):
    content, cause = REFUSED[form]
    save(trained, content)
    save(trained, "kept", "out.csv")
    for command in (
        ["train", "--target", "tier", "-o", "model"],
        ["predict", "-o", "out.csv", "model"],
    ):
        line = refusal(trained, *command, "data.csv")
        assert "data.csv: " in line
        assert cause in line
    assert (trained.folder / "model").read_bytes() == clean[0]
    assert (trained.folder / "out.csv").read_text() == "kept"


def test_fault_deep_in_a_file_gives_its_line(hornbeam):
    data = save(hornbeam, b"a,b\r\n" + b"12345,67890\r\n" * 300_000 + b"1,caf\xe9\r\n")
    assert "line 300002: the text is not UTF-8" in refusal(hornbeam, "inspect", data)


def test_damaged_files_never_crash(hornbeam):
    draw = random.Random(0)
    for form in ["Parquet of other types", "Arrow file", "Arrow stream"] * 12:
        content = bytearray(FORMS[form])
        for _ in range(3):
            content[draw.randrange(len(content))] = draw.randrange(256)
        data = save(hornbeam, bytes(content))
        done = subprocess.run([hornbeam.binary, "inspect", data], capture_output=True)
        assert done.returncode in (0, 1, 2), done.stderr
