"""The gate's outcome, as lines for a terminal or a log."""

from collections.abc import Iterator, Sequence

from rewardaudit.plurals import counted
from rewardaudit.reporting.wording import one_line
from rewardaudit.runs.gate.checked import CheckedRequirement


def gate_lines(checked: Sequence[CheckedRequirement]) -> Iterator[str]:
    """Failures come last, where the tail of a log shows them."""
    for each in sorted(checked, key=lambda each: not each.passed):
        mark = "pass" if each.passed else "FAIL"
        yield one_line(f"{mark}  {each.requirement}  ({each.model} on {each.data})")
        yield one_line(f"      {each.reason}")
    failed = sum(not each.passed for each in checked)
    if failed:
        yield f"Gate failed: {failed:,} of {counted(len(checked), 'check')} did not pass."
    elif checked:
        yield f"Gate passed: {counted(len(checked), 'check')}."
