"""A prompt and a list of sampled responses in each row."""

from collections.abc import Iterator
from typing import Any

from rewardaudit.data.columns import Field, find_key
from rewardaudit.data.layouts.base import COMMON_FIELDS, Layout, build_item
from rewardaudit.data.layouts.benchmark import as_score
from rewardaudit.data.layouts.history import with_history
from rewardaudit.data.layouts.lists import peek_list, read_list
from rewardaudit.data.layouts.prompts import assemble, read_own_prompt
from rewardaudit.data.limits import check_candidates
from rewardaudit.data.row import Row
from rewardaudit.data.values import as_flag, as_text, is_blank, plain
from rewardaudit.items import Item

_TEXT_KEYS = ("response", "text", "completion", "output", "generation", "solution")
_LABEL_KEYS = ("correct", "is_correct", "label")
_BINARY = {"1": True, "0": False}


class Samples(Layout):
    description = "a list of responses in each row, with or without labels"
    fields = (
        Field("responses", ("outputs", "completions", "generations", "samples")),
        Field("correct", ("is_correct",)),
        Field("scores", ("rewards",), family=True),
        *COMMON_FIELDS,
    )
    signature = ("responses",)

    @classmethod
    def fit(cls, row: Row) -> float:
        if row.is_chosen("responses") or peek_list(row, "responses"):
            return 1
        # A list that is damaged is better told of than taken for no layout.
        return 0.05 * str(row.peek("responses")).startswith("[")

    def read(self, row: Row) -> Iterator[Item]:
        responses = read_list(row, "responses")
        check_candidates(len(responses))
        samples = [_sample(row, each) for each in responses]
        texts = [sample.pop("text") for sample in samples]
        prompt, candidates = assemble(row, with_history(row, read_own_prompt(row), texts), texts)
        for candidate, sample in zip(candidates, samples, strict=True):
            candidate.update(sample)
        if not is_blank(row.get("correct")):
            labels = read_list(row, "correct", len(candidates))
            for candidate, label in zip(candidates, labels, strict=True):
                candidate["correct"] = _label(row, label)
        for model, ours in {"stored": "scores", **row.members("scores")}.items():
            if is_blank(row.get(ours)):
                continue
            if not row.is_chosen(ours) and row.column(ours).lower() == "scores":
                row.unread(ours)
                row.note(
                    '"scores" may be labels or rewards, so it was moved into "extra". '
                    "Use --column correct=scores or --column scores=scores."
                )
                continue
            scores = read_list(row, ours, len(candidates))
            for candidate, score in zip(candidates, scores, strict=True):
                candidate.setdefault("scores", {})[model] = as_score(row, row.column(ours), score)
        yield build_item(row, prompt, candidates)


def _sample(row: Row, given: Any) -> dict[str, Any]:
    rest = dict(given) if isinstance(given, dict) else {"text": given}
    text, label = _pop(rest, _TEXT_KEYS), _pop(rest, _LABEL_KEYS)
    if not isinstance(text, str | int | float):
        raise row.invalid(
            "responses",
            'is not a list of texts, or of objects with a "response" or "text". '
            "Correct it, or use --skip-bad-rows.",
        )
    return {"text": as_text(text), "correct": _label(row, label), "extra": plain(rest) or None}


def _pop(sample: dict[str, Any], names: tuple[str, ...]) -> Any:
    key = next(filter(None, (find_key(name, sample) for name in names)), None)
    return None if key is None else sample.pop(key)


def _label(row: Row, label: Any) -> bool | None:
    if is_blank(label):
        return None
    correct = _BINARY.get(as_text(label), as_flag(as_text(label)))
    if correct is None:
        row.note("a label is neither true nor false, so its response is not ranked.")
    return correct
