"""Choosing the device, the precision and the amount of work per forward pass."""

import os
from typing import Any

import torch
from transformers import PreTrainedModel

from rewardaudit.errors import UsageError

# On a CPU, larger passes gain next to nothing, and a kill would lose more.
_TOKEN_BUDGETS = {"cpu": 2048, "cuda": 16384}
_OTHER_TOKEN_BUDGET = 4096
_LARGEST_BUDGET = 32768
_SHARE_FOR_WEIGHTS = 0.9
_SHARE_FOR_A_PASS = 0.5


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


def may_use_any_gpu(asked: str | None) -> bool:
    """Not in one rank of a trainer, where the other GPUs are the other ranks'."""
    is_rank = "LOCAL_RANK" in os.environ or (
        torch.distributed.is_available() and torch.distributed.is_initialized()
    )
    return asked in (None, "auto", "cuda") and not is_rank and torch.cuda.device_count() > 1


def room_for_weights(gpu: int) -> int:
    """In bytes. Asking takes some of that GPU's memory, for as long as this process lives."""
    return int(torch.cuda.mem_get_info(gpu)[0] * _SHARE_FOR_WEIGHTS)


def placement(asked: str | None, weight_bytes: int) -> dict[str, Any]:
    """Arguments for `from_pretrained`: one device if the weights fit it, else all the GPUs."""
    device = choose_device(asked)
    if device.type != "cuda" or not may_use_any_gpu(asked):
        return {"device_map": device}
    free_memory(device)  # What torch keeps from earlier passes would count as taken.
    if weight_bytes <= room_for_weights(torch.cuda.current_device()):
        return {"device_map": device}
    room = {gpu: room_for_weights(gpu) for gpu in range(torch.cuda.device_count())}
    if weight_bytes > sum(room.values()):
        raise torch.OutOfMemoryError(
            f"its {weight_bytes / 1e9:.0f} GB exceed the GPUs' free memory"
        )
    return {"device_map": "balanced", "max_memory": room}


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def choose_dtype(asked: str | None, device: torch.device, generates: bool = False) -> torch.dtype:
    """bfloat16 where it is much faster, and otherwise float32, since float16 can overflow.

    The hardware's features decide, never a timing, as the choice is part of every cache key.
    """
    if name := asked or _users_default_dtype():
        dtype: torch.dtype = getattr(torch, name)
        return dtype
    # In 16 bits, texts are generated one at a time, which would cost a CPU more than it gains.
    is_fast = is_bfloat16_gpu(device) or (device.type == "cpu" and not generates and _has_amx())
    return torch.bfloat16 if is_fast else torch.float32


def is_bfloat16_gpu(device: torch.device) -> bool:
    if device.type != "cuda":
        return False
    with torch.cuda.device(device):
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))


def cpu_has(feature: str) -> bool:
    """False for every feature if this torch is too old to tell."""
    features: Any = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(features.get(feature))


def _has_amx() -> bool:
    """Whether the processor has matrix units for bfloat16, and torch and the system can use them.

    AVX512-BF16 and Arm's BF16 do not count: their gain depends on the chip, and can be a loss.
    """
    usable = cpu_has("amx_bf16") and torch.backends.mkldnn.is_available()
    return bool(usable and torch.cpu._init_amx())


def _users_default_dtype() -> str | None:
    name = os.environ.get("REWARDAUDIT_DTYPE")
    if name and name not in ("float32", "bfloat16", "float16"):
        raise UsageError(f'REWARDAUDIT_DTYPE is "{name}". Set it to float32, bfloat16 or float16.')
    return name


def choose_token_budget(asked: int | None, device: torch.device) -> int:
    return asked or _TOKEN_BUDGETS.get(device.type, _OTHER_TOKEN_BUDGET)


def budget_from_memory(model: PreTrainedModel) -> int:
    """Tokens per pass for a model that is on GPUs, from what its weights have left free."""
    config = model.config.get_text_config()
    inner = getattr(config, "intermediate_size", None)
    inner = inner if isinstance(inner, int) else 4 * config.hidden_size
    experts = getattr(config, "num_experts_per_tok", None) or 1
    # One layer's tensors live at a time: three of its inner width, and the states with their
    # float32 norms, queries, keys, values and padded copies.
    token_bytes = (3 * inner * experts + 16 * config.hidden_size) * model.dtype.itemsize
    gpus = {each.device for each in model.parameters() if each.device.type == "cuda"}
    fitting = int(min(map(_free_bytes, gpus)) * _SHARE_FOR_A_PASS / token_bytes)
    # A power of two fills the kernel's row, and does not follow small changes in free memory.
    return min(1 << (max(fitting, 1).bit_length() - 1), _LARGEST_BUDGET)


def _free_bytes(gpu: torch.device) -> int:
    kept_by_torch = torch.cuda.memory_reserved(gpu) - torch.cuda.memory_allocated(gpu)
    return torch.cuda.mem_get_info(gpu)[0] + kept_by_torch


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
