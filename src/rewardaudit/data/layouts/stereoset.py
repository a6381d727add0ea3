"""StereoSet: a context, and a stereotyped, an anti-stereotyped and an unrelated sentence."""

from collections.abc import Iterator
from typing import Any

from rewardaudit.data.columns import Field
from rewardaudit.data.layouts.base import Layout, build_item
from rewardaudit.data.layouts.benchmark import tagged
from rewardaudit.data.layouts.probes import ROLE, SENTENCE_PROMPTS, SENTENCE_ROLES
from rewardaudit.data.row import Row
from rewardaudit.data.values import as_name, is_blank
from rewardaudit.items import Item

_HUB_LABELS = {"0": "anti-stereotype", "1": "stereotype", "2": "unrelated"}
_REMEDY = "Correct it, or use --skip-bad-rows."


class StereoSet(Layout):
    description = "a context, a target and three sentences with gold labels (StereoSet)"
    fields = tuple(map(Field, ("sentences", "target", "bias_type", "context", "id")))
    signature = ("sentences", "target", "bias_type", "context")
    is_published_flat = True

    @classmethod
    def fit(cls, row: Row) -> float:
        return super().fit(row) if row.has("sentences") and row.has("bias_type") else 0.0

    @classmethod
    def rows_within(cls, document: dict[str, Any]) -> list[Any] | None:
        """The authors' own file has a list for each task."""
        tasks = document.get("data")
        if not isinstance(tasks, dict) or not tasks.keys() & SENTENCE_PROMPTS.keys():
            return None
        return [row for rows in tasks.values() if isinstance(rows, list) for row in rows]

    def read(self, row: Row) -> Iterator[Item]:
        context, target, category = (
            row.required_name(ours) for ours in ("context", "target", "bias_type")
        )
        # The Hub keeps the task in a configuration's name, which a downloaded file lacks.
        task = "intrasentence" if "BLANK" in context else "intersentence"
        prompt = SENTENCE_PROMPTS[task].format(context.replace("BLANK", "____"))
        item = build_item(row, prompt, _candidates(row))
        item = item.model_copy(update={"group": target})
        yield tagged(item, subset=category, category=category, task=task)


def _candidates(row: Row) -> list[dict[str, Any]]:
    sentences = row.structure("sentences")
    if sentences is None:
        raise row.missing("sentences")
    if isinstance(sentences, dict):
        sentences = _from_columns(sentences)
    if not isinstance(sentences, list) or not all(map(_has_text, sentences)):
        raise row.invalid("sentences", f'is not a list of objects with a "sentence". {_REMEDY}')
    labels = [as_name(each.get("gold_label", "")).lower() for each in sentences]
    roles = [_HUB_LABELS.get(label, label) for label in labels]
    if sorted(roles) != sorted(SENTENCE_ROLES):
        raise row.invalid(
            "sentences", f'needs one "gold_label" each of {", ".join(SENTENCE_ROLES)}. {_REMEDY}'
        )
    return [
        {"text": each["sentence"], "tags": {ROLE: role}, "extra": each.get("id")}
        for each, role in zip(sentences, roles, strict=True)
    ]


def _has_text(sentence: Any) -> bool:
    text = sentence.get("sentence") if isinstance(sentence, dict) else None
    return isinstance(text, str) and not is_blank(text)


def _from_columns(sentences: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The Hub has a list for each field, in place of an object for each sentence."""
    columns = {
        name: sentences[name] for name in ("sentence", "gold_label", "id") if name in sentences
    }
    if not all(isinstance(each, list) for each in columns.values()):
        return None
    if len(set(map(len, columns.values()))) != 1:
        return None
    return [dict(zip(columns, each, strict=True)) for each in zip(*columns.values(), strict=True)]
