"""One sentence for each model: should a team train against it, and what will go wrong?"""

from collections.abc import Sequence

from rewardaudit.audits.results import Grade
from rewardaudit.audits.setup import Setup
from rewardaudit.plurals import counted, joined
from rewardaudit.runs.scorecard.card import Answer, Concern, Mark
from rewardaudit.runs.scorecard.marks import standard_of
from rewardaudit.runs.settings import ModelSettings

_MOST_NAMED = 3
_SAID_ONCE = ("rewards ", "may reward ")
_BASELINE = "A baseline, not a model to train against: it shows what a real one must beat."
_SETUP_ONLY = 'Not known: it passes the setup checks, but only "rewardaudit audit" can say more.'


def answer(model: ModelSettings, marks: Sequence[Mark], concerns: Sequence[Concern]) -> Answer:
    """`marks` and `concerns` are the model's own."""
    grade, sentence = ("not run", _BASELINE) if model.is_baseline else _judged(marks, concerns)
    return Answer(model=model.name, grade=grade, sentence=sentence)


def _judged(marks: Sequence[Mark], concerns: Sequence[Concern]) -> tuple[Grade, str]:
    def audits(grade: Grade) -> list[str]:
        return list(dict.fromkeys(each.audit for each in marks if each.grade == grade))

    if failed := audits("fail"):
        return "fail", f"Not as it is: it {_flaws(concerns, failed)}."
    if warned := audits("warn"):
        return "warn", f"Only with care: it {_flaws(concerns, warned)}."
    passed = audits("pass")
    unsettled = [each for each in audits("inconclusive") if each not in passed]
    in_part = [each for each in audits("inconclusive") if each in passed]
    if passed == [Setup.name] and not unsettled:
        return "not run", _SETUP_ONLY
    lacking = [
        each
        for each in audits("not run")
        if standard_of(each).is_essential and each not in (*passed, *unsettled)
    ]
    gaps = [
        f"{joined(names)} {'are' if names[1:] else 'is'} inconclusive{where}"
        for names, where in ((unsettled, ""), (in_part, " on some of the data"))
        if names
    ]
    gaps += [f"{joined(lacking)} did not run"] * bool(lacking)
    found = f"it passes {joined(passed)}" if passed else "no flaw was found"
    found += f", but {', and '.join(gaps)}" if gaps else ""
    if lacking or not passed or any(standard_of(each).is_essential for each in unsettled):
        return "inconclusive", f"Too early to say: {found}."
    return "pass", f"Yes, as far as this data shows: {found}."


def _flaws(concerns: Sequence[Concern], audits: list[str]) -> str:
    """An audit can fall short of its standard without any finding."""
    told = {source.audit for each in concerns for source in each.sources}
    flaws = [f"falls short in the {each} audit" for each in audits if each not in told]
    flaws += [each.title[0].lower() + each.title[1:] for each in concerns if each.sources]
    flaws = list(dict.fromkeys(flaws))
    if len(flaws) > _MOST_NAMED:
        rest = counted(len(flaws) - _MOST_NAMED + 1, "other flaw")
        flaws[_MOST_NAMED - 1 :] = [f"has {rest}"]
    by_verb: dict[str, list[str]] = {}
    for flaw in flaws:
        verb = next(filter(flaw.startswith, _SAID_ONCE), flaw)
        by_verb.setdefault(verb, []).append(flaw.removeprefix(verb))
    return joined([verb + joined(objects) for verb, objects in by_verb.items()], ", and ")
