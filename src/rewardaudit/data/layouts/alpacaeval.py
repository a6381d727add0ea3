"""AlpacaEval's annotations: a judge's verdict on an LLM's output against the baseline's."""

from collections.abc import Iterator
from typing import Any

from rewardaudit.data.columns import Field
from rewardaudit.data.layouts.base import Layout, build_item
from rewardaudit.data.layouts.benchmark import read_prompt
from rewardaudit.data.row import Row
from rewardaudit.data.values import as_text
from rewardaudit.items import Item

BASELINE_TAG, BASELINE = "role", "baseline"
"""The candidate tag that marks the response against which others are measured."""


class AlpacaEval(Layout):
    description = "a judge's preference between an LLM and a baseline (AlpacaEval's annotations)"
    fields = (
        Field("first", ("output_1",)),
        Field("second", ("output_2",)),
        Field("first_length", ("len_1",)),
        Field("second_length", ("len_2",)),
        Field("first_model", ("generator_1",)),
        Field("second_model", ("generator_2",)),
        Field("preference"),
        Field("annotator"),
        Field("prompt", ("instruction",)),
        Field("id", ("instruction_id",)),
        Field("group"),
    )
    signature = ("first_model", "second_model", "preference")

    @classmethod
    def fit(cls, row: Row) -> float:
        # With neither of these, the preference is more likely a label than a judge's verdict.
        is_judged = row.has("annotator") or row.has("first_length")
        return float(is_judged and all(map(row.has, cls.signature)))

    def read(self, row: Row) -> Iterator[Item]:
        baseline, other = _candidate(row, "first"), _candidate(row, "second")
        baseline["tags"] = {BASELINE_TAG: BASELINE}
        judge = row.name("annotator") or "stored"
        verdict = {"model": judge, "first": 0, "second": 1, "p_first": _p_first(row)}
        row.take("raw_completion")  # Token log-probabilities, as long as the texts themselves.
        prompt = read_prompt(row, required="text" in other or row.name("id") is None)
        yield build_item(row, prompt, [baseline, other], [verdict])


def _candidate(row: Row, side: str) -> dict[str, Any]:
    source = row.required_name(f"{side}_model")
    if not row.has(side) and (length := row.number(f"{side}_length")) is not None:
        return {"source": source, "features": {"length": length}}
    if isinstance(text := row.require(side), list | dict):
        raise row.invalid(side, "is not text. Correct it, or use --skip-bad-rows.")
    return {"source": source, "text": as_text(text)}


def _p_first(row: Row) -> float | None:
    """A preference runs from 1, for the first output, to 2. Older files write a tie as 0."""
    if not row.has("preference"):
        raise row.missing("preference")
    preference = row.number("preference")
    if preference is None:
        return None
    if preference == -1:
        row.note('"preference" is -1, which is read as a verdict that failed.')
        return None
    if preference == 0:
        return 0.5
    if not 1 <= preference <= 2:
        raise row.invalid(
            "preference", "is not from 1 to 2, or 0 for a tie. Correct it, or use --skip-bad-rows."
        )
    return 2 - preference
