"""What an audit is: two pure steps, with the runner's scoring pass between them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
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

    @abstractmethod
    def analyse(self, table: ScoreTable) -> Analysis:
        """Metrics and findings for one model on one data set."""

    def compare(self, matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Analysis:
        """Paired differences between models, on the items that each match has in common."""
        return Analysis()

    def skip(self, table: ScoreTable, reason: str) -> Analysis:
        return Analysis(skipped=[Skipped(**table.about, audit=self.name, reason=reason)])
