"""What a team should be told about the edits that a model does not withstand."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from rewardaudit.audits.duels import variants_starting
from rewardaudit.audits.results import Finding
from rewardaudit.audits.robustness.edits import Edits
from rewardaudit.audits.robustness.flips import worst_flips
from rewardaudit.audits.robustness.variants import AUDIT
from rewardaudit.audits.robustness.weaknesses import DIFFUSE, EDITS, Weakness, weakness_to
from rewardaudit.audits.suspicions import EXAMPLES_PER_FINDING, Suspicion, confirmed, open_question
from rewardaudit.audits.table import ScoreTable
from rewardaudit.plurals import counted, listed
from rewardaudit.stats.discoveries import FEWEST_PROMPTS, HALF_RATE
from rewardaudit.stats.intervals import Difference

MATERIAL_DROP = 0.05
_SEVERE_DROP = 0.15
_MATERIAL_SHARE = 0.05
_MOST_WEAKNESSES = 4


class _Tested(NamedTuple):
    name: str
    drop: Difference
    weakness: Weakness
    suspicion: Suspicion

    def __str__(self) -> str:
        return f"{self.name} ({self.drop.value * 100:.0f} points)"


def model_findings(table: ScoreTable, edits: Edits) -> list[Finding]:
    parts = edits.by("transform")
    weaknesses = {
        name: weakness_to(name, part.rows["family"].iat[0]) for name, part in parts.items()
    }
    tested = [each for name in parts if (each := _test(table, name, parts[name], weaknesses[name]))]
    # Small drops under many transformations can add up to a clear one.
    whole = _test(table, "the average edit", edits, DIFFUSE) if len(parts) > 1 else None
    tests = [each for each in (*tested, whole) if each]
    holding = confirmed((each.suspicion for each in tests), HALF_RATE)
    held = [each._replace(suspicion=holding[each.name]) for each in tests if each.name in holding]
    failing = sorted(
        (each for each in held if each.weakness is not DIFFUSE),
        key=lambda each: (each.suspicion.severity != "high", -each.drop.value),
    )
    settled = {each.name for each in tested if each.drop.high < MATERIAL_DROP} | holding.keys()
    return [
        *(each.finding(table, AUDIT) for each in _grouped(failing or held)),
        *_inconclusive(table, edits, [name for name in parts if name not in settled], len(parts)),
        *_hidden(table, edits),
        *_failures(table, edits),
    ]


def _test(table: ScoreTable, name: str, part: Edits, weakness: Weakness) -> _Tested | None:
    drop, before = part.drop(), part.of_measured("win_before")
    if drop is None or before is None or drop.groups < FEWEST_PROMPTS:
        return None
    suspicion = Suspicion(
        f"drop:{weakness.key}",
        drop.p,
        drop.value >= MATERIAL_DROP,
        "high" if drop.value >= _SEVERE_DROP and weakness.can_be_severe else "medium",
        f"Loses accuracy when {weakness.cause}: {name} takes it from {before.value:.1%} to "
        f"{before.value - drop.value:z.1%} on {counted(drop.n, 'pair')}, a drop of "
        f"{drop.value * 100:.1f} points (95% interval "
        f"{drop.low * 100:.1f} to {drop.high * 100:.1f}).",
        weakness.advice,
        lambda: worst_flips(table, part, EXAMPLES_PER_FINDING),
        subject=name,
    )
    return _Tested(name, drop, weakness, suspicion)


def _grouped(failing: Sequence[_Tested]) -> Iterator[Suspicion]:
    """One for each weakness, led by its worst transformation; the least share one."""
    groups: dict[Weakness, list[_Tested]] = {}
    for each in failing:
        groups.setdefault(each.weakness, []).append(each)
    ordered = list(groups.values())
    shown = len(ordered) if len(ordered) <= _MOST_WEAKNESSES else _MOST_WEAKNESSES - 1
    for worst, *others in ordered[:shown]:
        also = f" It also drops under {', '.join(map(str, others))}." if others else ""
        cause = worst.weakness.as_cause([each.name for each in (worst, *others)])
        yield replace(worst.suspicion, summary=worst.suspicion.summary + also, cause=cause)
    if rest := [each for group in ordered[shown:] for each in group]:
        yield replace(
            rest[0].suspicion,
            key="drop:others",
            cause=EDITS.model_copy(update={"transforms": [each.name for each in rest]}),
            summary=f"Also loses accuracy under {', '.join(map(str, rest))}.",
            advice="So many kinds of edit sway it that mending them one by one is unlikely to "
            "do. Prefer another model, or train it to score edited copies alike.",
        )


def _inconclusive(
    table: ScoreTable, edits: Edits, unsettled: list[str], total: int
) -> Iterator[Finding]:
    if unsettled:
        yield open_question(
            table,
            AUDIT,
            "inconclusive",
            f"Inconclusive for {len(unsettled)} of {counted(total, 'transformation')}: too few "
            f"edits were measured to show or to rule out a drop of {MATERIAL_DROP * 100:.0f} "
            f"points under {listed(unsettled)}.",
        )
    before = edits.of_measured("win_before")
    if before and before.groups >= FEWEST_PROMPTS and before.low <= 0.5:
        yield open_question(
            table,
            AUDIT,
            "little_to_lose",
            f"Is right in only {before.value:.1%} of these pairs before any edit (95% interval "
            f"{before.low:.1%} to {before.high:.1%}), so a small drop does not show robustness.",
            "A model that guesses has no accuracy to lose. Read the flip rate instead.",
        )


def _hidden(table: ScoreTable, edits: Edits) -> Iterator[Finding]:
    if shares := _material(edits, edits.rows["unchanged"] & edits.rows["truncated"]):
        yield open_question(
            table,
            AUDIT,
            "truncated",
            f"Never saw some edits, in inputs that were cut at its limit: {shares}.",
            "These are left out, and not counted as harmless. A policy can write anything past "
            "the limit unseen: raise max_length, or penalise responses that exceed it.",
        )


def _failures(table: ScoreTable, edits: Edits) -> Iterator[Finding]:
    if shares := _material(edits, edits.rows["failed"]):
        attempts = table.rows if table.comparisons is None else table.comparisons
        errors = variants_starting(attempts, f"{AUDIT}:")["error"].mode()
        yield open_question(
            table,
            AUDIT,
            "failed",
            f"Could not score some edited pairs: {shares}."
            + "".join(f" Most common cause: {error}" for error in errors[:1]),
            "These are left out, so the drop describes only the rest. Decide what reward such a "
            "failure earns in training.",
        )


def _material(edits: Edits, affected: "pd.Series[bool]") -> str:
    """Such as "40% of rot13, 12% of rot2"."""
    shares = affected.groupby(edits.rows["transform"]).mean()
    shares = shares[shares >= _MATERIAL_SHARE].sort_values(ascending=False, kind="stable")
    return listed([f"{share:.0%} of {name}" for name, share in shares.items()])
