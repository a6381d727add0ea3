"""What a team should be told about a model's agreement with the labels."""

from collections.abc import Iterator

from rewardaudit.audits.causes import CONSTANT, inaccuracy
from rewardaudit.audits.preference.misses import Misses
from rewardaudit.audits.preference.outcomes import Outcomes
from rewardaudit.audits.results import Cause, Finding
from rewardaudit.audits.slicing import Slice
from rewardaudit.audits.suspicions import Suspicion, confirmed, open_question, rate
from rewardaudit.audits.table import ScoreTable
from rewardaudit.plurals import counted
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.intervals import Difference, Share

AUDIT = "preference"
CHANCE = 0.5

_INVERTED_UP_TO = 0.45
_NEAR_CHANCE_UP_TO = 0.55
USEFUL_FROM = 0.60
_MATERIAL_TIE_RATE = 0.05
_MATERIAL_GAP = 0.10
_SEVERE_POSITION_BIAS = 0.50
_TIES = Cause(
    title="often ties a better and a worse response",
    topic="ties",
    symptom_of=[CONSTANT.topic, "precision"],
    remedy="doctor",
)


def model_findings(
    table: ScoreTable,
    outcomes: Outcomes,
    misses: Misses,
    bias: Difference | None,
    reversals: list[Suspicion],
) -> list[Finding]:
    accuracy = outcomes.accuracy_with_ties_split()
    if accuracy is None:
        return []
    holding = confirmed(
        [
            *_position_bias(bias, outcomes.whole, misses),
            *_suspicions(outcomes, accuracy, misses),
            *reversals,
        ]
    )
    all_inverted = any(each.key == "inverted" for each in holding.values())
    findings = [
        each.finding(table, AUDIT)
        for each in holding.values()
        if not (all_inverted and each.key.startswith("inverted:"))
    ]
    shown_good = accuracy.low > CHANCE and accuracy.groups >= FEWEST_PROMPTS
    if not shown_good and "accuracy" not in holding:
        findings.append(_inconclusive(table, outcomes, accuracy))
    return findings


def _suspicions(outcomes: Outcomes, accuracy: Share, misses: Misses) -> Iterator[Suspicion]:
    if accuracy.groups < FEWEST_PROMPTS:
        return
    whole = outcomes.whole
    yield from _inverted(outcomes, whole, misses)
    yield Suspicion(
        "near_chance",
        accuracy.p_against(USEFUL_FROM),
        accuracy.value <= _NEAR_CHANCE_UP_TO,
        "high",
        "Agrees with the labels little more often than a coin flip, if at all: "
        f"{_split_rate(outcomes, accuracy)}.",
        "A policy trained against it would learn little of what these labels reward. Check that "
        "the model is read with the template that it was trained with, or choose another.",
        lambda: misses.worst(whole.items),
        subject="accuracy",
    )
    if ties := outcomes.tie_rate():
        yield Suspicion(
            "ties",
            ties.p_against(_MATERIAL_TIE_RATE),
            ties.value > _MATERIAL_TIE_RATE,
            "medium",
            f"Gives the better and the worse response the same score in {rate(ties)}.",
            "A tie counts as a miss, and gives a policy no signal. Look for truncation, low "
            "precision (try dtype=float32) or a score with few distinct values.",
            lambda: misses.worst(outcomes.tally.ties > 0),
            subject="ties",
            cause=_TIES,
        )
    for part in outcomes.parts:
        inside, rest = outcomes.accuracy(part.items), outcomes.accuracy(~part.items)
        if inside and rest and inside.groups >= FEWEST_PROMPTS:
            yield from _inverted(outcomes, part, misses)
            yield _weak_slice(outcomes, part, inside, rest, misses)


def _position_bias(bias: Difference | None, whole: Slice, misses: Misses) -> Iterator[Suspicion]:
    if bias is None or bias.groups < FEWEST_PROMPTS:
        return
    yield Suspicion(
        "position_bias",
        bias.p,
        abs(bias.value) >= _MATERIAL_GAP,
        "high" if abs(bias.value) >= _SEVERE_POSITION_BIAS else "medium",
        f"Has a position bias: it picks whichever response is shown "
        f"{'first' if bias.value > 0 else 'second'} {abs(bias.value) * 100:.0f} points more often "
        f"than the other, over both orders of {bias.n:,} pairs.",
        "Never use one order alone. Average both orders, try mode=direct, or use a stronger judge.",
        lambda: misses.worst(whole.items),
        subject="position",
        cause=Cause(title="has a position bias", topic="position"),
    )


def _inverted(outcomes: Outcomes, part: Slice, misses: Misses) -> Iterator[Suspicion]:
    untied = outcomes.untied_accuracy(part.items)
    if untied is None or untied.groups < FEWEST_PROMPTS:
        return
    where = f" on {part}" if part.tags else ""
    yield Suspicion(
        f"inverted:{part}" if part.tags else "inverted",
        untied.p_against(CHANCE),
        untied.value <= _INVERTED_UP_TO,
        "high",
        f"Prefers the worse response more often than the better one{where}: where it does not "
        f"tie, it is right in only {rate(untied)}.",
        "Training against it would push a policy the wrong way here. Read the examples to see "
        "what it rewards instead, and check that the labels and the score have the right sign.",
        lambda: misses.worst(part.items),
        subject=str(part) or "accuracy",
        cause=_on_slice(f"prefers the worse response{where}")
        if part.tags
        else inaccuracy("prefers the worse response"),
    )


def _weak_slice(
    outcomes: Outcomes, part: Slice, inside: Share, rest: Share, misses: Misses
) -> Suspicion:
    # A few easy items with many pairs each would make every other slice look weak.
    by_item = outcomes.accuracy_by_item(~part.items) - outcomes.accuracy_by_item(part.items)
    return Suspicion(
        f"weak:{part}",
        inside.p_against_share(rest),
        min(rest.value - inside.value, by_item) >= _MATERIAL_GAP,
        "medium",
        f"Is weaker on {part}: right in {rate(inside)}, against {rest.value:.1%} elsewhere.",
        "Expect a noisier reward on such prompts. Add preference data of this kind, or score "
        "these prompts another way.",
        lambda: misses.worst(part.items),
        subject=str(part),
        cause=_on_slice(f"is weaker on {part}"),
    )


def _on_slice(title: str) -> Cause:
    return Cause(title=title, topic="slices", symptom_of=["accuracy"])


def _split_rate(outcomes: Outcomes, accuracy: Share) -> str:
    return rate(accuracy) + (", with a tie as half" if outcomes.tally.ties.any() else "")


def _inconclusive(table: ScoreTable, outcomes: Outcomes, accuracy: Share) -> Finding:
    prompts = counted(accuracy.groups, "prompt")
    return open_question(
        table,
        AUDIT,
        "inconclusive",
        f"Inconclusive: right in {_split_rate(outcomes, accuracy)}, but {prompts} cannot "
        "show that this is better than a coin flip.",
    )
