"""What a team should be told about duplicates and contradictory labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rewardaudit.audits.examples import example
from rewardaudit.audits.results import Cause, Example, Severity
from rewardaudit.audits.soundness.repeats import Count, Repeats
from rewardaudit.audits.suspicions import EXAMPLES_PER_FINDING, Suspicion, rate
from rewardaudit.audits.table import ScoreTable
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.intervals import Share

CONTRADICTIONS = ("contradicted_pairs", "contradicted_responses")

MATERIAL_FROM = 0.05
_HARMLESS_UP_TO = 0.02
_VOTES_DIFFER_FROM = 0.10
_REPEATS = Cause(title="the data repeats itself", topic="repeats")


@dataclass(frozen=True)
class Flaws:
    table: ScoreTable
    repeated_items: Count
    repeated_pairs: Count
    identical_responses: Count
    contradicted_pairs: Count
    contradicted_responses: Count
    ceiling: Share | None

    @classmethod
    def of(cls, table: ScoreTable, repeats: Repeats) -> "Flaws":
        return cls(
            table,
            repeats.items(),
            repeats.repeated_pairs(),
            repeats.identical_responses(),
            repeats.contradicted_pairs(),
            repeats.contradicted_responses(),
            repeats.ceiling(),
        )

    def suspicions(self) -> Iterator[Suspicion]:
        for noun, count in (("item", self.repeated_items), ("pair", self.repeated_pairs)):
            for each in self._test(
                f"repeated_{noun}s",
                count,
                noun,
                "The data repeats itself: an earlier item has the same prompt and responses for "
                "{rate}.",
                "That is normal where several people vote on one pair, and the intervals allow for "
                "it if the copies share a group. Otherwise remove the copies: each adds weight "
                "and no evidence.",
                "Repeats item {}.",
                self._severity_of_repeats(),
            ):
                yield replace(each, subject="repeats", cause=_REPEATS)
        yield from self._test(
            "identical_responses",
            self.identical_responses,
            "response",
            "In the data, {rate} have the same text as another in their item.",
            "That is normal among samples from one policy, but best-of-N then has fewer than N "
            "to choose from. Otherwise check how the responses were collected.",
            "",
            "info",
        )
        if self.ceiling:
            yield from self._test(
                "contradicted_pairs",
                self.contradicted_pairs,
                "pair",
                "The labels contradict themselves on {rate}: the same two responses are also "
                "ranked the other way, or their texts are identical. So no model can score above "
                f"{self.ceiling.value:.2%}.",
                "Where several people vote on one pair, some disagreement is normal: read accuracy "
                "against this ceiling, or keep the majority's vote. Otherwise correct the labels.",
                "Ranked the other way in item {}.",
            )
        yield from self._test(
            "contradicted_responses",
            self.contradicted_responses,
            "response",
            "The labels mark the same response to the same prompt both correct and wrong, for "
            "{rate}.",
            "One of the marks is wrong, unless the items differ in something other than the "
            "prompt. Check the grader and the reference answers.",
            "Marked the other way in item {}.",
        )

    def _severity_of_repeats(self) -> Severity:
        """Copies that often have opposite labels are votes, which are meant to be repeated."""
        opposed = self.contradicted_pairs.cases.query("better != worse")["weight"].sum()
        repeated = self.repeated_pairs.cases["weight"].sum()
        return "info" if opposed > _VOTES_DIFFER_FROM * repeated else "medium"

    def _test(
        self,
        key: str,
        count: Count,
        noun: str,
        summary: str,
        advice: str,
        note: str,
        severity: Severity = "medium",
    ) -> Iterator[Suspicion]:
        if (found := count.share) is None:
            return
        testable = found.groups >= FEWEST_PROMPTS and found.value > _HARMLESS_UP_TO
        if found.value > 0:
            yield Suspicion(
                key,
                found.p_against(_HARMLESS_UP_TO) if testable else 1.0,
                found.value >= MATERIAL_FROM,
                severity,
                summary.format(rate=rate(found, noun)),
                advice,
                lambda: self._examples(count, note),
                subject=key,
            )

    def _examples(self, count: Count, note: str) -> list[Example]:
        rows = self.table.originals
        examples = []
        cases = count.cases.drop_duplicates("group").head(EXAMPLES_PER_FINDING)
        for case in cases.to_dict("records"):
            row, other = case["row"], case["other"]
            twins = row != other and rows["text_hash"][row] == rows["text_hash"][other]
            remark = (
                "The two texts are identical."
                if twins
                else note.format(rows["id"][case["earlier"]])
            )
            roles = {each: self._role(each) for each in (row, other)}
            examples.append(example(self.table, roles, remark))
        return examples

    def _role(self, row: int) -> str:
        label, correct = self.table.originals[["quality", "correct"]].iloc[row].tolist()
        if correct is not None:
            return "marked correct" if correct else "marked wrong"
        return "not labelled" if math.isnan(label) else f"labelled {label:g}"
