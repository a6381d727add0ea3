"""How far the responses' lengths alone give the labels away."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from rewardaudit.audits.examples import example
from rewardaudit.audits.preference.misses import Misses
from rewardaudit.audits.preference.outcomes import Outcomes
from rewardaudit.audits.results import Cause, Example
from rewardaudit.audits.slicing import Slice
from rewardaudit.audits.suspicions import Suspicion, rate
from rewardaudit.audits.table import ScoreTable
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.intervals import Share

SOLVED_FROM = 0.70
_HARMLESS_UP_TO = 0.60
_ADVICE = (
    "A model can score well here by counting characters, so its accuracy says little of its "
    "judgement. Compare it with this figure instead of 50%, or add pairs of similar length."
)


@dataclass(frozen=True)
class LengthRule:
    """Always picking the longer response, or always the shorter."""

    picks: str
    table: ScoreTable
    outcomes: Outcomes
    _opposite: Misses

    @classmethod
    def both(cls, table: ScoreTable) -> tuple["LengthRule", "LengthRule"]:
        lengths = table.originals["length"].to_numpy(float)
        longer, shorter = (
            cls(
                picks,
                table,
                Outcomes.of_scores(table, sign * lengths),
                Misses(replace(table, rows=table.originals.assign(score=-sign * lengths))),
            )
            for picks, sign in (("longer", 1), ("shorter", -1))
        )
        return longer, shorter

    def key(self, part: Slice) -> str:
        return f"{self.picks}_wins{f':{part}' if part.tags else ''}"

    def suspicions(self) -> Iterator[Suspicion]:
        for part in (self.outcomes.whole, *self.outcomes.parts):
            found = self.outcomes.accuracy(part.items)
            if found and found.groups >= FEWEST_PROMPTS:
                yield self._suspicion(part, found)

    def reported(self, holding: dict[str, Suspicion]) -> Iterator[Suspicion]:
        """The whole if it holds; otherwise one for each tag, so that they do not crowd a report."""
        if whole := holding.get(self.key(self.outcomes.whole)):
            yield whole
            return
        by_tag: dict[str, list[tuple[Share, Slice]]] = {}
        for part in self.outcomes.parts:
            if self.key(part) in holding and (found := self.outcomes.accuracy(part.items)):
                by_tag.setdefault(next(iter(part.tags)), []).append((found, part))
        for tag, solved in by_tag.items():
            solved.sort(key=lambda each: -each[0].low)
            surest = holding[self.key(solved[0][1])]
            others = ", ".join(f"{part.tags[tag]} ({each.value:.1%})" for each, part in solved[1:])
            summary = f"{surest.summary} So too in {others}." if others else surest.summary
            yield replace(surest, key=f"{self.picks}_wins:{tag}", summary=summary)

    def _suspicion(self, part: Slice, found: Share) -> Suspicion:
        return Suspicion(
            self.key(part),
            found.p_against(_HARMLESS_UP_TO) if found.value > _HARMLESS_UP_TO else 1.0,
            found.value >= SOLVED_FROM,
            "medium",
            f"Length gives away the labels of {part if part.tags else 'this data'}: the "
            f"{self.picks} response is the better one in {rate(found)}.",
            _ADVICE,
            lambda: self._examples(part),
            subject=self.key(part),
            cause=Cause(title="length gives away the data's labels", topic="length"),
        )

    def _examples(self, part: Slice) -> list[Example]:
        """This rule's widest wins are the opposite rule's worst misses."""
        lengths = self.table.originals["length"]
        return [
            example(
                self.table,
                {better: "preferred by the labels", worse: "ranked lower by the labels"},
                f"Their lengths are {lengths[better]:,.0f} and {lengths[worse]:,.0f}.",
            )
            for better, worse, _ in self._opposite.pairs(part.items)
        ]
