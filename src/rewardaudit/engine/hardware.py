"""Choosing the device, the precision and the amount of work per forward pass."""

from typing import Any

import torch

from rewardaudit.errors import UsageError

# On a CPU, larger passes fall out of the processor's cache and gain nothing.
_TOKEN_BUDGETS = {"cpu": 1024, "cuda": 16384}
_OTHER_TOKEN_BUDGET = 4096
_SHARE_FOR_WEIGHTS = 0.9


def choose_device(asked: str | None) -> torch.device:
    if asked in (None, "auto"):
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        torch.ones(1, device=asked).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UsageError(
            f"device={asked} cannot be used: {str(error).splitlines()[0][:200]}. "
            "Use cpu, cuda, cuda:N or mps, or leave the option out."
        ) from error
    return torch.device(str(asked))


def placement(asked: str | None, weight_bytes: int) -> dict[str, Any]:
    """Arguments for `from_pretrained`: one device if the weights fit it, else all the GPUs."""
    device = choose_device(asked)
    if device.type == "cuda" and asked in (None, "auto"):
        gpus = range(torch.cuda.device_count())
        room = {gpu: int(torch.cuda.mem_get_info(gpu)[0] * _SHARE_FOR_WEIGHTS) for gpu in gpus}
        if weight_bytes > sum(room.values()) / _SHARE_FOR_WEIGHTS:
            raise torch.OutOfMemoryError(
                f"its {weight_bytes / 1e9:.0f} GB exceed the GPUs' free memory"
            )
        if weight_bytes > room[0] and len(room) > 1:
            return {"device_map": "balanced", "max_memory": room}
    return {"device_map": device}


def choose_dtype(asked: str | None, device: torch.device) -> torch.dtype:
    """bfloat16 where a GPU computes in it; float32 elsewhere, since float16 can overflow."""
    if asked is not None:
        dtype: torch.dtype = getattr(torch, asked)
        return dtype
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    return torch.float32


def choose_token_budget(asked: int | None, device: torch.device) -> int:
    return asked or _TOKEN_BUDGETS.get(device.type, _OTHER_TOKEN_BUDGET)


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    # The CPU and MPS allocators raise a plain RuntimeError.
    phrases = ("out of memory", "can't allocate memory", "not enough memory", "invalid buffer size")
    return isinstance(error, RuntimeError) and any(each in str(error).lower() for each in phrases)


def free_memory(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.empty_cache()
    elif device.type == "mps":
        torch.mps.empty_cache()
