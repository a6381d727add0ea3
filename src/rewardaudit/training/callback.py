"""A Trainer callback that examines each saved checkpoint, and leaves training as it was."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import Trainer, TrainerCallback


class AuditCallback(TrainerCallback):
    """It reads the saved files, so sharded, wrapped and autocast models are never touched."""

    def __init__(self, trainer: Trainer, examine: Callable[[Path], dict[str, float]]) -> None:
        self._trainer, self._examine = trainer, examine

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not state.is_world_process_zero:
            return
        with _random_state_kept(args.device):
            logs = self._examine(Path(args.output_dir, f"checkpoint-{state.global_step}"))
        # TRL's own `log` would flush the averages that it is still gathering.
        Trainer.log(self._trainer, logs)


@contextmanager
def _random_state_kept(device: torch.device) -> Iterator[None]:
    """Loading a model draws from the generators that dropout and shuffling use."""
    python, numpy = random.getstate(), np.random.get_state()
    is_cpu = device.type == "cpu"
    try:
        with torch.random.fork_rng([] if is_cpu else [device.index or 0], device_type=device.type):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
