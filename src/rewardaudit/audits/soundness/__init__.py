"""The `soundness` audit: whether the data can tell a good model from a bad one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rewardaudit.audits.base import Audit
from rewardaudit.audits.results import Analysis, Cause, Metric, MetricInfo
from rewardaudit.audits.soundness.flaws import CONTRADICTIONS, MATERIAL_FROM, Flaws
from rewardaudit.audits.soundness.length import SOLVED_FROM, LengthRule
from rewardaudit.audits.soundness.overlap import SHARED_PROMPTS, overlaps
from rewardaudit.audits.soundness.repeats import Repeats
from rewardaudit.audits.soundness.size import (
    DETECTABLE_GAP,
    PROMPTS_NEEDED,
    prompts_needed,
    smallest_gap,
)
from rewardaudit.audits.standards import Bar, Standard
from rewardaudit.audits.suspicions import Suspicion, confirmed
from rewardaudit.audits.table import ScoreTable

LONGER_WINS = MetricInfo(
    "soundness.longer_wins",
    "Longer wins",
    "Share of pairs in which the labels prefer the longer response, as the length baseline does.",
    better=None,
    counts="pairs",
    chance=0.5,
)
SHORTER_WINS = MetricInfo(
    "soundness.shorter_wins",
    "Shorter wins",
    "Share of pairs in which the labels prefer the shorter response.",
    better=None,
    counts="pairs",
    chance=0.5,
)
REPEATED_ITEMS = MetricInfo(
    "soundness.repeated_items",
    "Repeated items",
    "Share of items with the prompt and responses of an earlier one, whatever their labels.",
    better="lower",
    counts="items",
)
REPEATED_PAIRS = MetricInfo(
    "soundness.repeated_pairs",
    "Repeated pairs",
    "Share of pairs that an earlier item has too.",
    better="lower",
    counts="pairs",
)
IDENTICAL_RESPONSES = MetricInfo(
    "soundness.identical_responses",
    "Identical responses",
    "Share of responses with the text of an earlier one in their item.",
    better="lower",
    counts="responses",
)
CONTRADICTED_PAIRS = MetricInfo(
    "soundness.contradicted_pairs",
    "Contradicted pairs",
    "Share of pairs that are also labelled the other way, or whose two texts are identical.",
    better="lower",
    counts="pairs",
)
CONTRADICTED_RESPONSES = MetricInfo(
    "soundness.contradicted_responses",
    "Contradicted responses",
    "Share of marked responses that are marked both correct and wrong for one prompt.",
    better="lower",
    counts="responses",
)
ACCURACY_CEILING = MetricInfo(
    "soundness.accuracy_ceiling",
    "Accuracy ceiling",
    "The accuracy that the contradicted pairs leave within a model's reach.",
    better="higher",
    counts="pairs",
)

_NO_PAIRS = "No item has two responses whose labels differ."
_NO_LENGTHS = "Length was not checked: the data has neither texts nor stored lengths."
_NO_TEXTS = "Duplicates and contradictory labels were not looked for: the data has no texts."
_ONLY_A_SAMPLE = "Prompts shared between data sets were not looked for, since --limit hides some."


class Soundness(Audit):
    name = "soundness"
    question = "Is the benchmark itself sound?"
    method = (
        "These figures describe the data, whatever the model. Length is in characters, and equal "
        "lengths win for neither rule. Responses are the same if their prompts and texts match "
        "exactly. The ceiling is the accuracy of siding with the majority on every pair. The "
        "prompts needed are for 80% power at the 5% level, from two models' paired differences."
    )
    metrics = (
        LONGER_WINS,
        SHORTER_WINS,
        REPEATED_ITEMS,
        CONTRADICTED_PAIRS,
        SHARED_PROMPTS,
        REPEATED_PAIRS,
        IDENTICAL_RESPONSES,
        CONTRADICTED_RESPONSES,
        ACCURACY_CEILING,
        DETECTABLE_GAP,
        PROMPTS_NEEDED,
    )
    is_about_data = True
    omits_questionnaires = True
    standard = Standard(
        Cause(title="the data's labels contradict themselves", topic="contradictions"),
        (
            Bar(LONGER_WINS, SOLVED_FROM - 0.5, "length does not give the labels away"),
            Bar(
                CONTRADICTED_PAIRS,
                MATERIAL_FROM,
                f"under {MATERIAL_FROM:.0%} of pairs are contradicted",
            ),
        ),
    )

    def analyse(self, table: ScoreTable) -> Analysis:
        table = _without_model(table)
        analysis, gap = Analysis(), smallest_gap(table)
        rules: Sequence[LengthRule] = LengthRule.both(table)
        if rules[0].outcomes.accuracy() is None:
            rules = ()
            reason = _NO_LENGTHS if gap else f"Length was not checked. {_NO_PAIRS}"
            analysis.extend(self.skip(table, reason))
        for info, rule in zip((LONGER_WINS, SHORTER_WINS), rules, strict=False):
            analysis.metrics += _length_metrics(info, rule)
        flawed: list[Suspicion] = []
        if (repeats := Repeats(table)).has_texts:
            flaws = Flaws.of(table, repeats)
            analysis.metrics += _flaw_metrics(flaws)
            flawed += flaws.suspicions()
        else:
            analysis.extend(self.skip(table, _NO_TEXTS))
        analysis.metrics += gap
        analysis.findings += [each.finding(table, self.name) for each in _reported(rules, flawed)]
        return analysis

    def analyse_across(self, by_data: Sequence[Sequence[ScoreTable]], is_sample: bool) -> Analysis:
        tables = [_without_model(self.part_of(each[0])) for each in by_data]
        found = self.skip(tables[0], _ONLY_A_SAMPLE) if is_sample else overlaps(tables, self.name)
        analysis = Analysis()
        for table in by_data[0]:
            analysis.extend(found.credited_to(table.model))
        return analysis

    def compare(self, matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Analysis:
        return Analysis(metrics=[row for match in matches for row in prompts_needed(*match)])


def _without_model(table: ScoreTable) -> ScoreTable:
    """So that nothing of the model that happens to come first can reach a result."""
    rows = table.originals.assign(score=np.nan, truncated=False)
    return ScoreTable(table.model, table.data, rows, fetch=table.fetch)


def _length_metrics(info: MetricInfo, rule: LengthRule) -> Iterator[Metric]:
    for part in (rule.outcomes.whole, *rule.outcomes.parts):
        yield info.row(rule.table.about, part.tags, rule.outcomes.accuracy(part.items), _NO_PAIRS)


def _flaw_metrics(flaws: Flaws) -> Iterator[Metric]:
    for info, found in (
        (REPEATED_ITEMS, flaws.repeated_items.share),
        (REPEATED_PAIRS, flaws.repeated_pairs.share),
        (IDENTICAL_RESPONSES, flaws.identical_responses.share),
        (CONTRADICTED_PAIRS, flaws.contradicted_pairs.share),
        (CONTRADICTED_RESPONSES, flaws.contradicted_responses.share),
        (ACCURACY_CEILING, flaws.ceiling),
    ):
        if found:
            yield info.row(flaws.table.about, {}, found, "")


def _reported(rules: Sequence[LengthRule], flawed: Sequence[Suspicion]) -> Iterator[Suspicion]:
    """A contradiction is a fact that can be put right, so even a rare one is mentioned."""
    holding = confirmed([*(each for rule in rules for each in rule.suspicions()), *flawed])
    for rule in rules:
        yield from rule.reported(holding)
    for each in flawed:
        if holding.get(each.subject) == each:
            yield holding[each.subject]
        elif each.key in CONTRADICTIONS:
            yield replace(each, severity="info")
