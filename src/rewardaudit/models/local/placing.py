"""Opening a checkpoint for the place where the run will score with it."""

from collections.abc import Callable
from typing import NamedTuple

from rewardaudit.engine.checkpoint import Checkpoint, SavedCheckpoint
from rewardaudit.engine.engine import Engine
from rewardaudit.engine.hardware import may_use_any_gpu
from rewardaudit.engine.heads import HeadMaker
from rewardaudit.engine.options import RunOptions
from rewardaudit.engine.spread.engine import SpreadEngine
from rewardaudit.engine.spread.sites import on_cluster, on_every_gpu
from rewardaudit.models.context import Context


class Placed(NamedTuple):
    checkpoint: Checkpoint
    engine: Callable[[HeadMaker], Engine]


def place(target: str, options: RunOptions, context: Context) -> Placed:
    if context.cluster is not None:
        checkpoint, site = on_cluster(target, options, context.cluster)
    elif context.owns_gpus and may_use_any_gpu(options.device):
        checkpoint, site = on_every_gpu(target, options)
    else:
        return here(SavedCheckpoint(target, options), options, context)
    cache, budget = context.cache, options.token_budget
    return Placed(checkpoint, lambda head: SpreadEngine(checkpoint, head, cache, budget, site))


def here(checkpoint: Checkpoint, options: RunOptions, context: Context) -> Placed:
    cache, budget = context.cache, options.token_budget
    return Placed(checkpoint, lambda head: Engine(checkpoint, head, cache, budget))
