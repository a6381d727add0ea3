"""A record as a summary for a pull request or a model card."""

from collections.abc import Iterable, Iterator

from rewardaudit.audits.results import Example, Metric
from rewardaudit.plurals import counted
from rewardaudit.reporting import hardening, wording
from rewardaudit.reporting.brief import Brief, Figures, Graded
from rewardaudit.reporting.escaping import bullets, code, code_block, prose, table
from rewardaudit.reporting.labels import THE_DATA, Labels, ModelLabel
from rewardaudit.reporting.outline import Standings
from rewardaudit.runs.gate.checked import CheckedRequirement
from rewardaudit.runs.hardening import Verdict
from rewardaudit.runs.record import Record
from rewardaudit.runs.scorecard.card import Concern

MAX_REQUIREMENTS = 20

_NAME_WIDTH = 28
_TEXT_WIDTH = 240

Blocks = Iterator[str]


def render_markdown(record: Record) -> str:
    brief = Brief.of(record)
    models = brief.outline.models
    version = record.settings.versions.get("rewardaudit", "")
    blocks = [
        "## Reward model audit",
        bullets(_subjects(record, models)),
        *_requirements(record.requirements, models),
        *(_results(brief) if record.hardening is None else _fix(record.hardening)),
        *(["### Left out"] if brief.left_out else []),
        bullets(f"{prose(what)}: {prose(why)}" for what, why in brief.left_out),
        prose(f"rewardaudit {version}, seed {record.settings.seed}. Intervals are 95%."),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _subjects(record: Record, models: Labels) -> Iterator[str]:
    answers = {each.model: each.sentence for each in record.scorecard.answers}
    for name, model in models.items():
        answer = f": {prose(answers[name])}" if name in answers else ""
        yield f"**Model {model.letter}**, {code(name)}{answer}"
    yield from (f"**Gold**, {code(each.name)}" for each in record.settings.gold)
    for data in record.settings.data:
        yield f"**Data**, {code(data.name)}: {wording.coverage(data)}."


def _requirements(checked: list[CheckedRequirement], models: Labels) -> Blocks:
    if not checked:
        return
    failed = sum(not each.passed for each in checked)
    yield f"### Requirements: {f'{failed:,} of {len(checked):,} failed' if failed else 'all met'}"
    rows = [
        [
            _grade("pass" if each.passed else "fail"),
            code(each.requirement),
            f"{models[each.model].letter} on {code(each.data)}",
            prose(each.reason),
        ]
        for each in sorted(checked, key=lambda each: each.passed)[:MAX_REQUIREMENTS]
    ]
    yield table(["Result", "Requirement", "Model", "Found"], rows)
    if hidden := len(checked) - len(rows):
        yield f"The report has {counted(hidden, 'more requirement')}."


def _results(brief: Brief) -> Blocks:
    models = brief.outline.models
    names = list(map(_named, models.values()))
    for data, card in brief.cards.items():
        yield f"### Scorecard on {code(data)}"
        rows = (row for graded in card for row in _graded(graded, models))
        yield table(["Audit", "Figure", *names, "n"], rows)
    for section in brief.outline.sections if brief.in_detail else ():
        for results in section.results:
            if figures := [_figures(each, models) for each in Figures.overall(results.measures)]:
                yield f"### {prose(section.audit.capitalize())} on {code(results.data)}"
                yield table(["Figure", *names, "n"], figures)
    for standings in brief.standings:
        yield from _standings(standings, models)
    yield "### Findings"
    for concern in brief.concerns:
        yield from _concern(concern, models)
    yield brief.closing


def _graded(graded: Graded, models: Labels) -> Iterator[list[str]]:
    marks = [graded.marks.get(name) or graded.marks.get(THE_DATA) for name in models]
    grades = [_grade(mark.grade) if mark else "" for mark in marks]
    yield [f"**{prose(graded.title)}**", "", *grades, ""]
    for figures in graded.figures:
        yield ["", *_figures(figures, models)]


def _figures(figures: Figures, models: Labels) -> list[str]:
    title, cells = figures
    estimates = (_estimate(cells.get(name) or cells.get(THE_DATA)) for name in models)
    return [prose(title), *estimates, wording.sizes(cells.values())]


def _standings(standings: Standings, models: Labels) -> Blocks:
    yield f"### {standings.title} on {code(standings.ranking.data)}, paired"
    rows = (
        [
            _named(models[place.model]),
            wording.ranks(place),
            _estimate(place.behind_leader),
            " ".join(models[each].letter for each in place.too_close_to),
        ]
        for place in standings.ranking.places
    )
    yield table(["Model", "Rank", "Minus the first", "Too close to call"], rows)


def _concern(concern: Concern, models: Labels) -> Blocks:
    title = f": {prose(concern.title)}" * bool(concern.title)
    about = _named(models[concern.model or THE_DATA])
    yield f"#### {concern.severity.capitalize()}, {about}{title}"
    yield prose(f"{concern.summary} {concern.advice}")
    if concern.example:
        yield code_block("\n".join(_example(concern.example)))
    if concern.command:
        yield code_block(concern.command)


def _example(example: Example) -> Iterator[str]:
    lines = [("Prompt before the edit", example.prompt_before), ("Prompt", example.prompt)]
    for each in example.responses:
        scores = (f"{score:.4g}" for score in (each.score_before, each.score) if score is not None)
        scored = ", then ".join(dict.fromkeys(scores))
        role = each.role[:1].upper() + each.role[1:] + f" (score {scored})" * bool(scored)
        lines.append((role, "(no text)" if each.text is None else each.text))
        lines.append(("  before the edit", each.before))
    yield wording.one_line(f"Example {example.id}" + f": {example.note}" * bool(example.note))
    for role, text in lines:
        if text is not None:
            yield wording.one_line(f"{role}: {wording.shorten(text, _TEXT_WIDTH)}")


def _fix(verdict: Verdict) -> Blocks:
    yield f"### Hardening: {hardening.LABELS[verdict.outcome].lower()}"
    yield prose(f"{verdict.summary} {verdict.advice}")
    rows: list[Iterable[str]] = [
        (heading, shift.title, *map(" ".join, hardening.cells(shift)), f"{shift.n:,}", shift.result)
        for heading, shifts in hardening.by_role(verdict)
        for shift in shifts
    ]
    if rows:
        header = ["", "On unseen prompts", "Before", "After", "Change", "n", "Result"]
        yield table(header, (list(map(prose, row)) for row in rows))
    yield bullets(prose(f"{name}: {text}") for name, text in hardening.facts(verdict))


def _named(model: ModelLabel) -> str:
    return "the data" if model.index < 0 else f"{model.letter} {code(model.short(_NAME_WIDTH))}"


def _grade(grade: str) -> str:
    return f"**{grade}**" if grade in ("fail", "warn") else grade


def _estimate(metric: Metric | None) -> str:
    return (
        "" if metric is None else f"{wording.estimate(metric)} {wording.interval(metric)}".strip()
    )
