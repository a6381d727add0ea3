"""The ways in which people and their tools write rows as text, and text as bytes."""

import csv
import gzip
import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa


def lines(rows, **options):
    return "".join(json.dumps(row, ensure_ascii=False, **options) + "\n" for row in rows)


def document(value):
    return json.dumps(value, ensure_ascii=False, indent=2)


def _spelled(value, decimal_mark):
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, bool):
        return str(value).upper()
    return str(value).replace(".", decimal_mark) if isinstance(value, float) else value


def sheet(rows, decimal_mark=".", above=(), **dialect):
    """As a spreadsheet exports it."""
    text = io.StringIO()
    cells = [[_spelled(value, decimal_mark) for value in row.values()] for row in rows]
    csv.writer(text, **dialect).writerows([*above, list(rows[0]), *cells])
    return text.getvalue()


def _numpy_scalars(value):
    if isinstance(value, list):
        return [np.array(each)[()] if isinstance(each, int | float) else each for each in value]
    return value


def _pandas_json(orient):
    return lambda rows: pd.DataFrame(rows).to_json(orient=orient)


def _twice_through_pandas(rows):
    once = io.StringIO(pd.DataFrame(rows).to_csv())
    return pd.read_csv(once, dtype=str, keep_default_na=False).to_csv()


CONTAINERS = {
    "jsonl": lines,
    "json": document,
    "csv": lambda rows: sheet(rows, lineterminator="\n"),
    "tsv": lambda rows: sheet(rows, lineterminator="\n", delimiter="\t"),
}

FORMS = {
    **{(suffix, "plain"): write for suffix, write in CONTAINERS.items()},
    ("jsonl", "indented"): lambda rows: lines(rows, indent=2),
    ("jsonl", "escaped, with blank lines"): lambda rows: "\n\n".join(map(json.dumps, rows)),
    ("json", "wrapped"): lambda rows: document({"version": 1, "data": rows}),
    ("json", "pandas' records"): _pandas_json("records"),
    ("json", "pandas' columns"): _pandas_json("columns"),
    ("json", "pandas' index"): _pandas_json("index"),
    ("json", "pandas' split"): _pandas_json("split"),
    ("json", "pandas' table"): _pandas_json("table"),
    ("csv", "pandas' index and Python's lists"): lambda rows: pd.DataFrame(rows).to_csv(),
    ("csv", "pandas' index, twice"): _twice_through_pandas,
    ("csv", "NumPy's arrays"): lambda rows: pa.Table.from_pylist(rows).to_pandas().to_csv(),
    ("csv", "NumPy's scalars"): lambda rows: pd.DataFrame(rows).map(_numpy_scalars).to_csv(),
    ("csv", "Excel"): sheet,
    ("csv", "European Excel"): lambda rows: sheet(rows, ",", delimiter=";"),
    ("csv", "a title"): lambda rows: sheet(rows, above=[["Export of May"], []]),
    ("csv", "pipes, all quoted"): lambda rows: sheet(rows, delimiter="|", quoting=csv.QUOTE_ALL),
}


def _windows_line_ends(text):
    """Not within a quoted cell, where the line end is part of the text."""
    if text.startswith(("{", "[")):
        return text.replace("\n", "\r\n")
    parts = text.split('"')
    parts[::2] = [part.replace("\n", "\r\n") for part in parts[::2]]
    return '"'.join(parts)


ENCODINGS = {
    "a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "CRLF": lambda text: _windows_line_ends(text).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}
