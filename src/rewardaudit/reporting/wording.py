"""Numbers and stock phrases, worded the same in every view."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from rewardaudit.audits import METRICS
from rewardaudit.audits.plots import Entry, Figure
from rewardaudit.audits.ranking import Place
from rewardaudit.audits.results import Metric
from rewardaudit.models.examination import Reading
from rewardaudit.plurals import counted
from rewardaudit.runs.record import DataSettings
from rewardaudit.work import Work

NO_FINDINGS = (
    "No findings. That alone is not a pass: only the audits that ran were checked, "
    "and too little data can hide a real problem."
)

# Controls other than tab and newline, line separators, characters that reorder the text around
# them, and lone surrogates, which cannot be encoded.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    r"""Spells out characters that would act instead of showing: escape becomes `\x1b`.

    Newlines and tabs are kept. Brackets are too, so give rich the result as a `Text`.
    """
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """`plain`, for names and labels."""
    return plain(text).replace("\n", r"\n").replace("\t", r"\t")


def shorten(text: str, width: int) -> str:
    """Cuts out the middle, since related names tend to differ at the end."""
    if len(text) <= width:
        return text
    head = (width - 1) // 2
    return f"{text[:head]}…{text[head + 1 - width :]}"


@dataclass(frozen=True)
class Notation:
    """How one kind of estimate is written. Differences between shares are in points."""

    share: bool
    difference: bool
    decimals: int

    @classmethod
    def of(cls, metric: Metric) -> "Notation":
        declared = METRICS.get(metric.name)
        if declared is None:
            return cls(False, metric.versus is not None, 3)
        difference = declared.is_change or (metric.versus is not None and not declared.is_mutual)
        return cls(declared.is_share, difference, 1 if declared.is_share else declared.decimals)

    def number(self, value: float) -> str:
        return f"{value * self.scale:{self.sign}z,.{self.decimals}f}"

    @property
    def scale(self) -> int:
        return 100 if self.share else 1

    @property
    def sign(self) -> str:
        return "+" if self.difference else ""

    @property
    def unit(self) -> str:
        if not self.share:
            return ""
        return " pts" if self.difference else "%"


def estimate(metric: Metric) -> str:
    """Such as "71.2%", "+3.1 pts" or "0.412"."""
    if metric.value is None:
        return "undefined"
    notation = Notation.of(metric)
    return notation.number(metric.value) + notation.unit


def interval(metric: Metric) -> str:
    """Such as "[66.0, 75.1]", or nothing."""
    if metric.low is None:
        return ""
    notation = Notation.of(metric)
    high = "no limit" if metric.high is None else notation.number(metric.high)
    return f"[{notation.number(metric.low)}, {high}]"


def figure(entry: Entry, found: Figure | None) -> tuple[str, str]:
    """A leaderboard's cell: its estimate, and any interval."""
    if found is None:
        return "undefined", ""
    notation = Notation(entry.is_share, False, 1 if entry.is_share else 2)
    value, low, high = map(notation.number, (found.value, found.low, found.high))
    return value + notation.unit, "" if entry.is_anchor else f"[{low}, {high}]"


def ranks(place: Place) -> str:
    """Such as "1" or "2-4"."""
    return "-".join(map(str, sorted({place.best, place.worst})))


def sizes(metrics: Iterable[Metric]) -> str:
    """One n, or their range where failures left the models with different ones."""
    each = [metric.n for metric in metrics]
    return "-".join(f"{n:,}" for n in sorted({min(each), max(each)})) if each else ""


def p_value(metric: Metric) -> str:
    if metric.p is None:
        return ""
    return "p < 0.001" if metric.p < 0.001 else f"p = {metric.p:.3f}"


def positions_read(reading: Reading) -> str:
    """Such as 'token 41 of 0 to 42, "</s>"'."""
    first, last = reading.reads[0], reading.reads[-1]
    extent = f"of 0 to {len(reading.token_ids) - 1}"
    if len(reading.reads) == 1:
        return f"token {first} {extent}, {json.dumps(reading.tokens[first], ensure_ascii=False)}"
    if last - first + 1 == len(reading.reads):
        return f"tokens {first} to {last} {extent}"
    return f"tokens {', '.join(map(str, reading.reads))} {extent}"


def coverage(data: DataSettings) -> str:
    """How much of a data set was used."""
    if data.prompts_used < data.prompts:
        return f"a sample of {data.prompts_used:,} of {counted(data.prompts, 'prompt')}"
    return f"{counted(data.prompts, 'prompt')}, not sampled"


def work_done(work: Work) -> str:
    tokens = f"{work.tokens_computed:,} of {counted(work.tokens_given, 'token')} computed; "
    return (
        f"{counted(work.sequences, 'sequence')} ({work.cached:,} cached, {work.failed:,} failed, "
        f"{work.truncated:,} truncated); {tokens if work.tokens_given else ''}{work.seconds:,.1f} s"
    )
