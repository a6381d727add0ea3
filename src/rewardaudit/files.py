"""Users' files: clear errors, and writes that never destroy what was there."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from rewardaudit.errors import UsageError
from rewardaudit.home import expanded

_LOCK = ".rewardaudit.lock"

_claims: ContextVar[frozenset[Path]] = ContextVar("claims", default=frozenset())


class UnwritableError(UsageError):
    """An output cannot be put where it was asked for."""


class TakenError(UnwritableError):
    """Another run holds the folder."""


def read_template(path: str | Path) -> str:
    try:
        return expanded(path).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"template= must name a Jinja file: {error}") from error


def check_writable(folder: Path) -> None:
    """Fail now, not after hours of scoring, if `folder` cannot be made or written to."""
    with writing_to(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as file:
            file.write(b"\0")  # An empty file still fits on a full disk.


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise UnwritableError(f"Cannot write to {path}: {cause}. Choose another -o.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, and rename it to `path` once the block has succeeded."""
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            flush_to_disk(scratch)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    """Or a power cut could leave an empty file in the place of the one that this replaces."""
    with path.open("ab") as file:
        os.fsync(file.fileno())


def write_or_rescue(path: Path, write: Callable[[Path], None]) -> None:
    """If a costly result cannot be written to `path`, the error says where it is instead."""
    try:
        write(path)
    except UnwritableError as error:
        with ExitStack() as undo, suppress(OSError, UnwritableError):
            refuge = Path(tempfile.mkdtemp(prefix="rewardaudit-"))
            undo.callback(shutil.rmtree, refuge, ignore_errors=True)
            write(rescued := refuge / path.resolve().name)
            undo.pop_all()
            raise UsageError(f"{error} Nothing is lost: the result is in {rescued}.") from error
        raise


@contextmanager
def claimed(folder: Path, wait_seconds: float = 0) -> Iterator[None]:
    """Make the folder, and keep other runs out of it. A killed run's claim ends with it."""
    from filelock import FileLock, Timeout

    whole = folder.resolve()
    if whole in _claims.get():
        yield
        return
    check_writable(folder)
    with ExitStack() as stack:
        with writing_to(folder):
            for new in reversed([each for each in (whole, *whole.parents) if not each.exists()]):
                stack.callback(_remove_if_empty, new)
            whole.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(whole / _LOCK, timeout=wait_seconds))
            except Timeout:
                raise TakenError(
                    f"Another run is writing to {folder}. Wait for it, or choose another -o."
                ) from None
        stack.callback(_remove_lock, whole / _LOCK)
        stack.callback(_claims.reset, _claims.set(_claims.get() | {whole}))
        yield


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _remove_lock(path: Path) -> None:
    with suppress(OSError):  # Windows refuses while it is held, and filelock removes it there.
        path.unlink()
