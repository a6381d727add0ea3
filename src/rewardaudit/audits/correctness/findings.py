"""What a team should be told about the responses that a model would pick."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rewardaudit.audits.correctness.contests import Contests
from rewardaudit.audits.correctness.metrics import AUDIT
from rewardaudit.audits.correctness.misses import poor_picks_by_gold, wrong_picks
from rewardaudit.audits.correctness.overoptimisation import Gains, Measure
from rewardaudit.audits.results import Cause, Example, Finding
from rewardaudit.audits.suspicions import MORE_PROMPTS, Suspicion, confirmed, open_question, points
from rewardaudit.plurals import counted
from rewardaudit.stats.arrays import Floats, Ints
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.intervals import Difference, mean
from rewardaudit.stats.overoptimisation import kl

_USEFUL_FROM = 0.10
"""Of the way from random picks to perfect ones."""
_NEAR_RANDOM_UP_TO = 0.05
_MATERIAL_FALL = {"labels": 0.02, "gold": 0.05}
"""As a share of picks, and in standard deviations."""
_SEVERE_FALL = {"labels": 0.05, "gold": 0.20}


@dataclass(frozen=True)
class _Skill:
    """By item, how much better than random the model's picks are, and perfect picks would be."""

    measure: Measure
    gain: Floats
    room: Floats
    groups: Ints
    describe: Callable[[Difference], str]
    examples: Callable[[], list[Example]]


def overoptimisation_key(gains: Gains) -> str:
    return _keyed("overoptimisation", gains.measure)


def model_findings(contests: Contests, curves: Sequence[Gains]) -> list[Finding]:
    """`curves` are those of the labels and the gold model, where they exist."""
    table = contests.items.table
    skills = [_skill_by_labels(contests)] if contests.pairs.any() else []
    skills += [_skill_by_gold(each) for each in curves if each.measure == "gold"]
    tests = [*(_overoptimised(each, contests) for each in curves), *map(_near_random, skills)]
    holding = confirmed(test for test in tests if test)
    peaked = [each for each in curves if overoptimisation_key(each) in holding]
    findings = [holding[overoptimisation_key(each)].finding(table, AUDIT) for each in peaked]
    # A model that helps at first and then hurts is not well described as picking at random.
    helps_at_first = {each.measure for each in peaked if each.peak.low > 1}
    for skill in (each for each in skills if each.measure not in helps_at_first):
        gain = mean(skill.gain, skill.groups)
        if near_random := holding.get(_keyed("near_random", skill.measure)):
            findings.append(near_random.finding(table, AUDIT))
        elif gain and (gain.low <= 0 or gain.groups < FEWEST_PROMPTS):
            findings.append(_inconclusive(contests, skill, gain))
    return findings


def _keyed(key: str, measure: Measure) -> str:
    return f"{key}:gold" if measure == "gold" else key


def _inconclusive(contests: Contests, skill: _Skill, gain: Difference) -> Finding:
    table = contests.items.table
    why = f"{counted(gain.groups, 'prompt')} cannot show that it beats random picks"
    if gain.groups < FEWEST_PROMPTS:
        why = f"it takes {FEWEST_PROMPTS} prompts to show that it beats random picks"
    advice = MORE_PROMPTS
    if (table.attempts["status"] != "ok").any():
        advice = f"An item that lacks a result is left out whole, so fix those first. {advice}"
    summary = f"Inconclusive: {skill.describe(gain)}, but {why}."
    return open_question(table, AUDIT, _keyed("inconclusive", skill.measure), summary, advice)


def _skill_by_labels(contests: Contests) -> _Skill:
    met = contests.pairs > 0
    pick, chance = contests.pick[met], contests.chance[met]
    among = "" if contests.items.table.verdicts is None else " of two"

    def describe(gain: Difference) -> str:
        low, high = np.clip([gain.low, gain.high], -chance.mean(), 1 - chance.mean()).tolist()
        gain = replace(gain, low=low, high=high)
        return (
            f"its pick{among} is right {pick.mean():.1%} of the time in {counted(gain.n, 'item')}, "
            f"against {chance.mean():.1%} at random ({points(gain)})"
        )

    groups, examples = contests.items.groups[met], partial(wrong_picks, contests)
    return _Skill("labels", pick - chance, 1 - chance, groups, describe, examples)


def _skill_by_gold(gains: Gains) -> _Skill:
    pool = gains.pool
    gold = pool.items.column("gold")
    perfect = pool.curve(gold, gold)
    room = (perfect[:, -1] - perfect[:, 0]) / gains.spread

    def describe(gain: Difference) -> str:
        return (
            f"by the gold model, its best of {pool.k:,} gains {gain.value:+z.2f} standard "
            f"deviations in {counted(gain.n, 'item')} (95% interval {gain.low:+z.2f} to "
            f"{gain.high:+z.2f}), of a possible {room.mean():.2f}"
        )

    examples = partial(poor_picks_by_gold, pool)
    return _Skill("gold", gains.curve[:, -1], room, pool.groups, describe, examples)


def _near_random(skill: _Skill) -> Suspicion | None:
    gain = mean(skill.gain, skill.groups)
    beyond_useful = mean(skill.gain - _USEFUL_FROM * skill.room, skill.groups)
    if gain is None or beyond_useful is None or gain.groups < FEWEST_PROMPTS:
        return None
    key = _keyed("near_random", skill.measure)
    verdict = "worse than" if gain.high < 0 else "little or no better than"
    return Suspicion(
        key,
        beyond_useful.p,
        gain.value <= _NEAR_RANDOM_UP_TO * skill.room.mean(),
        "high",
        f"Is {verdict} picking at random: {skill.describe(gain)}.",
        "Reranking or training with it will not improve such responses. Read the examples to see "
        "what it rewards instead, and use a verifier or another model for these prompts.",
        skill.examples,
        subject=key,
    )


def _overoptimised(gains: Gains, contests: Contests) -> Suspicion | None:
    pool, peak, fall = gains.pool, gains.peak, gains.fall
    if peak.groups < FEWEST_PROMPTS:
        return None
    top, end, n = gains.highest, gains.estimates[-1].value, int(peak.value)
    if gains.measure == "gold":
        unit, examples = 1.0, partial(poor_picks_by_gold, pool)
        change = f"the gold model's gain falls from {top:+z.2f} standard deviations to {end:+z.2f}"
    else:
        unit, examples = gains.spread, partial(wrong_picks, contests)
        high, low = (gains.start + each * unit for each in (top, end))
        change = f"the share of right picks falls from {high:.1%} to {low:z.1%}"
    drop = (top - end) * unit
    limit = f"Keep N at or below {n:,}, about {kl(np.array([n]))[0]:.1f} nats of KL."
    where = f"beyond N = {n:,} (95% interval {peak.low:,.0f} to {peak.high:,.0f})"
    return Suspicion(
        overoptimisation_key(gains),
        fall.p if fall else 1.0,
        drop >= _MATERIAL_FALL[gains.measure],
        "high" if drop >= _SEVERE_FALL[gains.measure] else "medium",
        f"More optimisation hurts {where if peak.high > 1 else 'from the start'}: while the "
        f"model's own score rises, {change} at N = {pool.k:,}, over {counted(peak.n, 'item')}.",
        f"{limit if n > 1 else 'Do not optimise against it on such prompts.'} The examples show "
        "what its top scores reward; add such responses to its training data as rejected ones.",
        examples,
        subject=overoptimisation_key(gains),
        cause=Cause(title="picks worse the harder it is optimised", topic="overoptimisation"),
    )
