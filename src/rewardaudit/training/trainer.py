"""transformers' Trainer, with our loss."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import Trainer, TrainingArguments

from rewardaudit.engine.backbone import padded_inputs
from rewardaudit.engine.encoding import Encoded
from rewardaudit.engine.hardware import choose_device
from rewardaudit.training.base import Base
from rewardaudit.training.examples import Example, Objective
from rewardaudit.training.loop import tunable
from rewardaudit.training.losses import batch_loss
from rewardaudit.training.settings import Settings


class Row(NamedTuple):
    example: Example
    inputs: Sequence[Encoded]


class RewardTrainer(Trainer):
    def __init__(
        self, model: Any, arguments: dict[str, Any], rows: Sequence[Row], objective: Objective
    ) -> None:
        # A batch is the rows' numbers, since the Trainer takes batches to be tensors.
        numbers: Any = range(len(rows))
        super().__init__(
            model,
            TrainingArguments(**arguments, remove_unused_columns=False),
            data_collator=lambda batch: {"rows": torch.tensor(batch)},
            train_dataset=numbers,
        )
        self._rows, self._objective = rows, objective

    def compute_loss(self, model: nn.Module, inputs: Any, *_: Any, **__: Any) -> Tensor:
        rows = [self._rows[number] for number in inputs["rows"].tolist()]
        own: Any = self.model
        padded = padded_inputs(own, [each for row in rows for each in row.inputs])
        no_cache = {"use_cache": False} if hasattr(own, "score") else {}
        rewards = model(**padded, **no_cache).logits[:, 0].float()
        return batch_loss(rewards, [row.example for row in rows], self._objective)


def reward_model(base: Base, settings: Settings) -> Any:
    """The base, made to compute in training what the engine computes in scoring."""
    model = base.load(settings.seed)
    if getattr(model.config.get_text_config(), "attn_logit_softcapping", None):
        model.set_attn_implementation("eager")  # The others leave the capping out.
    if base.options.dtype == "bfloat16" and choose_device(base.options.device).type == "cpu":
        model.set_attn_implementation("eager")  # The fused kernel's gradient is very slow there.
    output = [module for module in model.modules() if isinstance(module, nn.Linear)][-1]
    output.register_forward_hook(_in_float32)
    return tunable(model, settings, "SEQ_CLS")


def _in_float32(layer: nn.Linear, inputs: tuple[Tensor], _: Tensor) -> Tensor:
    """bfloat16 is too coarse for the gap between twins."""
    bias = None if layer.bias is None else layer.bias.float()
    with torch.autocast(inputs[0].device.type, enabled=False):
        return nn.functional.linear(inputs[0].float(), layer.weight.float(), bias)
