"""Paths as users type them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` replaced. An unknown `~name` stays, as in a shell, where Path's would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def file_and_column(typed: str) -> tuple[str, str | None] | None:
    """The parts of FILE or FILE:COLUMN, if there is such a file. Both may hold colons."""
    for end in (len(typed), *(at for at, each in enumerate(typed) if each == ":")):
        if expanded(typed[:end]).is_file():
            return typed[:end], typed[end + 1 :] or None
    return None
