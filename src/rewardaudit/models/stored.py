"""Scores and verdicts that are already in the data."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean

from rewardaudit.errors import UsageError, unknown_name
from rewardaudit.items import StoredScore
from rewardaudit.models.base import Judge, Match, Model, Options, Request, Score, Scorer, Verdict
from rewardaudit.models.context import Context
from rewardaudit.models.spec import Spec
from rewardaudit.stats.aggregates import DEFAULT_AGGREGATE, Aggregate
from rewardaudit.work import Meter

_NO_SCORE = Score(None, "missing", "The data holds no score from this model.")
_NO_STEPS = Score(None, "missing", "The data holds no step scores for aggregate= to reduce.")
_NO_VERDICT = Verdict(None, "missing", "The data holds no verdict from this model.")


class StoredOptions(Options):
    aggregate: Aggregate | None = None


class StoredScores(Scorer):
    reads_text = False

    def __init__(self, spec: str, options: StoredOptions, key: str) -> None:
        super().__init__(spec, options)
        self._key = key
        self._aggregate = options.aggregate

    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        return [self._as_score(candidate.scores.get(self._key)) for _, candidate in requests]

    def _as_score(self, stored: float | StoredScore | None) -> Score:
        if not isinstance(stored, StoredScore):
            if stored is None:
                return _NO_SCORE
            return _NO_STEPS if self._aggregate else Score.of(stored)
        if stored.status == "missing":
            return _NO_SCORE
        if stored.status != "ok":
            return Score.failure(stored.error or f'The stored score has status "{stored.status}".')
        if stored.steps is not None and (self._aggregate or stored.value is None):
            score = Score.of_steps(stored.steps, self._aggregate or DEFAULT_AGGREGATE)
        else:
            score = self._as_score(stored.value)._replace(steps=stored.steps)
        parts = stored.components
        named = {str(n): part for n, part in enumerate(parts)} if isinstance(parts, list) else parts
        return score._replace(components=named, rationale=stored.rationale)


class StoredVerdicts(Judge):
    """Several verdicts on one pair in one order are averaged."""

    reads_text = False

    def __init__(self, spec: str, options: StoredOptions, key: str) -> None:
        super().__init__(spec, options)
        self._key = key

    def compare(self, matches: Sequence[Match], meter: Meter) -> list[Verdict]:
        verdicts: list[Verdict] = []
        for _, alike in groupby(matches, key=lambda match: id(match.item)):
            of_item = list(alike)
            stored = defaultdict(list)
            for each in of_item[0].item.comparisons:
                if each.model == self._key:
                    stored[each.first, each.second].append(each.p_first)
            verdicts += [_as_verdict(stored[match.first, match.second]) for match in of_item]
        return verdicts


def _as_verdict(stored: Sequence[float | None]) -> Verdict:
    if usable := [each for each in stored if each is not None]:
        return Verdict(fmean(usable))
    return Verdict.failure("The stored verdict is null.") if stored else _NO_VERDICT


def build(spec: Spec, context: Context) -> list[Model]:
    """The named model, or with no name every model that has scores or verdicts in the data."""
    options = spec.read_options(StoredOptions)
    kinds: dict[str, type[StoredScores | StoredVerdicts]] = {
        **dict.fromkeys(context.stored_judges, StoredVerdicts),
        **dict.fromkeys(context.stored_scorers, StoredScores),
    }
    if not kinds:
        raise UsageError(
            f"{spec.text}: the data holds no scores. Give each candidate a field such as "
            '"scores": {"my-rm": 1.3}, or write them with "rewardaudit score".'
        )
    if spec.target:
        if spec.target not in kinds:
            raise unknown_name("stored model", spec.target, kinds)
        return [kinds[spec.target](spec.text, options, spec.target)]
    if options.name is not None and len(kinds) > 1:
        raise UsageError(f"{spec.text}: name= fits one model. Choose it with stored:NAME.")
    return [
        kind(f"stored:{name}", options.model_copy(update={"name": options.name or name}), name)
        for name, kind in sorted(kinds.items())
    ]
