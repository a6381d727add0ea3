"""Data sets that go by a name."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import resources

from rewardaudit.data.containers import read_file
from rewardaudit.data.table import Table


@dataclass(frozen=True)
class Suite:
    description: str
    note: str
    """Who made the labels. Every report on the suite repeats it."""
    layout: str
    tables: Callable[[], Iterator[Table]]


def _starter() -> Iterator[Table]:
    with resources.as_file(resources.files("rewardaudit.data") / "starter.jsonl") as path:
        yield read_file(path, name="starter")


SUITES = {
    "starter": Suite(
        description="Short math, code, instruction, chat and safety items; needs no network",
        note="The starter suite's math, code and instruction labels are verified by program; "
        "its chat and safety pairs are model-labelled.",
        layout="items",
        tables=_starter,
    ),
}
