"""PPE's Arena battles and best-of-K sets, with the scores or verdicts of its result files."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rewardaudit.data.columns import Field
from rewardaudit.data.layouts.arena import Arena
from rewardaudit.data.layouts.base import build_item
from rewardaudit.data.layouts.benchmark import (
    FAILURE_MARK,
    SCORER,
    BenchmarkLayout,
    read_prompt,
    tagged,
)
from rewardaudit.data.layouts.lists import peek_list, read_list
from rewardaudit.data.row import Row
from rewardaudit.data.table import RowError, Table
from rewardaudit.data.values import as_flag, as_text, is_blank
from rewardaudit.errors import DataError
from rewardaudit.items import Item

_FLAGS = ("hard_prompt", "easy_prompt", "if_prompt", "math_prompt", "is_code")
_LANGUAGES = ("english", "chinese", "russian")
_SIMILAR = 0.8
_MOST_RESPONSES = 1024
_PAIRS = "sampled_conflict_pairs"
_SIDES = ("first", "second")
# PPE saves results as BENCHMARK/MODEL.json.
_RESULT_FOLDER = re.compile(r"(?:^|(?<=/))(?:human_preference_v1|\w+_best_of_k)/")
_QUESTION_FIELDS = (
    Field("prompt"),
    Field("id", ("question_id", "uid")),
    Field("generator", ("model_name",)),
    SCORER,
)


class _PPE(BenchmarkLayout):
    def file_scorer(self) -> str:
        """A model has one name in all the benchmarks' folders."""
        return _RESULT_FOLDER.sub("", super().file_scorer())


class PPEHuman(_PPE):
    description = "Arena battles with PPE's categories, and any scores or verdicts (PPE)"
    benchmark = "PPE's human votes"
    fields = (
        *(field for field in Arena.fields if not field.family),
        *map(Field, (*_FLAGS, "sim", "longer_won", "language", "score_1", "score_2", "decision")),
        SCORER,
    )
    signature = ("first_model", "second_model", "hard_prompt", "easy_prompt")

    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        super().__init__(table, head)
        self._battles = Arena(table, head)

    def key(self, item: Item) -> tuple[Any, ...]:
        return item.id or item.prompt, [candidate.source for candidate in item.candidates]

    def read(self, row: Row) -> Iterator[Item]:
        prompt, candidates = self._battles.read_exchange(row)
        qualities = self._battles.qualities(row)
        for candidate, side, quality in zip(candidates, _SIDES, qualities, strict=True):
            candidate.update(quality=quality, source=row.name(f"{side}_model"))
        if row.has("score_1") or row.has("score_2"):
            for candidate, ours in zip(candidates, ("score_1", "score_2"), strict=True):
                self.add_scores(row, row.column(ours), [candidate], [row.get(ours)])
        verdicts = [_comparison(row, self.scorer(row), 0, 1)] if row.has("decision") else []
        categories = dict.fromkeys(_categories(row), "true")
        yield tagged(
            build_item(row, prompt, candidates, verdicts), benchmark="ppe-human", **categories
        )


def _categories(row: Row) -> Iterator[str]:
    yield from (flag for flag in _FLAGS if row.number(flag))
    if (row.number("sim") or 0) > _SIMILAR:
        yield "similar_response"
    if as_flag(row.name("longer_won") or "") is False:
        yield "shorter_won"
    language = (row.name("language") or "").lower()
    if language in _LANGUAGES:
        yield f"{language}_prompt"
    if language not in ("", "english"):
        yield "non_english_prompt"


class _Questions(_PPE):
    benchmark = "PPE's best-of-K"

    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        super().__init__(table, head)
        # Nothing but a result file's folder says which of the five sets it is of.
        subset, found, _ = Path(table.name).parent.name.rpartition("_best_of_k")
        self._tags = {"benchmark": "ppe-best-of-k", "subset": subset if found else None}

    def key(self, item: Item) -> tuple[Any, ...]:
        # The five sets share this layout, and need not have different ids.
        return item.id, item.tags.get("generator"), item.prompt


class PPEBestOfK(_Questions):
    description = "response_1 to response_K, truth labels in scores, and any score_N (PPE)"
    fields = (Field("scores"), Field(_PAIRS), Field("reference", ("answer",)), *_QUESTION_FIELDS)
    signature = ("scores", _PAIRS)

    def read(self, row: Row) -> Iterator[Item]:
        labels = read_list(row, "scores")
        if any(label not in (0, 1) for label in labels):
            raise row.invalid(
                "scores", "holds more than 0 and 1. These are the labels; rewards go in score_N."
            )
        candidates: list[dict[str, Any]] = [{"correct": bool(label)} for label in labels]
        texts, scores = (_numbered(row, stem, len(labels)) for stem in ("response", "score"))
        for candidate, (column, text) in zip(candidates, texts.items(), strict=False):
            if not isinstance(text, str | int | float):
                raise RowError(f'"{column}" is not a text. Correct it, or use --skip-bad-rows.')
            candidate["text"] = as_text(text)
        for candidate, (column, score) in zip(candidates, scores.items(), strict=False):
            self.add_scores(row, column, [candidate], [score])
        listed = [] if row.structure(_PAIRS) in (None, []) else read_list(row, _PAIRS)
        pairs = [_as_pair(each, len(labels)) for each in listed]
        if None in pairs:
            raise row.invalid(
                _PAIRS,
                f"is not a list of pairs of different numbers from 0 to {len(labels) - 1}. "
                "Correct it, or use --skip-bad-rows.",
            )
        generator = row.name("generator")
        item = build_item(row, read_prompt(row, required=bool(texts)), candidates)
        item = item.model_copy(update={"extra": (item.extra or {}) | {_PAIRS: pairs}})
        yield tagged(item, **self._tags, generator=generator)


class PPEVerdicts(_Questions):
    description = "a judge's decision on a pair of best-of-K responses in each row (PPE)"
    fields = (*map(Field, ("pair", "ground_truth", "decision")), *_QUESTION_FIELDS)
    signature = ("pair", "ground_truth", "decision")

    @classmethod
    def fit(cls, row: Row) -> float:
        return super().fit(row) * bool(_as_pair(peek_list(row, "pair"), _MOST_RESPONSES))

    def read(self, row: Row) -> Iterator[Item]:
        pair, truth = _as_pair(read_list(row, "pair"), _MOST_RESPONSES), row.number("ground_truth")
        if pair is None:
            raise row.invalid("pair", "is not two responses' numbers. Use --skip-bad-rows.")
        if truth not in (0, 1):
            raise row.invalid("ground_truth", "is not 1, for the first, or 0. Use --skip-bad-rows.")
        row.required_name("id")
        candidates: list[dict[str, Any]] = [{} for _ in range(max(pair) + 1)]
        for at, correct in zip(pair, (truth == 1, truth == 0), strict=True):
            candidates[at]["correct"] = correct
        verdicts = [_comparison(row, self.scorer(row), *pair)]
        item = build_item(row, read_prompt(row, required=False), candidates, verdicts)
        item = item.model_copy(update={"extra": None})
        yield tagged(item, **self._tags, generator=row.name("generator"))

    def gather(self, items: Iterator[Item]) -> Iterator[Item]:
        questions = defaultdict(list)
        for item in items:
            questions[repr(self.key(item))].append(item)
        for rows in questions.values():
            candidates = max((row.candidates for row in rows), key=len).copy()
            for row in rows:
                for at in (row.comparisons[0].first, row.comparisons[0].second):
                    if candidates[at].correct not in (None, row.candidates[at].correct):
                        raise DataError(
                            f"{self.table.name}: response {at + 1} of question {row.id} is correct "
                            'in one row and wrong in another. Check "pair" and "ground_truth".'
                        )
                    candidates[at] = row.candidates[at]
            verdicts = [row.comparisons[0] for row in rows]
            yield rows[0].model_copy(update={"candidates": candidates, "comparisons": verdicts})

    def complete(self, item: Item) -> Item:
        """Without the data set beside them, only the responses that were judged are known."""
        if item.extra:
            return item
        known = [at for at, each in enumerate(item.candidates) if each.correct is not None]
        verdicts = [
            each.model_copy(update={side: known.index(getattr(each, side)) for side in _SIDES})
            for each in item.comparisons
        ]
        by_judge = defaultdict(list)
        for each in verdicts:
            by_judge[each.model].append([each.first, each.second])
        return item.model_copy(
            update={
                "candidates": [item.candidates[at] for at in known],
                "comparisons": verdicts,
                "extra": {_PAIRS: max(by_judge.values(), key=len)},
            }
        )


def _numbered(row: Row, stem: str, count: int) -> dict[str, Any]:
    """The columns from `stem_1` to `stem_count`: all of them, or none."""
    names = [f"{stem}_{number}" for number in range(1, count + 1)]
    absent = [name for name in names if not row.has_column(name)]
    if len(absent) == count:
        return {}
    if absent or row.take(f"{stem}_{count + 1}") not in (None, ""):
        problem = f'no "{absent[0]}"' if absent else f'also a "{stem}_{count + 1}"'
        raise RowError(f"{count} labels, but {problem}. Correct it, or use --skip-bad-rows.")
    return {name: row.take(name) for name in names}


def _as_pair(value: Any, count: int) -> list[int] | None:
    """Two different numbers below `count`, even if they were saved as 2.0 or "2"."""
    texts = [as_text(each) for each in value] if isinstance(value, list) else []
    pair = [int(text) for text in texts if text.isdecimal() and len(text) < 10]
    return pair if len(texts) == len(set(pair)) == 2 and max(pair) < count else None


def _comparison(row: Row, judge: str, first: int, second: int) -> dict[str, Any]:
    decision = row.get("decision")
    p_first = None if is_blank(decision) or decision == FAILURE_MARK else row.number("decision")
    if p_first is not None and not 0 <= p_first <= 1:
        raise row.invalid("decision", "is not 1, for the first, or 0. Use --skip-bad-rows.")
    return {"model": judge, "first": first, "second": second, "p_first": p_first}
