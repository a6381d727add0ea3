"""What the fused passes share: when a model's layers may be bypassed, and reusable memory."""

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from rewardaudit.engine.fused.products import linear


def is_plain(model: PreTrainedModel) -> bool:
    """Whether it is float32 on a CPU, as transformers built it: no adapter, hook or quantising."""
    return all(map(_is_untouched, model.modules())) and all(
        type(each) is nn.Parameter and each.is_cpu and each.dtype == torch.float32
        for each in model.parameters()
    )


def _is_untouched(module: nn.Module) -> bool:
    is_standard = type(module).__module__.startswith(("torch.nn.modules.", "transformers."))
    is_hooked = module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module)
    return is_standard and not is_hooked


class Scratch:
    """Memory for one pass, by name. Each layer overwrites what the one before left there."""

    def __init__(self, tokens: int) -> None:
        self._tokens = tokens
        self._blocks: dict[str, Tensor] = {}

    def __call__(self, name: str, like: Tensor, width: int | None = None) -> Tensor:
        """A row for each row of `like`."""
        width = width or like.shape[1]
        if name not in self._blocks:
            self._blocks[name] = torch.empty(self._tokens, width, dtype=like.dtype, device="cpu")
        return self._blocks[name][: len(like)]

    def linear(self, name: str, layer: nn.Linear, inputs: Tensor) -> Tensor:
        return linear(inputs, layer.weight, layer.bias, self(name, inputs, layer.out_features))
