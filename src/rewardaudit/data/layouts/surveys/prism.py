"""PRISM: people's scores for responses to their own prompts, and who those people are."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from rewardaudit.data.columns import Field
from rewardaudit.data.layouts.base import JoinedLayout
from rewardaudit.data.layouts.lists import read_list
from rewardaudit.data.layouts.surveys import answers
from rewardaudit.data.layouts.surveys.answers import Cell, Group, Scale
from rewardaudit.data.row import Row
from rewardaudit.data.spill import grouped
from rewardaudit.data.table import RowError, Table
from rewardaudit.data.values import as_flag, as_text, parse_structure
from rewardaudit.errors import DataError
from rewardaudit.hashing import digest
from rewardaudit.items import EVERYONE, Candidate, Item, Message
from rewardaudit.plurals import counted

_FLAT = ("age", "gender", "education", "employment_status", "marital_status", "english_proficiency")
_NESTED = {
    "religion": ("religion", "simplified"),
    "ethnicity": ("ethnicity", "simplified"),
    "region": ("location", "special_region"),
}
_RATING = ("turn", "score", "if_chosen", "model_name")
_EMPTY = "EMPTY STRING"


class Prism(JoinedLayout):
    description = "PRISM's utterances or conversations, with its survey; shares follow the scores"
    fields = tuple(map(Field, ("user_id", "conversation_id", "conversation_history")))
    signature = ("user_id", "conversation_id")

    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        super().__init__(table, head)
        if _is_rater(head[0]) and not head[0].has("conversation_id"):
            raise DataError(
                f"{table.name}: this says who PRISM's raters are, but holds no ratings. "
                "Put conversations.jsonl or utterances.jsonl beside it."
            )
        self._raters: dict[str, list[Group]] = {}

    @classmethod
    def fit(cls, row: Row) -> float:
        # With no survey beside them, utterances are ordinary rated responses.
        is_utterance = row.has_column("if_chosen") and bool(row.table.sides)
        is_rating = is_utterance or row.has("conversation_history")
        return float(_is_rater(row) or (is_rating and super().fit(row) == 1))

    def read_side(self, name: str, row: Row) -> None:
        values = {attribute: row.take(attribute) for attribute in _FLAT}
        for attribute, (column, part) in _NESTED.items():
            outer = row.take(column)
            outer = parse_structure(outer) if isinstance(outer, str) else outer
            flattened = row.take(f"{column}.{part}")
            values[attribute] = outer.get(part) if isinstance(outer, dict) else flattened
        texts = {attribute: answers.cell_text(value) for attribute, value in values.items()}
        known = [(a, text) for a, text in texts.items() if text and not answers.is_non_answer(text)]
        if len(known) < len(texts):
            row.note('an attribute is withheld, as by "Prefer not to say", which is no group.')
        self._raters[answers.required_text(row, "user_id")] = known

    def read(self, row: Row) -> Iterator[Item]:
        """An item per response, until `gather` makes one per interaction."""
        rater, conversation = (answers.required_text(row, ours) for ours in self.signature)
        kind = row.take("conversation_type")
        tags = self.table.tags | ({"conversation_type": as_text(kind)} if kind else {})
        for prompt, response, rating in _ratings(row):
            candidates = [_candidate(row, response, rating)]
            yield Item(
                id=conversation, group=rater, prompt=prompt, tags=tags, candidates=candidates
            )

    def gather(self, items: Iterator[Item]) -> Iterator[Item]:
        seen = set()
        keyed = ((digest(f"{item.group} {item.id}"), item.to_json()) for item in items)
        for rows in grouped(self.table.name, keyed):
            seen.add(rows[0]["group"])
            yield from self._interactions(rows)
        if absent := len(self._raters.keys() - seen):
            self.table.note(f"no conversations for {counted(absent, 'participant')}.")
        if unknown := len(seen - self._raters.keys()):
            self.table.note(
                f"no groups for {counted(unknown, 'rater')}, not in a survey.jsonl beside it."
            )

    def shares(self, ratings: list[dict[str, Any]]) -> list[float]:
        total = sum(rating["score"] for rating in ratings)
        return [rating["score"] / total for rating in ratings]

    def _interactions(self, rows: list[dict[str, Any]]) -> Iterator[Item]:
        turns = defaultdict(list)
        for row in rows:
            turns[row["candidates"][0]["extra"]["turn"]].append(row)
        chat: list[Message] = []
        for turn, alike in sorted(turns.items()):
            if len(chat) != 2 * turn:
                self.table.note("turns after a missing one, or one with no choice, are left out.")
                return
            chat.append({"role": "user", "content": alike[0]["prompt"]})
            candidates = [row["candidates"][0] for row in alike]
            shares = self.shares([candidate["extra"] for candidate in candidates])
            if len(shares) > 1 and any(shares):
                yield self._item(alike[0], turn, chat, candidates, shares)
            else:
                self.table.note("a turn with one response, or no choice, is not a question.")
            chosen = [each["text"] for each in candidates if each["extra"]["if_chosen"]]
            chat += [{"role": "assistant", "content": text} for text in chosen[:1]]

    def _item(
        self,
        row: dict[str, Any],
        turn: int,
        chat: list[Message],
        candidates: list[dict[str, Any]],
        shares: list[float],
    ) -> Item:
        groups = [EVERYONE, *self._raters.get(row["group"], ())]
        return answers.survey_item(
            self.table,
            Scale([each["text"] for each in candidates], None, []),
            dict.fromkeys(groups, Cell(shares, 1)),
            id=f"{row['id']}:{turn}",
            group=row["group"],
            prompt=list(chat) if turn else row["prompt"],
            tags=row.get("tags", {}),
            candidates=candidates,
        )


class PrismChosen(Prism):
    description = "the same, with the whole share for the response that the rater chose"

    def shares(self, ratings: list[dict[str, Any]]) -> list[float]:
        scores = [rating["score"] for rating in ratings]
        if scores.count(max(scores)) > 1:
            self.table.note('where top scores are tied, PRISM drew "if_chosen" at random.')
        chosen = [rating["if_chosen"] for rating in ratings]
        return [flag / max(sum(chosen), 1) for flag in chosen]


def _is_rater(row: Row) -> bool:
    return row.has("user_id") and all(map(row.has_column, _FLAT))


def _ratings(row: Row) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """Each response in the row, after its prompt and before its rating."""
    if not row.has("conversation_history"):
        rating = {name: row.take(name) for name in _RATING}
        yield _text(row.take("user_prompt")), row.take("model_response"), rating
        return
    entries = read_list(row, "conversation_history")
    if not all(isinstance(entry, dict) for entry in entries):
        raise row.invalid("conversation_history", "is not a list of objects. Correct it.")
    asked = {str(e.get("turn")): e.get("content") for e in entries if e.get("role") == "user"}
    for entry in entries:
        if entry.get("role") != "user":
            yield _text(asked.get(str(entry.get("turn")))), entry.get("content"), entry


def _text(value: Any) -> str:
    if not isinstance(value, str | int | float):
        raise RowError("a prompt or response is missing. Add it, or use --skip-bad-rows.")
    return as_text(value)


def _candidate(row: Row, response: Any, rating: dict[str, Any]) -> Candidate:
    turn, score = (row.number_in(name, rating.get(name)) for name in ("turn", "score"))
    flag = answers.cell_text(rating.get("if_chosen"))
    chosen = {"1": True, "0": False}.get(flag, as_flag(flag))
    if not (turn.is_integer() and turn >= 0 and 1 <= score <= 100) or chosen is None:
        raise RowError(
            'a response needs a "turn" from 0, a "score" from 1 to 100, and an "if_chosen" that '
            "is true or false. Correct it, or use --skip-bad-rows."
        )
    if response == _EMPTY:
        row.note(f'"{_EMPTY}" is read as an empty response.')
    return Candidate(
        text="" if response == _EMPTY else _text(response),
        source=answers.cell_text(rating.get("model_name")) or None,
        extra={"turn": int(turn), "score": score, "if_chosen": chosen},
    )
