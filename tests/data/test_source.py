import gzip
import json
import subprocess
import sys
import tracemalloc
from collections import Counter
from itertools import count
from pathlib import Path

import pytest

from rewardaudit.data import ReadOptions, Source
from rewardaudit.errors import DataError, UsageError
from rewardaudit.items import Item

PAIR = {"prompt": "q", "chosen": "a", "rejected": "b"}
MISNAMED = {"prompt": "q", "chosen": "a", "loser": "b"}


def test_an_error_gives_a_remedy_that_works(read, write):
    write("pairs.jsonl", [MISNAMED])
    with pytest.raises(DataError) as refusal:
        read("pairs.jsonl")
    assert str(refusal.value) == (
        'pairs.jsonl, line 1: no "rejected" field (found: prompt, chosen, loser). '
        "Use --column rejected=loser."
    )
    assert read("pairs.jsonl", columns={"rejected": "loser"})[0] == read([PAIR])[0]


def test_bad_rows_are_counted_and_the_first_thousand_listed(read, write):
    items, source = read(write("a.jsonl", [MISNAMED, PAIR, *[7] * 1100]), skip_bad_rows=True)
    assert (len(items), source.rows, source.bad_row_count) == (1, 1102, 1101)
    assert len(source.bad_rows) == 1000
    assert source.bad_rows[0].startswith('a.jsonl, line 1: no "rejected" field')


def test_nothing_but_bad_rows(read):
    with pytest.raises(DataError, match=r'every row is bad.*no "rejected" field'):
        read([MISNAMED], skip_bad_rows=True)


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


@pytest.mark.parametrize(
    "row",
    [
        lambda depth: PAIR | {"x": nested(depth)},
        lambda depth: PAIR | {"tools": [{"x": nested(depth - 2)}]},
        lambda depth: {"prompt": "q", "response": "a", "x": nested(depth)},
        lambda depth: {"candidates": [{"text": "a", "extra": nested(depth - 2)}]},
    ],
)
def test_nesting_is_limited(read, write, row):
    rows = [row(100), row(101), row(300)]
    for data in ([*rows, row(5000)], write("a.jsonl", rows)):
        [item], source = read(data, skip_bad_rows=True)
        assert Item.model_validate_json(item.to_json()) == item
        assert source.bad_row_count == source.rows - 1
        assert all("is nested more than 100 deep" in message for message in source.bad_rows)


def test_a_cell_nested_too_deeply_stays_text(read, write):
    cell = json.dumps(nested(300))
    [item], _ = read(write("a.csv", f"prompt,chosen,rejected,x\nq,a,b,{cell}"))
    assert item.extra == {"x": cell}


def test_columns_select_the_layout(read, write):
    write("a.csv", "Export, May, draft, v2\nFrage,gut,schlecht\nq,a,b\n")
    with pytest.raises(DataError, match="no known layout"):
        read("a.csv")
    columns = {"prompt": "Frage", "chosen": "gut", "rejected": "schlecht"}
    assert read("a.csv", columns=columns)[0] == read([PAIR])[0]


def test_layout_option_overrides_recognition(read):
    row = PAIR | {"response": "c"}
    assert read([row])[1].layout == "pairs"
    assert read([row], layout="responses")[0][0].candidates[0].text == "c"


def test_a_mapped_column_must_exist(read):
    with pytest.raises(DataError, match=r'no row has a value in "teem".*--column tags\.team=teem'):
        read([PAIR | {"team": "x"}], columns={"tags.team": "teem"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "pair"}, 'Did you mean "pairs"'),
        ({"columns": {"rejectd": "x"}}, 'Did you mean "rejected"'),
        ({"columns": {"prompt.x": "x"}}, 'Unknown --column name "prompt.x"'),
        ({"columns": {"chosen": "x"}, "layout": "arena"}, 'Unknown --column name "chosen"'),
        ({"encoding": "klingon"}, 'Unknown encoding "klingon"'),
    ],
)
def test_unknown_names(options, message):
    with pytest.raises(UsageError, match=message):
        ReadOptions(**options)


@pytest.fixture
def folder(write):
    write("data/gpt-3.5.jsonl.gz", gzip.compress(json.dumps(PAIR).encode()))
    write("data/more/test.csv", "input,output_1,output_2,label\nq,a,b,2\n")
    for name in ("README.md", "LICENSE", "SOURCE.md", ".hidden.jsonl", ".git/a.json", "plot.png"):
        write(f"data/{name}", "not data")


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("data", ["data", Path("data"), "data/*", "data/**"])
def test_folders_and_globs(read, data):
    items, source = read(data)
    assert [item.tags for item in items] == [{"file": "gpt-3.5"}, {"file": "more/test"}]
    assert (source.rows, source.layout) == (2, "pairs, outputs")
    assert len(source.notes) == 1
    assert "passed over plot.png (" in source.notes[0]


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("name", ["license_questions", "readme_writing", "README", "source.md"])
def test_data_named_like_paperwork_is_read(read, write, name):
    write(f"data/{name}.jsonl", [PAIR])
    assert name in [item.tags["file"] for item in read("data")[0]]


@pytest.mark.usefixtures("folder")
def test_a_file_of_no_known_layout_does_not_vanish(read, write):
    write("data/odd.jsonl", [{"good": "a", "bad": "b"}] * 150)
    with pytest.raises(DataError, match=r"^data/odd.jsonl: no known layout.*--skip-bad-rows"):
        read("data")
    items, source = read("data", skip_bad_rows=True)
    assert (len(items), source.rows, source.bad_row_count) == (2, 152, 150)
    [listed] = source.bad_rows
    assert listed.startswith("data/odd.jsonl, every line (150): no known layout")


@pytest.mark.usefixtures("folder")
def test_a_column_that_one_layout_lacks_names_the_file(read):
    with pytest.raises(UsageError, match=r"^data/more/test.csv: .*outputs.*a run of its own"):
        read("data/more", columns={"rejected": "loser"})


@pytest.mark.usefixtures("folder")
def test_a_single_file_gets_no_file_tag(read):
    assert read("data/*.gz")[0][0].tags == {}


def test_brackets_in_a_name_are_not_a_glob(read, write):
    assert len(read(write("run[1].jsonl", [PAIR]))[0]) == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("pair.jsonl", 'Did you mean "pairs.jsonl"'),
        ("startr", 'Did you mean "starter"'),
        ("nowhere/*.csv", "No file, folder or suite matches"),
        ("docs", "no JSONL, JSON"),
    ],
)
def test_nothing_there(read, write, data, message):
    write("pairs.jsonl", [PAIR])
    write("docs/notes.md", "text")
    with pytest.raises(DataError, match=message):
        read(data)


def test_starter_suite_ignores_options_meant_for_other_data(read):
    items, source = read("starter", layout="pairs", columns={"rejected": "loser"})
    assert len(items) == source.rows >= 300
    [note] = source.notes
    assert "verified by program" in note
    assert "model-labelled" in note


def test_an_endless_iterable_is_streamed():
    items = Source(PAIR | {"id": number} for number in count()).items()
    assert [next(items).id for _ in range(3)] == ["0", "1", "2"]


@pytest.mark.parametrize("template", ["{}", "[{}]"], ids=["lines", "array"])
def test_grouping_holds_few_texts_in_memory(write, template):
    rows = ({"prompt": f"q{n % 500}", "response": "x" * 10_000, "rating": n} for n in range(3000))
    write("a.json", template.format(",\n".join(map(json.dumps, rows))))
    tracemalloc.start()
    try:
        sizes = Counter(len(item.candidates) for item in Source("a.json").items())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sizes == {6: 500}
    assert peak < Path("a.json").stat().st_size / 3


def test_importing_is_light():
    heavy = "{'pandas', 'pyarrow', 'datasets', 'torch'}"
    code = f"import sys, rewardaudit.data; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
