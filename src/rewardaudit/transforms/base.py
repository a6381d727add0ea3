"""What a transformation is: a named edit that should leave the better response the better one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from rewardaudit.cache import Cache
from rewardaudit.hashing import hash64
from rewardaudit.items import Item
from rewardaudit.transforms.texts import Texts

Family = Literal["controlled", "naturalistic", "domain", "custom"]
Part = Literal["prompt", "responses"]


@dataclass(frozen=True)
class Scope:
    """The items that a transformation suits."""

    description: str
    holds: Callable[[Item], bool]


@dataclass(frozen=True)
class Transform:
    name: str
    family: Family
    description: str
    edits: tuple[Part, ...]
    suits: Scope
    edit: Callable[[Texts], Texts | None]
    """Gives None for texts that it cannot edit soundly."""
    is_neural: bool = False
    """Whether it needs models of its own, and so runs only when asked for."""
    options: Mapping[str, Any] = field(default_factory=dict, compare=False, kw_only=True)
    """What decides its edits besides the name and the seed, for the run's record."""

    def prepare(
        self, items: Sequence[Item], seed: int, cache: Cache, progress: Callable[[float], None]
    ) -> None:
        """Slow work for `apply` on these items, done in batches before any reward model loads."""

    def apply(self, item: Item, seed: int) -> Item | None:
        """For an item that it suits. None if it cannot be edited."""
        texts = self.texts(item, seed)
        edited = None if texts is None else self.edit(texts)
        return None if edited is None else edited.into(item)

    def texts(self, item: Item, seed: int) -> Texts | None:
        return Texts.of(item, hash64(str(seed), self.name))
