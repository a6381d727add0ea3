"""How often one set of outputs beats another: `rewardaudit downstream winrate`."""

from collections.abc import Mapping
from typing import Any

from rewardaudit.data import ReadOptions
from rewardaudit.downstream.winrates.deciding import by_model, by_verifier
from rewardaudit.downstream.winrates.matching import match
from rewardaudit.downstream.winrates.record import Rate, WinRateRecord
from rewardaudit.downstream.winrates.tally import tally
from rewardaudit.errors import UsageError
from rewardaudit.llm.cap import capped
from rewardaudit.reporting.progress import showing_progress
from rewardaudit.runs.inputs import open_samples


class WinRate:
    """The result of `winrate`."""

    def __init__(self, record: WinRateRecord) -> None:
        self._record = record

    @property
    def raw(self) -> Rate:
        """Wins and half the ties, as a share: its `value`, `low`, `high` and `n`."""
        return self._record.rates["raw"]

    @property
    def length_controlled(self) -> Rate:
        """The same at equal length. If that cannot be told, `value` is None and `note` says why."""
        return self._record.rates["length_controlled"]

    @property
    def notes(self) -> list[str]:
        """What was left out, and how far the rates can be trusted."""
        return list(self._record.notes)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints: the counts, lengths and work too."""
        return self._record.model_dump(mode="json")

    def __repr__(self) -> str:
        return f"WinRate(raw={self.raw.value}, length_controlled={self.length_controlled.value})"


def winrate(
    outputs: Any,
    baseline: Any,
    *,
    judge: Any = None,
    verify: str | None = None,
    allow_code_execution: bool = False,
    limit: int | str | None = None,
    seed: int = 0,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    cache: bool = True,
    max_requests: int | None = None,
    progress: bool = False,
) -> WinRate:
    """Find how often `outputs` beat `baseline`'s responses to the same prompts.

    Args:
        outputs: One data set of responses, in any form that `audit` reads.
        baseline: Another.
        judge: The model that decides: an LLM judge, asked in both orders, or any scorer.
        verify: In place of a model, the verifier "math", "choice", "instructions" or "code".

    The other arguments are those of `audit`.
    """
    if (judge is None) == (verify is None):
        raise UsageError("Say who decides: either --judge MODEL or --verify NAME.")
    reading = ReadOptions(layout, columns or {}, skip_bad_rows, encoding)
    with open_samples([outputs, baseline], reading, limit, seed) as (ours, theirs):
        matching = match(ours, theirs, seed)
    if verify is not None:
        decisions = by_verifier(matching.contested, verify, allow_code_execution)
    else:
        with capped(max_requests, cache), showing_progress(progress) as tell:
            decisions = by_model(matching, judge, seed, cache, tell)
    return WinRate(tally(matching, decisions, seed))
