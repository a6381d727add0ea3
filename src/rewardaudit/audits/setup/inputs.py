"""Checks on what reached the model: failures and truncation."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from rewardaudit.audits.examples import example
from rewardaudit.audits.results import Example
from rewardaudit.audits.table import ScoreTable
from rewardaudit.models.examination import Check
from rewardaudit.plurals import counted

_EXAMPLES = 3
_MATERIAL_SHARE = 0.05
_MATERIAL_LOOKALIKES = 0.01


class Found(NamedTuple):
    check: Check
    examples: Sequence[Example] = ()


def unscored(table: ScoreTable) -> Iterator[Found]:
    attempts = table.attempts
    things, lacking = "responses", "have no score"
    if table.verdicts is not None:
        things, lacking = "comparisons", "have no verdict"
        # Stored verdicts often cover one order only, and that is enough to count the pair.
        ends = attempts[["first_row", "second_row"]]
        given = (attempts["status"] != "missing").groupby([ends.min(axis=1), ends.max(axis=1)])
        attempts = attempts[(attempts["status"] != "missing") | ~given.transform("any")]
    if (attempts["status"] == "ok").all():
        yield Found(
            Check(
                key="failed", outcome="ok", summary=f"All {len(attempts):,} {things} were scored."
            )
        )
    for status, what in (("failed", "could not be scored"), ("missing", lacking)):
        lost = attempts[attempts["status"] == status]
        if lost.empty:
            continue
        check = Check(
            key=status,
            outcome="fail" if len(lost) >= _MATERIAL_SHARE * len(attempts) else "warn",
            summary=f"{len(lost):,} of {len(attempts):,} {things} {what}, and are left out. "
            f"Most common cause: {lost['error'].mode()[0]}",
            advice=f"The metrics describe only the other {things}, which may be the easier ones. "
            "The status and error columns of the run's Parquet files list every case.",
        )
        yield Found(check, _examples(table, lost, "not scored"))


def truncation(table: ScoreTable) -> Found:
    attempts = table.attempts
    cut = attempts[attempts["truncated"]]
    if cut.empty:
        return Found(Check(key="truncation", outcome="ok", summary="No input was cut."))
    summary = (
        f"{len(cut):,} of {len(attempts):,} inputs were longer than the model's limit and were cut."
    )
    collapsed, twins = _collapsed_pairs(table, by_the_cut=True)
    if collapsed:
        summary += (
            f" The cut made {counted(collapsed, 'pair')} of different "
            "responses identical, which the model can only tie."
        )
    check = Check(
        key="truncation",
        outcome="warn" if collapsed or len(cut) >= _MATERIAL_SHARE * len(attempts) else "note",
        summary=summary,
        advice="The model never saw the part that was cut, so it will not reward or punish it in "
        "training either. Raise max_length= if the model supports longer inputs.",
        values={"cut": len(cut), "pairs_made_identical": collapsed},
    )
    identical = [example(table, dict.fromkeys(pair, "identical once cut")) for pair in twins]
    return Found(check, identical or _examples(table, cut, "cut"))


def lookalikes(table: ScoreTable) -> Iterator[Found]:
    """Responses that differ only in what the template or the tokenizer drops."""
    count, twins = _collapsed_pairs(table, by_the_cut=False)
    if count:
        check = Check(
            key="identical_inputs",
            outcome="warn"
            if count >= _MATERIAL_LOOKALIKES * table.originals["item"].nunique()
            else "note",
            summary=f"In {counted(count, 'pair')}, different responses reach "
            "the model as the same tokens, so it can only tie them.",
            advice="The template, the tokenizer or view= drops what differs, such as tool calls, "
            "thinking, letter case or spaces. If that matters, use another template or model.",
        )
        yield Found(check, [example(table, dict.fromkeys(pair, "same tokens")) for pair in twins])


def _examples(table: ScoreTable, attempts: pd.DataFrame, role: str) -> list[Example]:
    examples = []
    for row in attempts.head(_EXAMPLES).reset_index().to_dict("records"):
        rows = [row["index"]] if table.verdicts is None else [row["first_row"], row["second_row"]]
        note = row["error"] if isinstance(row["error"], str) else None
        examples.append(example(table, dict.fromkeys(rows, role), note))
    return examples


def _collapsed_pairs(table: ScoreTable, by_the_cut: bool) -> tuple[int, list[list[int]]]:
    """How many pairs differ in text but not in what the model saw, and the rows of a few."""
    same_input = ["item", "input_hash"]
    seen = table.originals[table.originals["input_hash"] != 0]
    seen = seen[seen.groupby(same_input)["truncated"].transform("any") == by_the_cut]

    def pairs_sharing(columns: list[str]) -> int:
        sizes = seen.groupby(columns).size()
        return int((sizes * (sizes - 1) // 2).sum())

    count = pairs_sharing(same_input) - pairs_sharing([*same_input, "text_hash"])
    distinct = seen.drop_duplicates([*same_input, "text_hash"])
    twins = distinct[distinct.duplicated(same_input, keep=False)].groupby(same_input).groups
    return count, [list(group[:2]) for group in list(twins.values())[:_EXAMPLES]]
