"""A body whose layers multiply in 8-bit integers, on the CPU.

It calls oneDNN, which torch ships. torchao's layers call a product that, on a processor without
AVX-512, is far slower than float32.
"""

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from transformers.pytorch_utils import Conv1D

from rewardaudit.errors import UsageError

_TOP_INPUT = 255
# AVX2 adds each two products in 16 bits, which larger weights would silently overflow.
_TOP_WEIGHT = 63
_TINY = torch.finfo(torch.float32).tiny
_SUMS = {"scaled_dot_product_attention", "softmax", "matmul", "bmm", "baddbmm", "linear", "conv1d"}


class Int8Linear(nn.Module):
    """Each token has its own scale, so that it is rounded alike whatever else is in its pass."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._scales = (weight.abs().amax(1) / _TOP_WEIGHT).clamp_min(_TINY)
        whole = (weight / self._scales[:, None]).round_()
        self._packed = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8).contiguous(), None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._sums = whole.sum(1) * self._scales
        self._bias = None if bias is None else bias.detach().clone()

    def forward(self, states: Tensor) -> Tensor:
        rows = states.reshape(-1, states.shape[-1])
        low = rows.amin(1, keepdim=True)
        step = ((rows.amax(1, keepdim=True) - low) / _TOP_INPUT).clamp_min_(_TINY)
        whole = (rows - low).div_(step).round_().to(torch.uint8)
        output: Tensor = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 0, self._packed, self._scales, self._zeros,
            None, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        output.mul_(step).addcmul_(low, self._sums)
        if self._bias is not None:
            output += self._bias
        return output.view(*states.shape[:-1], output.shape[-1])


def check_int8(device: torch.device) -> None:
    """Refuse unless the largest integers that can occur are multiplied rightly here."""
    if device.type != "cpu":
        raise UsageError("dtype=int8 runs on the CPU only. Add device=cpu, or use bfloat16.")
    states, weight = torch.ones(2, 64).index_fill(1, torch.tensor(0), 0), torch.ones(64, 64)
    try:
        is_right = torch.allclose(Int8Linear(weight, None)(states), states @ weight)
    except (RuntimeError, AttributeError):
        is_right = False
    if not is_right:
        raise UsageError("This build of torch cannot run dtype=int8 here. Leave the option out.")


@torch.no_grad()
def quantise(body: nn.Module) -> None:
    """Only within the stack of layers, which leaves out embeddings, poolers and every head."""
    stacks = [each for each in body.modules() if isinstance(each, nn.ModuleList)]
    if not stacks or any(weight.ndim > 2 for stack in stacks for weight in stack.parameters()):
        raise UsageError(
            f"dtype=int8 needs plain transformer layers, which {type(body).__name__} does not "
            "have: it does not support experts or convolutions. Leave the option out."
        )
    for parent in [each for stack in stacks for each in stack.modules()]:
        for name, layer in list(parent.named_children()):
            if type(layer) is nn.Linear:
                setattr(parent, name, Int8Linear(layer.weight, layer.bias))
            elif isinstance(layer, Conv1D):
                setattr(parent, name, Int8Linear(layer.weight.T, layer.bias))
    # A weak reference, or else a released model would stay in memory until a collection.
    body.forward = partial(_steady_forward, weakref.ref(body))


def _steady_forward(reference: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
    body = reference()
    with _SumsInFloat64():
        return type(body).forward(body, *args, **kwargs)


class _SumsInFloat64(TorchFunctionMode):
    """Keeps a score from depending on the rest of its pass.

    The shape of a pass decides the order of attention's sums, and so their last bit in float32.
    That bit can tip a rounding to 8 bits, which tips many more in the next layer, until the
    difference is as large as int8's whole error.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if getattr(func, "__name__", None) not in _SUMS:
            return func(*args, **kwargs)
        wide = {name: _widened(each) for name, each in kwargs.items()}
        return func(*map(_widened, args), **wide).float()


def _widened(argument: Any) -> Any:
    if isinstance(argument, Tensor) and argument.is_floating_point():
        return argument.double()
    return torch.float64 if argument is torch.float32 else argument
