"""A requirement's text: `METRIC[KEY=VALUE,...][.low|.high] OP NUMBER[%]`."""

import math
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches

from rewardaudit.audits import METRICS
from rewardaudit.audits.results import MetricInfo
from rewardaudit.errors import UsageError

_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_BOUNDS = ("low", "high")
_DECIMALS = 12
"""Rounding error must not decide a figure that is exactly at its limit."""

_QUOTED = r""""(?:[^"]|"")*"|'(?:[^']|'')*'"""
_BARE = r"""[^\s"'\[\],=][^"\[\],=]*"""
_PAIR = re.compile(rf"\s*({_QUOTED}|{_BARE})\s*=\s*({_QUOTED}|{_BARE})\s*([,\]])")
_NAME = re.compile(r"\s*([\w.]+)\s*")
_TEST = re.compile(
    r"\s*(?:\.(low|high)\s*)?([<>]=?)\s*"
    r"([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?)\s*(%?)\s*",
    re.ASCII,
)


@dataclass(frozen=True)
class Requirement:
    text: str
    """As typed."""
    name: str
    slice: Mapping[str, str]
    figure: str
    """The field of the metric's row that is tested: "value", "low" or "high"."""
    operator: str
    limit: float

    def holds_for(self, figure: float) -> bool:
        return bool(
            _OPERATORS[self.operator](round(figure, _DECIMALS), round(self.limit, _DECIMALS))
        )


def parse_requirement(text: str) -> Requirement:
    if not isinstance(text, str):
        raise UsageError(f'A requirement is text such as "preference.accuracy>=0.7", not {text!r}.')
    try:
        return _parse(text)
    except UsageError as error:
        raise refusal(text, str(error)) from None


def refusal(text: str, why: str) -> UsageError:
    return UsageError(f"--require '{text}': {why}")


def written(name: str, tags: Mapping[str, str]) -> str:
    """A metric's row, as a requirement names it."""
    pairs = ",".join(f"{_quote(key)}={_quote(value)}" for key, value in tags.items())
    return f"{name}[{pairs}]" if tags else name


def _parse(text: str) -> Requirement:
    if not (named := _NAME.match(text)):
        raise UsageError("it must start with a metric, as in 'preference.accuracy>=0.7'.")
    info, early = _metric(named[1])
    tags, end = _slice(text, named.end())
    if not text[end:].strip():
        raise UsageError(
            "it has no comparison, such as >=0.7. In a shell, put quotes around the whole of it."
        )
    test = _TEST.fullmatch(text, end)
    if not test or (early and test[1]):
        raise UsageError(f'expected >=, <=, > or < and one number, not "{text[end:].strip()}".')
    late, comparison, number, percent = test.groups()
    limit = float(Decimal(number).scaleb(-2) if percent else number)
    requirement = Requirement(text, info.name, tags, early or late or "value", comparison, limit)
    _check_unit(requirement, info, number, bool(percent))
    return requirement


def _metric(typed: str) -> tuple[MetricInfo, str | None]:
    """The metric, and any bound. A name that itself ends in ".low" would be the metric."""
    if typed in METRICS:
        return METRICS[typed], None
    name, _, bound = typed.rpartition(".")
    if name in METRICS and bound in _BOUNDS:
        return METRICS[name], bound
    if name in METRICS:
        raise UsageError(f'a metric can be followed by .low or .high, not by ".{bound}".')
    name = name if bound in _BOUNDS else typed
    nearest = [each for each in METRICS if each.endswith(f".{name}")]
    nearest = nearest or get_close_matches(name, METRICS, n=1)
    hint = f' Did you mean "{nearest[0]}"?' if nearest else ""
    raise UsageError(f'there is no metric "{name}".{hint} See "rewardaudit list audits".')


def _slice(text: str, start: int) -> tuple[dict[str, str], int]:
    """The slice at `start`, if there is one, and where the rest begins."""
    tags: dict[str, str] = {}
    if not text.startswith("[", start):
        return tags, start
    end = start + 1
    while pair := _PAIR.match(text, end):
        key, value, end = _unquote(pair[1]), _unquote(pair[2]), pair.end()
        if key in tags:
            raise UsageError(f'"{key}" is in the slice twice. Write a requirement for each value.')
        tags[key] = value
        if pair[3] == "]":
            return tags, end
    raise UsageError(
        'a slice is written [KEY=VALUE,...]. Put quotes around an odd value, as in [topic="a, b"].'
    )


def _check_unit(requirement: Requirement, info: MetricInfo, number: str, is_percent: bool) -> None:
    if not math.isfinite(requirement.limit):
        raise UsageError(f"{number} is too large.")
    if is_percent and not info.is_share:
        raise UsageError(f"{info.name} is not a share, so its limit takes no %.")
    # "<=1.5" would pass every model, and ">=70" would fail every one.
    size = abs(requirement.limit)
    cannot_fail = requirement.holds_for(-1) and requirement.holds_for(1)
    if info.is_share and not is_percent and (size >= 2 or (size > 1 and cannot_fail)):
        raise UsageError(
            f"{info.name} is a fraction. Write {requirement.limit / 100:g} or {number}%."
        )


def _quote(text: str) -> str:
    is_bare = re.fullmatch(_BARE, text) and text == text.strip()
    return text if is_bare else '"' + text.replace('"', '""') + '"'


def _unquote(text: str) -> str:
    mark = text[0]
    return text[1:-1].replace(mark * 2, mark) if mark in "\"'" else text.strip()
