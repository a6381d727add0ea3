"""The terminal view of how each model is read, and of every check on it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from rich.console import Console
from rich.text import Text

from rewardaudit.audits.results import SetupCheck
from rewardaudit.models.examination import Outcome, Reading
from rewardaudit.reporting.brief import skipped
from rewardaudit.reporting.outline import Outline
from rewardaudit.reporting.terminal import hanging, left_out
from rewardaudit.reporting.wording import one_line, plain, positions_read
from rewardaudit.runs.record import ModelSettings, Record

_STYLES: dict[Outcome, str] = {"ok": "green", "note": "cyan", "warn": "yellow", "fail": "bold red"}

Row = tuple[Text, Text]


def print_checks(record: Record, console: Console) -> None:
    for model in record.settings.models:
        console.print(Text(one_line(model.name), "bold"))
        console.print(hanging(_facts(model)), "")
        checks = [check for check in record.checks if check.model == model.name]
        console.print(hanging(map(_check, checks)), "")
    if len(record.settings.models) > 1:
        console.print(Text("Speed, without loading", "bold"))
        console.print(hanging(map(_speed, record.settings.models)), "")
    for part in left_out(list(skipped(Outline.of(record)))):
        console.print(part)


def _speed(model: ModelSettings) -> Row:
    work, name = model.work, one_line(model.name)
    if work.cached:
        return Text("unknown", "dim"), Text(f"{name}: the cache had scores. Add --no-cache.")
    if work.seconds <= 0 or not work.sequences:
        return Text("unknown", "dim"), Text(name)
    return Text(f"{work.sequences / work.seconds:,.2f} sequences/s"), Text(name)


def _facts(model: ModelSettings) -> Iterator[Row]:
    details = dict(model.details)
    if model.reading:
        details.pop("recipe", None)
    yield from _details(details)
    if model.reading:
        yield from _reading(model.reading)


def _details(details: Mapping[str, Any], indent: str = "") -> Iterator[Row]:
    """A model within another, such as a calibration's base, is indented under its name."""
    for name, value in details.items():
        label = Text(indent + one_line(name), "dim")
        if isinstance(value, Mapping) and value:
            yield label, Text()
            yield from _details(value, f"{indent}  ")
        elif value is not None:
            shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield label, Text(plain(shown))


def _reading(reading: Reading) -> Iterator[Row]:
    if reading.recipe:
        yield Text("Recipe"), Text(plain(f"{reading.recipe}: {reading.reason}"))
    # Line breaks are spelt out, since a stray one at the end is a classic fault.
    yield Text("Input"), Text(one_line(reading.text))
    if reading.token_ids:
        reads = set(reading.reads)
        ids = [
            Text(f"[{id_}]", "bold") if place in reads else Text(str(id_))
            for place, id_ in enumerate(reading.token_ids)
        ]
        yield Text("Token ids"), Text(" ").join(ids)
    if reading.reads:
        yield Text("Read at"), Text(plain(positions_read(reading)))


def _check(check: SetupCheck) -> Row:
    advice = f"\n{plain(check.advice)}" if check.outcome != "ok" and check.advice else ""
    return Text(check.outcome, _STYLES[check.outcome]), Text.assemble(
        plain(check.summary), (advice, "dim")
    )
