"""The `setup` audit: whether the model is being read correctly. `doctor` shows the same checks."""

from collections.abc import Iterable, Sequence

from rewardaudit.audits.base import Audit
from rewardaudit.audits.causes import CONSTANT
from rewardaudit.audits.results import Analysis, Cause, Finding, SetupCheck, Severity
from rewardaudit.audits.setup.agreement import agreement
from rewardaudit.audits.setup.inputs import Found, lookalikes, truncation, unscored
from rewardaudit.audits.setup.outputs import output_checks
from rewardaudit.audits.standards import Standard
from rewardaudit.audits.table import ScoreTable
from rewardaudit.models.examination import Outcome

_SEVERITIES: dict[Outcome, Severity] = {"fail": "high", "warn": "medium", "note": "info"}
_UNSCORED = Cause(title="leaves some responses unscored", topic="unscored", remedy="doctor")
_CAUSES = {
    "failed": _UNSCORED,
    "missing": _UNSCORED,
    "response": CONSTANT,
    "truncation": Cause(title="reads only part of long inputs", topic="cut", remedy="doctor"),
    "precision": Cause(title="ties for lack of precision", topic="precision", remedy="doctor"),
    "against": Cause(title="disagrees with another route to it", topic="against", remedy=None),
}


class Setup(Audit):
    name = "setup"
    question = "Is the model being read correctly?"
    method = (
        "Most wrong reward-model numbers come from a wrong template, read position or head. These "
        "checks look at what the model is shown, compare the fast path with plain scoring on a few "
        "items, and search all scores for signs of a misread model. They cannot know what the "
        "model was trained on: compare the input shown here with its model card."
    )
    standard = Standard(
        Cause(title="may be misread", topic="setup", remedy="doctor"),
        checks={
            "failed": "every input was scored",
            "response": "the score depends on the response",
        },
    )

    def analyse(self, table: ScoreTable) -> Analysis:
        if reason := table.why_unscorable():
            return self.skip(table, reason)
        # A model knows more about itself than its scores show, so its own checks come first.
        own = {check.key for check in table.checks}
        checks = [*table.checks, *(each for each in output_checks(table) if each.key not in own)]
        inputs = [*unscored(table), truncation(table), *lookalikes(table)]
        return _reported(table, [*inputs, *map(Found, checks)])


class Doctor(Setup):
    """Takes the models to be routes to one model, which should therefore agree."""

    def compare(self, matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Analysis:
        analysis = Analysis()
        for first, second in matches:
            analysis.extend(_reported(first, [Found(agreement(first, second))]))
        return analysis


def _reported(table: ScoreTable, results: Iterable[Found]) -> Analysis:
    analysis = Analysis()
    for check, examples in results:
        analysis.checks.append(SetupCheck(**table.about, **check.model_dump()))
        if check.outcome != "ok":
            finding = Finding(
                **table.about,
                **check.model_dump(include={"key", "summary", "advice"}),
                audit=Setup.name,
                severity=_SEVERITIES[check.outcome],
                examples=list(examples),
                cause=_CAUSES.get(check.key.partition(":")[0]),
            )
            analysis.findings.append(finding)
    return analysis
