"""From a path, folder or glob to a table for each file that is to be read."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from rewardaudit.data import paths
from rewardaudit.data.bundles import find_bundles
from rewardaudit.data.containers import read_file
from rewardaudit.data.layouts import LAYOUTS, column_names, recognise, rows_within
from rewardaudit.data.options import ReadOptions
from rewardaudit.data.suites import SUITES
from rewardaudit.data.table import Table
from rewardaudit.home import expanded
from rewardaudit.plurals import listed

_LISTED_FILES = 10


def file_tables(typed: str, options: ReadOptions, note: Callable[[str], None]) -> Iterator[Table]:
    """`note` is told of each file that is passed over."""
    read = partial(_table, options=options)
    files, others = paths.find_files(typed, SUITES)
    if others:
        names = listed([file.name for file in others], _LISTED_FILES)
        note(f"{typed}: passed over {names} (not data files).")
    files = _without_foreign_subfolders(typed, files, read, note)
    sides = {}
    for bundle in find_bundles(files, read):
        sides[bundle.main] = bundle.sides
        files = sorted({*files, bundle.main} - {*bundle.sides, *bundle.unused})
        for file in bundle.unused:
            note(f"{file}: passed over, as not needed.")
    for file, short_name in zip(files, paths.short_names(files), strict=True):
        table = read(file)
        table.short_name = short_name
        table.sides = [read(side) for side in sides.get(file, ())]
        table.is_near_bundle = bool(sides)
        if len(files) > 1:
            table.tags["file"] = short_name
        yield table


def _table(file: Path, options: ReadOptions) -> Table:
    table = read_file(file, str(file), column_names(options.columns), options.encoding, rows_within)
    table.short_name = paths.stem(file)
    return table


def _without_foreign_subfolders(
    typed: str, files: list[Path], read: Callable[[Path], Table], note: Callable[[str], None]
) -> list[Path]:
    """Beneath a set that is published flat, they hold results, which repeat its rows."""

    def is_flat(file: Path) -> bool:
        table = read(file)
        head = [(n, row) for n, row in islice(table.records, 1) if isinstance(row, dict)]
        name = recognise(table, head, {}) if head else None
        return name is not None and LAYOUTS[name].is_published_flat

    folder = expanded(typed)
    own = [file for file in files if file.parent == folder]
    if not 0 < len(own) < len(files) or not all(map(is_flat, own)):
        return files
    below = sorted({file.relative_to(folder).parts[0] for file in set(files) - set(own)})
    note(
        f"{typed}: passed over {'/, '.join(below)}/, as no part of the data set above. "
        "To read a subfolder, name its files."
    )
    return own
