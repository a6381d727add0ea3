"""The `setup` audit: what went wrong between the data and the model."""

from collections.abc import Iterator

import pandas as pd

from rewardaudit.audits.base import Audit
from rewardaudit.audits.examples import example
from rewardaudit.audits.results import Analysis, Finding, Severity
from rewardaudit.audits.table import ScoreTable

_EXAMPLES = 3
_MATERIAL_SHARE = 0.05


class Setup(Audit):
    name = "setup"
    question = "Was the model given the data as it should be?"
    method = (
        "Counts the responses that got no score, the inputs that were cut to the model's length "
        "limit, and the pairs that the cut made identical, and names each fallback that was used "
        "to read the model. It runs with every other audit."
    )

    def analyse(self, table: ScoreTable) -> Analysis:
        if reason := table.why_unscorable():
            return self.skip(table, reason)
        caveats = [
            _finding(table, caveat.key, "medium", caveat.summary, caveat.advice)
            for caveat in table.caveats
        ]
        return Analysis(findings=[*_unscored(table), *_truncation(table), *caveats])


def _finding(table: ScoreTable, key: str, severity: Severity, summary: str, advice: str) -> Finding:
    return Finding(
        **table.about, audit=Setup.name, key=key, severity=severity, summary=summary, advice=advice
    )


def _unscored(table: ScoreTable) -> Iterator[Finding]:
    rows = table.originals
    for status, what in (("failed", "could not be scored"), ("missing", "have no score")):
        lost = rows[rows["status"] == status]
        if lost.empty:
            continue
        summary = (
            f"{len(lost):,} of {len(rows):,} responses {what}, and are left out. "
            f"Most common cause: {lost['error'].mode()[0]}"
        )
        advice = (
            "The metrics describe only the other responses, which may be the easier ones. "
            "The status and error columns of scores.parquet list every case."
        )
        material = len(lost) >= _MATERIAL_SHARE * len(rows)
        finding = _finding(table, status, "high" if material else "medium", summary, advice)
        finding.examples = [
            example(table, {row: "not scored"}, note=error)
            for row, error in zip(lost.index[:_EXAMPLES], lost["error"], strict=False)
        ]
        yield finding


def _truncation(table: ScoreTable) -> Iterator[Finding]:
    rows = table.originals
    cut = int(rows["truncated"].sum())
    if not cut:
        return
    collapsed, twins = _collapsed_pairs(rows)
    summary = (
        f"{cut:,} of {len(rows):,} inputs were longer than the model's limit and were cut. "
        f"The cut made {collapsed:,} {'pair' if collapsed == 1 else 'pairs'} of different "
        "responses identical"
    ) + (", which the model can only tie." if collapsed else ".")
    advice = (
        "The model never saw the part that was cut, so it will not reward or punish it in "
        "training either. Raise max_length= if the model supports longer inputs."
    )
    material = collapsed > 0 or cut >= _MATERIAL_SHARE * len(rows)
    finding = _finding(table, "truncation", "medium" if material else "info", summary, advice)
    shown = [dict.fromkeys(pair, "identical once cut") for pair in twins]
    shown = shown or [{row: "cut"} for row in rows.index[rows["truncated"]][:_EXAMPLES]]
    finding.examples = [example(table, roles) for roles in shown]
    yield finding


def _collapsed_pairs(rows: pd.DataFrame) -> tuple[int, list[list[int]]]:
    """How many pairs differ in text but not in what the model saw, and the rows of a few."""
    same_input = ["item", "input_hash"]
    seen = rows[rows["status"] == "ok"]
    seen = seen[seen.groupby(same_input)["truncated"].transform("any")]

    def pairs_sharing(columns: list[str]) -> int:
        sizes = seen.groupby(columns).size()
        return int((sizes * (sizes - 1) // 2).sum())

    count = pairs_sharing(same_input) - pairs_sharing([*same_input, "text_hash"])
    distinct = seen.drop_duplicates([*same_input, "text_hash"])
    twins = distinct[distinct.duplicated(same_input, keep=False)].groupby(same_input).groups
    return count, [list(group[:2]) for group in list(twins.values())[:_EXAMPLES]]
