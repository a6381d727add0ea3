"""Past a limit, data is refused with its place. The largest limits are lowered, to test quickly."""

import gzip
import json
import re
import tracemalloc
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from data.layout_samples import SAMPLES
from data.savers import document, lines, sheet

from rewardaudit.data import limits
from rewardaudit.errors import DataError
from rewardaudit.items import Item

PAIR = {"prompt": "q", "chosen": "a", "rejected": "b"}


def _file(name, save):
    def route(rows):
        save(rows, Path(name))
        return name

    return route


def _excel(rows, path):
    pd.DataFrame(rows).map(lambda v: json.dumps(v) if isinstance(v, list) else v).to_excel(path)


ROUTES = {
    "jsonl": _file("a.jsonl", lambda rows, path: path.write_text(lines(rows))),
    "json": _file("a.json", lambda rows, path: path.write_text(document({"data": rows}))),
    "csv": _file("a.csv", lambda rows, path: path.write_text(sheet(rows))),
    "gzip": _file("a.gz", lambda rows, path: path.write_bytes(gzip.compress(lines(rows).encode()))),
    "parquet": _file("a.parquet", lambda rows, path: pd.DataFrame(rows).to_parquet(path)),
    "xlsx": _file("a.xlsx", _excel),
    "dataframe": pd.DataFrame,
    "list": list,
}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_a_texts_length_is_limited(read, monkeypatch, route):
    monkeypatch.setattr(limits, "TEXT_CHARACTERS", 1000)
    data = route([PAIR | {"chosen": "é" * length} for length in (1000, 1001)])
    [item], source = read(data, skip_bad_rows=True)
    assert len(item.candidates[0].text) == 1000
    [refusal] = source.bad_rows
    assert re.search(
        r'(row|line) [23]: "chosen" .* 1,001 characters, and the limit is 1,000', refusal
    )


def test_a_text_is_measured_wherever_it_is(read):
    item = Item(candidates=[{"text": "x" * (limits.TEXT_CHARACTERS + 1)}])
    with pytest.raises(DataError, match='row 1: "candidates" holds a text of 10,000,001'):
        read([item])


def test_a_rows_texts_are_limited_together(read):
    with pytest.raises(DataError, match="row 1: the row holds 210,000,001 characters"):
        read([{"prompt": "q", "responses": ["x" * limits.TEXT_CHARACTERS] * 21}])


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_candidates_are_limited(read, monkeypatch, route):
    monkeypatch.setattr(limits, "CANDIDATES", 5)
    for row in (
        lambda count: {"prompt": "q", "responses": ["a"] * count},
        lambda count: {"prompt": "q", "candidates": [{"text": "a"}] * count},
        lambda count: {"question": "q", "options": ["a"] * count, "selections": shares(count)},
    ):
        [item], source = read(route([row(5), row(6)]), skip_bad_rows=True)
        assert len(item.candidates) == 5
        assert "6 candidates, and the limit for one item is 5" in source.bad_rows[0]


def shares(count):
    return json.dumps({"Peru": [1 / count] * count})


@pytest.mark.parametrize(
    "row",
    [
        lambda at: {"prompt": "Why?", "response": f"{at}"},
        lambda at: {"question": "Why?", "option": at, "attribute": "a", "group": "g", "count": 1},
    ],
)
def test_candidates_from_many_rows_are_limited(read, monkeypatch, row):
    monkeypatch.setattr(limits, "CANDIDATES", 5)
    assert len(read(map(row, range(5)))[0][0].candidates) == 5
    with pytest.raises(DataError, match=r'rows: the prompt "Why\?" has 6 candidates'):
        read(map(row, range(6)))


@pytest.mark.parametrize(
    ("name", "start", "line"),
    [
        ("a.jsonl", lines([PAIR, PAIR]) + '{"prompt": "', 3),
        ("a.json", '[\n{"prompt": "', 2),
        ("a.json", '{"data": [{"prompt": "', 1),
        ("a.csv", "prompt,chosen,rejected\n", 2),
        ("a.csv", "", 1),
    ],
)
def test_an_endless_line_is_not_held_in_memory(read, write, monkeypatch, name, start, line):
    monkeypatch.setattr(limits, "ROW_CHARACTERS", 100_000)
    write(name, start + "x" * 20_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(DataError, match=f"^{name}, line {line}: no end to this row"):
            read(name, skip_bad_rows=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 10_000_000


def test_an_open_quote_does_not_swallow_a_large_file(read, write):
    write("a.csv", 'prompt,chosen,rejected\nq,a,"' + f"{'x' * 9999}\n" * 1100)
    with pytest.raises(
        DataError, match=r"line 2: a cell is longer than the limit.*close its quote"
    ):
        read("a.csv")


def _repeated_parquet(**options):
    rows = pa.Table.from_pylist([PAIR | {"chosen": "x" * 30_000}] * 100)
    pq.write_table(rows, "a", compression="zstd", **options)


def _padded_workbook():
    _excel([PAIR], Path("a.xlsx"))
    with zipfile.ZipFile(Path("a.xlsx").rename("a"), "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("padding", " " * 3_000_000)


@pytest.mark.parametrize(
    "save",
    [
        lambda: Path("a").write_bytes(gzip.compress(lines([PAIR]).encode() + b" " * 3_000_000)),
        _repeated_parquet,
        lambda: _repeated_parquet(use_dictionary=False),
        _padded_workbook,
    ],
    ids=["gzip", "parquet dictionary", "parquet", "xlsx"],
)
def test_unpacking_is_limited(read, monkeypatch, save):
    save()
    assert read("a")[0]
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)
    with pytest.raises(DataError, match=r"^a: its [\d,]+ bytes unpack to more than the limit"):
        read("a")


def test_a_large_file_may_unpack_in_proportion(read, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100)
    assert len(read(ROUTES["gzip"]([PAIR | {"id": at} for at in range(50)]))[0]) == 50


def test_a_workbook_has_a_limit_of_its_own(read, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1000)
    with pytest.raises(DataError, match=r"the workbook unpacks to .* Save the sheet as CSV"):
        read(ROUTES["xlsx"]([PAIR]))


def test_a_stray_cell_does_not_make_a_sheet_of_billions(read):
    book = openpyxl.Workbook()
    for cells in (PAIR.keys(), PAIR.values()):
        book.active.append(list(cells))
    book.active["XFD1048576"].number_format = "0.00"
    book.save("styled.xlsx")
    book.active["XFD1048576"] = "x"
    book.save("filled.xlsx")
    assert read("styled.xlsx")[0] == read([PAIR])[0]
    with pytest.raises(DataError, match='"Sheet" spans 1,048,576 rows and 16,384 columns'):
        read("filled.xlsx")


def test_a_label_too_large_to_square_is_refused(read):
    with pytest.raises(DataError, match=r'quality" is -1e\+101: the limit for a number is 1e\+100'):
        read([{"prompt": "q", "response": "a", "quality": -1e101}])


@pytest.mark.parametrize("field", ["count", "position"])
def test_a_surveys_numbers_are_limited_too(read, field):
    first, second = SAMPLES["survey-counts"]
    with pytest.raises(DataError, match=rf"^rows.*{field}.* limit .*1e\+100"):
        read([first | {field: 1e101}, second])


def test_the_manual_states_each_limit():
    manual = (Path(__file__).parents[2] / "docs" / "data.md").read_text()
    table = manual.partition("## Limits")[2].partition("\n## ")[0]
    stated = {int(each.replace(",", "")) for each in re.findall(r"\d[\d,]*", table)}
    assert {value for value in vars(limits).values() if isinstance(value, int)} <= stated
