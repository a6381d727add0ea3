"""Finding a checkpoint's files, on disk or on the Hugging Face Hub."""

import json
import re
from functools import partialmethod
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import GatedRepoError
from huggingface_hub.utils.tqdm import tqdm

from rewardaudit.errors import ModelError

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
_WEIGHT_FILES = ["model.safetensors", "pytorch_model.bin"]


class _PatientBar(tqdm):
    """Appears only for a real download, not for a check of files that are already here."""

    __init__ = partialmethod(tqdm.__init__, delay=2)


def locate(target: str, revision: str | None) -> Path:
    """The folder of a checkpoint, downloaded first if `target` names one on the Hub."""
    folder = Path(target).expanduser()
    if folder.is_dir():
        if revision is not None:
            raise ModelError(f"{target} is a folder, so it has no revision=. Leave the option out.")
    elif folder.exists() or not _HUB_NAME.fullmatch(target):
        raise ModelError(f'{target} is not a folder. See "rewardaudit list models" for the forms.')
    else:
        folder = _download(target, revision, _SMALL_FILES)
    if not (folder / "config.json").exists():
        raise ModelError(
            f"{target} has no config.json. Name the folder that save_pretrained wrote "
            "(for an adapter, merge it into its base model first)."
        )
    return folder


def weight_files(target: str, folder: Path) -> list[Path]:
    """The files that transformers will load: safetensors if there are any."""
    for name in _WEIGHT_FILES:
        # Many repositories hold the same weights in several formats; one is enough.
        if not Path(target).expanduser().is_dir():
            _download(target, revision=folder.name, patterns=[name.replace(".", "*.")])
        if (folder / name).exists():
            return [folder / name]
        if (index := folder / f"{name}.index.json").exists():
            shards = json.loads(index.read_bytes())["weight_map"].values()
            return [folder / shard for shard in sorted(set(shards))]
    raise FileNotFoundError(f"there is no {' or '.join(_WEIGHT_FILES)}")


def _download(name: str, revision: str | None, patterns: list[str]) -> Path:
    """The snapshot's folder, which is named after its commit."""
    try:
        folder = snapshot_download(
            name,
            revision=revision,
            allow_patterns=patterns,
            ignore_patterns=["*/*"],
            tqdm_class=_PatientBar,
        )
    except GatedRepoError as error:
        raise ModelError(
            f'{name} is gated. Request access on its Hub page, then run "hf auth login".'
        ) from error
    except Exception as error:  # The client's own errors, its HTTP library's, and the disk's.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise ModelError(
            f"{name} is not a folder, and cannot be fetched from the Hugging Face Hub: {cause}. "
            'Check the name and your connection, or see "rewardaudit list models".'
        ) from error
    return Path(folder)
