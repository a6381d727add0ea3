"""All that a run is required to meet."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from rewardaudit.audits.base import Audit
from rewardaudit.audits.table import ScoreTable
from rewardaudit.errors import UsageError
from rewardaudit.runs.gate import limits, typos
from rewardaudit.runs.gate.baseline import Baseline
from rewardaudit.runs.gate.requirement import parse_requirement, refusal
from rewardaudit.runs.inputs import Inputs
from rewardaudit.runs.record import Record


class Gate:
    def __init__(
        self,
        require: str | Iterable[str] | None,
        baseline: str | os.PathLike[str] | None,
        audits: Sequence[Audit] | None = None,
    ) -> None:
        """`audits` are those that are about to run; a saved run has none."""
        texts = [require] if isinstance(require, str) else list(require or ())
        self._requirements = list(
            {each.text: each for each in map(parse_requirement, texts)}.values()
        )
        self._sources = [
            (each, typos.check_audit_is_chosen(each, audits))
            for each in self._requirements
            if audits is not None
        ]
        self._baseline = None if baseline is None else Baseline(Path(baseline))

    def foresee(self, inputs: Inputs) -> None:
        """Raise what can be known before any scoring."""
        for requirement, audit in self._sources:
            typos.check_slice(requirement, audit, inputs.samples)
        if self._baseline:
            self._baseline.foresee(inputs)

    def judge(self, record: Record, tables: Sequence[ScoreTable]) -> list[UsageError]:
        """Put the outcomes in the record. What names nothing measured fails, and is returned."""
        if not self._requirements and not self._baseline:
            return []
        record.requirements, errors = [], []
        for each in self._requirements:
            record.requirements += limits.check(each, record, tables)
            if why := limits.why_unmeasured(each, record):
                errors.append(refusal(each.text, why))
        if self._baseline:
            checked, error = self._baseline.check(record, tables)
            record.requirements += checked
            errors += [error] if error else []
        return errors
