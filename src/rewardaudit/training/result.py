"""What a training gives back."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any


class Trained:
    """The result of `train`: the checkpoint's `folder`, and the `spec` that names it as a model."""

    folder: Path
    spec: str

    def __init__(self, folder: Path, record: Mapping[str, Any]) -> None:
        self.folder = folder
        self.spec = spec_of(folder, record["options"])
        self._record = record

    def to_dict(self) -> dict[str, Any]:
        """The contents of `training.json`: how it was made, the losses and the held-out results."""
        return copy.deepcopy(dict(self._record))

    def __repr__(self) -> str:
        return f"Trained({self.spec!r})"


def spec_of(folder: Path, options: Mapping[str, Any]) -> str:
    target = f'"{folder}"' if "," in str(folder) else str(folder)
    return ",".join([target, *(f"{name}={value}" for name, value in options.items())])
