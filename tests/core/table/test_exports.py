"""Files as spreadsheets, data frames and database shells write them, and their look-alikes."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reading import csv_text, grow, inspect, predict, refusal, save

DRAW = random.Random(5)
ROWS = [[DRAW.choice("pqr"), DRAW.randrange(900), DRAW.randrange(1, 9999) / 100] for _ in range(60)]
BODY = csv_text(ROWS)
TABLE = "g,n,x\n" + BODY
N, X = (sum(row[i] for row in ROWS) for i in (1, 2))


def drawn(pattern):
    return "".join(pattern.format(*row) + "\n" for row in ROWS)


RULE = "+---+-----+-------+\n"
SAME = {
    "details": "Report,Sales\nExported by,Ann\nDate,2024-05-01\n" + TABLE,
    "padded details": "Exported by,Ann,\nRows,60,\n,,\n" + TABLE,
    "details that name a column": "Sorted by,x\n\n" + TABLE,
    "psql": TABLE.replace(",", "|") + "(60 rows)\n",
    "aligned psql": " g | n | x\n---+---+---\n" + drawn(" {} | {:3} | {:5}") + "(60 rows)\n\n",
    "sqlcmd": "g,n,x\n-,----,------\n" + BODY + "\n(60 rows affected)\n",
    "mysql": f"{RULE}| g | n | x |\n{RULE}{drawn('| {} | {} | {} |')}{RULE}60 rows in set\n",
    "Markdown": "| g | n | x |\n|---|--:|--:|\n" + drawn("| {} | {} | {} |"),
    "code fence": f"```csv\n{TABLE}```\n",
    "write.table": '"g" "n" "x"\n' + drawn('"{}" {} {}'),
    "one sum": TABLE + f",{N},\n",
    "pandas margins": TABLE + f"All,{N},{X}\n",
    "rounded sums": TABLE + f",{N},{X + 0.02:.2f}\n",
    "average": TABLE + f"Average,{N / 60:.0f},{X / 60:.2f}\n",
    "currency as a unit": "g,n,x\n,-,$\n" + BODY,
}


@pytest.mark.parametrize("form", SAME)
def test_what_surrounds_a_table_is_passed_over(hornbeam, form):
    clean, data = save(hornbeam, TABLE, "clean.csv"), save(hornbeam, SAME[form])
    assert inspect(hornbeam, data)["columns"] == inspect(hornbeam, clean)["columns"]
    grow(hornbeam, data, target="x")
    assert predict(hornbeam, data) == predict(hornbeam, clean)


LOOK_ALIKES = {
    "a category called Average": TABLE + "Average,7,1.5\n",
    "a person called Max": TABLE + "Max,899,99.5\n",
    "a large last row": TABLE + "p,50000,9000\n",
    "a first row of bounds": "g,n,x\ns,<5,<0.1\n" + BODY,
    "a first row to be decided": "g,n,x\ns,tbd,tbd\n" + BODY,
    "a new first category": "g,h\nrare,v\n" + "p,u\nq,v\n" * 30,
    "names and places": "who,where\n" + "".join(f"w{c},p{c}\n" for c in "abcdefghijklmnopqrst"),
    "few counts that add up": "n\n" + "0\n" * 20 + "1\n1\n1\n3\n",
    "signed numbers that add up": "n\n" + "2\n-2\n" * 5 + "1\n2\n3\n",
    "a sum with a usual label": "n,y\n" + "1,a\n1,b\n" * 5 + "10,a\n",
    "a sum beside an empty column": "n,y\n1,\n1,\n1,\n3,\n",
    "a centered column": "z\n" + "0.75\n-0.75\n" * 5000 + "-0.5\n" * 4 + "2.0\n",
    "years as names": "place,2021,2022,2023\np,1,2,3\nq,4,5,6\n",
    "months as names": "place,2024-01,2024-02\np,1,2\nq,4,5\n",
    "one column of names": "who\nDoe, Jane\nRoe, Rick\nPoe, Ed\n",
    "a negative weight": "w\n5 kg\n7 kg\n(2 kg)\n",
}


@pytest.mark.parametrize("form", LOOK_ALIKES)
def test_look_alike_is_data(hornbeam, form):
    text = LOOK_ALIKES[form]
    assert inspect(hornbeam, save(hornbeam, text))["rows"] == text.count("\n") - 1


def test_own_spelling_of_missing_is_no_unit(hornbeam):
    data = save(hornbeam, "g,n,x\ns,lost,lost\n" + BODY)
    assert inspect(hornbeam, data, "--missing", "lost")["rows"] == 61
    grow(hornbeam, data, "--missing", "lost", target="g")
    assert len(predict(hornbeam, data)) == 61


def test_details_above_two_columns(hornbeam):
    report = inspect(hornbeam, save(hornbeam, "Report,Sales\nBy,Ann\n\nn,x\n1,2\n3,4\n5,6\n"))
    assert (list(report["columns"]), report["rows"]) == (["n", "x"], 3)


@pytest.mark.parametrize("last", [N, "(60 rows)"])
def test_footer_of_one_column(hornbeam, last):
    assert inspect(hornbeam, save(hornbeam, f"n\n{drawn('{1}')}{last}\n"))["rows"] == 60


def test_totals_that_cannot_be_checked_are_refused(hornbeam):
    data = save(hornbeam, "g,n,x\n" + BODY * 3000 + f",{N * 3000},{X * 3000}\n")
    assert "looks like totals" in refusal(hornbeam, "inspect", data)
    assert inspect(hornbeam, data, "--header")["rows"] == 180_001


def test_large_last_row_that_is_less_than_the_sums_is_data(hornbeam):
    data = save(hornbeam, "g,n,x\n" + BODY * 3000 + "s,50000,9000\n")
    report = inspect(hornbeam, data)
    assert (report["rows"], report["notices"]) == (180_001, "")


def test_second_header_above_text_is_refused(hornbeam, examples):
    names, rows = (examples / "tennis.csv").read_text().split("\n", 1)
    data = save(hornbeam, f"{names}\nAussicht,Temperatur,Feuchte,Luft,Spiel\n{rows}")
    grow(hornbeam, examples / "tennis.csv", target="Play")
    for command in (["inspect"], ["train", "--target", "Play"], ["predict", "model"]):
        assert "second header" in refusal(hornbeam, *command, data)
    assert inspect(hornbeam, data, "--header")["rows"] == 15


@pytest.mark.parametrize("mark", ";|,")
@pytest.mark.parametrize("cells", [["a;b", "b;c", "a;b", "a;c"], ["a", "d;e", "b;c;a", "c"] * 3])
def test_one_column_of_lists_is_not_split(hornbeam, cells, mark):
    cells = [cell.replace(";", mark) for cell in cells]
    data = save(hornbeam, "tags\n" + "\n".join(cells) + "\n", "tags.csv")
    report = inspect(hornbeam, data)
    assert (list(report["columns"]), report["rows"]) == (["tags"], len(cells))
    grow(hornbeam, save(hornbeam, {"tags": cells, "y": cells}))
    assert predict(hornbeam, data) == cells


def test_predict_keeps_a_first_row_of_dashes(hornbeam):
    grow(hornbeam, save(hornbeam, TABLE), target="g")
    blank = predict(hornbeam, save(hornbeam, "g,n,x\n,NA,NA\n" + BODY))
    data = save(hornbeam, "g,n,x\n-,-,-\n" + BODY)
    assert len(blank) == 61
    assert predict(hornbeam, data) == blank
    assert "delete it if it is a row of units" in hornbeam("predict", "model", data).stderr


def test_first_row_of_strays_is_never_dropped_at_prediction(hornbeam):
    grow(hornbeam, save(hornbeam, TABLE + "p,lost,lost\n"), target="g")
    data = save(hornbeam, "n,x\nlost,lost\n1,2\n3,4\n")
    assert "--header" in refusal(hornbeam, "predict", "model", data)
    assert len(predict(hornbeam, data, "--header")) == 3


@pytest.mark.parametrize("model", ["tree", "forest", "mlp"])
def test_thousands_points_are_never_taken_for_decimals_at_prediction(hornbeam, model):
    rows = [f"{n * 7 + 99:,};{x};{'ab'[n > 300]}" for _, n, x in ROWS]
    german = "mass;x;y\n" + "\n".join(rows).translate({ord(","): ".", ord("."): ","})
    hornbeam("train", save(hornbeam, german), "--target", "y", "--model", model, "-o", "model")
    one = save(hornbeam, "mass,x,y\n5.750,40,b\n")
    for command in (["predict"], ["evaluate"], ["explain", "--row", 1]):
        assert "--decimal comma" in refusal(hornbeam, *command, "model", one)
    plain = predict(hornbeam, save(hornbeam, "mass,x\n5750,40\n", "plain.csv"))
    assert predict(hornbeam, one, "--decimal", "comma") == plain
    assert predict(hornbeam, save(hornbeam, "mass;x\n5.750;40,5\n")) == plain


def test_three_decimals_of_a_usual_size_need_no_flag(hornbeam):
    grow(hornbeam, save(hornbeam, {"x": [0.5, 1.5, 2.5, 3.5], "y": "aabb"}))
    done = hornbeam("predict", "model", save(hornbeam, "x\n1.250\n3.125\n"))
    assert (done.stdout.split(), done.stderr) == (["prediction", "a", "b"], "")


@pytest.mark.parametrize("model", ["tree", "forest", "mlp"])
def test_fixed_decimals_need_no_flag_and_get_no_notice(hornbeam, model):
    prices = [f"{price:.3f}" for price in (1, 1.2, *range(100, 1000, 50))]
    data = save(hornbeam, {"x": prices, "y": "a" * 10 + "b" * 10})
    assert not inspect(hornbeam, data)["notices"]
    hornbeam("train", data, "--target", "y", "--model", model, "--validation", data, "-o", "model")
    assert predict(hornbeam, data) == predict(hornbeam, data, "--decimal", "point")


def test_small_number_among_fractions_needs_no_flag(hornbeam):
    grow(hornbeam, save(hornbeam, {"x": [0.21, 0.37, 500.25, 700.5, 900.75], "y": "abcde"}))
    assert predict(hornbeam, save(hornbeam, "x\n3.125\n")) == ["b"]


def test_validation_file_is_checked_for_thousands_points(hornbeam):
    data = save(hornbeam, {"x": range(3000, 6000, 100), "y": "a" * 15 + "b" * 15})
    held = save(hornbeam, "x,y\n3.750,a\n5.750,b\n", "held.csv")
    train = ["train", data, "--target", "y", "--model", "tree", "--validation", held]
    line = refusal(hornbeam, *train)
    assert "held.csv" in line and "--decimal comma" in line
    assert hornbeam.json(*train, "--decimal", "comma")["scores"]["accuracy"] == 1


def test_skipping_every_line_names_the_flag(hornbeam):
    assert "--skip-lines" in refusal(hornbeam, "inspect", save(hornbeam, TABLE), "--skip-lines", 99)


@pytest.mark.parametrize("small", [1, 500])
def test_hundreds_beside_points_ask_for_the_decimal_mark(hornbeam, small):
    data = save(hornbeam, "x,y\n" + "950,lo\n" * small + "1.200,hi\n2.500,hi\n")
    assert "--decimal comma" in refusal(hornbeam, "train", data, "--target", "y")
    grow(hornbeam, data, "--decimal", "comma")
    assert predict(hornbeam, save(hornbeam, "x\n2\n2000\n")) == ["lo", "hi"]


def test_bare_numbers_for_percentages_get_a_notice(hornbeam):
    grow(hornbeam, save(hornbeam, {"x": ["12%", "80%"], "y": "ab"}))
    assert "read as 12%" in hornbeam("predict", "model", save(hornbeam, "x\n0.8\n")).stderr


@pytest.mark.parametrize(("flags", "role"), [([], "unreadable"), (["--drop", "blob"], "dropped")])
def test_inspect_gets_past_binary_data(hornbeam, flags, role):
    table = pa.table({"blob": [b"\xff\x00", b"\xfe"], "word": [b"a", b"b"], "y": ["p", "q"]})
    pq.write_table(table, hornbeam.folder / "data.parquet")
    columns = inspect(hornbeam, "data.parquet", *flags)["columns"]
    assert [column["role"] for column in columns.values()] == [role, "feature", "feature"]
    assert "--drop" in refusal(hornbeam, "train", "data.parquet", "--target", "y")


def test_header_flag_settles_one_column_of_pairs(hornbeam):
    data = save(hornbeam, "who\nDoe;Jane\nRoe;Rick\nPoe;Ed\n")
    assert "pass --header" in inspect(hornbeam, data)["notices"]
    assert list(inspect(hornbeam, data, "--header")["columns"]) == ["who"]


def test_text_with_no_header_is_refused_though_its_first_row_repeats(hornbeam):
    data = save(hornbeam, "p,u\nq,u\np,v\np,u\nq,v\n")
    assert "--no-header" in refusal(hornbeam, "inspect", data)


def test_title_above_a_table_with_no_header_names_its_flag(hornbeam):
    data = save(hornbeam, "Sales\n" + BODY)
    assert "--skip-lines" in refusal(hornbeam, "inspect", data, "--no-header")
    assert inspect(hornbeam, data, "--no-header", "--skip-lines", 1)["rows"] == 60


def test_months_with_points_are_not_decimals(hornbeam):
    data = save(hornbeam, "x,y\n12.2023,a\n01.2024,b\n")
    assert "could be a month" in refusal(hornbeam, "train", data, "--target", "y")
    assert inspect(hornbeam, data, "--numeric", "x")["columns"]["x"]["type"] == "number"


@pytest.mark.parametrize(
    ("pattern", "unit"),
    [
        ("RM {}.50", "RM"),
        ("{} miles per hour", "miles per hour"),
        ("Room {}", ""),
        ("v{}.1", ""),
        ("Python 3.{}", ""),
    ],
)
def test_unknown_unit_is_named(hornbeam, pattern, unit):
    notices = inspect(hornbeam, save(hornbeam, {"x": map(pattern.format, range(30))}))["notices"]
    assert f'remove "{unit}"' in notices if unit else not notices
