"""What commands print does not mislead."""

import re

import pytest


@pytest.fixture
def train(hornbeam, examples):
    def run(*flags):
        table = examples / "penguins.csv"
        return hornbeam("train", table, "--target", "species", *flags, "-o", "m")

    return run


def test_validating_on_the_training_table_is_labelled(train, examples):
    done = train("--model", "tree", "--validation", examples / "penguins.csv")
    assert "the training table itself" in done.stdout
    assert "a table of 344 rows" in done.stderr


def test_the_alpha_shown_is_the_one_given(train):
    assert "(alpha 0.1000)" in train("--model", "tree", "--ccp-alpha", "0.1").stdout


def test_a_forests_thresholds_have_no_rounding_noise(hornbeam, train):
    train()
    rules = hornbeam("show", "m", "--format", "rules").stdout
    assert re.search(r"<= \d+\.\d", rules)
    assert not re.search(r"\.\d{6}", rules)


def test_a_perceptron_lists_its_main_columns_when_asked(hornbeam, train, examples):
    train("--model", "perceptron")
    text = hornbeam("explain", "m", examples / "penguins.csv", "--row", 4, "--top", 2).stdout
    assert "What each column adds to the sum" in text


def test_a_name_that_promises_another_format_is_refused(hornbeam, train, examples, tmp_path):
    train("--model", "tree")
    table = examples / "penguins.csv"
    for command, name in [
        (("show", "m"), "tree.PNG"),
        (("explain", "m", table, "--row", 1), "row.csv"),
        (("compare", table, "--target", "sex"), "scores.csv"),
    ]:
        assert name in hornbeam(*command, "-o", name, status=2).stderr
        assert not (tmp_path / name).exists()
