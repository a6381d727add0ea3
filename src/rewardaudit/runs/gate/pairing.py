"""Setting one model's results beside its baseline's, on one data set."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from rewardaudit.audits import AUDIT_OF_METRIC, AUDITS, METRICS
from rewardaudit.audits.base import AuditOptions
from rewardaudit.audits.results import Metric, SetupCheck
from rewardaudit.audits.table import ScoreTable
from rewardaudit.errors import UsageError
from rewardaudit.runs.gate.regressions import Change
from rewardaudit.runs.gate.unscored import newly_unscored
from rewardaudit.runs.record import Record
from rewardaudit.runs.settings import ModelSettings, Settings

_Key = tuple[str, frozenset[tuple[str, str]]]


def counterparts(ours: Sequence[str], theirs: Sequence[ModelSettings]) -> dict[str, str]:
    """Each model's baseline: its namesake, or else the only model that it can be."""
    names = [each.name for each in theirs]
    # Nearly any model would pass against the `length` that was audited beside the released one.
    released = [each.name for each in theirs if not each.is_baseline] or names
    spare = [name for name in released if name not in ours] or released
    for name in ours:
        if name not in names and len(spare) != 1:
            raise UsageError(
                f"The baseline has several models ({', '.join(names)}), and none is called "
                f"{name}. Give it the name of the one to compare it with, as in MODEL,name=NAME."
            )
    return {name: name if name in names else spare[0] for name in ours}


@dataclass(frozen=True)
class Pairing:
    table: ScoreTable
    old: ScoreTable
    changes: list[Change]
    """Those that can be tested."""
    lost: list[Metric]
    """The baseline's rows that could have been tested, had this run measured them."""
    untested: list[Metric]
    """Its other rows that have a better direction."""
    newly_unscored: float
    """By how much the share of inputs without a result has grown."""
    newly_failed: list[SetupCheck]
    """Setup checks that the baseline did not fail. A broken model has no accuracy to lose."""

    @classmethod
    def of(cls, table: ScoreTable, record: Record, old: ScoreTable, earlier: Record) -> "Pairing":
        before, after = _graded(earlier, old), _graded(record, table)
        gaps = _gaps(table, old, before.keys() & after.keys(), record.settings)
        paired = {key: Change(gap, before[key], after[key]) for key, gap in gaps.items()}
        tested = {key: each for key, each in paired.items() if each.p_of_worsening() is not None}
        # Against itself, the baseline shows which of its rows have a paired test at all.
        own = _gaps(old, old, before.keys() - after.keys(), earlier.settings)
        lost = {key: before[key] for key, gap in own.items() if gap.p is not None}
        untested = [row for key, row in before.items() if key not in tested and key not in lost]
        unscored = newly_unscored(table, old)
        known = {each.key for each in _failed_checks(earlier, old)}
        failed = [each for each in _failed_checks(record, table) if each.key not in known]
        return cls(
            table, old, list(tested.values()), list(lost.values()), untested, unscored, failed
        )


def items_in_common(first: ScoreTable, second: ScoreTable) -> int:
    ours = first.originals["item_hash"].drop_duplicates()
    return int(ours.isin(second.originals["item_hash"]).sum())


def _failed_checks(record: Record, table: ScoreTable) -> list[SetupCheck]:
    """Inputs without a score are left to `newly_unscored`, which counts only those in common."""
    return [
        each
        for each in record.checks
        if (each.model, each.data, each.outcome) == (table.model, table.data, "fail")
        and each.key not in ("failed", "missing")
    ]


def _graded(record: Record, table: ScoreTable) -> dict[_Key, Metric]:
    """The model's own figures, where there is a better and a worse."""
    return _by_key(
        row
        for row in record.metrics
        if (row.model, row.data, row.versus) == (table.model, table.data, None)
        and row.value is not None
        and row.name in METRICS
        and METRICS[row.name].better
        and not AUDIT_OF_METRIC[row.name].is_about_data
    )


def _gaps(
    table: ScoreTable, old: ScoreTable, wanted: Collection[_Key], settings: Settings
) -> dict[_Key, Metric]:
    options = AuditOptions(
        baseline_llm=settings.baseline_llm, reference_ranking=settings.reference_ranking
    )
    other = replace(old, model=f"{old.model} (baseline)")
    names = {AUDIT_OF_METRIC[name].name for name, _ in wanted}
    gaps = _by_key(
        row
        for name, audit in AUDITS.items()
        if name in names
        for row in type(audit)(options).compare_all([(table, other)]).metrics
        if (row.model, row.versus) == (table.model, other.model)
    )
    return {key: row for key, row in gaps.items() if key in wanted}


def _by_key(rows: Iterable[Metric]) -> dict[_Key, Metric]:
    return {(row.name, frozenset(row.slice.items())): row for row in rows}
