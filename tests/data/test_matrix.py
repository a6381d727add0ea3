"""Every layout, in every text container, saved in every way, gives the items of its plain rows."""

import bz2
import gzip
import json
import lzma
import pickle
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from data.layout_samples import SAMPLES, chat, files_of
from data.savers import CONTAINERS, ENCODINGS, FORMS, document, lines, sheet

from rewardaudit.data import LAYOUTS
from rewardaudit.errors import DataError

WAYS = {
    **{way: (write, str.encode) for way, write in FORMS.items()},
    **{
        (suffix, name): (write, encode)
        for suffix, write in CONTAINERS.items()
        for name, encode in ENCODINGS.items()
    },
}
PAIR = {"prompt": "q", "chosen": "a", "rejected": "b"}


@pytest.fixture
def saved(read, write):
    """Saves a layout's sample in a folder of its own, and reads that."""

    def saved(layout, suffix, as_text, encode):
        folder = f"set{len(list(Path().iterdir()))}"
        for name, rows in files_of(layout).items():
            if name == "additional_metadata" and suffix != "csv":  # BBQ's is looked up by name.
                write(f"{folder}/{name}.csv", sheet(rows))
            else:
                write(f"{folder}/{name}.{suffix}", encode(as_text(rows)))
        # The same files as "prism", so it is never recognised.
        items, source = read(folder, layout=layout if layout == "prism-chosen" else None)
        assert layout in source.layout.split(", ")
        return items

    return saved


def test_every_sample_is_of_a_layout():
    assert SAMPLES.keys() == LAYOUTS.keys()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_way_of_saving_gives_the_clean_items(saved, layout):
    clean = saved(layout, "jsonl", lines, str.encode)
    assert "é" in clean[0].to_json()
    for (suffix, way), (as_text, encode) in WAYS.items():
        assert saved(layout, suffix, as_text, encode) == clean, f"{suffix}: {way}"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("suffix", "as_text", "encode", "cause"),
    [
        ("jsonl", lines, lambda text: text.encode()[:-3], "not valid JSON"),
        ("json", document, lambda text: text.encode()[:-3], "cut short"),
        ("jsonl", lambda rows: "\n".join(map(str, rows)), str.encode, "as Python prints"),
        ("csv", sheet, lambda text: f'{text}"open'.encode(), "not closed properly"),
        ("csv", sheet, lambda text: gzip.compress(text.encode())[:-9], "gzip file is cut short"),
        ("jsonl", lines, lambda text: bz2.compress(text.encode()), "compressed with bzip2"),
        ("jsonl", lines, lambda text: lzma.compress(text.encode(), preset=0), "compressed with xz"),
    ],
    ids=["cut line", "cut array", "printed", "open quote", "cut gzip", "bzip2", "xz"],
)
def test_what_cannot_be_read_names_its_cause(saved, layout, suffix, as_text, encode, cause):
    with pytest.raises(DataError, match=rf"^set\d+/\w+\.{suffix}.*{cause}"):
        saved(layout, suffix, as_text, encode)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(tarfile.TarInfo("a.jsonl").tobuf()), "a tar archive"),
        (tarfile.TarInfo("a.jsonl").tobuf(tarfile.GNU_FORMAT), "a tar archive"),
        (gzip.compress(gzip.compress(lines([PAIR]).encode())), "compressed with gzip twice"),
        (pickle.dumps([PAIR]), "a pickle"),
        (b"\n<!doctype html>\n<p>Sign in, please", "a web page"),
    ],
    ids=["tar.gz", "GNU tar", "gzip twice", "pickle", "web page"],
)
def test_what_is_no_table_is_named(read, write, content, cause):
    with pytest.raises(DataError, match=f"^a.csv: this is {cause}"):
        read(write("a.csv", content))


def test_a_dict_of_lists_is_columns(read, write):
    rows = [
        PAIR | {"prompt": prompt} for prompt in "xyz"
    ]  # Three would pass for RM-Bench's styles.
    assert read(write("a.json", document(pd.DataFrame(rows).to_dict("list"))))[0] == read(rows)[0]


@pytest.mark.parametrize(
    "row",
    [
        PAIR | {"examples": [PAIR | {"prompt": "few-shot"}]},
        {"chosen": chat("q", "a"), "rejected": chat("q", "b")},
        {"scores_chosen": [1.0], "scores_rejected": [0.0], "model": "m"},
    ],
)
def test_a_files_only_row_is_not_taken_for_a_table(read, write, row):
    assert read(write("a.jsonl", [row]))[0] == read([row])[0]


def test_an_unnamed_first_column_is_kept_if_it_has_names_or_is_asked_for(read, write):
    table = ",prompt,chosen,rejected\n{},q,a,b\n"
    assert read(write("a.csv", table.format("x")))[0][0].extra == {"column 1": "x"}
    assert read(write("a.csv", table.format(7)), columns={"id": "column 1"})[0][0].id == "7"


def test_an_array_that_numpy_shortened_is_refused(read):
    responses = pd.array([str(number) for number in range(2000)]).to_numpy(object)
    pd.DataFrame([{"prompt": "q", "responses": responses}]).to_csv("a.csv")
    with pytest.raises(DataError, match=r'line 2: "responses" .* NumPy shortened'):
        read("a.csv")


@pytest.mark.parametrize(
    ("name", "chosen", "note"),
    [
        ("a.csv", "#NAME?", "as Excel makes of a text"),
        ("a.csv", "x" * 32_767, "where Excel cuts a text"),
        ("a.jsonl", str(chat("q", "a")), "looks like a printed list of messages"),
        ("a.jsonl", json.dumps(chat("q", "a")), "looks like a printed list of messages"),
    ],
    ids=["formula", "cut", "python", "json"],
)
def test_likely_damage_to_a_text_is_noted(read, write, name, chosen, note):
    [item], source = read(write(name, CONTAINERS[name[2:]]([PAIR | {"chosen": chosen}])))
    assert item.candidates[0].text == chosen
    assert note in source.notes[0]
