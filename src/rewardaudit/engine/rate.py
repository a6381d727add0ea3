"""How fast a device multiplies matrices, which is most of what scoring asks of it."""

import time
from functools import cache

import torch

from rewardaudit.engine.fused.products import onednn_linear, prefers_onednn

# Tokens, inputs and outputs of a linear layer that is large enough to keep the device busy.
_CPU_SHAPE = (512, 1024, 1024)
_ACCELERATOR_SHAPE = (8192, 4096, 4096)


@cache
def matmul_rate(
    device: torch.device, dtype: torch.dtype, is_fused: bool, seconds: float = 0.3
) -> float:
    """Floating-point operations per second, in the best of the products that fit in `seconds`."""
    tokens, inputs, outputs = _CPU_SHAPE if device.type == "cpu" else _ACCELERATOR_SHAPE
    # Random, since a GPU multiplies constants faster. Its own generator leaves the user's alone.
    states, weight = (
        torch.randn(rows, inputs, generator=torch.Generator().manual_seed(rows)).to(device, dtype)
        for rows in (tokens, outputs)
    )
    linear = onednn_linear if is_fused and prefers_onednn() else torch.nn.functional.linear

    def timed() -> float:
        start = time.perf_counter()
        linear(states, weight)[0, 0].item()  # Reading it waits for a GPU.
        return time.perf_counter() - start

    timed()
    times = [timed()]
    while sum(times) < seconds:
        times.append(timed())
    return 2 * tokens * inputs * outputs / min(times)
