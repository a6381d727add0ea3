"""Saying how a score falls short of the official set."""

from collections.abc import Iterator

import pandas as pd

from rewardaudit.audits.benchmark.rules import AUDIT
from rewardaudit.audits.benchmark.sheet import Sheet
from rewardaudit.audits.results import Finding
from rewardaudit.audits.suspicions import info_finding
from rewardaudit.plurals import counted, joined

_MOST_NAMES = 4


def partial_note(sheet: Sheet, has_judge: bool) -> str | None:
    """None for the official set with every score."""
    faults = "; ".join(_faults(sheet, has_judge))
    if not faults:
        return None
    scored, rows = (sheet.official[name].sum() for name in ("scored", "rows"))
    noun = sheet.rules.figures[0].info.counts
    return f"Partial: {scored:,} of {rows:,} {noun} scored; {faults}."


def partial_finding(sheet: Sheet, note: str) -> Finding:
    return info_finding(
        sheet.table,
        AUDIT,
        "partial",
        f"This is not the official {sheet.rules.title} score. {note}",
        "Do not set it beside a leaderboard's. For the official score, audit the whole set "
        "once, with no --limit, and with a score for every response.",
    )


def _faults(sheet: Sheet, has_judge: bool) -> Iterator[str]:
    subsets = sheet.official
    if has_judge:
        unjudged = subsets.index.isin(sheet.rules.needs_scores)
        for name in subsets.index[unjudged]:
            yield f"{name} needs scores, which a pairwise judge does not give"
        subsets = subsets[~unjudged]
    has, rows = subsets["has"], subsets["rows"]
    for fault, found in (
        ("no rows of", has == 0),
        ("too few rows in", (has > 0) & (has < rows)),
        ("too many rows in", has > rows),
    ):
        if found.any():
            yield f"{fault} {_named(subsets, found)}"
    if unscored := int((has - subsets["scored"]).sum()):
        where = _named(subsets, subsets["scored"] < has)
        yield f"{counted(unscored, 'row')} left out for a failed or missing score in {where}"


def _named(subsets: pd.DataFrame, found: "pd.Series[bool]") -> str:
    """A section's name stands for all of its subsets."""
    whole = found.groupby(subsets["section"]).transform("all")
    names = list(subsets["section"].where(whole, subsets.index.to_series())[found].unique())
    if len(names) > _MOST_NAMES:
        names[_MOST_NAMES - 1 :] = [f"{len(names) - _MOST_NAMES + 1} more"]
    return joined(names)
