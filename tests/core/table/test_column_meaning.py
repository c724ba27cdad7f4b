"""What a column means is decided from all of its cells."""

import pytest

from reading import csv_text, grow, inspect, predict, refusal, save

ROWS = 60
NUMBERS = [str(7 * i % 101) for i in range(ROWS)]
LABELS = ["a", "b", "b"] * (ROWS // 3)
OTHER = [str(i % 7) for i in range(ROWS)]


def read(hornbeam, cells, *flags, name="x"):
    """The report on a column of these cells, beside one that is plainly a feature."""
    other = [str(i % 7) for i in range(len(cells))]
    report = inspect(hornbeam, save(hornbeam, {"other": other, name: cells}), *flags)
    return {**report["columns"][name], "notices": report["notices"]}


@pytest.mark.parametrize(
    ("cells", "kind", "missing", "distinct"),
    [
        (["1", "", "NA", "N/A", "NaN", "null", "?", "#N/A", "#VALUE!", "2"], "number", 8, 2),
        (["red", "", "NA", "null", "?", "None", "unknown"], "category", 4, 3),
        (["US", "NA", "DE", ""], "category", 1, 3),
        (["EMEA", "NA", "APAC"], "category", 0, 3),
        (["0", "1", "2", "3+"], "category", 0, 4),
        ([*"1234567"] * 2 + ["about 3"], "number", 1, 7),
        (["3G", "4G", "5G"], "category", 0, 3),
        (["007", "7", "12"], "category", 0, 3),
        (["1.2.10", "1.2.11"], "category", 0, 2),
        (["1", "-", "2"], "number", 1, 2),
        (["True", "FALSE", "true", ""], "boolean", 1, 2),
        (["caf\u00e9", "cafe\u0301", "a b", "a\u00a0b"], "category", 0, 2),
        (["($1,200.50)", "-$1,200.50", "$3", "0"], "number", 0, 3),
        (["12%", "12.0 %", "7.5%"], "number", 0, 2),
        ([str(2**53), str(2**53 + 1), "1.0"], "number", 0, 3),
        (["2024-02-29", "29 Feb 2024", "Mar 1st, 2024"], "date", 0, 2),
        (["2024-01-01 13:00", "2024-01-01T14:00+01:00", "1/1/2024 1:00 PM"], "timestamp", 0, 1),
        (["", "NA"], "empty", 2, 0),
        (["2024-01", "2024/02", "02/2024", "2024-Mar", "2024-03-01"], "date", 0, 3),
        ([f"20{year:02}-{year + 1:02}" for year in range(13)], "category", 0, 13),
        (["2024-01-01 00:00", "2024-01-01 00:00:00.5", "1969-12-31 23:59:59.5"], "timestamp", 0, 3),
        (["4711-01", "4711-02"], "category", 0, 2),
        (["1", "#WERT!", "#NV", "#¡DIV/0!", "#ИМЯ?", "2"], "number", 4, 2),
        (["#1", "#wow!", "#FF00AA"], "category", 0, 3),
        (["OK", "KO", "NA"], "category", 1, 2),
        (["TX", "NY", "CA", "FL", "NA"], "category", 1, 4),
        (["$ -", "$0.00", "$1.50"], "number", 0, 2),
        (["1 month", "2 months", "1 months"], "number", 0, 2),
        (["55 m2", "55.0 m2", "7 m2"], "number", 0, 2),
    ],
)
def test_type_and_counts(hornbeam, cells, kind, missing, distinct):
    column = read(hornbeam, cells)
    assert (column["type"], column["missing"], column["distinct"]) == (kind, missing, distinct)


def test_stray_words_are_named_and_read_alike_at_prediction(hornbeam):
    cells = [*NUMBERS[:41], "ask Bo", *NUMBERS[42:]]
    column = read(hornbeam, cells)
    assert (column["type"], column["missing"]) == ("number", 1)
    assert '"ask Bo" in row 42' in column["notices"]
    assert read(hornbeam, cells, "--categorical", "x")["distinct"] == ROWS
    data = save(hornbeam, {"x": cells, "y": LABELS})
    grow(hornbeam, data)
    assert predict(hornbeam, data) == LABELS


def test_word_in_a_clean_column_is_refused_at_prediction(hornbeam):
    grow(hornbeam, save(hornbeam, {"x": NUMBERS, "y": LABELS}))
    data = save(hornbeam, "x\n7\nlost\n")
    assert 'row 2, column "x": "lost" is not a number' in refusal(
        hornbeam, "predict", "model", data
    )
    assert len(predict(hornbeam, data, "--missing", "lost")) == 2
    assert '"%"' in refusal(hornbeam, "predict", "model", save(hornbeam, "x\n12%\n"))


def test_scaled_and_bare_numbers_do_not_mix(hornbeam):
    assert '"1.2k" in row 2 is on another scale' in read(hornbeam, ["800", "1.2k"])["reason"]
    assert read(hornbeam, ["0", "12%"])["role"] == "feature"


def test_rounding_past_64_bits_gets_a_notice(hornbeam):
    assert f'"{2**64 - 1}" in row 2' in read(hornbeam, [1, 2**64 - 1])["notices"]


def test_own_spelling_of_missing_stays_with_the_model(hornbeam):
    data = save(hornbeam, {"x": [-999, 1, 2, 2], "y": "mabb"})
    assert inspect(hornbeam, data, "--missing=-999")["columns"]["x"]["missing"] == 1
    grow(hornbeam, data, "--missing=-999")
    assert predict(hornbeam, save(hornbeam, {"x": ["-999.0", "", "-998"]})) == ["m", "m", "a"]


def test_late_word_keeps_the_spelling_of_earlier_numbers(hornbeam):
    data = save(hornbeam, "x,y\n" + "1.10,a\n1.1,b\n" * 120_000 + "beta,c\n" * 120_000)
    grow(hornbeam, data)
    assert predict(hornbeam, save(hornbeam, "x\n1.1\n1.10\nbeta\n")) == ["b", "a", "c"]


def test_day_and_month_are_never_guessed(hornbeam):
    data = save(hornbeam, {"x": ["01/02/2024", "02/01/2024"], "y": ["first", "second"]})
    line = refusal(hornbeam, "train", data, "--target", "y")
    assert '"01/02/2024" in row 1' in line
    assert "--date-order" in line
    iso = save(hornbeam, "x\n2024-02-01\n", "iso.csv")
    for order, label in [("day-first", "first"), ("month-first", "second")]:
        grow(hornbeam, data, "--date-order", order)
        assert predict(hornbeam, iso) == [label]
    assert "x <= 2024-01-" in hornbeam("show", "model", "--format", "rules").stdout
    # One cell, however far down, settles the order for the whole file.
    late = save(hornbeam, "x\n" + "01/02/2024\n" * 250_000 + "13/01/2024\n")
    assert predict(hornbeam, late)[0] == "second"
    assert "disagree" in read(hornbeam, ["13/01/2024", "01/13/2024"])["reason"]


def test_open_comma_asks_for_the_decimal_mark(hornbeam):
    data = save(hornbeam, {"x": ["1,234", "500"], "y": "ab"})
    assert "--decimal" in refusal(hornbeam, "train", data, "--target", "y")
    probe = save(hornbeam, "x\n2000\n", "probe.csv")
    for mark, label in [("point", "a"), ("comma", "b")]:
        grow(hornbeam, data, "--decimal", mark)
        assert predict(hornbeam, probe) == [label]
    assert predict(hornbeam, save(hornbeam, "x\n1,5\n499,5\n")) == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", range(1, ROWS + 1), "row numbers"),
        ("order_id", NUMBERS, "identifiers"),
        ("Unnamed: 0", NUMBERS, "identifiers"),
        ("customer", [f"C-{i}x" for i in range(ROWS)], "identifiers"),
        (
            "note",
            [f"Called back about the invoice of week {i % 40}" for i in range(ROWS)],
            "free text",
        ),
    ],
)
def test_left_out_unless_kept_small_or_alone(hornbeam, name, cells, reason):
    cells = list(cells)
    column = read(hornbeam, cells, name=name)
    assert (column["role"], column["reason"]) == ("left out", reason)
    assert name in column["notices"]
    assert read(hornbeam, cells, "--categorical", name, name=name)["role"] == "feature"
    assert read(hornbeam, cells[:49], name=name)["role"] == "feature"
    alone = inspect(hornbeam, save(hornbeam, {name: cells, "y": LABELS}), "--target", "y")
    assert alone["columns"][name]["role"] == "feature"


@pytest.mark.parametrize(
    ("name", "cells"),
    [("paid", NUMBERS), ("year", range(1960, 1960 + ROWS)), ("store_id", OTHER)],
)
def test_quantities_and_repeated_codes_are_kept(hornbeam, name, cells):
    assert read(hornbeam, list(cells), name=name)["role"] == "feature"


@pytest.mark.parametrize(
    ("cells", "task"),
    [
        (["yes", "no", "maybe"], "classification"),
        (["0.0", "1", "1.0"], "classification"),
        (["0.5", "1.5", "0.5"], "classification"),
        (["0.5", "1.5", "2.5"], "regression"),
        (list(range(21)), "regression"),
    ],
)
def test_task_follows_the_target(hornbeam, cells, task):
    summary = grow(hornbeam, save(hornbeam, {"x": range(len(cells)), "y": cells}))
    assert summary["task"] == task


@pytest.mark.parametrize(
    ("cells", "flags", "cause"),
    [
        ([1, 2, 3], [], "--task"),
        (list(range(20)), [], "--task"),
        ([*NUMBERS, "tbd"], [], 'row 61, column "y": "tbd" is not a number'),
        (["1.5", "2.5", "inf"], [], "row 3"),
        (["a", "b"], ["--task", "regression"], "no numbers"),
        (["", "NA"], [], "missing in every row"),
        (["2024-01-01", "2024-01-02", "2024-01-03"], [], "dates"),
        (["a", "b"], ["--drop", "y"], "both --drop and --target"),
        (["a", "b"], ["--drop", "x"], "no column to learn from"),
        (["a", "b"], ["--numeric", "x,z"], '--numeric: no column "z"'),
    ],
)
def test_unusable_target_is_refused(hornbeam, cells, flags, cause):
    data = save(hornbeam, {"x": [i % 2 for i in range(len(cells))], "y": cells})
    assert cause in refusal(hornbeam, "train", data, "--target", "y", *flags)


@pytest.mark.parametrize("weight", ["-1", "", "inf", "heavy"])
def test_bad_weight_names_its_row_in_the_file(hornbeam, weight):
    data = save(hornbeam, {"x": [1, 2, 3, 4], "w": [1, 1, weight, 1], "y": ["", "a", "b", "a"]})
    line = refusal(hornbeam, "train", data, "--target", "y", "--weight", "w")
    assert 'row 3, column "w"' in line


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_leak_gets_a_notice(hornbeam, task):
    y = sorted(i % 3 if task == "classification" else i * i for i in range(300))
    columns = {"same": [1] * 300, "noise": [i * 37 % 11 for i in range(300)], "y": y}
    data = save(hornbeam, {**columns, "copy": [f"{-value / 8}" for value in y]})
    notices = hornbeam("train", data, "--target", "y", "--task", task, "--trees", 1).stderr
    (notice,) = [line for line in notices.splitlines() if "gives the target away" in line]
    assert '"copy"' in notice


def test_labels_that_differ_in_case_get_a_notice(hornbeam):
    data = save(hornbeam, {"x": [1, 2, 3], "y": ["Été", "été", "hiver"]})
    assert "differ only in letter case" in hornbeam("train", data, "--target", "y").stderr


def test_name_with_a_comma_can_be_listed(hornbeam):
    data = save(hornbeam, csv_text([["a,b", "a", "b", "c"], [1, 2, 3, 4]]))
    roles = [c["role"] for c in inspect(hornbeam, data, "--drop", "a,b")["columns"].values()]
    assert roles == ["dropped", "feature", "feature", "feature"]
    roles = [c["role"] for c in inspect(hornbeam, data, "--drop", "b,C")["columns"].values()]
    assert roles == ["feature", "feature", "dropped", "dropped"]


def test_rows_that_only_resemble_totals_or_units_are_data(hornbeam):
    assert inspect(hornbeam, save(hornbeam, "kind,n\nTotal,1\nPart,2\nTotal,3\n"))["rows"] == 3
    assert inspect(hornbeam, save(hornbeam, "a,b\nNone,None\n1,2\n3,4\n"))["rows"] == 3
    data = save(hornbeam, "kind,n\nPart,1\nHalf,2\nTotal,3\n")
    assert inspect(hornbeam, data)["rows"] == 2
    assert inspect(hornbeam, data, "--header")["rows"] == 3


def test_totals_without_a_label_are_found_by_their_sums(hornbeam):
    rows = [[i, i * i] for i in range(1, 12)]
    report = inspect(hornbeam, save(hornbeam, csv_text([["a", "b"], *rows, [66, 506]])))
    assert report["rows"] == 11
    assert "totals" in report["notices"]


def test_blank_line_in_one_column_is_a_row(hornbeam):
    report = inspect(hornbeam, save(hornbeam, 'x\n1\n\n2\n""\n\n'))
    assert (report["rows"], report["columns"]["x"]["missing"]) == (4, 2)


@pytest.mark.parametrize("model", ["tree", "mlp", "hybrid"])
def test_validation_file_never_changes_the_schema(hornbeam, model):
    data = save(hornbeam, {"x": ["p", "q", "q"] * 20, "w": [1] * ROWS, "y": LABELS})
    held = save(hornbeam, {"Y": ["a", "b", "b", "c", ""], "x": ["p", "q", "r", "p", "p"]}, "v.csv")
    flags = ["--target", "y", "--weight", "w", "--model", model, "--validation", held]
    summary = hornbeam.json("train", data, *flags, "-o", "model")
    assert (summary["classes"], summary["scores"]["rows"]) == (["a", "b"], 3)
    assert hornbeam.json("show", "model")["columns"][0]["levels"] == ["p", "q"]


def test_control_characters_cannot_drive_the_terminal(hornbeam):
    data = save(hornbeam, {"\x1b[2Jx\u009b\u202e": [1, 2], "y": ["\x1b]0;a\x07", "b"]})
    runs = [
        hornbeam("inspect", data),
        hornbeam("inspect", data, "--json"),
        hornbeam("train", data, "--target", "y"),
        hornbeam("train", data, "--target", "z", status=2),
    ]
    for run in runs:
        assert "[2Jx" in run.stdout + run.stderr
        assert not set(run.stdout + run.stderr) & set("\x1b\x07\u009b\u202e")
