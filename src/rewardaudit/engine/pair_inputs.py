"""Inputs of several segments, for encoders."""

from typing import Any

import numpy as np

from rewardaudit.engine.checkpoint import Checkpoint
from rewardaudit.engine.encoding import Encoded, EncodingError, length_limit, shown_limit
from rewardaudit.engine.options import InputOptions
from rewardaudit.items import Item, Message, flatten

_MARKERS = {"source": "<|source|>", "cand1": "<|candidate1|>", "cand2": "<|candidate2|>"}
_SOURCE_SHARE = 1224 / 2048


class PairEncoder:
    """Encodes (prompt, response) as two segments, as BERT-like reward models expect."""

    def __init__(self, checkpoint: Checkpoint, options: InputOptions) -> None:
        self._tokenizer = checkpoint.tokenizer
        self._limit = length_limit(checkpoint, options.max_length)
        if "truncate" in options.model_fields_set:
            self._tokenizer.truncation_side = options.truncate

    def details(self) -> dict[str, Any]:
        return {
            "template": "text pair",
            "max_length": shown_limit(self._limit),
            "truncation": f"from the {self._tokenizer.truncation_side} of the longer text",
        }

    def encode(self, item: Item, response: list[Message]) -> Encoded:
        # As batches of one, because transformers takes a lone empty response for "no pair".
        texts = [item.prompt_text()], [flatten(response, lone_role="assistant")]
        pair = self._tokenizer(*texts, verbose=False)
        truncated = len(pair["input_ids"][0]) > self._limit
        if truncated:
            pair = self._tokenizer(*texts, truncation="longest_first", max_length=self._limit)
        segments = pair.get("token_type_ids")
        return Encoded(
            np.array(pair["input_ids"][0], dtype=np.int32),
            segments=None if segments is None else np.array(segments[0], dtype=np.int32),
            truncated=truncated,
        )


class MatchEncoder:
    """PairRM's input: a source and two candidates, encoded apart and read at their markers."""

    def __init__(self, checkpoint: Checkpoint, limit: int) -> None:
        self._tokenizer = checkpoint.tokenizer
        self._settings = checkpoint.settings
        self._limit = limit

    def details(self) -> dict[str, Any]:
        return {
            "template": "source and two candidates",
            "max_length": self._limit,
            "truncation": "from the right of each text; the responses halve what the prompt leaves",
        }

    def encode(self, item: Item, first: list[Message], second: list[Message]) -> Encoded:
        source = self._part("source", item.prompt_text(), round(self._limit * _SOURCE_SHARE))
        room = (self._limit - len(source)) // 2
        parts = [
            source,
            self._part("cand1", flatten(first, lone_role="assistant"), room),
            self._part("cand2", flatten(second, lone_role="assistant"), room),
        ]
        starts = np.cumsum([0, *map(len, parts[:-1])])
        return Encoded(
            np.concatenate([part.ids for part in parts]),
            reads=starts + [part.reads[0] for part in parts],
            truncated=any(part.truncated for part in parts),
        )

    def _part(self, role: str, text: str, limit: int) -> Encoded:
        marker = self._settings.get(f"{role}_prefix_id")
        ids = self._tokenizer(_MARKERS[role] + text, verbose=False)["input_ids"]
        kept = ids if len(ids) <= limit else [*ids[: max(limit - 1, 0)], ids[-1]]
        if marker not in kept:
            raise EncodingError(
                f"The input lacks {_MARKERS[role]}. Check the tokenizer and max_length=."
            )
        reads = np.array([kept.index(marker)])
        return Encoded(np.array(kept, dtype=np.int32), reads, truncated=len(kept) < len(ids))
