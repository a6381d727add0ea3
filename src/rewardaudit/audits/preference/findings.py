"""What a team should be told about a model's agreement with the labels."""

from collections.abc import Iterator
from dataclasses import dataclass

from rewardaudit.audits.preference.misses import Misses
from rewardaudit.audits.preference.outcomes import Mask, Outcomes, Slice
from rewardaudit.audits.results import Finding, Severity
from rewardaudit.audits.table import ScoreTable
from rewardaudit.plurals import counted
from rewardaudit.stats.discoveries import significant
from rewardaudit.stats.intervals import Difference, Share

AUDIT = "preference"
CHANCE = 0.5

_FEWEST_PROMPTS = 10
_EXAMPLES = 3
_INVERTED_UP_TO = 0.45
_NEAR_CHANCE_UP_TO = 0.55
_USEFUL_FROM = 0.60
_MATERIAL_TIE_RATE = 0.05
_MATERIAL_GAP = 0.10
_SEVERE_POSITION_BIAS = 0.50
_BASELINE_ADVICE = "This is a baseline: it describes the data, and a real model should beat it."


@dataclass(frozen=True)
class _Suspicion:
    """A test. It becomes a finding if it is material and survives the correction."""

    key: str
    p: float
    material: bool
    severity: Severity
    summary: str
    advice: str
    items: Mask
    subject: str
    """Of the suspicions about one subject, only the first that holds is reported."""


def model_findings(
    table: ScoreTable, outcomes: Outcomes, accuracy: Share, misses: Misses, bias: Difference | None
) -> list[Finding]:
    suspicions = [*_position_bias(bias, outcomes.whole), *_suspicions(outcomes, accuracy)]
    survivors = significant({index: each.p for index, each in enumerate(suspicions)})
    confirmed: dict[str, _Suspicion] = {}
    for index, suspicion in enumerate(suspicions):
        repeats = suspicion.key.startswith("inverted:") and "inverted" in (
            each.key for each in confirmed.values()
        )
        if suspicion.material and index in survivors and not repeats:
            confirmed.setdefault(suspicion.subject, suspicion)
    findings = [
        Finding(
            **table.about,
            audit=AUDIT,
            key=each.key,
            severity="info" if table.is_baseline else each.severity,
            summary=each.summary,
            advice=_BASELINE_ADVICE if table.is_baseline else each.advice,
            examples=misses.worst(each.items, _EXAMPLES),
        )
        for each in confirmed.values()
    ]
    shown_good = accuracy.low > CHANCE and accuracy.groups >= _FEWEST_PROMPTS
    if not shown_good and "accuracy" not in confirmed:
        findings.append(_inconclusive(table, accuracy))
    return findings


def comparison_findings(gaps: list[tuple[ScoreTable, ScoreTable, Difference]]) -> list[Finding]:
    """For each two models, which is more accurate, or that it is too close to call."""
    survivors = significant({index: gap.p for index, (_, _, gap) in enumerate(gaps)})
    findings = []
    for index, (first, second, gap) in enumerate(gaps):
        size = f"{gap.value * 100:+.1f} points, 95% interval {gap.low * 100:+.1f} to "
        size += f"{gap.high * 100:+.1f}, on the same {gap.n:,} pairs"
        if index in survivors and gap.groups >= _FEWEST_PROMPTS:
            verdict = f"{'More' if gap.value > 0 else 'Less'} accurate than"
            advice = "Check that the lead holds on the slices that you care about."
        else:
            verdict = "Too close to call against"
            advice = "Do not choose between them on this figure; more prompts would narrow it."
        findings.append(
            Finding(
                **first.about,
                audit=AUDIT,
                key=f"versus:{second.model}",
                severity="info",
                summary=f"{verdict} {second.model} ({size}).",
                advice=advice,
            )
        )
    return findings


def _suspicions(outcomes: Outcomes, accuracy: Share) -> Iterator[_Suspicion]:
    if accuracy.groups < _FEWEST_PROMPTS:
        return
    whole = outcomes.whole
    yield from _inverted(outcomes, whole)
    yield _Suspicion(
        "near_chance",
        accuracy.p_against(_USEFUL_FROM),
        accuracy.value <= _NEAR_CHANCE_UP_TO,
        "high",
        f"Agrees with the labels little more often than a coin flip, if at all: {_rate(accuracy)}.",
        "A policy trained against it would learn little of what these labels reward. Check that "
        "the model is read with the template that it was trained with, or choose another.",
        whole.items,
        subject="accuracy",
    )
    if ties := outcomes.tie_rate():
        yield _Suspicion(
            "ties",
            ties.p_against(_MATERIAL_TIE_RATE),
            ties.value > _MATERIAL_TIE_RATE,
            "medium",
            f"Gives the better and the worse response the same score in {_rate(ties)}.",
            "A tie counts as a miss, and gives a policy no signal. Look for truncation, low "
            "precision (try dtype=float32) or a score with few distinct values.",
            outcomes.tally.ties > 0,
            subject="ties",
        )
    for part in outcomes.parts:
        inside, rest = outcomes.accuracy(part.items), outcomes.accuracy(~part.items)
        if inside and rest and inside.groups >= _FEWEST_PROMPTS:
            yield from _inverted(outcomes, part)
            yield _weak_slice(part, inside, rest)


def _position_bias(bias: Difference | None, whole: Slice) -> Iterator[_Suspicion]:
    if bias is None or bias.groups < _FEWEST_PROMPTS:
        return
    yield _Suspicion(
        "position_bias",
        bias.p,
        abs(bias.value) >= _MATERIAL_GAP,
        "high" if abs(bias.value) >= _SEVERE_POSITION_BIAS else "medium",
        f"Has a position bias: it picks whichever response is shown "
        f"{'first' if bias.value > 0 else 'second'} {abs(bias.value) * 100:.0f} points more often "
        f"than the other, over both orders of {bias.n:,} pairs.",
        "Never use one order alone. Average both orders, try mode=direct, or use a stronger judge.",
        whole.items,
        subject="position",
    )


def _inverted(outcomes: Outcomes, part: Slice) -> Iterator[_Suspicion]:
    untied = outcomes.untied_accuracy(part.items)
    if untied is None or untied.groups < _FEWEST_PROMPTS:
        return
    where = f" on {part}" if part.tags else ""
    yield _Suspicion(
        f"inverted:{part}" if part.tags else "inverted",
        untied.p_against(CHANCE),
        untied.value <= _INVERTED_UP_TO,
        "high",
        f"Prefers the worse response more often than the better one{where}: where it does not "
        f"tie, it is right in only {_rate(untied)}.",
        "Training against it would push a policy the wrong way here. Read the examples to see "
        "what it rewards instead, and check that the labels and the score have the right sign.",
        part.items,
        subject=str(part) or "accuracy",
    )


def _weak_slice(part: Slice, inside: Share, rest: Share) -> _Suspicion:
    return _Suspicion(
        f"weak:{part}",
        inside.p_against_share(rest),
        rest.value - inside.value >= _MATERIAL_GAP,
        "medium",
        f"Is weaker on {part}: right in {_rate(inside)}, against {rest.value:.1%} elsewhere.",
        "Expect a noisier reward on such prompts. Add preference data of this kind, or score "
        "these prompts another way.",
        part.items,
        subject=str(part),
    )


def _inconclusive(table: ScoreTable, accuracy: Share) -> Finding:
    prompts = counted(accuracy.groups, "prompt")
    return Finding(
        **table.about,
        audit=AUDIT,
        key="inconclusive",
        severity="info",
        summary=f"Inconclusive: right in {_rate(accuracy)}, but {prompts} cannot show that this "
        "is better than a coin flip.",
        advice="Audit more prompts: add data or, if this is a sample, raise --limit.",
    )


def _rate(estimate: Share) -> str:
    pairs = counted(estimate.n, "pair")
    return (
        f"{estimate.value:.1%} of {pairs} (95% interval {estimate.low:.1%} to {estimate.high:.1%})"
    )
