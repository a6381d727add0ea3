"""What an audit is: two pure steps, with the runner's scoring pass between them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import ClassVar

from rewardaudit.audits.results import Analysis, MetricInfo, Skipped
from rewardaudit.audits.table import ORIGINAL, ScoreTable
from rewardaudit.items import Item


class Audit(ABC):
    name: ClassVar[str]
    question: ClassVar[str]
    """What the audit answers, as a heading."""
    method: ClassVar[str]
    """How, in a few sentences, for the report."""
    metrics: ClassVar[tuple[MetricInfo, ...]] = ()

    def plan(self, item: Item) -> Mapping[str, Item]:
        """The variants of an item to score, by name. Audits that use one name share its scores."""
        return {ORIGINAL: item}

    def pairs(self, variant: Item) -> Iterable[tuple[int, int]]:
        """Which two candidates a judge should compare; the runner asks for both orders."""
        labels = [candidate.label for candidate in variant.candidates]
        return (
            (a, b) for a, b in combinations(range(len(labels)), 2) if abs(labels[a] - labels[b]) > 0
        )

    @abstractmethod
    def analyse(self, table: ScoreTable) -> Analysis:
        """Metrics and findings for one model on one data set."""

    def compare(self, matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Analysis:
        """Paired differences between models, on the items that each match has in common."""
        return Analysis()

    def skip(self, table: ScoreTable, reason: str) -> Analysis:
        return Analysis(skipped=[Skipped(**table.about, audit=self.name, reason=reason)])
