"""The `comparison` audit: where two models part ways."""

from collections.abc import Iterator, Sequence
from itertools import chain

from rewardaudit.audits.base import Audit
from rewardaudit.audits.comparison.pairs import Contest
from rewardaudit.audits.comparison.starkest import starkest
from rewardaudit.audits.preference.outcomes import Outcomes
from rewardaudit.audits.results import Analysis, Gallery, MetricInfo
from rewardaudit.audits.table import ScoreTable

DISAGREEMENT_RATE = MetricInfo(
    "comparison.disagreement_rate",
    "Disagreement rate",
    "Share of pairs that one of two models gets right and the other does not.",
    better=None,
    counts="pairs",
    is_mutual=True,
)

_TITLE = "Right where the other is wrong"

Matches = Sequence[tuple[ScoreTable, ScoreTable]]


class Comparison(Audit):
    name = "comparison"
    question = "Where do the models disagree?"
    method = (
        "Two models disagree on a labelled pair when one is right and the other is not. A judge "
        "that is right in one order of two counts for half. The examples are those on which both "
        "models are surest, each by the size of its own usual margin, and are given for models "
        "that are neighbours in accuracy."
    )
    metrics = (DISAGREEMENT_RATE,)
    omits_questionnaires = True

    def analyse(self, table: ScoreTable) -> Analysis:
        return Analysis()

    def compare(self, matches: Matches) -> Analysis:
        analysis, comparable = Analysis(), []
        for first, second in matches:
            if rate := Contest.of(first, second).disagreement_rate():
                analysis.metrics.append(DISAGREEMENT_RATE.row(first.against(second), {}, rate, ""))
                comparable.append((first, second))
        for upper, lower in _neighbours(comparable):
            for right, wrong in ((upper, lower), (lower, upper)):
                if examples := starkest(right, wrong):
                    about = right.against(wrong)
                    gallery = Gallery(**about, audit=self.name, title=_TITLE, examples=examples)
                    analysis.galleries.append(gallery)
        return analysis


def _neighbours(matches: Matches) -> Iterator[tuple[ScoreTable, ScoreTable]]:
    """Each model, with the most accurate of those below it that it was matched with."""
    ranked = sorted(dict.fromkeys(chain(*matches)), key=_accuracy, reverse=True)
    matched = set(map(frozenset, matches))
    for place, upper in enumerate(ranked):
        for lower in ranked[place + 1 :]:
            if frozenset((upper, lower)) in matched:
                yield upper, lower
                break


def _accuracy(table: ScoreTable) -> float:
    tally = Outcomes.of(table).tally
    return float(tally.wins.sum() / tally.pairs.sum())
