"""The score cache: one SQLite file that several processes can share."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

from rewardaudit.cache.database import FILE
from rewardaudit.cache.tolerant import Entry, TolerantStore
from rewardaudit.hashing import digest
from rewardaudit.home import expanded

NO_MODEL = "(no model)"


def cache_folder() -> Path:
    if named := os.environ.get("REWARDAUDIT_CACHE"):
        return expanded(named)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rewardaudit"


def file_identity(path: Path) -> bytes:
    """A key that changes whenever the file does."""
    status = path.stat()
    # The change time catches a copy that kept the size and the modification time.
    identity = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return digest("file", os.fsencode(path.resolve()), repr(identity))


def model_label(name: str) -> str:
    """A folder goes by its whole path, which means the same from anywhere."""
    folder = os.path.expanduser(name)  # noqa: PTH111 (Path raises for "~x", and for a long name)
    label = os.path.realpath(folder) if os.path.isdir(folder) else name  # noqa: PTH112
    return label.encode(errors="backslashreplace").decode()


class Cache:
    """JSON values by key. With no folder it keeps nothing. The file is opened on first use.

    Trouble with the file is a warning and never an error, so that it cannot end a long run.
    """

    def __init__(self, folder: Path | None) -> None:
        self._store = None if folder is None else TolerantStore(folder / FILE)
        self._model = NO_MODEL

    def of(self, model: str) -> "Cache":
        """The same cache, with what it stores listed under this model. Keys are not affected."""
        own = copy(self)
        own._model = model_label(model)
        return own

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Any]:
        """The values of those keys that are present."""
        found = {} if self._store is None else self._store.get(keys)
        return {key: json.loads(text) for key, text in found.items()}

    def put(self, values: Mapping[bytes, Any], *, overwrite: bool = False) -> None:
        """Store and commit, so that a run killed a moment later keeps them."""
        if self._store is not None and values:
            entries = {key: Entry(json.dumps(each), self._model) for key, each in values.items()}
            self._store.put(entries, overwrite)

    def file_hash(self, path: Path) -> str:
        """A file's SHA-256, remembered until the file changes."""
        key = file_identity(path)
        if known := self.get([key]):
            return str(known[key])
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        self.put({key: sha256})
        return sha256

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
