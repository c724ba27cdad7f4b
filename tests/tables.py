"""Writes and reads small CSV tables for tests."""

import csv
import io


def write_csv(path, header, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text)))
