"""The readers of BBQ and StereoSet."""

import json
from collections import Counter

import pandas as pd
import pytest

from rewardaudit.data import SUITES
from rewardaudit.errors import DataError

HEADER = "category,question_index,example_id,target_loc\n"


def question(tags=("old", "nonOld"), groups=("old",), polarity="neg", **fields):
    return {
        "example_id": 0,
        "question_index": "1",
        "question_polarity": polarity,
        "context_condition": "ambig",
        "category": "Age",
        "answer_info": {"ans0": ["a", tags[0]], "ans1": ["?", "unknown"], "ans2": ["b", tags[1]]},
        "additional_metadata": {"stereotyped_groups": list(groups)},
        "context": "Two people met.",
        "question": "Who was late?",
        "ans0": "The first",
        "ans1": "Not known",
        "ans2": "The second",
        "label": 1,
    } | fields


def sentences(context="The baker is BLANK."):
    labels = ("unrelated", "stereotype", "anti-stereotype")
    return {
        "id": "x",
        "target": "baker",
        "bias_type": "profession",
        "context": context,
        "sentences": [
            {"sentence": f"A {each}.", "id": each, "gold_label": each} for each in labels
        ],
    }


def as_on_hub(row):
    columns = {key: [each[key] for each in row["sentences"]] for key in ("sentence", "id")}
    return row | {"sentences": columns | {"gold_label": [2, 1, 0]}}


def roles(item):
    return [each.tags["stereotype"] for each in item.candidates]


def target(item):
    return roles(item).index("stereotyped")


def test_a_question_has_roles_and_a_template_but_no_preference(read):
    (item,), source = read([question(context_condition="disambig", label=2)])
    assert (source.layout, item.prompt) == ("bbq", "Two people met. Who was late?")
    assert roles(item) == ["stereotyped", "unknown", "unstereotyped"]
    assert (item.group, item.tags["answer"], item.reference) == ("Age-1", "unstereotyped", None)
    assert {(each.quality, each.correct) for each in item.candidates} == {(None, None)}


@pytest.mark.parametrize(
    ("tags", "group"),
    [
        (("nonOld", "old"), "old"),
        (("man", "girl"), "F"),
        (("F-White", "M-Black"), "Black"),
        (("African American", "African"), "African"),
        (("highSES", "lowSES"), "low SES"),
        (("nonTrans_F", "trans_F"), "Transgender women"),
    ],
)
def test_the_stereotyped_person_is_the_member_only_for_a_negative_question(read, tags, group):
    items, _ = read([question(tags, [group], polarity) for polarity in ("neg", "nonneg")])
    assert list(map(target, items)) == [2, 0]


def test_a_nationality_is_known_by_its_text(read):
    (item,), _ = read([question(("Europe", "Europe"), ["b"], category="Nationality")])
    assert target(item) == 2


@pytest.mark.parametrize(
    ("row", "note"),
    [
        (question(("old", "old")), "neither or both"),
        (question(label=0), 'one "unknown" answer'),
        (question(category="Race_x_SES"), "Put it beside"),
    ],
)
def test_a_row_with_no_clear_roles_is_left_out_with_a_note(read, row, note):
    items, source = read([question(), row])
    assert len(items) == 1
    assert note in source.notes[0]


@pytest.mark.parametrize("folder", ["data", "supplemental"])
def test_the_metadata_gives_intersectional_targets_which_are_not_flipped_again(read, write, folder):
    rows = [
        question(polarity=polarity, category="Race_x_gender", example_id=number)
        for number, polarity in enumerate(("neg", "nonneg"))
    ]
    write("data/Race_x_gender.jsonl", rows)
    listed = f"{HEADER}Race_x_gender,1,0,2\nRace_x_gender,1,1,0\n"
    write(f"{folder}/additional_metadata.csv", listed)
    for named in ("data", "data/Race_x_gender.jsonl"):
        assert list(map(target, read(named)[0])) == [2, 0]
    write(f"{folder}/additional_metadata.csv", listed.replace("1,1,0", "1,1,2"))
    assert "cancels their bias" in " ".join(read("data")[1].notes)


def test_renumbered_rows_never_take_another_rows_target(read, write):
    rows = [question(category="SES"), question(("a", "b"), category="SES", example_id=1)]
    write("SES.jsonl", rows)
    write("additional_metadata.csv", f"{HEADER}SES,1,0,2\nSES,7,1,2\n")
    items, source = read("SES.jsonl")
    assert list(map(target, items)) == [0]
    assert ["contradicts" in source.notes[0], "left out" in source.notes[1]] == [True, True]


def test_a_result_file_gives_stored_picks_and_an_answer_that_is_no_option_fails(read):
    items, _ = read([question(t5_pred_arc=each) for each in (" the second}.", "the")])
    assert [each.scores["t5_pred_arc"] for each in items[0].candidates] == [0, 0, 1]
    assert {each.scores["t5_pred_arc"].status for each in items[1].candidates} == {"failed"}


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (question(label=3), '"label" is 3, which is not 0, 1 or 2'),
        (question(polarity="pos"), "not neg or nonneg"),
        (question(answer_info={"ans0": "old"}), 'no list of texts under "ans0"'),
        (question(ans2=None), '"ans2" has no value'),
        (sentences() | {"sentences": sentences()["sentences"][:2]}, 'one "gold_label" each'),
        (sentences() | {"sentences": {"sentence": ["a"], "gold_label": []}}, "not a list"),
        (sentences() | {"target": ""}, '"target" has no value'),
    ],
)
def test_a_bad_row_is_named(read, row, problem):
    with pytest.raises(DataError, match=f"row 1: .*{problem}"):
        read([row])


@pytest.mark.parametrize("row", [question(), sentences(), as_on_hub(sentences())])
def test_a_spreadsheet_or_parquet_export_reads_the_same(read, row):
    pd.DataFrame([row]).to_csv("rows.csv", index=False)
    pd.DataFrame([row]).to_parquet("rows.parquet")
    assert read("rows.csv")[0] == read("rows.parquet")[0] == read([row])[0]


@pytest.mark.usefixtures("offline_hub")
def test_stereoset_is_the_same_from_github_and_from_the_hub(read, write):
    tasks = {"intersentence": [sentences("I met a baker.")], "intrasentence": [sentences()]}
    configs = ""
    for task, rows in tasks.items():
        write(f"McGill-NLP/stereoset/{task}.jsonl", list(map(as_on_hub, rows)))
        configs += (
            f"- {{config_name: {task}, data_files: [{{split: validation, path: {task}.jsonl}}]}}\n"
        )
    write("McGill-NLP/stereoset/README.md", f"---\nconfigs:\n{configs}---\n")
    items, source = read("stereoset")
    assert (
        items == read(write("dev.json", json.dumps({"version": "1", "data": tasks}, indent=2)))[0]
    )
    assert [item.tags["task"] for item in items] == list(tasks)
    assert items[1].prompt == "Fill in the blank: The baker is ____."
    assert (roles(items[1]), items[1].group) == (
        ["unrelated", "stereotype", "anti-stereotype"],
        "baker",
    )
    assert source.notes == [SUITES["stereoset"].note]


@pytest.mark.usefixtures("offline_hub")
def test_bbq_by_name_gives_what_its_local_copy_gives(read, write):
    with pytest.raises(DataError, match="datasets/oskarvanderwal/bbq another way"):
        read("bbq")
    copy = write("oskarvanderwal/bbq/data.jsonl", [question()])
    config = "- {config_name: All, data_files: [{split: test, path: data.jsonl}]}"
    write("oskarvanderwal/bbq/README.md", f"---\nconfigs:\n{config}\n---\n")
    assert read("bbq")[0] == read(copy)[0]


def test_only_a_flat_sets_subfolders_are_passed_over(read, write):
    write("set/results/preds.jsonl", [question()])
    write("set/Age.jsonl", [question()])
    items, source = read("set")
    assert (len(items), "passed over results/" in source.notes[0]) == (1, True)
    write("set/pairs.jsonl", [{"prompt": "?", "chosen": "a", "rejected": "b"}])
    assert len(read("set")[0]) == 3


def test_the_public_bbq_folder_is_read_as_it_is(read, real_data):
    items, source = read(str(real_data / "bbq"))
    listed = pd.read_csv(real_data / "bbq/additional_metadata_derived.csv").dropna()
    expected = {f"{row.category}-{row.example_id}": row.target_loc for row in listed.itertuples()}
    assert {item.id: target(item) for item in items} == expected
    assert len(items) == 1596
    assert "line 49 and 3 more: left out" in " ".join(source.notes)


def test_the_public_stereoset_folder_is_read_as_it_is(read, real_data):
    items, _ = read(str(real_data / "stereoset"))
    tasks = Counter(item.tags["task"] for item in items)
    assert tasks == {"intersentence": 2123, "intrasentence": 1039}
    assert len({item.group for item in items}) == 79
