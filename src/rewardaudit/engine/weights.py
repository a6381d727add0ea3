"""A checkpoint's tensors by name, each read only when it is asked for."""

import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import safe_open
from torch import Tensor

from rewardaudit.engine.unfetched import shapes_in


class Weight(NamedTuple):
    shape: tuple[int, ...]
    read: Callable[[], Tensor]


Weights = Mapping[str, Weight]


def weights_in(files: Iterable[Path]) -> dict[str, Weight]:
    return dict(entry for file in files for entry in _entries(file))


def weights_of(tensors: Mapping[str, Tensor]) -> dict[str, Weight]:
    return {name: Weight(tuple(each.shape), each.detach) for name, each in tensors.items()}


def name_some(names: Iterable[str], most: int = 4) -> str:
    listed = sorted(names)
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def _entries(file: Path) -> Iterator[tuple[str, Weight]]:
    if shapes := shapes_in(file):
        yield from weights_of({n: torch.empty(s, device="meta") for n, s in shapes.items()}).items()
    elif file.suffix == ".safetensors":
        tensors = safe_open(file, framework="pt")
        for name in tensors.keys():  # noqa: SIM118 (not a dict)
            shape = tuple(tensors.get_slice(name).get_shape())
            yield name, Weight(shape, partial(tensors.get_tensor, name))
    else:
        mappable = zipfile.is_zipfile(file)
        yield from weights_of(torch.load(file, "cpu", weights_only=True, mmap=mappable)).items()
