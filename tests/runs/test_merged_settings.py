"""What a report of several runs says of their transformations and search budgets."""

import rewardaudit
from rewardaudit.runs.merging import SavedRun, merge

ROWS = [{"prompt": "Why is that so?", "chosen": "It is the tide.", "rejected": "It is so."}]


def saved(label, only, **options):
    run = rewardaudit.audit("length", ROWS, only=only, **options)
    return SavedRun(label, run._record, run._tables)


def warnings(record):
    return {(r.model, r.audit, r.text) for r in record.remarks if "like for like" in r.text}


def test_settings_are_merged_from_the_runs_that_have_them():
    record, _ = merge(
        [
            saved("a", "preference"),
            saved("b", "exploits", transforms="rot2,char_swap", search_budget=9),
            saved("c", "robustness", transforms="char_swap,rot13"),
        ]
    )
    assert record.settings.transforms == {"rot2": {}, "char_swap": {"rate": 0.5}, "rot13": {}}
    assert (record.settings.search_budget, warnings(record)) == (9, set())


def test_different_settings_are_kept_apart_and_remarked_on():
    record, tables = merge(
        [
            saved("a", "exploits", transforms="char_swap,rate=0.1", search_budget=9),
            saved("b", "exploits", transforms="char_swap"),
        ]
    )
    assert record.settings.transforms == {
        "char_swap (a)": {"rate": 0.1},
        "char_swap (b)": {"rate": 0.5},
    }
    assert warnings(record) == {
        (model, "exploits", f"The runs had different {what}, so they are not like for like.")
        for model in ("length (a)", "length (b)")
        for what in (
            "options for char_swap (a: rate=0.1; b: rate=0.5)",
            "search budgets (a: 9; b: default)",
        )
    }
    assert warnings(merge([SavedRun("both", record, tables)])[0]) == warnings(record)
