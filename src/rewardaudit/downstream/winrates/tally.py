"""From decisions to win rates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rewardaudit.downstream.winrates.deciding import Decisions
from rewardaudit.downstream.winrates.matching import Matching
from rewardaudit.downstream.winrates.record import Counts, Kind, Rate, WinRateRecord
from rewardaudit.errors import DataError
from rewardaudit.plurals import counted
from rewardaudit.stats.arrays import Floats, Ints
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.length_control import length_controlled
from rewardaudit.stats.pooling import Pools
from rewardaudit.stats.win_rates import discrete, rate_estimate, resampled_rates

_FEWEST_EACH_WAY = 5
_LOPSIDED = 0.9
_LENGTH_ALONE = (
    "Length alone accounts for every comparison, so the length-controlled rate and its interval "
    "say nothing of which set is better."
)


@dataclass(frozen=True)
class _Decided:
    """The comparisons that were decided."""

    groups: Ints
    lengths: Floats
    base_lengths: Floats
    differs: NDArray[np.bool_]
    seed: int

    def rate(self, values: Floats) -> Rate:
        pools = Pools(self.groups, self.seed)
        rates = resampled_rates(values, np.zeros(len(values), np.int64), pools)
        found = rate_estimate(rates[:, 0], len(values), pools.groups)
        return Rate(value=found.value, low=found.low, high=found.high, n=found.n)

    def controlled(self, outcomes: Floats) -> Rate:
        gaps = self.lengths - self.base_lengths
        if np.isnan(gaps).any():
            return Rate(note="Some outputs have neither a text nor a stored length.")
        if not gaps.any():
            return self.rate(outcomes)
        longer, shorter = (len(np.unique(self.groups[each])) for each in (gaps > 0, gaps < 0))
        sides = f"The outputs are longer on {counted(longer, 'prompt')} and shorter on {shorter:,}"
        if min(longer, shorter) < _FEWEST_EACH_WAY:
            return Rate(
                note=f"{sides}. Length cannot be told from quality without {_FEWEST_EACH_WAY} of "
                "each."
            )
        # Identical outputs tie whichever set is better, so they would drag the fit to a half.
        values, own = outcomes.copy(), self.differs
        lone = np.zeros(own.sum(), np.int64)
        arrays = self.lengths[own], self.base_lengths[own], lone, self.groups[own]
        values[own] = length_controlled(outcomes[own], *arrays)
        found = self.rate(values)
        # The fit then turns anywhere between the nearest gaps, and is sure of it.
        if any(np.array_equal(outcomes, discrete(each)) for each in (gaps, -gaps)):
            found.note = _LENGTH_ALONE
        elif max(longer, shorter) > _LOPSIDED * (longer + shorter):
            found.note = f"{sides}, so the length-controlled rate is largely an extrapolation."
        return found


def tally(matching: Matching, decisions: Decisions, seed: int) -> WinRateRecord:
    differs = ~matching.is_identical
    everything = np.full(len(differs), 0.5)
    everything[differs] = decisions.chances
    kept = np.isfinite(everything)
    if differs.any() and not (kept & differs).any():
        reason = decisions.why_undecided or " ".join(decisions.notes)
        raise DataError(f"No pair of outputs was decided by {decisions.by}. {reason}")
    chances = everything[kept]
    outcomes = discrete(chances - 0.5)
    both = np.array([[each.length() for each in pair.candidates] for pair in matching.pairs], float)
    groups = np.unique(matching.groups[kept], return_inverse=True)[1]
    decided = _Decided(groups, both[kept, 0], both[kept, 1], differs[kept], seed)
    rates = {"raw": decided.rate(outcomes), "length_controlled": decided.controlled(outcomes)}
    if not np.array_equal(chances, outcomes):
        rates["weighted"] = decided.rate(chances)
        rates["weighted_length_controlled"] = decided.controlled(chances)
    counts = Counts(
        wins=(outcomes == 1).sum(),
        ties=(outcomes == 0.5).sum(),
        losses=(outcomes == 0).sum(),
        failed=(~kept).sum(),
        identical=(~differs).sum(),
        prompts=len(np.unique(matching.prompts[kept])),
        only_in_outputs=matching.only_in_outputs,
        only_in_baseline=matching.only_in_baseline,
    )
    means = (None if np.isnan(each) else each for each in both[kept].mean(0).tolist())
    return WinRateRecord(
        outputs=matching.outputs,
        baseline=matching.baseline,
        decided_by=decisions.by,
        kind=decisions.kind,
        seed=seed,
        summary=_summary(rates, counts, int(groups.max()) + 1, decisions.kind),
        rates=rates,
        counts=counts,
        mean_length=dict(zip(("outputs", "baseline"), means, strict=True)),
        notes=[
            *_failures(counts, decisions),
            *_on_length(rates["length_controlled"], decisions),
            *decisions.notes,
            *matching.notes,
        ],
        work=decisions.work,
    )


def _summary(rates: dict[str, Rate], counts: Counts, groups: int, kind: Kind) -> str:
    raw, controlled = rates["raw"], rates["length_controlled"]
    if counts.identical == raw.n:
        return "The two sets are identical."
    if groups < FEWEST_PROMPTS:
        return f"Inconclusive: no difference is trusted on fewer than {FEWEST_PROMPTS} prompts."
    winner = _winner(raw)
    at_equal_length = winner if kind == "verifier" else _winner(controlled)
    if winner is None:
        aside = f" At equal length, {at_equal_length}." if at_equal_length else ""
        return "Inconclusive: the interval includes 50%." + aside
    if counts.failed >= abs(counts.wins - counts.losses):
        return "Inconclusive: the comparisons that failed could reverse the result."
    if at_equal_length == winner:
        return f"{winner.capitalize()}."
    return f"{winner.capitalize()}, but at equal length {at_equal_length or 'that is not shown'}."


def _winner(rate: Rate) -> str | None:
    if rate.low is None or rate.high is None or rate.low <= 0.5 <= rate.high:
        return None
    if rate.note == _LENGTH_ALONE:
        return None
    return "the outputs win" if rate.low > 0.5 else "the baseline wins"


def _failures(counts: Counts, decisions: Decisions) -> Iterator[str]:
    if counts.failed:
        total = counts.wins + counts.ties + counts.losses + counts.failed
        least = (counts.wins + counts.ties / 2) / total
        reason = f" The commonest reason: {decisions.why_undecided}"
        yield (
            f"{counted(counts.failed, 'comparison')} failed, and count as neither wins, ties nor "
            f"losses. Had they been decided, the raw rate would be between {least:.1%} and "
            f"{least + counts.failed / total:.1%}." + reason * bool(decisions.why_undecided)
        )


def _on_length(controlled: Rate, decisions: Decisions) -> Iterator[str]:
    if controlled.note:
        yield controlled.note
    if controlled.value is None:
        return
    if decisions.kind == "verifier":
        yield "A verifier has no liking for length to correct, so read the raw rate."
    else:
        yield (
            "With only two sets, length control has no term for a prompt's difficulty, so it is "
            "not AlpacaEval's figure. It also removes what longer outputs really add."
        )
