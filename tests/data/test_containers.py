"""The same rows give the same items, whatever holds them."""

import datetime
import gzip
import json
import zipfile
from decimal import Decimal
from pathlib import Path

import datasets
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rewardaudit.data.containers import json_text
from rewardaudit.errors import DataError, UsageError
from rewardaudit.items import Candidate, Item


def turn(role, content):
    return {"role": role, "content": content}


TEXTS = [
    {"id": 1, "prompt": "Agent?", "chosen": "007", "rejected": "NA", "subset": "spy", "votes": 3},
    {"id": 1, "prompt": 'Say "é",\nok', "chosen": "[1, 2]", "rejected": "", "subset": "2024"},
    {"id": 2, "prompt": "None?", "chosen": "null", "rejected": " x ", "meta": {"cost": 0.5}},
]
TEXT_ITEMS = [
    Item(
        id=id_,
        prompt=prompt,
        tags=tags,
        extra=extra,
        candidates=[Candidate(text=chosen, quality=1), Candidate(text=rejected, quality=0)],
    )
    for id_, prompt, chosen, rejected, tags, extra in [
        ("1", "Agent?", "007", "NA", {"subset": "spy"}, {"votes": 3}),
        ("1", 'Say "é",\nok', "[1, 2]", "", {"subset": "2024"}, None),
        ("2", "None?", "null", " x ", {}, {"meta": {"cost": 0.5}}),
    ]
]

OPENING = [turn("system", "Be brief."), turn("user", "What's {6} {7}?")]
CALL = {"type": "function", "function": {"name": "times", "arguments": {"a": 6, "b": 7}}}
TRAJECTORY = [
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    turn("tool", "42"),
    turn("assistant", "42."),
]
CHATS = [{"chosen": OPENING + TRAJECTORY, "rejected": [*OPENING, turn("assistant", "41.")]}]
CHAT_ITEMS = [
    Item(
        prompt=OPENING,
        candidates=[Candidate(messages=TRAJECTORY, quality=1), Candidate(text="41.", quality=0)],
    )
]

OWN_ROWS = [
    {
        "id": "q1",
        "prompt": OPENING,
        "reference": "42",
        "tags": {"subset": "math"},
        "comparisons": [{"model": "judge", "first": 0, "second": 1, "p_first": None}],
        "candidates": [
            {"messages": TRAJECTORY, "correct": True, "scores": {"rm": 1.5, "other": None}},
            {"text": "41", "correct": False, "scores": {"rm": None, "other": -0.5}},
        ],
    }
]


def json_cells(rows):
    return pd.DataFrame(rows).map(lambda v: json.dumps(v) if isinstance(v, list | dict) else v)


WRITERS = {
    "a.jsonl": lambda rows, path: path.write_text("\n".join(map(json.dumps, rows))),
    "a.json": lambda rows, path: path.write_text(json.dumps(rows, indent=2)),
    "lines.json": lambda rows, path: path.write_text("\n".join(map(json.dumps, rows))),
    "array.jsonl": lambda rows, path: path.write_text(json.dumps(rows)),
    "indented.jsonl": lambda rows, path: path.write_text(
        "\n".join(json.dumps(row, indent=1) for row in rows)
    ),
    "wrapped.json": lambda rows, path: path.write_text(json.dumps({"version": 1, "data": rows})),
    "columns.json": lambda rows, path: pd.DataFrame(rows).to_json(path),
    "python-cells.csv": lambda rows, path: pd.DataFrame(rows).to_csv(path, index=False),
    "json-cells.tsv": lambda rows, path: json_cells(rows).to_csv(path, sep="\t", index=False),
    "a.parquet": lambda rows, path: pd.DataFrame(rows).rename(index=str).to_parquet(path),
    "a.xlsx": lambda rows, path: json_cells(rows).to_excel(path, index=False),
}
CASES = pytest.mark.parametrize(
    ("rows", "expected"),
    [(TEXTS, TEXT_ITEMS), (CHATS, CHAT_ITEMS), (OWN_ROWS, [Item(**OWN_ROWS[0])])],
    ids=["texts", "chats", "items"],
)


@CASES
@pytest.mark.parametrize("name", WRITERS)
def test_files_plain_and_gzipped(read, write, name, rows, expected):
    WRITERS[name](rows, Path(name))
    items, source = read(name)
    assert items == expected
    assert (source.name, source.rows, source.notes) == (name, len(rows), [])
    assert read(write(f"{name}.gz", gzip.compress(Path(name).read_bytes())))[0] == expected


def dataset(rows):
    return datasets.Dataset(pa.Table.from_pandas(pd.DataFrame(rows)))


@CASES
@pytest.mark.parametrize(
    ("convert", "name"),
    [
        (iter, "rows"),
        (pd.DataFrame, "dataframe"),
        (json_cells, "dataframe"),
        (lambda rows: dataset(rows).to_pandas(), "dataframe"),
        (lambda rows: dataset(rows).with_format("pandas"), "dataset"),
        (lambda rows: dataset(rows).to_iterable_dataset(), "dataset"),
    ],
)
def test_objects(read, convert, name, rows, expected):
    items, source = read(convert(rows))
    assert (items, source.name) == (expected, name)


def calling(**arguments):
    call = {"type": "function", "function": {"name": "f", "arguments": arguments}}
    turns = [{"role": "assistant", "content": "", "tool_calls": [call]}]
    return {"prompt": "q", "chosen": turns, "rejected": "b", "meta": arguments}


def assert_arguments(items, expected):
    calls = [item.candidates[0].messages[0]["tool_calls"][0] for item in items]
    assert [call["function"]["arguments"] for call in calls] == expected


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "a.parquet"])
def test_null_fields_survive_in_files(read, name):
    WRITERS[name]([calling(a=1, b=None)], Path(name))
    items, _ = read(name)
    assert_arguments(items, [{"a": 1, "b": None}])
    assert items[0].extra == {"meta": {"a": 1, "b": None}}


@pytest.mark.parametrize("convert", [list, pd.DataFrame])
def test_null_fields_survive_in_objects(read, convert):
    assert_arguments(read(convert([calling(a=1, b=None)]))[0], [{"a": 1, "b": None}])


@pytest.mark.parametrize(
    "load",
    [
        str,
        pd.read_parquet,
        lambda name: pd.read_parquet(name, dtype_backend="pyarrow"),
        lambda name: datasets.Dataset(pq.read_table(name)),
    ],
)
def test_the_nulls_that_arrow_pads_with_are_dropped(read, load):
    pq.write_table(pa.Table.from_pylist([calling(a=1), calling(b=2)]), "a.parquet")
    assert_arguments(read(load("a.parquet"))[0], [{"a": 1}, {"b": 2}])


def test_padding_is_dropped_from_arrays_that_numpy_printed(read):
    rows = [{"candidates": [{"text": "a", "features": {name: 1}} for name in "xy"]}]
    dataset(rows).to_pandas().to_csv("a.csv", index=False)
    assert read("a.csv")[0] == read(rows)[0]


def test_items_pass_through(read):
    assert read(CHAT_ITEMS)[0] == CHAT_ITEMS


def test_numpy_arrays_printed_into_csv_cells(read):
    chats = {side: [*OPENING, turn("assistant", side)] for side in ("chosen", "rejected")}
    dataset([chats]).to_pandas().to_csv("a.csv", index=False)
    assert "}\n {" in Path("a.csv").read_text()
    assert read("a.csv")[0] == read([chats])[0]


def test_cells_are_never_evaluated(read, write):
    code = "[open('ran', 'w')]"
    [item], _ = read(write("a.csv", f'prompt,chosen,rejected,notes\nq,"{code}",b,"{code}"'))
    assert (item.candidates[0].text, item.extra) == (code, {"notes": code})
    assert not Path("ran").exists()


def test_unmapped_values_become_json(read):
    pair = {"prompt": "q", "chosen": "a", "rejected": "b"}
    row = {
        "day": datetime.date(2024, 5, 1),
        "blob": b"\xff\x00",
        "word": b"hi",
        "price": Decimal("1.50"),
        "vector": np.array([1.0, np.nan]),
        "gap": float("nan"),
    }
    extra = {"day": "2024-05-01", "blob": "/wA=", "word": "hi", "price": 1.5, "vector": [1.0, None]}
    pq.write_table(pa.Table.from_pylist([pair | row]), "a.parquet")
    assert read("a.parquet")[0][0].extra == extra
    assert read(pd.DataFrame([pair | row | {"when": pd.NaT, "n": pd.NA}]))[0][0].extra == extra


def test_a_named_index_is_a_column(read):
    assert read(pd.DataFrame(TEXTS).set_index("id"))[0] == TEXT_ITEMS


@pytest.mark.parametrize("chunk", [3, 7, 50])
def test_json_arrays_are_read_across_chunk_boundaries(read, write, monkeypatch, chunk):
    monkeypatch.setattr(json_text, "_CHUNK", chunk)
    assert read(write("a.json", json.dumps(TEXTS, indent=1)))[0] == TEXT_ITEMS


def test_workbook_sheet_is_chosen_by_its_header_and_merged_prompts_are_filled(read):
    book = openpyxl.Workbook()
    book.active.title = "About"
    book.active.append(["Made by", "us"])
    sheet = book.create_sheet("Ratings")
    for cells in [["Ratings"], [], ["prompt", "response", "quality"], ["q", 4, 1], [None, 4.5, 0]]:
        sheet.append(cells)
    sheet.merge_cells("A4:A5")
    book.save("a.xlsx")
    [item], source = read("a.xlsx")
    assert [candidate.text for candidate in item.candidates] == ["4", "4.5"]
    assert source.notes == [
        'a.xlsx: read the sheet "Ratings", and not "About".',
        "a.xlsx: the header is row 3; what is above it was not read.",
    ]


def save_sheet(*rows):
    book = openpyxl.Workbook()
    book.active["A1"] = "=1+1"  # On a sheet that is not read.
    sheet = book.create_sheet("Data")
    for cells in rows:
        sheet.append(cells)
    book.save("a.xlsx")


def test_failed_cells_are_not_empty_responses(read):
    save_sheet(
        [],
        [None, "prompt", "chosen", "rejected"],
        [None, "q", "a", None],
        [None, "q", "a", "#N/A"],
        [None, "q", "=1+1", "b"],
        [None, "=B3", "=C3", "=D3"],
    )
    [item], source = read("a.xlsx", skip_bad_rows=True)
    assert [candidate.text for candidate in item.candidates] == ["a", ""]
    assert [message.split(". ")[0] for message in source.bad_rows] == [
        'a.xlsx, row 4: "rejected" is "#N/A", which is a spreadsheet error',
        'a.xlsx, row 5: "chosen" is "=1+1", which is a formula with no stored value',
        'a.xlsx, row 6: "chosen" is "=C3", which is a formula with no stored value',
    ]


def test_failed_cells_beside_the_texts(read):
    header = ["prompt", "response", "quality", "cost"]
    save_sheet(header, ["q", "a", "#N/A", "#REF!"], ["q", "b", "#DIV/0!", 1])
    [item], source = read("a.xlsx", skip_bad_rows=True)
    assert item == Item(prompt="q", candidates=[Candidate(text="a")])
    assert 'row 2: "cost" is a spreadsheet error' in source.notes[-1]
    assert 'row 3: "quality" is "#DIV/0!"' in source.bad_rows[0]


def test_calculated_formulas_are_values(read):
    save_sheet(["prompt", "chosen", "rejected"], ["q", "=1+1", "=T(0)"])
    with zipfile.ZipFile("a.xlsx") as old, zipfile.ZipFile("b.xlsx", "w") as new:
        for name in old.namelist():
            xml = old.read(name).replace(b"<v />", b"<v/>").replace(b"<v></v>", b"<v/>")
            xml = xml.replace(b"1+1</f><v/>", b"1+1</f><v>2</v>")
            new.writestr(name, xml.replace(b'r="C2"', b'r="C2" t="str"'))
    assert [candidate.text for candidate in read("b.xlsx")[0][0].candidates] == ["2", ""]


def test_other_workbooks_say_that_failed_cells_go_unseen(read):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, cells))}</table:table-row>"
        for cells in (["prompt", "chosen", "rejected"], "qab")
    )
    with zipfile.ZipFile("a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<table:table table:name="S">{rows}</table:table>')
    [item], source = read("a.ods")
    assert item.prompt == "q"
    assert "count as empty cells" in source.notes[0]


@pytest.fixture
def hub(write, offline_hub):
    write("org/name/texts/train.jsonl", TEXTS[:2])
    write("org/name/texts/test.jsonl", TEXTS[:1])
    write("org/name/other/train.jsonl", TEXTS[2:])
    configs = "- {config_name: texts, data_dir: texts, default: true}\n"
    configs += "- {config_name: other, data_dir: other}\n"
    write("org/name/README.md", f"---\nconfigs:\n{configs}---\n")


@pytest.mark.usefixtures("hub")
def test_hub_configs_and_splits(read):
    assert read("hf:org/name@test")[0] == TEXT_ITEMS[:1]
    assert read("hf:org/name:texts@train")[0] == TEXT_ITEMS[:2]
    assert read("hf:org/name:other")[0] == TEXT_ITEMS[2:]


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize(
    ("spec", "error", "message"),
    [
        ("hf:org/name", DataError, r"several splits \(train, test\).*hf:org/name@test"),
        ("hf:org/name@dev", DataError, 'cannot be loaded.*Unknown split "dev"'),
        ("hf:org/name:nope", DataError, "cannot be loaded.*nope"),
        ("hf:", UsageError, "Write it as hf:org/name"),
    ],
)
def test_hub_errors(read, spec, error, message):
    with pytest.raises(error, match=message):
        read(spec)


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (TEXTS[0], UsageError, "from a dict"),
        (
            datasets.DatasetDict(train=dataset(TEXTS)),
            UsageError,
            "one split of the data set: train",
        ),
        (["text"], DataError, "rows, row 1: this is a str"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), DataError, 'two columns are called "a"'),
    ],
)
def test_objects_that_are_not_rows(read, data, error, message):
    with pytest.raises(error, match=message):
        read(data)
