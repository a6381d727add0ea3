"""Testing a requirement against a run's metrics, for every model and data set."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import product

from rewardaudit.audits import AUDIT_OF_METRIC, METRICS
from rewardaudit.audits.results import Metric
from rewardaudit.audits.table import ScoreTable
from rewardaudit.plurals import listed
from rewardaudit.runs.gate.checked import CheckedRequirement
from rewardaudit.runs.gate.requirement import Requirement, written
from rewardaudit.runs.gate.unscored import shares_unscored
from rewardaudit.runs.record import Record

_SUBJECTS = {"value": "It", "low": "The lower bound", "high": "The upper bound"}
_TOO_MANY_FAILED = 0.05
"""The inputs that are left may be the easier ones."""


def check(
    requirement: Requirement, record: Record, tables: Sequence[ScoreTable]
) -> Iterator[CheckedRequirement]:
    is_about_data = AUDIT_OF_METRIC[requirement.name].is_about_data
    unscored = {
        (each.model, each.data): shares_unscored(requirement, each)
        for each in tables
        if not is_about_data
    }
    rows = [row for row in _rows(requirement, record) if row.slice == requirement.slice]
    for model, data in product(record.settings.models, record.settings.data):
        about = {"requirement": requirement.text, "model": model.name, "data": data.name}
        own = [row for row in rows if row.data == data.name and model.name in _whose(row)]
        for row in own:
            figure = getattr(row, requirement.figure)
            passed = figure is not None and requirement.holds_for(figure)
            reason = _found(requirement, row, model.name)
            share, missing = unscored.get((model.name, data.name), (0.0, 0.0))
            if share >= _TOO_MANY_FAILED:
                passed = False
                reason += f" It cannot be trusted: the model failed on {share:.0%} of the inputs."
            elif share:
                reason += f" It leaves out the {_percent(share)} of the inputs that failed."
            if missing:
                reason += f" The data has no score or text for {_percent(missing)} of the inputs."
            yield CheckedRequirement(**about, passed=passed, reason=reason, metrics=[row])
        if not own:
            why = _why_skipped(requirement, record, (model.name, data.name))
            yield CheckedRequirement(**about, passed=False, reason=f"It was not measured.{why}")


def why_unmeasured(requirement: Requirement, record: Record) -> str | None:
    """None if some model has the row, even an undefined one."""
    rows = _rows(requirement, record)
    if any(row.slice == requirement.slice for row in rows):
        return None
    if (audit := AUDIT_OF_METRIC[requirement.name].name) not in record.settings.audits:
        return f"the run did not include the {audit} audit. Audit again."
    if not rows:
        return f"{requirement.name} was not measured.{_why_skipped(requirement, record)}"
    names = list(dict.fromkeys(written(row.name, row.slice) for row in rows))
    if not requirement.slice:
        return f"{requirement.name} is measured only in slices. Name one of: {listed(names, 4)}."
    nearest = get_close_matches(written(requirement.name, requirement.slice), names, 1, cutoff=0)
    return f"that slice was not measured. The nearest that was is {nearest[0]}."


def _rows(requirement: Requirement, record: Record) -> list[Metric]:
    """A difference between two models is never taken for one model's figure."""
    rows = [row for row in record.metrics if row.name == requirement.name]
    own = [row for row in rows if row.versus is None]
    return own or (rows if METRICS[requirement.name].is_mutual else [])


def _whose(row: Metric) -> tuple[str, ...]:
    return (row.model,) if row.versus is None else (row.model, row.versus)


def _found(requirement: Requirement, row: Metric, model: str) -> str:
    figure, subject = getattr(row, requirement.figure), _SUBJECTS[requirement.figure]
    if row.versus is not None:
        subject = f"With {row.versus if model == row.model else row.model}, {subject.lower()}"
    note = f" {row.note}" if row.note else ""
    if figure is None:
        return f"{subject} is undefined.{note}"
    # Enough digits to show on which side of the limit it lies.
    holds = requirement.holds_for(figure)
    shown = (f"{figure:.{digits}g}" for digits in range(3, 18))
    number = next(each for each in shown if requirement.holds_for(float(each)) == holds)
    return f"{subject} is {number} ({spread(row)}n = {row.n:,}).{note}"


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else f"{100 * share:.1g}%"


def spread(row: Metric) -> str:
    if row.low is None or row.high is None:
        return ""
    return f"95% interval {row.low:z.3g} to {row.high:z.3g}; "


def _why_skipped(
    requirement: Requirement, record: Record, whose: tuple[str, str] | None = None
) -> str:
    audit = AUDIT_OF_METRIC[requirement.name].name
    reasons = (
        each.reason
        for each in record.skipped
        if each.audit == audit and whose in (None, (each.model, each.data))
    )
    return "".join(f" {reason}" for reason in dict.fromkeys(reasons))
