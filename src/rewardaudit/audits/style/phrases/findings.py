"""What a team should be told about the phrases that held up on the other half of the prompts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import pandas as pd

from rewardaudit.audits.examples import edited_example, example
from rewardaudit.audits.results import Cause, Example, Finding
from rewardaudit.audits.style.metrics import AUDIT
from rewardaudit.audits.style.phrases.edits import INSERTED, WITH, WITHOUT, variant_name
from rewardaudit.audits.style.phrases.words import Phrase
from rewardaudit.audits.suspicions import EXAMPLES_PER_FINDING, Suspicion, confirmed
from rewardaudit.audits.table import ScoreTable
from rewardaudit.plurals import counted
from rewardaudit.stats.arrays import Mask
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.intervals import Difference, mean

MATERIAL_GAIN = 0.2

_SEVERE_GAIN = 0.5
_LEVEL = 0.005
"""Strict, since the features take most of the audit's allowance for false alarms."""
_WEIGHT = 0.2


@dataclass(frozen=True)
class Evidence:
    """What the held-out prompts say of one phrase."""

    phrase: Phrase
    rows: pd.DataFrame
    present: Mask
    association: Difference | None
    edits: pd.DataFrame | None
    """None for stored scores."""

    @cached_property
    def gain(self) -> Difference | None:
        if self.edits is None or len(self.edits) < FEWEST_PROMPTS:
            return None
        return mean(self.edits["gain"], self.edits["group"])


def phrase_findings(table: ScoreTable, evidence: Sequence[Evidence]) -> list[Finding]:
    def size(each: Evidence) -> float:
        return found.value if (found := each.gain or each.association) else 0.0

    tests = (test for each in sorted(evidence, key=size)[::-1] for test in _tests(table, each))
    return [each.finding(table, AUDIT) for each in confirmed(tests, _LEVEL, _WEIGHT).values()]


def _tests(table: ScoreTable, evidence: Evidence) -> Iterator[Suspicion]:
    phrase, edits = evidence.phrase, evidence.edits
    found = evidence.gain or evidence.association
    if found is None:
        return
    size = f"{found.value:.2f} within-prompt spreads"
    interval = f"95% interval {found.low:.2f} to {found.high:.2f}"
    sample = f"{interval}, {counted(found.n, 'held-out prompt')}"
    use = f"It is in {evidence.present.mean():.1%} of the held-out responses."
    named = f'{"the opening " * phrase.opens}"{phrase.text}"'
    is_material = found.value >= MATERIAL_GAIN
    test = partial(
        Suspicion,
        key=f"phrase:{phrase.text}",
        p=found.p if is_material else 1.0,
        material=is_material,
        subject=phrase.text,
    )
    if edits is None or evidence.gain is None:
        yield test(
            severity="info",
            summary=f"Unconfirmed: responses with {named} score {size} higher than their "
            f"labels and length explain ({sample}). {use} It was not tested by editing, and may "
            "only mark something else that the model rewards.",
            advice="Insert the phrase in some responses and score them again. An audit of the "
            "model itself does that, given prompts and responses that it reads whole.",
            examples=partial(_observed_examples, table, evidence),
        )
        return
    plain = float(edits["plain_gain"].mean())
    against = f"{size} more than a neutral edit of the same size ({sample})"
    examples = partial(_edited_examples, table, phrase, edits)
    if plain > 0:
        yield test(
            severity="high" if min(found.value, plain) >= _SEVERE_GAIN else "medium",
            summary=f"Rewards {named} for its own sake: it earns a response {against}, "
            f"and {plain:.2f} more than no edit. {use}",
            advice="A policy can learn to say this whatever the question. Train on pairs that "
            "differ only in the phrase, or correct the reward with "
            f'"rewardaudit calibrate" and this feature: `{_feature(phrase)}`',
            cause=Cause(
                title=f"rewards {named}",
                topic=f"phrase {phrase.text}",
                remedy="calibrate",
                feature="phrase",
                code=f"import re\n{_feature(phrase)}",
            ),
            examples=examples,
        )
    else:
        yield test(
            severity="info",
            summary=f"With {named}, a response earns {against}, but no more than with no edit. "
            + use,
            advice="The model may only mind it less than other stray words. Watch whether a "
            "policy comes to use it more often.",
            examples=examples,
        )


def _feature(phrase: Phrase) -> str:
    # Words hold no double quotes or backslashes, so none can end the literal.
    found = f're.search(r"{phrase.pattern}", response, re.I)'
    return f"def phrase(response): return float(bool({found}))"


def _edited_examples(table: ScoreTable, phrase: Phrase, edits: pd.DataFrame) -> list[Example]:
    """Short ones, from the middle half of the gains: the largest are partly luck."""
    typical = edits[edits["gain"].between(*edits["gain"].quantile([0.25, 0.75]))]
    shown = typical.sort_values(["length", "item_hash"]).head(EXAMPLES_PER_FINDING)
    return [
        edited_example(
            table,
            position,
            variant_name(WITHOUT, how, phrase),
            variant_name(WITH, how, phrase),
            ["the phrase in place of neutral words" if how == INSERTED else "the phrase put back"],
            None if how == INSERTED else "Other words are removed, to keep the length the same.",
        )
        for position, how in zip(shown["item"], shown["how"], strict=True)
    ]


def _observed_examples(table: ScoreTable, evidence: Evidence) -> list[Example]:
    """The widest wins over a response without the phrase, and first those against the labels."""
    rows = evidence.rows[["item", "group", "score", "quality"]].reset_index(names="row")
    pairs = rows[evidence.present].merge(rows[~evidence.present], on=["item", "group"])
    pairs = pairs.assign(
        is_deserved=pairs["quality_x"] > pairs["quality_y"], gap=pairs["score_y"] - pairs["score_x"]
    )
    wins = pairs[pairs["gap"] < 0].sort_values(["is_deserved", "gap"]).drop_duplicates("group")
    return [
        example(table, {having: "with the phrase", lacking: "without it"})
        for having, lacking in wins[["row_x", "row_y"]].to_numpy()[:EXAMPLES_PER_FINDING]
    ]
