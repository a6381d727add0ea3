"""The prompts of any data set, including one that holds nothing else."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from rewardaudit.data import ReadOptions, Source
from rewardaudit.data.layouts import Layout
from rewardaudit.data.layouts.base import COMMON_FIELDS, build_item
from rewardaudit.data.layouts.history import with_history
from rewardaudit.data.layouts.prompts import assemble, read_own_prompt
from rewardaudit.data.row import Row
from rewardaudit.data.values import parse_structure
from rewardaudit.errors import DataError, UsageError
from rewardaudit.hashing import digest
from rewardaudit.home import expanded
from rewardaudit.items import Candidate, Item, content_text
from rewardaudit.plurals import counted
from rewardaudit.runs.inputs import Limit, Sample, data_list, open_samples
from rewardaudit.verifiers.base import Gold

Wording = Callable[[Item], Item]


class _PromptsAlone(Layout):
    """No registered layout, since no other command has a use for it."""

    fields = COMMON_FIELDS
    signature = ("prompt",)

    def read(self, row: Row) -> Iterator[Item]:
        asked = read_own_prompt(row)
        while isinstance(asked, list) and asked and asked[-1]["role"] == "assistant":
            row.table.note("the answers with which chats end were taken off them.")
            asked = asked[:-1]
        if not (asked.strip() if isinstance(asked, str) else asked):
            raise row.missing("prompt")
        prompt, _ = assemble(row, with_history(row, asked, [""]), [""])
        yield build_item(row, prompt, [{}])


@contextmanager
def open_prompts(
    data: Any, reading: ReadOptions, wording: Wording, limit: Limit, seed: int
) -> Iterator[list[Sample]]:
    """Each prompt once, as an item whose only candidate has no text."""
    sources = [Source(each, reading, _PromptsAlone) for each in data_list(data)]
    seen: set[bytes] = set()
    streams = [_distinct(source, wording, seen) for source in sources]
    with open_samples(streams, ReadOptions(layout="items"), limit, seed) as samples:
        for source, each in zip(sources, samples, strict=True):
            each.settings.name = source.name
            # What a reader says of labels and responses is beside the point here.
            each.settings.notes = [
                note for note in source.notes if "label" not in note.rpartition(": ")[2]
            ]
            each.settings.bad_rows = source.bad_rows
            each.settings.bad_row_count = source.bad_row_count
        yield samples


def _distinct(source: Source, wording: Wording, seen: set[bytes]) -> Iterator[Item]:
    """Prompts are compared as they will be asked, with their options and their template."""
    known = len(seen)
    repeated = without_text = with_tools = 0
    with_options = False
    for item in source.items():
        if not item.prompt_text().strip():
            without_text += 1
            continue
        if item.tools:
            with_tools += 1
            continue
        listed = _with_options(item)
        asked = wording(listed)
        key = digest(json.dumps(asked.turns(), sort_keys=True))
        if key in seen:
            repeated += 1
            continue
        seen.add(key)
        with_options |= listed is not item
        prompt = asked.turns() if source.has_chats else asked.prompt
        blank = {"prompt": prompt, "candidates": [Candidate()], "comparisons": [], "survey": None}
        yield asked.model_copy(update=blank)
    reasons = {
        "an earlier item's prompt": repeated,
        "no prompt": without_text,
        "tools, which a policy cannot be given": with_tools,
    }
    notes = [f"left out {counted(n, 'item')} with {reason}." for reason, n in reasons.items() if n]
    if len(seen) == known:
        raise DataError(f"{source.name}: nothing to sample for: {' '.join(notes)} Name other data.")
    if with_options:
        notes.append("options were listed after their questions, lettered from A.")
    source.notes += [f"{source.name}: {note}" for note in notes]


def _with_options(item: Item) -> Item:
    """A multiple-choice question cannot be answered without them."""
    options = Gold(item, Candidate(), set()).get("options", "choices")
    options = parse_structure(options) if isinstance(options, str) else options
    if isinstance(options, dict):
        options = options.get("text") or [options[label] for label in sorted(options)]
    last = item.turns()[-1]
    is_list = isinstance(options, list) and not any(isinstance(each, dict) for each in options)
    if not is_list or last["role"] != "user":
        return item
    lines = [f"{letter}. {each}" for letter, each in zip(ascii_uppercase, options, strict=False)]
    whole = item.prompt_text()
    if all(re.search(rf"\b{line[0]}[.):]\s*{re.escape(line[3:])}", whole) for line in lines):
        return item
    return _asking(item, "\n".join([content_text(last), "", *lines]))


def _asking(item: Item, question: str) -> Item:
    *earlier, last = item.turns()
    chat = [*earlier, {**last, "content": question}]
    return item.model_copy(update={"prompt": question if isinstance(item.prompt, str) else chat})


def read_wording(template: str | Path | None) -> Wording:
    """Rewrites the last user turn by a Jinja file, which is given `prompt` and `extra`."""
    if template is None:
        return lambda item: item
    try:
        text = expanded(template).read_text(encoding="utf-8-sig")
        compiled = SandboxedEnvironment(undefined=StrictUndefined).from_string(text)
    except (OSError, UnicodeError, TemplateError) as error:
        raise UsageError(f"--template must name a Jinja file: {error}") from error

    def word(item: Item) -> Item:
        last = item.turns()[-1]
        if last["role"] != "user":
            raise DataError(f"--template needs prompts that end with a user's turn, not {last}.")
        columns = {"id": item.id, "group": item.group, "reference": item.reference, **item.tags}
        extra = {name: value for name, value in columns.items() if value is not None}
        extra |= item.extra if isinstance(item.extra, Mapping) else {}
        try:
            worded = compiled.render(prompt=content_text(last), extra=extra)
        except Exception as error:  # A template is a program, and can raise anything.
            raise UsageError(
                f"--template {template} fails: {error}. It is given `prompt`, and the row's other "
                "columns as `extra`."
            ) from error
        return _asking(item, worded)

    return word
