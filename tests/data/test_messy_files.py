"""Files as people save them read like clean ones, or are refused with the cause."""

import gzip
import json

import pytest

from rewardaudit.errors import DataError

CLEAN = (
    "prompt,response,quality,subset\n"
    'Où est le café?,"Près de l\u2019église, à côté",3.5,chat\n'
    "Où est le café?,NA,1,chat\n"
)
SEMICOLONS = (
    "prompt;response;quality;subset\n"
    "Où est le café?;Près de l\u2019église, à côté;3,5;chat\n"
    "Où est le café?;NA;1;chat\n"
)
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)
PAIR = '{"prompt": "q", "chosen": "a", "rejected": "b"}\n'
MESSY = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without bom": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": SEMICOLONS,
    "sep line": f"sep=;\n{SEMICOLONS}",
    "tabs": SEMICOLONS.replace(";", "\t"),
    "header case": f" Prompt ,RESPONSE,Quality,Subset\n{FIRST}{SECOND}",
    "blank rows": f"\n{HEADER}\n{FIRST},,,\n{SECOND}\n",
    "title": f"Ratings, May, by team, final, v2\n\n{CLEAN}",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "joined files": f"\ufeff{HEADER}{FIRST}\ufeff{HEADER}{SECOND}",
}


@pytest.mark.parametrize("form", MESSY)
def test_messy_csv(read, write, form):
    [item], source = read(write("a.csv", MESSY[form]))
    assert (item.prompt, item.tags, item.extra) == ("Où est le café?", {"subset": "chat"}, None)
    assert [(c.text, c.quality) for c in item.candidates] == [
        ("Près de l\u2019église, à côté", 3.5),
        ("NA", 1),
    ]
    assert source.rows == 2


def test_a_guessed_encoding_is_noted_and_can_be_overridden(read, write):
    late = write("a.jsonl", (PAIR * 2000 + PAIR.replace("q", "déjà vu, garçon")).encode("cp1252"))
    items, source = read(late)
    assert items[-1].prompt == "déjà vu, garçon"
    assert "read as cp1252" in source.notes[0]
    greek = write("b.jsonl", PAIR.replace("q", "ψ").encode("cp1253"))
    items, source = read(greek, encoding="cp1253")
    assert (items[0].prompt, source.notes) == ("ψ", [])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("It\u2019s", "cp1252"),
        ("£5", "cp1252"),
        ("5 \xd7 3 ÷ 2", "cp1252"),
        ("10 µm ± 2°", "cp1252"),
        ("©®™", "cp1252"),
        ("Сегодня очень хорошая погода и мы идём гулять", "cp1251"),
        ("こんにちは、今日は天気がいいですね", "shift_jis"),
    ],
)
def test_a_little_text_is_enough_to_guess_from(read, write, text, encoding):
    [item], _ = read(write("a.csv", f"prompt,chosen,rejected\n{text},a,b\n".encode(encoding)))
    assert item.prompt == text


def test_one_damaged_character_spoils_only_its_row(read, write):
    sound = PAIR.replace("q", "été").encode()
    items, source = read(write("a.jsonl", sound + sound[:13] + b"\n" + sound), skip_bad_rows=True)
    assert [item.prompt for item in items] == ["été", "été"]
    assert source.bad_rows[0].startswith("a.jsonl, line 2: the byte 0xC3 does not fit")


@pytest.mark.parametrize("template", ["{}", "[{}]"])
def test_lone_surrogates_are_replaced(read, write, template):
    text = template.format(PAIR.replace("q", r"\ud83d\ude00 \ud83d"))
    [item], source = read(write("a.json", text))
    assert json.loads(item.to_json())["prompt"] == "\U0001f600 \ufffd"
    assert "line 1: half of a character" in source.notes[0]


@pytest.mark.parametrize("other", ["CAFÉ", "café.", "cafe\u0301"])
def test_a_tag_typed_in_two_ways_is_noted(read, other):
    items, source = read([json.loads(PAIR) | {"topic": tag} for tag in ("café", "tea", other)])
    assert items[2].tags == {"topic": other}
    [note] = source.notes
    assert all(f'"{text}"' in note for text in ("topic", "café", other))
    assert "tea" not in note


def test_a_role_may_have_spaces_around_it(read):
    [item], _ = read([json.loads(PAIR) | {"prompt": [{"role": " User ", "content": "q"}]}])
    assert item.prompt == "q"


def test_huge_cells_and_odd_characters(read, write):
    long = "word\u2028" * 100_000
    [item], _ = read(write("a.csv", f'prompt,chosen,rejected\nq\0,"{long}","a\r\nb"\n'))
    assert [item.prompt, *(c.text for c in item.candidates)] == ["q\0", long, "a\r\nb"]


def test_tabs_without_quoting_keep_their_quotes(read, write):
    [item], _ = read(write("a.tsv", 'prompt\tchosen\trejected\nq\t"Hi," he said\t"open\n'))
    assert [c.text for c in item.candidates] == ['"Hi," he said', '"open']


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (";", ["1,234", "1.234,5", "0,125", "\u22122"], [1.234, 1234.5, 0.125, -2]),
        (";", ["1.234", "0.5"], [1.234, 0.5]),
        (",", ["1.234", '"1,234.5"', "1e-3", "n/a", "TRUE"], [1.234, 1234.5, 0.001, None, 1]),
    ],
)
def test_numbers(read, write, separator, cells, expected):
    rows = [("prompt", "response", "quality"), *(("q", "a", cell) for cell in cells)]
    [item], _ = read(write("a.csv", "\n".join(map(separator.join, rows))))
    assert [candidate.quality for candidate in item.candidates] == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "prompt;response;rating\nq;a;1.234", 'line 2: "rating".*Write 1,234 or 1234'),
        ("a.csv", 'prompt,response,rating\nq,a,"1,234"', "Write 1.234 or 1234"),
        ("a.csv", 'prompt,response,rating\n"q\nq",a,1\nq,a,good', "line 4: .*not a number"),
        ("a.csv", "prompt,chosen,rejected\nq,a, b,c", "line 2: 4 cells under 3 headers"),
        ("a.csv", "prompt,chosen,rejected\nq,a", 'line 2: no "rejected" field'),
        ("a.csv", 'prompt,chosen,rejected\nq,a,b\nq,"a,b\nq,a,b\n', "line 3: a quoted cell"),
        ("a.csv", "prompt,chosen,chosen\nq,a,b", 'line 1: 2 columns are called "chosen"'),
        ("a.csv", "prompt,response,rating\nq,a,1\nTotal,,1", "line 3: .*row of totals"),
        ("a.csv", "chosen,rejected\n\"[{'role': 'user', 'cont\",b", "cut-off list of messages"),
        ("a.csv", "prompt,chosen,rejected\n", "a.csv: no rows"),
        ("a.csv", "prompt,chosen,rejected\nq,a,b\rc\n", "line 2: a carriage return outside"),
        ("a.csv", "prompt,chosen,the loser\nq,a,b\n", "--column rejected='the loser'"),
        ("a.csv", "", "a.csv: no rows"),
        ("a.csv", bytes(range(256)) + bytes(500), "not text"),
        ("a.jsonl", f"{PAIR}\n{PAIR[:20]}", "line 3: not valid JSON"),
        ("a.jsonl", f"{PAIR[:20]}\n{PAIR}", "line 1: not valid JSON"),
        ("a.jsonl", f"{PAIR}[1, 2]\n", r"line 2: \[1, 2\] is not an object"),
        ("a.json", f"[\n{PAIR},{PAIR}", "line 4: .*cut short"),
        ("a.json", f'[\n{PAIR},{{"prompt" "q"}},\n{PAIR}]', "line 3: .*Correct it there"),
        ("a.json", f'[\n{PAIR},\n{{"prompt": "q",\n"chosen": "a"}}]', 'line 4: no "rejected"'),
        ("a.jsonl.gz", gzip.compress(PAIR.encode() * 99)[:-12], "gzip file is cut short"),
        ("a.parquet", b"PAR1 and no more", "Parquet file is cut short"),
        ("a.xlsx", b"PK\x03\x04 and no more", "not a workbook"),
        ("a.parquet", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_refusals(read, write, name, content, message):
    with pytest.raises(DataError, match=message) as refusal:
        read(write(name, content))
    assert str(refusal.value).startswith(name)
