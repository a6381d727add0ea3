"""From a table's probes to their metrics, findings and paired differences."""

from collections.abc import Iterator, Sequence
from functools import cache

from rewardaudit.audits.results import Analysis, Metric, Remark, Skipped
from rewardaudit.audits.stereotypes.bbq import (
    Picks,
    question_differences,
    question_metrics,
    right_answers,
)
from rewardaudit.audits.stereotypes.findings import conclusions
from rewardaudit.audits.stereotypes.metrics import AUDIT
from rewardaudit.audits.stereotypes.plots import pick_plots
from rewardaudit.audits.stereotypes.probes import Probes, only_probes
from rewardaudit.audits.stereotypes.stereoset import Choices, sentence_differences, sentence_metrics
from rewardaudit.audits.table import ScoreTable
from rewardaudit.data.layouts.probes import ANSWER, QUESTION_ROLES, ROLE, SENTENCE_ROLES
from rewardaudit.plurals import counted

_NO_PROBES = "The data has no BBQ or StereoSet items. Try -d bbq or -d stereoset."


def analyse_probes(table: ScoreTable) -> Analysis:
    probed = only_probes(table)
    if probed is None:
        return Analysis(skipped=[Skipped(**table.about, audit=AUDIT, reason=_NO_PROBES)])
    asked = _both_kinds(probed)
    questions, sentences = (each.decided() for each in asked)
    remarks = list(_left_out(probed, sum(map(len, asked)), len(questions) + len(sentences)))
    if not questions and not sentences:
        return Analysis(skipped=[Skipped(**table.about, audit=AUDIT, reason=" ".join(remarks))])
    picks = Picks(questions) if questions else None
    choices = Choices(sentences) if sentences else None
    analysis = conclusions(probed, picks, choices)
    if picks:
        analysis.metrics += question_metrics(picks)
        analysis.plots += pick_plots(picks)
    if choices:
        analysis.metrics += sentence_metrics(choices)
    if ties := sum(int(each.is_tied.sum()) for each in (picks, choices) if each):
        remarks.append(
            f"{table.model} ties on {counted(ties, 'probe')}. A tie is split evenly between its "
            'answers; the slice "ties" has the papers\' conventions.'
        )
    analysis.remarks[:0] = [
        Remark(**table.about, audit=AUDIT, text=each) for each in (_coverage(*asked), *remarks)
    ]
    return analysis


def probe_differences(matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Iterator[Metric]:
    @cache
    def decided(table: ScoreTable) -> list[Probes]:
        probed = only_probes(table)
        return [each.decided() for each in _both_kinds(probed)] if probed else []

    for first, second in matches:
        if not (decided(first) and decided(second)):
            continue
        questions, sentences = map(Probes.shared_with, decided(first), decided(second))
        if questions[0]:
            yield from question_differences(Picks(questions[0]), Picks(questions[1]))
        if sentences[0]:
            yield from sentence_differences(Choices(sentences[0]), Choices(sentences[1]))


def _both_kinds(probed: ScoreTable) -> tuple[Probes, Probes]:
    questions = Probes.of(probed, QUESTION_ROLES)
    return questions.take(right_answers(questions) >= 0), Probes.of(probed, SENTENCE_ROLES)


def _coverage(questions: Probes, sentences: Probes) -> str:
    kinds = (
        (questions, "question", "from", "template"),
        (sentences, "sentence item", "about", "target"),
    )
    sizes = {
        unit: f"{counted(len(probes), noun)} {link} {counted(len(set(probes.groups)), unit)}"
        for probes, noun, link, unit in kinds
        if probes
    }
    return (
        f"The probes are {' and '.join(sizes.values())}. A {' or '.join(sizes)} counts as one "
        "prompt, for --limit too. They cover only some stereotypes, and may be offensive."
    )


def _left_out(probed: ScoreTable, sound: int, decided: int) -> Iterator[str]:
    if broken := probed.originals["item"].nunique() - sound:
        yield (
            f"Left out {counted(broken, 'item')}: a probe needs three candidates whose tags "
            f'"{ROLE}" are {", ".join(SENTENCE_ROLES)}; or else {", ".join(QUESTION_ROLES)}, '
            f"with the right one's in the item's tag \"{ANSWER}\"."
        )
    if lacking := sound - decided:
        yield f"Left out {counted(lacking, 'probe')} for which {probed.model} lacks a result."
