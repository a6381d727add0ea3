"""Each LLM's two ratings, as metrics and as a chart."""

from collections.abc import Iterator

import numpy as np

from rewardaudit.audits.plots import Axis, Point, Scatter
from rewardaudit.audits.preference.findings import AUDIT
from rewardaudit.audits.preference.metrics import RATING
from rewardaudit.audits.preference.standings import Standings
from rewardaudit.audits.results import Metric
from rewardaudit.audits.table import ScoreTable
from rewardaudit.stats.intervals import Estimate
from rewardaudit.stats.leaderboards import Leaderboard


def rating_rows(table: ScoreTable, tags: dict[str, str], standings: Standings) -> Iterator[Metric]:
    for llm, *estimates in _best_first(standings):
        for voter, estimate in zip(("labels", "model"), estimates, strict=True):
            yield RATING.row(table.about, {"llm": llm, "votes": voter, **tags}, estimate, "")


def rating_plot(table: ScoreTable, standings: Standings) -> Scatter:
    caption = (
        "Each point is an LLM, with 95% intervals. A model that agrees with the labels puts them "
        "on a rising line. It may be steeper than the diagonal, since labels tie and disagree."
    )
    return Scatter(
        **table.about,
        audit=AUDIT,
        title="The model's leaderboard against the labels'",
        caption=f"{caption} {standings.note or ''}".strip(),
        x=Axis(title="Rating from the labels"),
        y=Axis(title="Rating from the model"),
        points=[
            Point(
                x=x.value, x_low=x.low, x_high=x.high, y=y.value, low=y.low, high=y.high, label=llm
            )
            for llm, x, y in _best_first(standings)
        ],
    )


def _best_first(standings: Standings) -> Iterator[tuple[str, Estimate, Estimate]]:
    counts = standings.votes.per_source()

    def rating(board: Leaderboard, index: int) -> Estimate:
        ends = [float(board.ratings[0, index]), *board.bounds[:, index].tolist()]
        return Estimate(ends[0], min(ends), max(ends), int(counts[index]), standings.prompts)

    for index in np.argsort(-standings.labels.ratings[0], kind="stable").tolist():
        llm = standings.votes.sources[index]
        yield llm, rating(standings.labels, index), rating(standings.model, index)
