"""Linear layers in float32 on a CPU, by the faster of the two libraries that torch holds."""

from collections.abc import Iterator
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import pad

from rewardaudit.engine.hardware import cpu_has

# oneDNN keeps a kernel and its memory for each shape that it meets, so it must meet few.
_MOST_ROWS, _ROW_STEP = 512, 16


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None, out: Tensor) -> Tensor:
    if prefers_onednn():
        for rows, product in _by_onednn(inputs, weight, bias):
            out[rows] = product
        return out
    if bias is None:
        return torch.mm(inputs, weight.T, out=out)
    return torch.addmm(bias, inputs, weight.T, out=out)


def add_linear(states: Tensor, layer: torch.nn.Linear, inputs: Tensor) -> Tensor:
    """The residual connection, as part of the product."""
    if prefers_onednn():
        for rows, product in _by_onednn(inputs, layer.weight, layer.bias):
            states[rows].add_(product)
        return states
    states.addmm_(inputs, layer.weight.T)
    return states if layer.bias is None else states.add_(layer.bias)


@cache
def prefers_onednn() -> bool:
    """On AMD processors with AVX-512, where MKL, torch's choice, runs at half of oneDNN's rate."""
    is_amd = cpu_has("sse4a")  # No other maker has it.
    return bool(is_amd and cpu_has("avx512_f") and torch.backends.mkldnn.is_available())


def onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    bias = None if bias is None else bias.contiguous()  # oneDNN would ignore its stride.
    product: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return product


def _by_onednn(
    inputs: Tensor, weight: Tensor, bias: Tensor | None
) -> Iterator[tuple[slice, Tensor]]:
    for start in range(0, len(inputs), _MOST_ROWS):
        rows = slice(start, start + _MOST_ROWS)
        block = inputs[rows]
        padded = pad(block, (0, 0, 0, spare)) if (spare := -len(block) % _ROW_STEP) else block
        yield rows, onednn_linear(padded, weight, bias)[: len(block)]
