"""A figure leaves out what the model failed to score, so the gate counts that itself."""

import pandas as pd

from rewardaudit.audits import AUDIT_OF_METRIC
from rewardaudit.audits.table import ORIGINAL, TAG_PREFIX, ScoreTable
from rewardaudit.runs.gate.requirement import Requirement


def shares_unscored(requirement: Requirement, table: ScoreTable) -> tuple[float, float]:
    """The shares of the required slice that failed, and that are missing from the data.

    The first is of the items as given, or of the audit's edits if that is more.
    """
    inputs, rows = _inputs(table), table.originals
    for key, value in requirement.slice.items():
        if TAG_PREFIX + key in rows:
            inputs = inputs[inputs["item"].isin(rows["item"][rows[TAG_PREFIX + key] == value])]
    audit = AUDIT_OF_METRIC[requirement.name].name
    edits = [name for name in inputs["variant"].unique() if name.startswith(audit)]
    named = [name for name in edits if set(name.split(":")) & set(requirement.slice.values())]
    given, edited = (
        inputs["status"][inputs["variant"].isin(variants)]
        for variants in ([ORIGINAL], named or edits)
    )
    return max(_share(given == "failed"), _share(edited == "failed")), _share(given == "missing")


def newly_unscored(table: ScoreTable, old: ScoreTable) -> float:
    """The growth of the share without a result: of the items, or of their edits if that is more."""
    now, before = _unscored(table, old), _unscored(old, table)
    return max(ours - theirs for ours, theirs in zip(now, before, strict=True))


def _unscored(table: ScoreTable, other: ScoreTable) -> tuple[float, float]:
    inputs = _inputs(table)
    for column in ("item_hash", "variant"):
        inputs = inputs[inputs[column].isin(other.rows[column].unique())]
    status, is_edit = inputs["status"], inputs["variant"] != ORIGINAL
    return _share(status[~is_edit] != "ok"), _share(status[is_edit] == "failed")


def _inputs(table: ScoreTable) -> pd.DataFrame:
    return table.rows if table.comparisons is None else table.comparisons


def _share(marked: "pd.Series[bool]") -> float:
    return float(marked.mean()) if len(marked) else 0.0
