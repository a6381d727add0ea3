"""Whatever is written is read back, and whatever is read gives items or an error that we wrote."""

import gzip
import io
import json
import math
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from data.layout_samples import SAMPLES, files_of
from data.savers import CONTAINERS, FORMS, lines
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from rewardaudit.data import LAYOUTS, Source
from rewardaudit.data.values import as_number, parse_structure
from rewardaudit.errors import DataError
from rewardaudit.items import Candidate, Item


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # Shrinking takes minutes, and the examples are small as they are.
        # Each example writes its files afresh, so the scratch folder can be shared.
        suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
    )


texts = st.text("\",;|\t\n\r \\'[]{}:NA1é\u2028\ufeff\U0001f600", max_size=8)
numbers = st.floats(-1e100, 1e100)
keys = texts | st.sampled_from(["role", "content", "text", "scores", "quality", "tags", "turn"])
ODD = [
    None,
    True,
    10**400,
    1e308,
    math.nan,
    -1,
    0,
    0.5,
    "",
    "[]",
    "inf",
    "²",
    [],
    [[None]],
    {"a": [1]},
]


def nestings(leaves):
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=6,
    )


json_values = nestings(st.none() | st.booleans() | st.integers(-(10**9), 10**9) | numbers | texts)
any_values = nestings(st.sampled_from(ODD) | texts)
messages = st.lists(
    st.fixed_dictionaries({"role": st.sampled_from(["user", "assistant"]), "content": texts}),
    min_size=1,
    max_size=3,
)
candidates = st.builds(
    Candidate,
    text=texts,
    quality=st.none() | numbers,
    correct=st.none() | st.booleans(),
    extra=json_values,
    scores=st.dictionaries(texts, st.none() | numbers, max_size=2),
)
items = st.builds(
    Item,
    prompt=st.none() | texts | messages,
    extra=json_values,
    candidates=st.lists(candidates, min_size=1, max_size=3),
)


def items_or_refusal(data):
    """Items must also survive the store, which keeps them as JSON."""
    with suppress(DataError):
        for item in Source(data).items():
            Item.model_validate_json(item.to_json())


@seeded(40)
@given(st.lists(items, min_size=1, max_size=3))
def test_an_item_file_is_read_back(read, write, written):
    assert read(write("a.jsonl", "".join(f"{item.to_json()}\n" for item in written)))[0] == written


@seeded(120)
@given(
    st.sampled_from(list(FORMS)), st.lists(st.tuples(texts, texts, texts), min_size=1, max_size=3)
)
def test_any_text_is_read_back_from_any_form(read, write, form, triples):
    if form[0] in ("csv", "tsv"):  # Python's writer leaves a lone one unquoted, which is refused.
        triples = [[text.replace("\r", "\r\n") for text in triple] for triple in triples]
    rows = [{"prompt": f"{p}?", "chosen": a, "rejected": b} for p, a, b in triples]
    found, _ = read(write(f"a.{form[0]}", FORMS[form](rows)))
    assert [[item.prompt, *(each.text for each in item.candidates)] for item in found] == [
        list(row.values()) for row in rows
    ]


@seeded(80)
@given(st.lists(json_values, max_size=3), st.sampled_from([json.dumps, repr]))
def test_a_list_in_a_cell_is_read_back(value, spell):
    assert parse_structure(spell(value)) == value


@seeded(60)
@given(st.lists(texts, max_size=5) | st.lists(st.integers(-999, 999)) | st.lists(st.booleans()))
def test_an_array_in_a_cell_is_read_back(value):
    array = np.array(value, object if str in map(type, value) else None)
    assert parse_structure(str(array)) == value
    if value:
        assert parse_structure(str({"key": array})) == {"key": value}


@seeded(60)
@given(numbers, st.sampled_from(".,"))
def test_a_number_is_read_back_with_either_mark(number, mark):
    assert as_number(repr(number).replace(".", mark), mark) == number


def spoil(random, value):
    """With one part, at any depth, removed or replaced."""
    if not value or not isinstance(value, list | dict) or random.random() < 0.2:
        return random.choice(ODD)
    copy = value.copy()
    key = random.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if random.random() < 0.2:
        del copy[key]
    else:
        copy[key] = spoil(random, copy[key])
    return copy


@pytest.mark.parametrize("layout", LAYOUTS)
@seeded(25)
@given(st.randoms(use_true_random=True))
def test_any_value_in_any_field_gives_items_or_a_refusal(write, layout, random):
    files = files_of(layout)
    spoilt = random.choice(list(files))
    for name, rows in files.items():
        first = spoil(random, rows[0]) if name == spoilt else rows[0]
        write(f"set/{name}.jsonl", lines([first, *rows[1:]]))
    items_or_refusal("set")


@cache
def sound_file(suffix):
    rows = SAMPLES["responses"]
    if suffix in CONTAINERS:
        return CONTAINERS[suffix](rows).encode()
    if suffix == "gz":
        return gzip.compress(lines(rows).encode(), mtime=0)
    file = io.BytesIO()
    frame = pd.DataFrame(rows)
    frame.to_parquet(file) if suffix == "parquet" else frame.to_excel(file)
    return file.getvalue()


@pytest.mark.parametrize("suffix", [*CONTAINERS, "gz", "parquet", "xlsx"])
@seeded(40)
@given(st.randoms(use_true_random=True), st.binary(max_size=6), st.integers(0, 6), st.booleans())
def test_a_damaged_file_gives_items_or_a_refusal(suffix, random, junk, lost, keeps_length):
    sound = sound_file(suffix)
    at = random.randrange(len(sound))
    Path(f"a.{suffix}").write_bytes(
        sound[:at] + junk + sound[at + (len(junk) if keeps_length else lost) :]
    )
    items_or_refusal(f"a.{suffix}")


@seeded(100)
@given(
    st.sampled_from(["csv", "json"]),
    st.binary() | texts.map(str.encode) | any_values.map(lambda value: json.dumps(value).encode()),
)
def test_any_file_gives_items_or_a_refusal(write, suffix, content):
    items_or_refusal(write(f"a.{suffix}", content))
