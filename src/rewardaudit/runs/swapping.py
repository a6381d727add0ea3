"""Replacing a set of files in a folder, such that it never holds some of each set.

The new set is written into a hidden folder, whose name says how far the swap has come. So whoever
comes after a kill can finish the swap, or knows that the old set still stands.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rewardaudit.files import claimed, flush_to_disk, writing_to

_WRITING, _WHOLE, _MOVING = ".run.writing", ".run.whole", ".run.moving"
_WAIT_SECONDS = 10


@contextmanager
def swapping(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield where to write. Of `names`, the first is the first to go and the last to come."""
    with claimed(folder, _WAIT_SECONDS), writing_to(folder):
        finish_swap(folder, names)
        staging = folder / _WRITING
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            for file in staging.iterdir():
                flush_to_disk(file)
            staging.rename(folder / _WHOLE)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        finish_swap(folder, names)


def finish_swap(folder: Path, names: Sequence[str]) -> None:
    whole, moving = folder / _WHOLE, folder / _MOVING
    if not (whole.is_dir() or moving.is_dir()):
        return
    with claimed(folder, _WAIT_SECONDS), writing_to(folder):
        if whole.is_dir():
            for name in names:
                (folder / name).unlink(missing_ok=True)
            whole.rename(moving)
        if moving.is_dir():
            for file in sorted(moving.iterdir(), key=lambda each: each.name == names[0]):
                file.replace(folder / file.name)
            moving.rmdir()
