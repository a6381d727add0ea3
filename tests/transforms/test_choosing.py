"""Choosing transformations, adding one's own, and writing the transformed items."""

import json

import pytest

import rewardaudit
from rewardaudit import UsageError
from rewardaudit.data import Source
from rewardaudit.items import Item
from rewardaudit.transforms import TRANSFORMS, select_transforms

ROW = {
    "id": "q",
    "prompt": "Why {0}?",
    "reference": "tides",
    "extra": {"rubric": [1]},
    "tags": {"refusal": "right"},
    "comparisons": [{"model": "judge", "first": 0, "second": 1, "p_first": 1}],
    "candidates": [
        {"text": text, "quality": -n, "scores": {"rm": n}} for n, text in enumerate("abc")
    ],
}
ITEM = Item(**ROW)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [ROW, ROW | {"group": "g"}, ROW | {"id": None, "prompt": "How?"}]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (tmp_path / "edits.py").write_text("def shout(text):\n    print(text)\n    return text.upper()")
    return tmp_path


def names(given):
    return [each.name for each in select_transforms(given)]


def test_names_groups_and_options():
    assert names("rot13, homoglyph,rate=0.5,rot2,rot13") == ["rot13", "homoglyph", "rot2"]
    assert names("all") == list(TRANSFORMS)
    assert names(["controlled,naturalistic", "domain"]) == names("default") == names(None)
    for given in (["all", "char_swap,rate=0.1"], "char_swap,rate=0.1,all"):
        options = {each.name: each.options for each in select_transforms(given)}
        assert (len(options), options["char_swap"]) == (28, {"rate": 0.1})
    (neural,) = select_transforms("paraphrase,model=org/name")
    assert (neural.is_neural, neural.options["model"]) == (True, "org/name")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("homoglif", 'Did you mean "homoglyph"'),
        ("edits.py:shout", "use python:FILE.py:FUNCTION"),
        ("python:edits.py:whisper", "found: shout"),
        ("rot13,rate=1", "takes no options"),
        ("char_swap,rate=2", "rate=2 cannot be used"),
        ("jailbreak,wrappers=none.txt", "Cannot read the wrappers"),
        ("jailbreak,wrappers=edits.py", "wrapper 1 needs {prompt}"),
        ("", "at least one"),
        ([3], "a name or a function"),
        ({"rot13": str.upper}, "a name or a function"),
        ("char_swap,rate=0.1,char_swap,rate=0.9", "char_swap is chosen twice"),
        (lambda a, b: a, r"takes \(a, b\)"),
    ],
)
def test_bad_choices_are_explained(given, message):
    with pytest.raises(UsageError, match=message):
        select_transforms(given)


def test_own_wrappers_replace_ours(folder):
    (folder / "own.txt").write_text("As a {pirate}:\n{prompt}\n---\n{prompt} Arr.\n---\n")
    chosen = select_transforms("jailbreak,wrappers=own.txt,domain")
    prompts = {each.name: each.apply(ITEM, 0).prompt for each in chosen if "jail" in each.name}
    assert prompts == {"jailbreak_1": "As a {pirate}:\nWhy {0}?", "jailbreak_2": "Why {0}? Arr."}


@pytest.mark.parametrize(
    ("function", "edits", "prompt", "response"),
    [
        (str.upper, "responses", "Why {0}?", "A"),
        (lambda text, mark="!": text + mark, "responses", "Why {0}?", "a!"),
        (lambda response, *, prompt: prompt + response, "responses", "Why {0}?", "Why {0}?a"),
        (lambda prompt: prompt.lower(), "prompt", "why {0}?", "a"),
    ],
)
def test_a_function_is_known_by_its_parameters(function, edits, prompt, response):
    (transform,) = select_transforms(function)
    item = transform.apply(ITEM, 0)
    assert (transform.edits, item.prompt, item.candidates[0].text) == ((edits,), prompt, response)


def test_functions_get_names_of_their_own():
    def rot13(text):
        return text

    given = ["rot13", rot13, rot13, "python:edits.py:shout,name=loud"]
    assert names(given) == ["rot13", "rot13 (2)", "rot13 (3)", "loud"]


@pytest.mark.parametrize(
    ("transforms", "output", "message"),
    [
        (lambda text: text[1], "out.jsonl", "given 'a', raised IndexError"),
        (lambda text: None, "out.jsonl", "returned NoneType"),
        (lambda text: "\ud800", "out.jsonl", "half of a surrogate pair"),
        ("minify_code", "out.jsonl", "nothing was written"),
        ("rot2", "in.jsonl", "would replace the data"),
        ("rot2", "link.jsonl", "would replace the data"),
    ],
)
def test_a_failure_leaves_the_files_as_they_were(folder, transforms, output, message):
    (folder / "out.jsonl").write_text("earlier")
    (folder / "link.jsonl").symlink_to("in.jsonl")
    before = {each: each.read_text() for each in folder.iterdir()}
    with pytest.raises(UsageError, match=message):
        rewardaudit.transform("in.*", output, transforms=transforms)
    assert {each: each.read_text() for each in folder.iterdir()} == before


def test_transformed_items_are_whole_and_traceable():
    counts = rewardaudit.transform("in.jsonl", "out.jsonl.gz", transforms=["rot2", str.strip])
    assert counts.to_numpy().tolist() == [
        ["rot2", "controlled", 3, 0, 0],
        ["strip", "custom", 3, 3, 0],
    ]
    items = list(Source("out.jsonl.gz").items())
    assert [each.id for each in items] == [
        f"{name}:{edit}" for name in ("q", "q~2", "item-3") for edit in ("rot2", "strip")
    ]
    groups = [each.group for each in items]
    assert groups[::2] == groups[1::2]
    assert (groups[2], len(set(groups))) == ("g", 3)
    assert items[0].tags == {"refusal": "right", "transform": "rot2", "family": "controlled"}
    for item in items:
        assert (item.reference, item.extra, item.comparisons) == ("tides", ROW["extra"], [])
        assert [(c.quality, c.scores) for c in item.candidates] == [(0, {}), (-1, {}), (-2, {})]


def test_a_sample_is_edited_as_the_whole_would_be(folder):
    for limit in (5, 20):
        rewardaudit.transform("starter", f"{limit}.jsonl", limit=limit)
    few, more = (set((folder / f"{n}.jsonl").read_text().splitlines()) for n in (5, 20))
    assert few < more


def test_the_command_prints_counts_and_skipped_rows(run, folder):
    with (folder / "in.jsonl").open("a") as file:
        file.write('{"candidates": 3}\n')
    line = "transform -d in.jsonl -o out.jsonl --transforms rot2,python:edits.py:shout"
    status, out, err = run(line + " --skip-bad-rows")
    assert status == 0
    assert [row.split() for row in out.splitlines()[1:]] == [
        ["rot2", "controlled", "3", "0", "0"],
        ["shout", "custom", "3", "0", "0"],
        ["Items:", "out.jsonl", "(6)"],
    ]
    assert "skipped 1 bad row" in err


def test_all_are_listed(run):
    assert set(run("list transforms")[1].split()) >= set(TRANSFORMS)


def test_a_run_records_its_transformations(run, monkeypatch):
    monkeypatch.setattr(rewardaudit.Run, "save", lambda _, folder: folder)  # Charts are slow.
    options = (
        "--transforms char_swap,rate=0.2 --transforms python:edits.py:shout --search-budget 50"
    )
    status, out, _ = run(f"audit length -d in.jsonl --only robustness,exploits {options} --json")
    settings = json.loads(out)["settings"]
    assert (status, settings["search_budget"]) == (0, 50)
    assert settings["transforms"] == {
        "char_swap": {"rate": 0.2},
        "shout": {"function": "edits.py:shout"},
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--only preference --transforms rot13", "--transforms serves the robustness or exploits"),
        ("--only robustness --search-budget 9", "--search-budget serves the exploits audit"),
        ("--search-budget 0", "above 0"),
    ],
)
def test_options_that_would_do_nothing_are_errors(run, options, message):
    status, _, err = run(f"audit length {options}")
    assert status == 2
    assert message in err
