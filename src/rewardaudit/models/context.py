"""What a model may need to know about its run."""

import logging
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from rewardaudit.cache import Cache
from rewardaudit.engine.spread.cluster import Cluster
from rewardaudit.errors import missing_extra
from rewardaudit.items import Item
from rewardaudit.models.base import Model


@dataclass(frozen=True)
class Context:
    cache: Cache
    resolve: Callable[[Any, "Context"], list[Model]]
    """Makes the models that are nested in another, from a spec, a TOML table or an object."""
    seed: int = 0
    stored_scorers: Collection[str] = ()
    stored_judges: Collection[str] = ()
    sample: Callable[[int], Iterable[Item]] = lambda prompts: ()
    """The items of at most so many of the run's prompts, for a model that must fit something."""
    enclosing: tuple[str, ...] = ()
    """The specs of the models that this one is nested in."""
    untrusted: str | None = None
    """The calibration file that named this model, unless the user has vouched for it."""
    cluster: Cluster | None = None
    owns_gpus: bool = False
    """Whether a model may take all the machine's GPUs, as one beside a trainer may not."""
    replays: bool = False
    """Whether to keep a checkpoint's answers in order, for a run that is likely to be repeated."""

    def say_not_spread(self, name: str) -> None:
        if self.cluster is not None:
            logging.getLogger("rewardaudit").warning(
                "Note: %s is run from this process. Ray spreads only saved checkpoints that "
                "write no text.",
                name,
            )


def require_engine(purpose: str) -> None:
    """Call this before importing anything from `rewardaudit.engine`."""
    if not all(map(find_spec, ("torch", "transformers", "accelerate"))):
        raise missing_extra("local", purpose)
