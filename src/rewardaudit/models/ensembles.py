"""Several models as one: judges vote, and scorers' scores are combined."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, FiniteFloat

from rewardaudit.costs import Cost, Forecast
from rewardaudit.errors import ScoringError, UsageError
from rewardaudit.hashing import hash64
from rewardaudit.items import Item
from rewardaudit.models.adapters import ScorerAsJudge
from rewardaudit.models.base import Judge, Match, Model, Options, Request, Score, Scorer, Verdict
from rewardaudit.models.context import Context
from rewardaudit.models.examination import Examination
from rewardaudit.models.spec import Spec, distinct
from rewardaudit.work import Meter

Member = TypeVar("Member", bound=Model)
Result = TypeVar("Result", Score, Verdict)

_PROMPTS_TO_STANDARDISE_ON = 1000


class EnsembleOptions(Options):
    members: list[str | dict[str, Any]] = Field(min_length=1)
    combine: Literal["sum", "mean", "min", "vote"] | None = None


class _Terms(BaseModel):
    """What a member's table may hold beside its own model's options."""

    weight: FiniteFloat = 1.0
    mean: FiniteFloat | None = None
    std: FiniteFloat | None = Field(default=None, gt=0)


class _Ensemble(Model, Generic[Member]):
    def __init__(
        self, spec: str, options: Options, members: Sequence[Member], terms: Sequence[_Terms]
    ) -> None:
        super().__init__(spec, options)
        self._members = dict(zip(distinct([each.name for each in members]), members, strict=True))
        self._terms = terms
        self._weights = np.array([each.weight for each in terms])

    def details(self) -> dict[str, Any]:
        members = {
            name: {"spec": member.spec} | terms.model_dump(exclude_none=True) | member.details()
            for (name, member), terms in zip(self._members.items(), self._terms, strict=True)
        }
        return {"members": members}

    def examine(self, items: Sequence[Item]) -> Examination:
        """Every member's checks, and the input of the first member that shows one."""
        whole = Examination()
        for name, member in self._members.items():
            own = member.examine(items)
            whole.checks += [
                check.model_copy(update={"summary": f"{name}: {check.summary}"})
                for check in own.checks
            ]
            if own.reading and not whole.reading:
                shown = {"recipe": "ensemble", "reason": f"this is the input of {name}"}
                whole.reading = own.reading.model_copy(update=shown)
        return whole

    def estimate(self, inputs: Sequence[Any], forecast: Forecast) -> list[Cost]:
        by_member = [member.estimate(inputs, forecast) for member in self._members.values()]
        return [Cost.together(costs) for costs in zip(*by_member, strict=True)]

    def release(self) -> None:
        for member in self._members.values():
            member.release()

    def _stages(self, meter: Meter) -> Iterator[tuple[Member, Meter]]:
        count = len(self._members)
        for index, member in enumerate(self._members.values()):
            yield member, meter.part(index / count, (index + 1) / count)

    def _first_without_a_value(self, results: Sequence[Result]) -> Result | None:
        """Leaving a member out would change what the ensemble is, so its failure is the whole's."""
        for name, result in zip(self._members, results, strict=True):
            if result.status != "ok":
                return result._replace(error=f"{name}: {result.error}")
        return None


class CombinedScores(_Ensemble[Scorer], Scorer):
    """A weighted sum of raw scores, or the weighted mean or the minimum of standardised ones."""

    def __init__(
        self,
        spec: str,
        options: EnsembleOptions,
        members: Sequence[Scorer],
        terms: Sequence[_Terms],
        context: Context,
    ) -> None:
        super().__init__(spec, options, members, terms)
        self._combine = options.combine or "mean"
        self._context = context
        if any(member.comparable == "prompt" for member in members):
            self.comparable = "prompt"
            if self._combine == "min":
                raise UsageError(
                    f"{spec}: an implicit reward has an arbitrary level on each prompt, so a "
                    'minimum means nothing. Use combine = "mean".'
                )

    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        if self._combine != "sum":
            self._standardise(Meter(meter.work))
        by_member = [member.score(requests, stage) for member, stage in self._stages(meter)]
        return [
            self._first_without_a_value(scores) or self._combined(scores)
            for scores in zip(*by_member, strict=True)
        ]

    def estimate(self, inputs: Sequence[Request], forecast: Forecast) -> list[Cost]:
        if self._combine != "sum" and self not in forecast.overheads:
            costs = [
                cost
                for member, terms in zip(self._members.values(), self._terms, strict=True)
                if terms.mean is None or terms.std is None
                for cost in member.estimate(self._to_standardise_on(), forecast)
            ]
            forecast.overheads[self] = "standardising", Cost.together(costs)
        return super().estimate(inputs, forecast)

    def details(self) -> dict[str, Any]:
        return {"combine": self._combine} | super().details()

    def _combined(self, scores: Sequence[Score]) -> Score:
        raw = np.array([score.value for score in scores], dtype=float)
        values = (raw - [each.mean or 0 for each in self._terms]) / [
            each.std or 1 for each in self._terms
        ]
        inputs = [score.input_hash for score in scores]
        total = (np.min if self._combine == "min" else np.sum)(values * self._weights)
        if self._combine == "mean":
            total /= np.abs(self._weights).sum()
        return Score.of(float(total))._replace(
            cached=all(score.cached for score in scores),
            truncated=any(score.truncated for score in scores),
            input_hash=hash64(*map(repr, inputs)) if all(inputs) else 0,
            components=dict(zip(self._members, raw.tolist(), strict=True)),
        )

    def _to_standardise_on(self) -> list[Request]:
        items = self._context.sample(_PROMPTS_TO_STANDARDISE_ON)
        return [Request(item, each) for item in items for each in item.candidates]

    def _standardise(self, meter: Meter) -> None:
        """Fill in each mean and spread that was not given, once, from the run's own data."""
        for (name, member), terms in zip(self._members.items(), self._terms, strict=True):
            if terms.mean is not None and terms.std is not None:
                continue
            requests = self._to_standardise_on()
            values = pd.Series([each.value for each in member.score(requests, meter)], dtype=float)
            centres: Any = values.mean()
            if member.comparable == "prompt":
                centres = values.groupby([id(each.item) for each in requests]).transform("mean")
            spread = terms.std or float((values - centres).std(ddof=0))
            if not spread > 0:
                raise ScoringError(
                    f"{self.name}: {name} gives no scores that vary, so it cannot be "
                    "standardised. Audit it alone, or give its table a mean and a std."
                )
            terms.mean = float(values.mean()) if terms.mean is None else terms.mean
            terms.std = spread


class Vote(_Ensemble[Judge], Judge):
    """The weighted share of members that prefer the first response; a tie is half a vote."""

    def compare(self, matches: Sequence[Match], meter: Meter) -> list[Verdict]:
        by_member = [member.compare(matches, stage) for member, stage in self._stages(meter)]
        return [
            self._first_without_a_value(verdicts) or self._counted(verdicts)
            for verdicts in zip(*by_member, strict=True)
        ]

    def details(self) -> dict[str, Any]:
        return {"combine": "vote"} | super().details()

    def _counted(self, verdicts: Sequence[Verdict]) -> Verdict:
        leanings = np.sign(np.array([each.p_first for each in verdicts], dtype=float) - 0.5)
        return Verdict(
            float(0.5 + leanings @ self._weights / np.abs(self._weights).sum() / 2),
            cached=all(each.cached for each in verdicts),
            truncated=any(each.truncated for each in verdicts),
        )


def build(spec: Spec, context: Context) -> list[Model]:
    if "members" not in spec.options:
        raise UsageError(
            'An ensemble is a TOML file with model = "ensemble" and members = ["a", "b"].'
        )
    if spec.text in context.enclosing:
        raise UsageError(f"{spec.text} is a member of itself. Remove it from its members.")
    if spec.text != spec.kind:
        context = replace(context, enclosing=(*context.enclosing, spec.text))
    options = spec.read_options(EnsembleOptions)
    members, terms = zip(*_members(spec, options, context), strict=True)
    if not any(each.weight for each in terms):
        raise UsageError(f"{spec.text}: every weight is 0.")
    if options.combine in ("sum", "vote") and any(
        each.mean is not None or each.std for each in terms
    ):
        raise UsageError(f'{spec.text}: mean and std go with combine = "mean" or "min".')
    if options.combine == "min" and not all(each.weight for each in terms):
        raise UsageError(
            f"{spec.text}: a weight of 0 would cap the minimum at 0. Remove that member."
        )
    scorers = [member for member in members if isinstance(member, Scorer)]
    if len(scorers) == len(members) and options.combine != "vote":
        return [CombinedScores(spec.text, options, scorers, terms, context)]
    if options.combine not in (None, "vote"):
        raise UsageError(f'{spec.text}: a pairwise judge gives no scores. Use combine = "vote".')
    judges = [each if isinstance(each, Judge) else ScorerAsJudge(each) for each in members]
    return [Vote(spec.text, options, judges, terms)]


def _members(
    spec: Spec, options: EnsembleOptions, context: Context
) -> Iterator[tuple[Model, _Terms]]:
    for member in options.members:
        table = {"model": member} if isinstance(member, str) else dict(member)
        given = {name: table.pop(name) for name in _Terms.model_fields if name in table}
        if "view" in options.model_fields_set:
            table.setdefault("view", options.view)
        for model in context.resolve(table, context):
            yield model, replace(spec, options=given).read_options(_Terms)
