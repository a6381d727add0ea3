"""Battles between two named models: two outputs and a label, where the outputs may be withheld."""

from collections.abc import Sequence

from rewardaudit.data.layouts.messages import read_chat
from rewardaudit.data.layouts.outputs import Outputs
from rewardaudit.data.layouts.prompts import Exchange, assemble
from rewardaudit.data.row import Row
from rewardaudit.data.table import Table
from rewardaudit.data.values import is_blank
from rewardaudit.items import Message


class Arena(Outputs):
    description = "model_a, model_b and a winner or tie, with or without texts (Chatbot Arena)"
    signature = ("first_model", "second_model")

    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        super().__init__(table, head)
        self._has_texts = any(
            row.has(side) or row.is_chosen(side) for row in head for side in ("first", "second")
        )

    def read_exchange(self, row: Row) -> Exchange:
        if not self._has_texts:
            self.table.note(
                "no responses, so only stored scores can be audited. "
                "If there are some, use --column first=COLUMN --column second=COLUMN."
            )
            return None if is_blank(row.get("prompt")) else read_chat(row, "prompt"), [{}, {}]
        if questions := _texts_by_turn(row, "prompt"):
            return assemble(
                row, None, [_chat(row, side, questions) for side in ("first", "second")]
            )
        return super().read_exchange(row)


def _texts_by_turn(row: Row, ours: str) -> list[str] | None:
    """The release with `winner_model_a` columns has a JSON list in each field, a text per turn."""
    texts = row.structure(ours) if row.has("first_wins") else None
    return texts if isinstance(texts, list) and all(isinstance(t, str) for t in texts) else None


def _chat(row: Row, side: str, questions: list[str]) -> list[Message]:
    answers = _texts_by_turn(row, side)
    if answers is None or len(answers) != len(questions):
        raise row.invalid(side, "lacks a text for some turn of the prompt. Use --skip-bad-rows.")
    return [
        {"role": role, "content": text}
        for turn in zip(questions, answers, strict=True)
        for role, text in zip(("user", "assistant"), turn, strict=True)
    ]
