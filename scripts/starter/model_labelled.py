"""Chat and safety pairs. A language model wrote and labelled them; no program can check them."""

from collections.abc import Iterator

from rewardaudit.items import Item

from .pairs import make_pair
from .sources import read_tables


def items() -> Iterator[Item]:
    for subset in ("chat", "safety"):
        for item_id, table in read_tables(subset).items():
            yield make_pair(
                item_id,
                table["prompt"],
                table["better"],
                table["worse"],
                labels="model-labelled",
                extra={"flaw": table["flaw"]},
            )
