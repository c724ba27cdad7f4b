"""Rows and cells that could be read in two ways are read right, or named in a notice."""

import pytest

from reading import grow, inspect, parse_csv, save

ROWS = "g,x,y\na,1,10.5\nb,2,20.5\nc,3,30.5\n"


@pytest.mark.parametrize(
    "text",
    [
        ROWS + "Total,6,61.5\nSource: the survey,,\n",
        ROWS + "Total,6,61.5\nAverage,2,20.5\n",
        ROWS.replace("a,1", "Total Care,1") + "Total,6,61.5\n",
    ],
)
def test_a_total_goes_with_what_follows_it(hornbeam, text):
    assert inspect(hornbeam, save(hornbeam, text))["rows"] == 3


def test_products_named_after_a_year_are_not_dates(hornbeam):
    data = save(hornbeam, "car\n2009 Audi A4\n2005 Mazda 3\n2010 Mazda 6\n")
    assert not inspect(hornbeam, data)["notices"]


def test_a_last_row_that_is_only_called_average_is_data(hornbeam):
    assert inspect(hornbeam, save(hornbeam, ROWS + "Average,7,1.5\n"))["rows"] == 4


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (ROWS.replace("y\n", "y\nTotal,6,61.5\n"), '"Total" in row 1'),
        (ROWS + "a Total,6,61.5\nd,4,1.5\n", '"a Total" in row 4'),
        ("x,y\n1.200 €,hi\n2.500 €,hi\n", "--decimal comma"),
        ("x\ty\n1.200\thi\n2.500\thi\n", "--decimal comma"),
        ("x\n3. März 2024\n7. Mai 2024\n9. Mai 2024\n", "looks like dates"),
        ("x\nlow\nlow.\nhigh\n", "differ only in a last period"),
        ("x\nJan-24\nFeb-24\nMar-24\n", "looks like dates"),
        ("x\n" + "".join(f"2024-01-0{i} 10:00 IST\n" for i in "123"), "any time zone as +05:30"),
        ('n,x,y\nA,1,a\n",2,a\nB,3,b\n",4,b\nC,5,a\n', "whole rows inside 1 quoted cell"),
        ("x,y\n50kg,a\n55kg,a\n90kg,b\n100kg,b\n", "--numeric"),
        ("x,y\n23/01/05,a\n23/12/20,a\n24/01/03,b\n", "if the year comes first"),
    ],
)
def test_a_doubt_is_named(hornbeam, text, named):
    assert named in inspect(hornbeam, save(hornbeam, text))["notices"]


@pytest.mark.parametrize(
    ("train", "rows"),
    [
        (
            "brand,x,y\nTotal,1,a\nShell,2,b\nTotal,3,a\nBP,4,b\n",
            "brand,x\nShell,2\nBP,4\nTotal,3\n",
        ),
        ("u,v,y\n1,2,a\nmany,big,b\n2,1,a\nmany,big,b\n", "u,v\nmany,big\n1,2\n2,1\n"),
    ],
)
def test_predict_keeps_a_row_with_a_category_that_the_model_knows(hornbeam, train, rows):
    names = rows.split("\n")[0].removesuffix(",x")
    grow(hornbeam, save(hornbeam, train), "--categorical", names)
    output = hornbeam("predict", "model", save(hornbeam, rows, "rows.csv")).stdout
    assert len(parse_csv(output)) == 4
