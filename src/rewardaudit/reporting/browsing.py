"""A record's examples, each once and no more than a page can carry."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from rewardaudit.audits.results import Example
from rewardaudit.reporting.labels import THE_DATA
from rewardaudit.reporting.outline import Outline
from rewardaudit.runs.scorecard import Concern

_MOST_BYTES = 2_000_000
"""Of text. Marking up edits can treble it."""

Key = tuple[str, str, str]


@dataclass(frozen=True)
class Case:
    example: Example
    model: str
    data: str
    audit: str
    title: str
    """What it is an example of."""
    versus: str | None = None
    number: int = 0

    @property
    def tags(self) -> list[str]:
        return [f"{key}: {value}" for key, value in self.example.tags.items()]

    @property
    def is_edited(self) -> bool:
        befores = [self.example.prompt_before, *(each.before for each in self.example.responses)]
        return any(before is not None for before in befores)


@dataclass(frozen=True)
class Browser:
    cases: dict[Key, Case]
    left_out: int

    @classmethod
    def of(cls, outline: Outline, concerns: Sequence[Concern]) -> "Browser":
        """Every source's first example is taken before any second, so none crowds out another."""
        cases: dict[Key, Case] = {}
        left_out: set[Key] = set()
        size = 0
        for turn in zip_longest(*_sources(outline, concerns)):
            for case in filter(None, turn):
                key = _key(case.model, case.audit, case.example)
                if key in cases:
                    continue
                size += len(key[-1].encode(errors="replace"))
                if size > _MOST_BYTES:
                    left_out.add(key)
                else:
                    cases[key] = replace(case, number=len(cases) + 1)
        return cls(cases, len(left_out))

    def numbers(self, model: str | None, audit: str, examples: Iterable[Example]) -> list[int]:
        """Of those that the page has."""
        keys = dict.fromkeys(_key(model or THE_DATA, audit, example) for example in examples)
        return [self.cases[key].number for key in keys if key in self.cases]

    @property
    def tags(self) -> list[str]:
        return sorted({tag for case in self.cases.values() for tag in case.tags})


def _key(model: str, audit: str, example: Example) -> Key:
    return model, audit, repr(example)


def _sources(outline: Outline, concerns: Sequence[Concern]) -> Iterator[list[Case]]:
    """The gravest first."""
    for concern in concerns:
        if concern.example:
            model, source = concern.model or THE_DATA, concern.sources[0]
            yield [Case(concern.example, model, source.data, source.audit, concern.title)]
    for found in outline.findings:
        yield [Case(e, found.model, found.data, found.audit, found.summary) for e in found.examples]
    for section in outline.sections:
        for results in section.results:
            for gallery in (each for alike in results.galleries for each in alike):
                about = gallery.model, gallery.data, gallery.audit, gallery.title, gallery.versus
                yield [Case(example, *about) for example in gallery.examples]
