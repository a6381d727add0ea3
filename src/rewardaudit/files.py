"""Users' files: clear errors, and writes that never destroy what was there."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rewardaudit.errors import UsageError


def read_template(path: str | Path) -> str:
    try:
        return Path(path).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"template= must name a Jinja file: {error}") from error


def check_writable(folder: Path) -> None:
    """Fail now, not after hours of scoring, if `folder` cannot be made or written to."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise _cannot_write(folder, error) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, and rename it to `path` once the block has succeeded."""
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise _cannot_write(path, error) from error


def _cannot_write(path: Path, error: OSError) -> UsageError:
    return UsageError(f"Cannot write to {path}: {error.strerror or error}. Choose another -o.")
