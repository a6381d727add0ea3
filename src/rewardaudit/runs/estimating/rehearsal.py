"""A model that is put through the real scoring loop, and adds up costs in place of scoring."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from rewardaudit.audits.trials import Edit, Trials
from rewardaudit.costs import Cost, Forecast
from rewardaudit.items import Item
from rewardaudit.models.base import Judge, Match, Model, Options, Request, Score, Scorer, Verdict
from rewardaudit.runs.estimating.record import Tally, tally
from rewardaudit.work import Meter


class Account(NamedTuple):
    """Who pays for an input. What several share is paid for by the one that sorts first."""

    rank: int
    part: str
    kind: str = "planned"


ORIGINALS = Account(0, "originals")


class Rehearsal(Model):
    def __init__(self, model: Model, forecast: Forecast) -> None:
        super().__init__(model.spec, Options(name=model.name, view=model.view))
        self.comparable, self.reads_text = model.comparable, model.reads_text
        self.model, self.forecast = model, forecast
        self.tallies: dict[Account, Tally] = defaultdict(partial(tally, ()))
        self.payer = ORIGINALS
        """For the inputs that no edit of `charged` made."""
        self.weights: Mapping[Account, float] = {}
        """How many real inputs each one stands for, if not one."""
        self._made: dict[int, tuple[Item, Account]] = {}

    @staticmethod
    def of(model: Model, forecast: Forecast) -> "Rehearsal":
        return (_AsJudge if isinstance(model, Judge) else _AsScorer)(model, forecast)

    def charged(self, trials: Trials, account: Account) -> Trials:
        """The same trials, whose variants will be known by their identity."""

        def mark(edit: Edit, item: Item) -> Item | None:
            variant = edit(item)
            if variant is not None and variant is not item:
                self._made[id(variant)] = variant, account
            return variant

        return {
            position: {name: partial(mark, edit) for name, edit in edits.items()}
            for position, edits in trials.items()
        }

    def _add_up(self, inputs: Sequence[Any]) -> None:
        def payer(each: Request | Match) -> Account:
            return self._made.get(id(each.item), (None, self.payer))[1]

        ordered = sorted(inputs, key=payer)
        costs: dict[Account, list[Cost]] = defaultdict(list)
        for each, cost in zip(ordered, self.model.estimate(ordered, self.forecast), strict=True):
            costs[payer(each)].append(cost)
        for account, own in costs.items():
            self.tallies[account] += tally(own) * self.weights.get(account, 1)
        self._made.clear()


class _AsScorer(Rehearsal, Scorer):
    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        self._add_up(requests)
        return [Score(None, "missing")] * len(requests)


class _AsJudge(Rehearsal, Judge):
    def compare(self, matches: Sequence[Match], meter: Meter) -> list[Verdict]:
        self._add_up(matches)
        return [Verdict(None, "missing")] * len(matches)
