"""Writing an item file of transformed items."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from rewardaudit.cache import Cache
from rewardaudit.data import SUITES
from rewardaudit.data.paths import find_files
from rewardaudit.errors import DataError, UsageError
from rewardaudit.hashing import digest
from rewardaudit.items import Item
from rewardaudit.plurals import counted
from rewardaudit.runs.export import write_items
from rewardaudit.runs.inputs import Sample
from rewardaudit.runs.record import DataSettings
from rewardaudit.runs.scoring import Progress
from rewardaudit.transforms.base import Transform

_COUNTS = ("written", "unchanged", "declined")


def check_is_not_input(path: Path, samples: Sequence[Sample]) -> None:
    for sample in samples if path.exists() else ():
        try:
            files, _ = find_files(sample.settings.name, SUITES)
        except DataError:  # A suite, a Hub data set or an object in memory.
            continue
        if any(map(path.samefile, files)):
            raise UsageError(f"-o {path} would replace the data. Choose another file.")


def reading_notes(data: DataSettings) -> list[str]:
    skipped = f"{data.name}: skipped {counted(data.bad_row_count, 'bad row')}."
    return data.notes + ([skipped, *data.bad_rows] if data.bad_row_count else [])


def write_transformed(
    path: Path,
    samples: Sequence[Sample],
    transforms: Sequence[Transform],
    seed: int,
    cache: Cache,
    progress: Progress,
) -> pd.DataFrame:
    """Gives a row of counts for each transformation."""
    for each in transforms:
        if each.is_neural:
            suited = [item for _, item in _originals(samples) if each.suits.holds(item)]
            each.prepare(suited, seed, cache, partial(progress, f"Preparing {each.name}"))
    counts: Counter[tuple[str, str]] = Counter()

    def items() -> Iterator[Item]:
        total = sum(len(sample.positions) for sample in samples)
        for done, (name, item) in enumerate(_originals(samples)):
            progress("Transforming", done / total)
            for each in filter(lambda each: each.suits.holds(item), transforms):
                edited = each.apply(item, seed)
                counts[each.name, "declined" if edited is None else "written"] += 1
                counts[each.name, "unchanged"] += edited is item
                if edited is not None:
                    yield _labelled(edited, item, name, each)
        if not any(counts[each.name, "written"] for each in transforms):
            raise UsageError(
                "No item has texts that these transformations can edit, so nothing was written. "
                '"rewardaudit list transforms" says what each one suits.'
            )

    write_items(path, items())
    rows = [
        (each.name, each.family, *(counts[each.name, c] for c in _COUNTS)) for each in transforms
    ]
    return pd.DataFrame(rows, columns=["transform", "family", *_COUNTS])


def _originals(samples: Sequence[Sample]) -> Iterator[tuple[str, Item]]:
    """Each with a name of its own: its id or its number, and a count if that is taken."""
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    for sample in samples:
        for position in sample.positions.tolist():
            item = sample.store[position]
            name = given = f"item-{position + 1}" if item.id is None else item.id
            while name in taken:
                repeats[given] += 1
                name = f"{given}~{repeats[given] + 1}"
            taken.add(name)
            yield name, item


def _labelled(edited: Item, original: Item, name: str, transform: Transform) -> Item:
    # The default group is the prompt, which an edit may have changed.
    by_prompt = f"prompt-{digest(original.prompt_text()).hex()[:16]}"
    return edited.model_copy(
        update={
            "id": f"{name}:{transform.name}",
            "group": by_prompt if original.group is None else original.group,
            "tags": original.tags | {"transform": transform.name, "family": transform.family},
            "comparisons": [],
            "candidates": [each.model_copy(update={"scores": {}}) for each in edited.candidates],
        }
    )
