"""Where a saved checkpoint runs: on a cluster, on each of this machine's GPUs, or just here."""

import math
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial

import torch

from rewardaudit.engine.checkpoint import Checkpoint
from rewardaudit.engine.hardware import room_for_weights
from rewardaudit.engine.options import RunOptions
from rewardaudit.engine.spread.cluster import Cluster
from rewardaudit.engine.spread.engine import Site
from rewardaudit.engine.spread.pool import Pool
from rewardaudit.engine.spread.processes import ProcessWorker
from rewardaudit.engine.spread.replicas import SharedCheckpoint, hardware
from rewardaudit.errors import UsageError

_VISIBLE = "CUDA_VISIBLE_DEVICES"


def on_cluster(target: str, options: RunOptions, cluster: Cluster) -> tuple[SharedCheckpoint, Site]:
    """The driver needs no GPU, but the workers' dtype: that is part of each cache key."""
    if ":" in (options.device or ""):
        raise UsageError(
            f"{target}: device={options.device} names one GPU, but --ray gives each worker its "
            "own. Leave one of the two out."
        )
    here = options.model_copy(update={"device": "cpu"})
    checkpoint = SharedCheckpoint(target, here, options.device)  # A typo need not wait for Ray.
    is_chosen = options.dtype or os.environ.get("REWARDAUDIT_DTYPE")
    asked = checkpoint.precision if is_chosen else None
    device_type, dtype = cluster.pool.prepare(partial(hardware, options.device, asked))
    if dtype != checkpoint.precision:
        here = here.model_copy(update={"dtype": dtype})
        checkpoint = SharedCheckpoint(target, here, options.device)
    return checkpoint, Site(device_type, partial(nullcontext, cluster.pool))


def on_every_gpu(target: str, options: RunOptions) -> tuple[SharedCheckpoint, Site]:
    checkpoint = SharedCheckpoint(target, options, options.device)
    return checkpoint, Site(checkpoint.device.type, partial(_worker_per_gpu, checkpoint))


@contextmanager
def _worker_per_gpu(checkpoint: Checkpoint) -> Iterator[Pool | None]:
    """Processes, since threads would queue for the interpreter to launch their kernels."""
    parameters = sum(math.prod(each.shape) for each in checkpoint.weights.values())
    needed = parameters * checkpoint.dtype.itemsize
    roomy = [gpu for index, gpu in enumerate(_gpus()) if room_for_weights(index) >= needed]
    if len(roomy) < 2:
        yield None
        return
    with closing(Pool(partial(ProcessWorker, {_VISIBLE: gpu}) for gpu in roomy)) as pool:
        yield pool


def _gpus() -> list[str]:
    """As a child process must name them."""
    count = torch.cuda.device_count()
    named = os.environ.get(_VISIBLE)
    return named.split(",")[:count] if named else list(map(str, range(count)))
