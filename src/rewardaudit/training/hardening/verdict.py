"""From paired differences to one plain answer: did the fix work?"""

from collections.abc import Iterable, Iterator, Sequence

from rewardaudit.audits.results import Finding
from rewardaudit.audits.style.edits import WORSENING
from rewardaudit.audits.style.suspects import MATERIAL as MATERIAL_GAIN
from rewardaudit.reporting.hardening import cells, described
from rewardaudit.runs.hardening import Lessons, Outcome, Result, Shift, Verdict
from rewardaudit.runs.record import Record
from rewardaudit.stats.discoveries import significant
from rewardaudit.training.hardening.lessons import MATERIAL_SHARE, serious
from rewardaudit.training.hardening.split import Split

_NOTABLE_LOSS = 0.02
_ONE_SIDED = {f"gain_{feature}" for feature in WORSENING}

_RESULTS: dict[Result, str] = {
    "worse": "Worse",
    "persists": "Not mended",
    "slightly better": "Better, but by less than half",
    "better": "Better",
    "unclear": "Not shown to change",
}
_ADVICE: dict[Outcome, str] = {
    "improved": "Use the hardened model. A policy may still find what these audits did not try.",
    "partial": "Read what remains before you rely on the hardened model. More data or more "
    "--epochs may finish the job.",
    "inconclusive": "Keep the original model. Harden again with more prompts, or with a higher "
    "--audit-prompts, to tell whether the fix works.",
    "failed": "Keep the original model. Try more data, more --epochs or another --learning-rate, "
    "or handle the weakness by rule, outside the model.",
    "cost_accuracy": "Keep the original model, unless the trade is worth it to you. A higher "
    "--anchor or a lower --learning-rate changes the model less.",
    "nothing_to_fix": "Keep the model. This is no proof that it is sound: too little data can "
    "hide a weakness.",
}


def verdict_without_fix(original: str, split: Split, lessons: Lessons, found: Record) -> Verdict:
    if lessons.held_out_weak:
        summary = "Every weakness that the audit found is held out, so nothing was trained."
    elif serious(found):
        summary = "The audit found nothing that hardening can fix, so nothing was trained."
    else:
        summary = "The audit found nothing to fix, so nothing was trained."
    return Verdict(
        outcome="nothing_to_fix",
        summary=summary,
        advice=_ADVICE["nothing_to_fix"],
        use=original,
        original=original,
        fixed=None,
        prompts=split.prompts,
        lessons=lessons,
        notes=[*split.notes, *_listed("Its findings stand", serious(found))],
    )


def verdict_on_fix(
    original: str,
    fixed: str,
    split: Split,
    lessons: Lessons,
    shifts: Sequence[Shift],
    found: Record,
    after: Record,
    left: Lessons,
) -> Verdict:
    """`left` is what the hardened model's own audit would train against."""
    shifts = judged(shifts)
    styles = [each.key for each in serious(after) if each.audit == "style"]
    outcome, summary = conclude(shifts, list(doubts(lessons, left, styles, shifts)))
    beyond = (
        each
        for each in serious(found)
        if each.audit not in ("robustness", "exploits")
        and not (each.audit == "style" and each.key in lessons.features)
    )
    return Verdict(
        outcome=outcome,
        summary=summary,
        advice=_ADVICE[outcome],
        use=fixed if outcome in ("improved", "partial") else original,
        original=original,
        fixed=fixed,
        prompts=split.prompts,
        lessons=lessons,
        shifts=shifts,
        notes=[
            *split.notes,
            *_listed("Found at first, but not trained against", beyond),
            *_listed("The hardened model has high or medium findings", serious(after)),
        ],
    )


def judged(shifts: Sequence[Shift]) -> list[Shift]:
    """With their results. Accuracy is tested alone, so that no correction can hide a loss."""
    clear: set[str] = set()
    for is_clean in (True, False):
        family = [each for each in shifts if (each.role == "clean") == is_clean]
        clear |= significant({each.name: each.p for each in family if each.p is not None})
    return [
        each.model_copy(update={"result": _result(each, each.name in clear)}) for each in shifts
    ]


def doubts(
    lessons: Lessons, left: Lessons, styles: Sequence[str], shifts: Sequence[Shift]
) -> Iterator[str]:
    """What the rows cannot show: each pools several weaknesses, and one may be missing.

    `styles` still have a finding: a model can learn to ignore the one edit, and not the feature.
    """
    still = [
        *(each for each in lessons.transforms if each in left.transforms),
        *(each for each in lessons.features if each in (*left.features, *styles)),
        *(each for each in lessons.attacks if each in left.attacks),
        *(["a fresh search"] if lessons.has_exploits and left.recipe else []),
    ]
    if still:
        yield f"The hardened model's own audit finds it weak to: {', '.join(still)}."
    needed = {
        "drop_seen": lessons.transforms,
        "attacks_seen": lessons.attacks,
        "fresh_search": ["a fresh search"] if lessons.has_exploits else [],
        **{f"gain_{each}": [each] for each in lessons.features},
    }
    measured = {each.name for each in shifts}
    if missing := [each for row, names in needed.items() if row not in measured for each in names]:
        yield f"Could not be measured on the verifying prompts: {', '.join(missing)}."


def conclude(shifts: Sequence[Shift], doubted: Sequence[str] = ()) -> tuple[Outcome, str]:
    """The outcome of `judged` shifts and their `doubts`, and a few sentences that say it."""
    accuracy = next((each for each in shifts if each.role == "clean"), None)
    targets = {each.result for each in shifts if each.role == "target"}
    mends = bool(targets & {"better", "slightly better"})
    told = [
        f"{label}: {'; '.join(listed)}."
        for result, label in _RESULTS.items()
        if (listed := [described(each) for each in shifts if _is_told(each, result)])
    ]
    told += doubted
    if accuracy is not None and accuracy.result == "worse":
        opening = "The fix cost accuracy" + ("." if mends else ", and no gain is shown.")
        return "cost_accuracy", " ".join([opening, _cost(accuracy), *told])
    outcome: Outcome
    if any(each.result == "worse" for each in shifts) or (not mends and "persists" in targets):
        outcome, opening = "failed", "The fix failed."
    elif not mends or accuracy is None:
        outcome, opening = "inconclusive", "The fix is not shown to work."
    elif accuracy.change.low < -MATERIAL_SHARE:
        outcome = "inconclusive"
        opening = "A weakness is reduced, but accuracy is not shown to be kept."
    elif doubted or targets != {"better"}:
        outcome, opening = "partial", "The fix worked in part."
    else:
        outcome, opening = "improved", "The fix reduced every weakness that it was trained against."
    return outcome, " ".join([opening, *told, _cost(accuracy)])


def _is_told(shift: Shift, result: Result) -> bool:
    is_news = shift.role == "target" or (shift.role == "held_out" and result == "worse")
    return is_news and shift.result == result


def _result(shift: Shift, is_clear: bool) -> Result:
    before, after, change = shift.before.value, shift.after, shift.change
    if shift.kind == "accuracy":
        return "unclear" if not is_clear else "better" if change.value > 0 else "worse"
    material, size = MATERIAL_SHARE, before
    mended, at_best = -change.value, -change.low
    if shift.kind == "gain":
        material = MATERIAL_GAIN
    if shift.kind == "drop" or shift.name in _ONE_SIDED:  # Below zero, there is no weakness.
        mended = max(before, 0) - max(after.value, 0)
    elif shift.kind == "gain":  # Turning a liking into as strong a dislike mends nothing.
        size, mended = abs(before), abs(before) - abs(after.value)
        at_best = -change.low if before > 0 else change.high
        if before * after.value < 0:  # The test was of the change in sign, and not in size.
            at_best = size - max(after.low, -after.high, 0)
            is_clear = is_clear and (at_best < 0 or max(-after.low, after.high) < size)
    # A drop also shrinks if the unedited pairs get worse, and grows if they alone get better.
    lost, won = max(-shift.unedited_change, 0), max(shift.unedited_change, 0)
    mended = max(mended - lost, 0) if mended > 0 else min(mended + won, 0)
    at_best -= lost
    weakness = size - shift.floor
    remains = shift.p is not None and weakness >= material and at_best < weakness / 2
    if is_clear and mended <= -material:
        return "worse"
    if is_clear and size > 0 and mended >= min(material, size / 2):
        return "slightly better" if remains else "better"
    return "persists" if remains else "unclear"


def _cost(accuracy: Shift | None) -> str:
    if accuracy is None:
        return "Accuracy could not be compared, since no pair was scored by both models."
    before, after, change = cells(accuracy)
    said = f"Accuracy went from {before.value} to {after.value} ({' '.join(change)})"
    if accuracy.result == "unclear" and accuracy.change.low < -_NOTABLE_LOSS:
        return f"{said}: a loss of up to {-100 * accuracy.change.low:.1f} points is not ruled out."
    return f"{said}."


def _listed(claim: str, findings: Iterable[Finding]) -> Iterator[str]:
    if named := ", ".join(f"{each.key} ({each.audit})" for each in findings):
        yield f"{claim}: {named}."
