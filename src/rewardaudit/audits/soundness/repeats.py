"""What a data set says more than once, and where it contradicts itself."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rewardaudit.audits.table import ScoreTable
from rewardaudit.stats.arrays import first_rows
from rewardaudit.stats.intervals import Share, share
from rewardaudit.stats.pairs import MOST_PAIRED, labelled_pairs, tally_pairs


@dataclass(frozen=True)
class Count:
    """How common something is, with a case of it in each row of `cases`.

    `row` is a row of the table's originals, and `other` the row to show beside it. `earlier`, if
    there is such a column, is a row of the item that it repeats or contradicts.
    """

    share: Share | None
    cases: pd.DataFrame


class Repeats:
    """Responses are the same if their prompts and texts are. Those with no text are left out."""

    def __init__(self, table: ScoreTable) -> None:
        rows = table.originals
        rows = rows.loc[rows["text_hash"] != 0]
        # Without a prompt, equal texts may answer different questions.
        prompt = rows["prompt_hash"].where(rows["prompt_hash"] != 0, rows["group"])
        self._rows = rows[["item", "group", "quality", "correct"]].assign(
            row=rows.index, response=rows.groupby([prompt, "text_hash"], sort=False).ngroup()
        )
        self._starts = first_rows(rows["item"].to_numpy())
        if np.diff(self._starts, append=len(rows)).max(initial=0) > MOST_PAIRED:
            # Sampled by their hashes, so that two copies of an item keep the same responses.
            kinds = rows.groupby(["text_hash", "quality"], dropna=False).ngroup()
            is_paired = kinds.groupby(rows["item"]).rank(method="dense") <= MOST_PAIRED
            self._rows["quality"] = rows["quality"].where(is_paired)

    @property
    def has_texts(self) -> bool:
        return not self._rows.empty

    def items(self) -> Count:
        """Those with the responses of an earlier item, in any order and with any labels."""
        hashes = pd.util.hash_array(self._rows["response"].to_numpy() + 1)
        content = np.add.reduceat(hashes, self._starts)
        items = self._rows.iloc[self._starts].assign(content=content)
        sizes = np.diff(self._starts, append=len(self._rows))
        items = items.assign(
            other=items["row"] + (sizes > 1),
            earlier=items.groupby("content")["row"].transform("first"),
        )
        return _count(items, items["row"] != items["earlier"])

    def identical_responses(self) -> Count:
        """Those with the text of an earlier one in their own item."""
        rows = self._rows
        rows = rows.assign(other=rows.groupby(["item", "response"])["row"].transform("first"))
        return _count(rows, rows["row"] != rows["other"])

    def contradicted_responses(self) -> Count:
        """Of those that are marked correct or wrong, the ones that are marked both."""
        rows = self._rows.dropna(subset="correct").astype({"correct": bool})
        correct, wrong = (
            rows["response"].map(marked.groupby("response")["row"].first())
            for marked in (rows[rows["correct"]], rows[~rows["correct"]])
        )
        both = correct.notna() & wrong.notna()
        opposite = wrong.where(rows["correct"], correct).fillna(rows["row"]).astype(int)
        return _count(rows.assign(other=rows["row"], earlier=opposite), both)

    def repeated_pairs(self) -> Count:
        """Those that an earlier item has too, in either direction."""
        pairs = self._pairs
        first = pairs.groupby(["low", "high"])[["item", "row"]].transform("first")
        return self._of_pairs(pairs.assign(earlier=first["row"])[pairs["item"] != first["item"]])

    def contradicted_pairs(self) -> Count:
        """Those that are labelled the other way too, or whose two texts are the same."""
        return self._of_pairs(self._contradicted)

    def ceiling(self) -> Share | None:
        """The accuracy of a model that sides with the majority on every pair."""
        pairs = self._contradicted
        outvoted = (pairs["votes"] < pairs["against"]) | (
            (pairs["votes"] == pairs["against"]) & (pairs["better"] >= pairs["worse"])
        )
        return self._pair_share(self._pairs_per_item - self._per_item(pairs[outvoted]))

    @cached_property
    def _pairs(self) -> pd.DataFrame:
        """The labelled pairs with a response that recurs. Each stands for `weight` equal ones."""
        same = ["item", "response", "quality"]
        rows = self._rows.dropna(subset="quality")
        rows = rows.assign(weight=rows.groupby(same)["row"].transform("size")).drop_duplicates(same)
        rows = rows.assign(recurs=rows.duplicated("response", keep=False))
        rows = rows[rows["item"].isin(rows.loc[rows["recurs"], "item"])]
        column = {name: rows[name].to_numpy() for name in rows}
        blocks = [np.zeros((2, 0), int)]
        for block in labelled_pairs(column["item"], column["quality"]):
            blocks.append(np.array(block)[:, column["recurs"][np.array(block)].any(0)])
        both = np.concatenate(blocks, axis=1)
        better, worse = both = both[:, np.argsort(both[0], kind="stable")]
        responses = column["response"][both]
        return pd.DataFrame(
            {name: column[name][better] for name in ("item", "group", "row")}
            | {"other": column["row"][worse], "weight": column["weight"][both].prod(0)}
            | {"better": responses[0], "worse": responses[1]}
            | {"low": responses.min(0), "high": responses.max(0)}
        )

    @cached_property
    def _contradicted(self) -> pd.DataFrame:
        """With the `votes` for each and those `against`. Identical texts oppose themselves."""
        ways = self._pairs.groupby(["better", "worse"])
        opposite = ways.agg(against=("weight", "sum"), earlier=("row", "first"))
        pairs = self._pairs.assign(votes=ways["weight"].transform("sum"))
        return pairs.merge(opposite.rename_axis(["worse", "better"]).reset_index())

    @cached_property
    def _pairs_per_item(self) -> np.ndarray:
        labels = self._rows["quality"].to_numpy()
        return tally_pairs(self._rows["item"].to_numpy(), labels, labels).pairs

    def _of_pairs(self, pairs: pd.DataFrame) -> Count:
        return Count(self._pair_share(self._per_item(pairs)), pairs)

    def _per_item(self, pairs: pd.DataFrame) -> np.ndarray:
        owners = np.searchsorted(self._rows["item"].to_numpy()[self._starts], pairs["item"])
        return np.bincount(owners, pairs["weight"], len(self._starts))

    def _pair_share(self, counts: ArrayLike) -> Share | None:
        return share(counts, self._pairs_per_item, self._rows["group"].to_numpy()[self._starts])


def _count(rows: pd.DataFrame, marked: "pd.Series[bool]") -> Count:
    return Count(share(marked, np.ones(len(rows)), rows["group"]), rows[marked])
