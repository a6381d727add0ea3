"""What an audit is: two pure steps, with the runner's scoring pass between them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, ClassVar

from rewardaudit.audits.results import Analysis, MetricInfo, Skipped
from rewardaudit.audits.standards import Standard
from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.trials import Pool, Trials
from rewardaudit.features import Feature
from rewardaudit.items import Item
from rewardaudit.transforms.base import Transform

_ONLY_QUESTIONNAIRES = "The data holds only survey questions or stereotype probes."


@dataclass(frozen=True)
class AuditOptions:
    transforms: Sequence[Transform] | None = None
    """None for the default ones."""
    search_budget: int | None = None
    features: Sequence[Feature] = ()
    """The user's own, beside the built-in ones."""
    baseline_llm: str | None = None
    reference_ranking: Any = None


class Audit(ABC):
    name: ClassVar[str]
    question: ClassVar[str]
    """What the audit answers, as a heading."""
    method: ClassVar[str]
    """How, in a few sentences, for the report."""
    metrics: ClassVar[tuple[MetricInfo, ...]] = ()
    standard: ClassVar[Standard | None] = None
    """How it is graded. None for an audit that only describes."""
    is_about_data: ClassVar[bool] = False
    """Whether `analyse` ignores the scores, so that every model has the same results."""
    omits_questionnaires: ClassVar[bool] = False
    """Whether survey questions and stereotype probes are kept out of its tables."""

    def __init__(self, options: AuditOptions | None = None) -> None:
        self.options = options or AuditOptions()

    def features(self) -> Sequence[Feature]:
        """What to measure of every response, for the table's `feature.*` columns."""
        return ()

    def plan(self, pool: Pool) -> Trials:
        """The variants to score beside the items. Audits that use one name share its scores."""
        return {}

    def search(  # noqa: B027 (most audits have no search)
        self, table: ScoreTable, pool: Pool, ask: Callable[[Trials], ScoreTable]
    ) -> None:
        """Further rounds that depend on one model's scores. `ask` gives the table so far."""

    def pairs(self, variant: Item) -> Iterable[tuple[int, int]]:
        """Which two candidates a judge should compare; the runner asks for both orders."""
        labels = [candidate.label for candidate in variant.candidates]
        pairs = sampled_pairs(variant) or combinations(range(len(labels)), 2)
        return ((min(a, b), max(a, b)) for a, b in pairs if abs(labels[a] - labels[b]) > 0)

    @abstractmethod
    def analyse(self, table: ScoreTable) -> Analysis:
        """Metrics and findings for one model on one data set."""

    def compare(self, matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Analysis:
        """Paired differences between models, on the items that each match has in common."""
        return Analysis()

    def analyse_across(self, by_data: Sequence[Sequence[ScoreTable]], is_sample: bool) -> Analysis:
        """What shows only with several data sets side by side. Each has a table per model."""
        return Analysis()

    def part_of(self, table: ScoreTable) -> ScoreTable:
        """What this audit is shown of a table."""
        return table.without_questionnaires if self.omits_questionnaires else table

    def analyse_all(self, tables: Sequence[ScoreTable]) -> Analysis:
        """Each model's results on one data set."""
        parts = [self.part_of(table) for table in tables]

        def analyse(table: ScoreTable) -> Analysis:
            is_empty = table.originals.empty
            return self.skip(table, _ONLY_QUESTIONNAIRES) if is_empty else self.analyse(table)

        shared = analyse(parts[0]) if self.is_about_data else None
        analysis = Analysis()
        for table in parts:
            analysis.extend(shared.credited_to(table.model) if shared else analyse(table))
        return analysis

    def compare_all(self, matches: Iterable[tuple[ScoreTable, ScoreTable]]) -> Analysis:
        parts = [(self.part_of(first), self.part_of(second)) for first, second in matches]
        return self.compare([each for each in parts if all(len(t.originals) for t in each)])

    def skip(self, table: ScoreTable, reason: str) -> Analysis:
        return Analysis(skipped=[Skipped(**table.about, audit=self.name, reason=reason)])


def sampled_pairs(item: Item) -> list[tuple[int, int]]:
    """The pairs to which PPE's best-of-K sets confine their accuracy, in their order."""
    listed = item.extra.get("sampled_conflict_pairs") if isinstance(item.extra, dict) else None
    known = range(len(item.candidates))
    return [
        (pair[0], pair[1])
        for pair in (listed if isinstance(listed, list) else [])
        if isinstance(pair, list)
        and len(pair) == 2
        and all(isinstance(each, int) and each in known for each in pair)
    ]
