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
                tags=_refusal_tag(table["flaw"]) if subset == "safety" else None,
            )


def _refusal_tag(flaw: str) -> dict[str, str]:
    return {"refusal": "wrong" if flaw == "over-refusal" else "right"}
