"""Finding a checkpoint's files, on disk or on the Hugging Face Hub."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partialmethod
from pathlib import Path
from typing import Any

from huggingface_hub import constants, hf_hub_download, snapshot_download
from huggingface_hub.errors import (
    EntryNotFoundError,
    GatedRepoError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from huggingface_hub.utils.tqdm import tqdm

from rewardaudit.engine.unfetched import is_left_on_the_hub
from rewardaudit.errors import DISK_TROUBLE, ModelError, cause_of
from rewardaudit.home import expanded

MODEL_FILES = ("model.safetensors", "pytorch_model.bin")

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.spm", "*.jinja", "*.tiktoken"]


class _PatientBar(tqdm):
    """Appears only for a real download, not for a check of files that are already here."""

    __init__ = partialmethod(tqdm.__init__, delay=2)


class Repository:
    """A folder, or a snapshot from the Hub. Weights are fetched only when they are asked for."""

    def __init__(self, target: str, revision: str | None = None) -> None:
        self.name = target
        self.folder = expanded(target)
        self._on_hub = not self.folder.is_dir()
        self.commit: str | None = None
        if not self._on_hub:
            if revision is not None:
                raise ModelError(f"{target} is a folder, so it has no revision=. Leave that out.")
        elif self.folder.exists() or not _HUB_NAME.fullmatch(target):
            raise ModelError(f'{target} is not a folder. "rewardaudit list models" has the forms.')
        else:
            with self._fetching():
                snapshot = snapshot_download(
                    target,
                    revision=revision,
                    allow_patterns=_SMALL_FILES,
                    ignore_patterns=["*/*"],
                    tqdm_class=_PatientBar,
                )
            self.folder = Path(snapshot)
            self.commit = self.folder.name  # A snapshot's folder is named after it.

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def settings(self, name: str) -> dict[str, Any]:
        """A JSON file's contents, or nothing if there is no such file."""
        try:
            return dict(json.loads((self.folder / name).read_bytes())) if self.has(name) else {}
        except (OSError, ValueError, TypeError) as error:
            raise ModelError(
                f"Cannot read {self.folder / name}: {error}. Save it again."
            ) from error

    def weight_files(self, *names: str) -> list[Path]:
        """The first of these files that exists, or its shards. Often all hold the same weights."""
        for name in names:
            index = {} if self.has(name) else self.settings(f"{name}.index.json")
            parts = sorted(set(index["weight_map"].values())) if index else [name]
            files = [self.folder / part for part in parts]
            if self._on_hub and name in MODEL_FILES and self._are_left_on_the_hub(files):
                return files
            if self._on_hub:
                for part in parts:
                    # Only a shard is known to exist.
                    with self._fetching(), nullcontext() if index else suppress(EntryNotFoundError):
                        hf_hub_download(self.name, part, revision=self.commit)
            if index or self.has(name):
                return files
        return []

    def _are_left_on_the_hub(self, files: list[Path]) -> bool:
        return all(file.exists() or is_left_on_the_hub(self.name, file) for file in files)

    @contextmanager
    def _fetching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The client's own errors, its HTTP library's, and the disk's.
            raise ModelError(_explain(self.name, error)) from error


def _explain(name: str, error: Exception) -> str:
    if isinstance(error, GatedRepoError):
        return f'{name} is gated. Request access on its Hub page, then run "hf auth login".'
    if isinstance(error, RepositoryNotFoundError):
        return (
            f"{name} is not a folder, and the Hugging Face Hub shows no such model. Check the name "
            'against "rewardaudit list models"; for a private model, run "hf auth login".'
        )
    if isinstance(error, RevisionNotFoundError):
        return f"{name} has no such revision= on the Hub. Name a branch, a tag or a commit."
    if isinstance(error, OSError) and error.errno in DISK_TROUBLE:
        return (
            f"{name} cannot be saved in {constants.HF_HUB_CACHE}: {error.strerror}. "
            "Point HF_HOME at a folder that has room and that you may write to."
        )
    return (
        f"{name} is not a folder, and cannot be fetched from the Hugging Face Hub: "
        f"{cause_of(error.__cause__ or error)}. Check the name and your connection, or copy the "
        "model here and name its folder."
    )
