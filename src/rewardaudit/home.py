"""Paths as users type them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` replaced. An unknown `~name` stays, as in a shell, where Path's would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
