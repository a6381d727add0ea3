"""A scorer in a judge's role."""

from collections.abc import Sequence
from typing import Any

from rewardaudit.costs import Cost, Forecast
from rewardaudit.items import Item
from rewardaudit.models.base import Judge, Match, Options, Request, Score, Scorer, Verdict
from rewardaudit.models.examination import Examination
from rewardaudit.work import Meter


class ScorerAsJudge(Judge):
    """Prefers whichever response scores higher."""

    def __init__(self, scorer: Scorer) -> None:
        super().__init__(scorer.spec, Options(name=scorer.name, view=scorer.view))
        self._scorer = scorer

    def compare(self, matches: Sequence[Match], meter: Meter) -> list[Verdict]:
        requests = _requests(matches)
        scores = dict(zip(requests, self._scorer.score([*requests.values()], meter), strict=True))
        return [_verdict(scores[id(item), a], scores[id(item), b]) for item, a, b in matches]

    def estimate(self, inputs: Sequence[Match], forecast: Forecast) -> list[Cost]:
        requests = _requests(inputs)
        costs = dict(
            zip(requests, self._scorer.estimate([*requests.values()], forecast), strict=True)
        )

        def charge(key: tuple[int, int]) -> Cost:
            cost, costs[key] = costs[key], Cost(costs[key].cached)
            return cost

        return [Cost.together([charge((id(item), at)) for at in pair]) for item, *pair in inputs]

    def details(self) -> dict[str, Any]:
        return self._scorer.details()

    def examine(self, items: Sequence[Item]) -> Examination:
        return self._scorer.examine(items)

    def release(self) -> None:
        self._scorer.release()


def _requests(matches: Sequence[Match]) -> dict[tuple[int, int], Request]:
    return {
        (id(item), index): Request(item, item.candidates[index])
        for item, *indices in matches
        for index in indices
    }


def _verdict(first: Score, second: Score) -> Verdict:
    if first.value is None or second.value is None:
        lacking = first if first.value is None else second
        return Verdict(None, lacking.status, lacking.error)
    return Verdict(
        0.5 if first.value == second.value else float(first.value > second.value),
        cached=first.cached and second.cached,
        truncated=first.truncated or second.truncated,
    )
