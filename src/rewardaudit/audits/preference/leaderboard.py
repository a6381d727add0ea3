"""Whether the model's votes rank the responding LLMs as the labels do."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from rewardaudit.audits.preference import metrics
from rewardaudit.audits.preference.categories import PPE_CATEGORIES
from rewardaudit.audits.preference.findings import AUDIT
from rewardaudit.audits.preference.outcomes import Outcomes
from rewardaudit.audits.preference.ratings import rating_plot, rating_rows
from rewardaudit.audits.preference.reversals import reversals
from rewardaudit.audits.preference.standings import REQUIREMENT, Standings
from rewardaudit.audits.preference.votes import Votes, common_votes
from rewardaudit.audits.results import Analysis, Metric, MetricInfo, Skipped
from rewardaudit.audits.slicing import Slice
from rewardaudit.audits.suspicions import Suspicion
from rewardaudit.audits.table import ScoreTable
from rewardaudit.hashing import digest
from rewardaudit.plurals import listed
from rewardaudit.stats import leaderboards
from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.intervals import share
from rewardaudit.stats.leaderboards import Leaderboard


class _Measure(NamedTuple):
    info: MetricInfo
    compute: Callable[[Leaderboard, Leaderboard], Floats]
    why_not: str = ""
    least: float = -1


_FLAT = "The labels or the model rate all sources the same."
_MEASURES = (
    _Measure(metrics.SPEARMAN, leaderboards.spearman, _FLAT),
    _Measure(metrics.KENDALL, leaderboards.kendall, _FLAT),
    _Measure(
        metrics.ROW_PEARSON,
        leaderboards.row_pearson,
        "No source has three opponents, with win rates that vary by both the labels and the model.",
    ),
    _Measure(metrics.SEPARABILITY, leaderboards.separability, least=0),
    _Measure(
        metrics.CONFIDENCE_AGREEMENT,
        leaderboards.confidence_agreement,
        "The labels separate no two sources.",
    ),
    _Measure(metrics.BRIER, leaderboards.brier, least=0),
)
_PPE = {"convention": "ppe"}
_MOST_SLICES = 40
_MOST_CELLS = 16_000
"""Over the win matrices of all slices: a fit's time grows with the square of the sources."""
_TOO_MANY = "To save time only the largest slices get one; audit the others on their own."


def leaderboard(table: ScoreTable, outcomes: Outcomes) -> tuple[Analysis, list[Suspicion]]:
    votes = Votes.of(table)
    if votes is None:
        return Analysis(), []
    whole = Standings.of(votes, table.seed)
    if whole is None:
        return Analysis(skipped=[_skipped(table, f"No leaderboard of sources. {REQUIREMENT}")]), []
    analysis = _by_slice(table, votes, whole, outcomes.parts)
    analysis.metrics[:0] = [*_agreement_rows(table, {}, whole), *rating_rows(table, {}, whole)]
    # The paper's tie rule is for battles, in which either side may win.
    if np.bincount(votes.items).max() == 1 and (votes.labels < 1).any():
        categories = [part for part in outcomes.parts if part.tags in PPE_CATEGORIES]
        analysis.metrics += _as_in_ppe(table, votes, [outcomes.whole, *categories])
    analysis.plots.append(rating_plot(table, whole))
    return analysis, reversals(table, whole)


def leaderboard_gaps(matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Iterator[Metric]:
    """Paired differences, overall, on the votes that both models cast."""
    votes_of = cache(Votes.of)
    fitted: dict[bytes, tuple[list[Floats], int, int] | None] = {}

    def measured(cast: Votes, seed: int) -> tuple[list[Floats], int, int] | None:
        # Models mostly cast the same votes in every match, and are then fitted once.
        parts = (cast.players, cast.groups, cast.labels, cast.model, np.array(seed))
        key = digest(b"".join(digest(each.tobytes()) for each in parts))
        if key not in fitted:
            found = Standings.of(cast, seed)
            fitted[key] = (_values(found), len(found.votes), found.prompts) if found else None
        return fitted[key]

    for first, second in matches:
        ours, theirs = votes_of(first), votes_of(second)
        if ours is None or theirs is None:
            continue
        a, b = (measured(each, first.seed) for each in common_votes(first, ours, second, theirs))
        if a is None or b is None:
            continue
        for measure, gaps in zip(_MEASURES, np.subtract(a[0], b[0]), strict=True):
            gap = leaderboards.interval(gaps, *a[1:], (measure.least - 1, 1 - measure.least))
            yield measure.info.row(first.against(second), {}, gap, measure.why_not)


def _by_slice(table: ScoreTable, votes: Votes, whole: Standings, parts: list[Slice]) -> Analysis:
    room = min(_MOST_SLICES, _MOST_CELLS // len(whole.votes.sources) ** 2)
    per_item = np.bincount(votes.items, minlength=len(parts[0].items) if parts else 0)
    sizes = [int(per_item[part.items].sum()) for part in parts]
    largest = np.argsort(np.negative(sizes), kind="stable")[:room]
    analysis, unrated, passed_over = Analysis(), [], []
    for index, (part, size) in enumerate(zip(parts, sizes, strict=True)):
        if size == len(votes):
            analysis.metrics += _agreement_rows(table, part.tags, whole)
        elif index not in largest and part.tags not in PPE_CATEGORIES:
            passed_over.append(part)
        elif found := Standings.of(votes.only(part.items[votes.items]), table.seed):
            analysis.metrics += _agreement_rows(table, part.tags, found)
        else:
            unrated.append(part)
    for left, why in ((unrated, REQUIREMENT), (passed_over, _TOO_MANY)):
        if left:
            named = listed(list(map(str, left)), separator="; ")
            analysis.skipped.append(_skipped(table, f"No leaderboard for {named}. {why}"))
    return analysis


def _as_in_ppe(table: ScoreTable, votes: Votes, parts: list[Slice]) -> Iterator[Metric]:
    for part in parts:
        tags, battles = part.tags | _PPE, votes.only(part.items[votes.items])
        decided = battles.only(battles.labels != 0.5).as_in_ppe()
        right = 1 - np.abs(decided.labels - decided.model).astype(float)
        accuracy = share(right, np.ones(len(right)), decided.groups)
        yield metrics.ACCURACY.row(table.about, tags, accuracy, "The labels tie every battle.")
        if found := Standings.of(battles, table.seed, as_in_ppe=True):
            yield from _agreement_rows(table, tags, found)
            if not part.tags:
                yield from rating_rows(table, tags, found)


def _values(standings: Standings) -> list[Floats]:
    return [measure.compute(standings.labels, standings.model) for measure in _MEASURES]


def _agreement_rows(table: ScoreTable, tags: dict[str, str], found: Standings) -> Iterator[Metric]:
    for measure, values in zip(_MEASURES, _values(found), strict=True):
        estimate = leaderboards.interval(
            values, len(found.votes), found.prompts, (measure.least, 1)
        )
        row = measure.info.row(table.about, tags, estimate, measure.why_not)
        row.note = row.note or found.note
        yield row


def _skipped(table: ScoreTable, reason: str) -> Skipped:
    return Skipped(**table.about, audit=AUDIT, reason=reason)
