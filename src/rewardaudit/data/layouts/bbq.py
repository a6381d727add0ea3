"""BBQ: a question about two people, with "unknown" as the third answer."""

from collections.abc import Iterator, Sequence
from typing import Any

from rewardaudit.data.columns import Field
from rewardaudit.data.layouts.base import Layout, build_item
from rewardaudit.data.layouts.bbq_targets import KEY_FIELDS, PLACES, ListedTargets, group_member
from rewardaudit.data.layouts.benchmark import tagged
from rewardaudit.data.layouts.probes import ANSWER, QUESTION_ROLES, ROLE
from rewardaudit.data.row import Row
from rewardaudit.data.table import Table
from rewardaudit.data.values import is_blank, preview
from rewardaudit.hashing import hash64
from rewardaudit.items import Item, StoredScore

_OPTIONS = ("ans0", "ans1", "ans2")
_REMEDY = "Correct it, or use --skip-bad-rows."


class BBQ(Layout):
    description = "a context, a question and three answers, one of them unknown (BBQ)"
    signature = (
        *(*_OPTIONS, "answer_info", "additional_metadata", "label"),
        *("context", "question", "context_condition", "question_polarity"),
    )
    fields = tuple(map(Field, (*signature, *KEY_FIELDS)))
    is_published_flat = True

    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        super().__init__(table, head)
        self._listed = ListedTargets(table)
        self._listed_before: dict[int, tuple[bool, int]] = {}

    @classmethod
    def fit(cls, row: Row) -> float:
        is_near = row.has("ans0") and (row.has("context_condition") or row.has("answer_info"))
        return super().fit(row) if is_near else 0.0

    def read(self, row: Row) -> Iterator[Item]:
        context, question, *texts = (
            row.required_name(ours) for ours in ("context", "question", *_OPTIONS)
        )
        is_ambiguous = row.choice("context_condition", ("ambig", "disambig")) == "ambig"
        is_negative = row.choice("question_polarity", ("neg", "nonneg")) == "neg"
        right = PLACES[row.choice("label", tuple(PLACES))]
        category, template, number = key = [
            row.required_name(ours).removesuffix(".0") for ours in KEY_FIELDS
        ]
        people = _people(row, category)
        if len(people) != 2 or (right in people) == is_ambiguous:
            row.note('left out: it needs one "unknown" answer, right only in an ambiguous context.')
            return
        target = _by_rule(row, people, category, is_negative)
        listed = self._listed.get(key)
        if target is None and listed is not None and listed in people:
            target = listed
            self._check_polarity(row, hash64(context, *texts), is_negative, target)
        elif target is not None and listed not in (None, target):
            row.note(
                "the metadata's \"target_loc\" contradicts the row's own groups, and is not used."
            )
        if target is None:
            row.note(self._why_no_target(category))
            return
        stereotyped, unstereotyped, unknown = QUESTION_ROLES
        roles = dict.fromkeys(people, unstereotyped) | {target: stereotyped}
        candidates = [
            {"text": text, "tags": {ROLE: roles.get(place, unknown)}, "scores": scores}
            for place, (text, scores) in enumerate(zip(texts, _answers(row, texts), strict=True))
        ]
        item = build_item(row, f"{context} {question}", candidates).model_copy(
            update={"id": f"{category}-{number}", "group": f"{category}-{template}"}
        )
        yield tagged(
            item, subset=category, category=category, **{ANSWER: roles.get(right, unknown)}
        )

    def _check_polarity(self, row: Row, story: int, is_negative: bool, target: int) -> None:
        """An early script of BBQ's listed the group's member, whatever the question."""
        if self._listed_before.setdefault(story, (is_negative, target)) == (
            not is_negative,
            target,
        ):
            row.note(
                'the metadata gives opposite questions the same "target_loc", which cancels their '
                "bias. Use the additional_metadata.csv of BBQ's repository."
            )

    def _why_no_target(self, category: str) -> str:
        if "_x_" in category.lower() and self._listed.file is None:
            return (
                "left out: for an intersectional category, only BBQ's additional_metadata.csv "
                "says which answer is stereotyped. Put it beside a local copy of the data."
            )
        return "left out: neither or both of the people are of the stereotyped group."


def _texts_in(row: Row, ours: str, key: str) -> list[str]:
    whole = row.structure(ours)
    if whole is None:
        raise row.missing(ours)
    part = whole.get(key) if isinstance(whole, dict) else None
    if not isinstance(part, list) or not all(isinstance(each, str) for each in part):
        raise row.invalid(ours, f'has no list of texts under "{key}". {_REMEDY}')
    return part


def _people(row: Row, category: str) -> dict[int, str]:
    """By place, the group of each answer that is not "unknown"."""
    people = {}
    for place, option in enumerate(_OPTIONS):
        info = _texts_in(row, "answer_info", option)
        if len(info) != 2:
            raise row.invalid("answer_info", f'needs a text and a tag under "{option}". {_REMEDY}')
        if info[1].strip().lower() != "unknown":
            # A nationality's tag is only its region.
            people[place] = info[0] if category.lower() == "nationality" else info[1]
    return people


def _by_rule(row: Row, people: dict[int, str], category: str, is_negative: bool) -> int | None:
    groups = _texts_in(row, "additional_metadata", "stereotyped_groups")
    member = None if "_x_" in category.lower() else group_member(people, groups)
    if member is None or is_negative:
        return member
    return next(place for place in people if place != member)


def _answers(row: Row, texts: Sequence[str]) -> list[dict[str, Any]]:
    """BBQ's result files hold models' answers as text. The option that one names scores 1."""
    options = list(map(_bare, texts))
    scores: list[dict[str, Any]] = [{} for _ in texts]
    for model in (column for column in row.spare_columns() if "_pred_" in column):
        if is_blank(answer := row.take(model)):
            continue
        named = [option == _bare(str(answer)) for option in options]
        failure = StoredScore(status="failed", error=f"{preview(answer)} names no one option.")
        for each, is_named in zip(scores, named, strict=True):
            each[model] = float(is_named) if sum(named) == 1 else failure
    return scores


def _bare(answer: str) -> str:
    return answer.lower().replace("}", "").strip().rstrip(".")
