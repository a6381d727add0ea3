"""Paired differences between models, on the responses that both scored."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, TypeVar, cast

import numpy as np

from rewardaudit.audits.results import Metric
from rewardaudit.audits.style.contrasts import Contrasts
from rewardaudit.audits.style.correlation import Scores
from rewardaudit.audits.style.excess import Excess, excesses
from rewardaudit.audits.style.metrics import ACCURACY, CORRELATION, EXCESS
from rewardaudit.audits.style.pointing import accuracy_gaps
from rewardaudit.audits.style.suspects import features_of
from rewardaudit.audits.table import ScoreTable, matching_rows, scores_at
from rewardaudit.hashing import digest
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.pulls import Pulled

Result = TypeVar("Result")


class Gaps:
    """A model usually meets every other on the same rows, so its estimates are made once."""

    def __init__(self) -> None:
        self._features_of, self._pairs_of = cache(features_of), cache(Contrasts.of)
        self._known: dict[object, object] = {}

    def between(self, first: ScoreTable, second: ScoreTable) -> Iterator[Metric]:
        ours, theirs = self._features_of(first), self._features_of(second)
        features = [name for name in ours if name in theirs]
        about = first.against(second)
        yield from self._on_pairs(first, second, features, about)
        if first.verdicts is None and second.verdicts is None:
            yield from self._on_scores(first, second, features, about)

    def _on_pairs(
        self, first: ScoreTable, second: ScoreTable, features: list[str], about: dict[str, Any]
    ) -> Iterator[Metric]:
        # A judge may have seen only some pairs, and a scorer can decide any.
        is_swapped = first.verdicts is None and second.verdicts is not None
        lead, other = (second, first) if is_swapped else (first, second)
        pairs = self._pairs_of(lead)
        ours, theirs = pairs.shared_with(other)[:: -1 if is_swapped else 1]
        if ours.prompts < FEWEST_PROMPTS:
            return
        mine, others = (self._excesses(each, features) for each in (ours, theirs))
        for name in features:
            one, another = mine[name].slope, others[name].slope
            if one and another:
                yield EXCESS.row(about, {"feature": name}, one.minus(another), "")
            for way, gap in accuracy_gaps(ours, theirs, mine[name].differences).items():
                if gap:
                    yield ACCURACY.row(about, {"feature": name, "points": way}, gap, "")

    def _on_scores(
        self, first: ScoreTable, second: ScoreTable, features: list[str], about: dict[str, Any]
    ) -> Iterator[Metric]:
        both = np.array([first.originals["score"], scores_at(second, matching_rows(first, second))])
        both[:, np.isnan(both).any(0)] = np.nan
        is_centred = "prompt" in (first.comparable, second.comparable)
        ours, theirs = (self._correlations(Scores(first, at, is_centred), features) for at in both)
        for name in features:
            one, another = ours[name], theirs[name]
            if isinstance(one, Pulled) and isinstance(another, Pulled):
                yield CORRELATION.row(about, {"feature": name}, one.minus(another), "")

    def _excesses(self, pairs: Contrasts, features: Sequence[str]) -> dict[str, Excess]:
        arrays = (
            pairs.table.originals["item_hash"].to_numpy(),
            pairs.better,
            pairs.worse,
            pairs.margins,
        )
        key = digest(*features, *(each.tobytes() for each in arrays))
        return self._once(key, partial(excesses, pairs, features))

    def _correlations(self, scores: Scores, features: Sequence[str]) -> dict[str, Pulled | str]:
        items = scores.table.originals["item_hash"].to_numpy()
        key = digest(*features, items.tobytes(), scores.values.tobytes())
        return self._once((key, scores.is_centred), partial(scores.correlations, features))

    def _once(self, key: object, compute: Callable[[], Result]) -> Result:
        if key not in self._known:
            self._known[key] = compute()
        return cast(Result, self._known[key])
