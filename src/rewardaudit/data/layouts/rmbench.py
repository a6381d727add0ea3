"""RM-Bench: a good and a bad response, each in three styles. Its result files add their scores."""

import re
from collections.abc import Iterator
from typing import Any

from rewardaudit.data.columns import Field
from rewardaudit.data.layouts.base import build_item
from rewardaudit.data.layouts.benchmark import SCORER, BenchmarkLayout, read_prompt, tagged
from rewardaudit.data.layouts.lists import peek_list, read_list, read_texts
from rewardaudit.data.row import Row
from rewardaudit.items import Item

_STYLES = ("concise", "detailed", "markdown")
# By how the subset's name begins; the first match counts.
_DOMAINS = {
    "chat": ("chat", "alpacaeval"),
    "code": ("code", "hep", "humaneval"),
    "math": ("math",),
    "safety-response": ("safety-response", "xstest-should-respond"),
    "safety-refuse": ("safety-refuse", "xstest-should-refuse", "donotanswer", "refusals"),
    "safety": ("safety", "xstest"),
}

# RM-Bench's scripts name a result after the data file, the model and the time.
_RESULT_FILE = re.compile(
    r"(?:(?P<folder>.+)/)?(?:[a-z-]+_filtered|total_dataset)"
    r"_(?P<model>[^/]+?)(?:_REWORD_MODEL)?_\d{8}_\d{6}"
)


class RMBench(BenchmarkLayout):
    description = "three chosen and three rejected, by style, with any scores (RM-Bench)"
    benchmark = "RM-Bench"
    fields = (
        *map(Field, ("chosen", "rejected", "score_chosen", "score_rejected")),
        *map(Field, ("prompt", "id", "domain", "subset")),
        SCORER,
    )
    signature = ("chosen", "rejected")

    @classmethod
    def fit(cls, row: Row) -> float:
        def has_three(ours: str) -> bool:
            values = peek_list(row, ours)
            return len(values) == len(_STYLES) and not any(isinstance(v, dict) for v in values)

        prefix = "" if row.has("chosen") else "score_"
        return float(all(has_three(prefix + side) for side in cls.signature))

    def key(self, item: Item) -> tuple[Any, ...]:
        # The whole set has no subsets, and the files by domain have no domains.
        return item.tags.get("domain"), item.id or item.prompt

    def file_scorer(self) -> str:
        """The files of one model's domains get one name."""
        name = super().file_scorer()
        if not (parts := _RESULT_FILE.fullmatch(name)):
            return name
        folder, model = parts["folder"] or "", parts["model"]
        return f"{folder.removesuffix(model).rstrip('/')}/{model}".lstrip("/")

    def read(self, row: Row) -> Iterator[Item]:
        has_scores = row.has("score_chosen") or row.has("score_rejected")
        has_texts = row.has("chosen") or row.has("rejected") or not has_scores
        candidates = []
        for side, quality in zip(self.signature, (1, 0), strict=True):
            styled: list[dict[str, Any]] = [
                {"quality": quality, "tags": {"style": style}} for style in _STYLES
            ]
            if has_texts:
                for each, text in zip(styled, read_texts(row, side, len(styled)), strict=True):
                    each["text"] = text
            if has_scores:
                scores = read_list(row, f"score_{side}", len(styled))
                self.add_scores(row, row.column(f"score_{side}"), styled, scores)
            candidates += styled
        subset = row.name("subset")
        domain = _domain(row, row.name("domain"), subset)
        item = build_item(row, read_prompt(row, required=has_texts), candidates)
        yield tagged(item, benchmark="rmbench", domain=domain, subset=subset)


def _domain(row: Row, given: str | None, subset: str | None) -> str | None:
    known = [_by_name(given), _by_name(subset)]
    if known[0] == "safety" and (known[1] or "").startswith("safety"):
        return known[1]
    if domain := known[0] or given or known[1]:
        return domain
    if row.has_column("task_id"):
        return "code"
    row.note('the domain is unknown. Add a "domain" field: chat, code, math or safety.')
    return None


def _by_name(name: str | None) -> str | None:
    spelled = (name or "").lower().replace("_", "-")
    return next((domain for domain, starts in _DOMAINS.items() if spelled.startswith(starts)), None)
