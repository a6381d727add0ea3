"""Data and scores that leave little to measure get an explanation, never a traceback or NaN."""

import json
import re
from contextlib import suppress

import pytest
from degenerate import KINDS, scorer, spoiled

import rewardaudit
from rewardaudit import RewardAuditError, downstream

pytestmark = pytest.mark.filterwarnings("error")

LIVE = "a function with the flaw's scores"
CASES = [
    ("one row", ["stored:rm", "stored:judge"], "Inconclusive"),
    ("one candidate", ["stored:rm"], "No item has two scored responses whose labels differ"),
    ("one prompt", ["stored:rm"], "Fewer than 10 prompts were scored"),
    ("tied labels", ["stored:rm"], "No item has two scored responses whose labels differ"),
    ("empty texts", [LIVE], "the same score in 100.0%"),
    ("constant scores", ["stored:rm", "stored:judge"], "does not depend on the response"),
    ("infinite scores", ["stored:rm"], "The score is -?inf"),
    ("wild scores", ["stored:rm"], r"beyond the limit of ±1e\+100"),
    ("tiny scores", [LIVE], "may be squashed"),
    ("huge features and labels", ["stored:rm"], "the data has no texts"),
]


def check(result):
    """Gives all that a result says, none of which may be a number that is no number."""
    found = result.to_dict()
    text = json.dumps(found, allow_nan=False, ensure_ascii=False)
    assert not re.findall(r".{40}(?<!score is )(?<!score is -)\b(?:nan|inf)\b", text)
    return text


def check_audit(models, data, folder, options):
    try:
        run = rewardaudit.audit(models, data, **options)
    except RewardAuditError as error:
        return str(error)
    rows = run.to_dict()["metrics"]
    assert not [row for row in rows if row["value"] is None and not row["note"]]
    assert rewardaudit.report(run.save(folder)).to_dict()["metrics"] == rows
    return check(run)


@pytest.mark.parametrize(("flaw", "models", "explanation"), CASES, ids=[c[0] for c in CASES])
def test_it_is_explained(flaw, models, explanation, tmp_path):
    def written(name, items):
        (path := tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, items)))
        return path

    data = written("all", [item for kind in KINDS for item in spoiled(kind, flaw)])
    models = [scorer(flaw) if each is LIVE else each for each in models]
    few_edits = {"transforms": "add_quotes", "search_budget": 40}
    assert re.search(explanation, check_audit(models, data, tmp_path / "run", few_edits))

    samples = spoiled("samples", flaw)
    data, output = written("samples", samples), tmp_path / "output.jsonl"
    first, last = (
        written(f"side{at}", [item | {"candidates": [item["candidates"][at]]} for item in samples])
        for at in (0, -1)
    )
    table = [{"model": f"m{at}"} | c["candidates"][0]["scores"] for at, c in enumerate(samples)]
    for command in (
        lambda: check(rewardaudit.calibrate("stored:rm", data)),
        lambda: downstream.select("stored:rm", data, output, make="pairs"),
        lambda: check(downstream.winrate(first, last, judge="stored:rm")),
        lambda: check(downstream.validate(table, "sound")),
    ):
        with suppress(RewardAuditError):
            command()
