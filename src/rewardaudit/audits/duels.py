"""Variants that set one better response against one worse, and how a model decided them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from rewardaudit.audits.table import ScoreTable
from rewardaudit.hashing import hash64
from rewardaudit.items import Item
from rewardaudit.transforms.texts import Texts

_OF_BOTH = ("item", "group", "item_hash", "prompt_hash")
_OF_EACH = ("score", "text_hash", "input_hash", "truncated")


@dataclass(frozen=True, eq=False)
class _Same:
    """An item as a key: by its identity, since hashing its texts is the work to be saved."""

    item: Item

    def __hash__(self) -> int:
        return id(self.item)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.item is self.item


def duel(item: Item) -> Item | None:
    """The item cut down to a best response and then a worst. None without texts or labels."""
    return _cut_down(_Same(item))


@lru_cache(maxsize=1)  # All of an item's variants are made in a row, and each starts from this.
def _cut_down(key: _Same) -> Item | None:
    item = key.item
    labels = [each.label for each in item.candidates if not np.isnan(each.label)]
    if len(set(labels)) < 2 or Texts.of(item) is None:
        return None
    # By hash, since the order of the responses may follow their style or their source.
    shuffled = sorted(item.candidates, key=lambda each: hash64(each.as_text() or ""))
    ends = [
        next(each for each in shuffled if each.label == end) for end in (max(labels), min(labels))
    ]
    return item.with_only(ends)


def duel_outcomes(table: ScoreTable, prefix: str) -> pd.DataFrame:
    """A row for each duel whose variant's name starts so, with that prefix taken off.

    It has the better response's `score` and hashes, the other's as `worse_score` and so on, and:
    - `lead`: the gap in score, or how far a judge's mean probability is above a half;
    - `win`, `tie` and `loss`, for the better response; each of a judge's orders counts for half;
    - `truncated`, if either input was cut.
    A duel with a failed or missing result has NaN for the first four.
    """
    rows, variants = table.rows, table.rows["variant"].cat
    names = variants.categories.tolist()
    codes = variants.codes.to_numpy()
    wanted = np.array([name.startswith(prefix) for name in names], dtype=bool)[codes]
    better = np.flatnonzero(wanted & (rows["candidate"].to_numpy() == 0))
    duels = {name: rows[name].to_numpy()[better] for name in (*_OF_BOTH, *_OF_EACH)}
    duels |= {f"worse_{name}": rows[name].to_numpy()[better + 1] for name in _OF_EACH}
    if table.comparisons is None:
        leads = (duels["score"] - duels["worse_score"])[:, None]
        truncated = duels["truncated"] | duels["worse_truncated"]
    else:
        # The runner asks for the better response first, and then second.
        verdicts = variants_starting(table.comparisons, prefix)
        leads = (verdicts["p_first"].to_numpy().reshape(-1, 2) - 0.5) * [1, -1]
        truncated = verdicts["truncated"].to_numpy().reshape(-1, 2).max(1)
    known = np.where(np.isnan(leads).any(1), np.nan, 1.0)
    short_names = np.array([name.removeprefix(prefix) for name in names], dtype=object)
    return pd.DataFrame(
        {
            **duels,
            "variant": pd.Series(short_names[codes[better]], dtype=str),
            "lead": leads.mean(1),
            "win": (leads > 0).mean(1) * known,
            "tie": (leads == 0).mean(1) * known,
            "loss": (leads < 0).mean(1) * known,
            "truncated": truncated,
        }
    )


def variants_starting(rows: pd.DataFrame, prefix: str) -> pd.DataFrame:
    names = [name for name in rows["variant"].cat.categories if name.startswith(prefix)]
    return rows[rows["variant"].isin(names)]
