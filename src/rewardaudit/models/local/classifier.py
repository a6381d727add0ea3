"""Sequence classifiers: decoders with a `score` layer, and text-pair encoders."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from rewardaudit.cache import Cache
from rewardaudit.engine.checkpoint import Checkpoint
from rewardaudit.engine.encoding import ChatEncoder, Encoded, PairEncoder
from rewardaudit.engine.engine import Engine
from rewardaudit.engine.heads import Raw
from rewardaudit.engine.recognition import classifier_head
from rewardaudit.errors import ModelError
from rewardaudit.items import Item, Message
from rewardaudit.models.local.base import LocalOptions, LocalScorer


class ClassifierOptions(LocalOptions):
    read: Literal["last_non_pad", "last"] = "last_non_pad"
    reduce: str | None = None


class Classifier(LocalScorer):
    def __init__(
        self, spec: str, options: ClassifierOptions, checkpoint: Checkpoint, cache: Cache
    ) -> None:
        head = classifier_head(checkpoint)
        chats = head.on_decoder or options.template or checkpoint.tokenizer.chat_template
        encoder = (ChatEncoder if chats else PairEncoder)(checkpoint, options)
        engine = Engine(checkpoint, head, cache, options.token_budget)
        super().__init__(spec, options, encoder, [engine])
        self._read = options.read if head.on_decoder else "pooled"
        self._pad_id = getattr(checkpoint.config.get_text_config(), "pad_token_id", None)
        self._output = _chosen_output(checkpoint, options.reduce)

    def details(self) -> dict[str, Any]:
        return super().details() | {"read": self._read, "output": self._output}

    def _encode(self, item: Item, response: list[Message]) -> Encoded:
        encoded = self._encoder.encode(item, response)
        if self._read == "pooled":
            return encoded
        # transformers' own rule. If the pad token is also the end token, it reads before the end.
        skipped = self._pad_id if self._read == "last_non_pad" else None
        readable = np.flatnonzero(encoded.ids != skipped)
        return replace(encoded, reads=np.array([readable.max(initial=0)], dtype=np.int64))

    def _reward(self, raws: Sequence[Raw]) -> float:
        return raws[0][self._output]


def _chosen_output(checkpoint: Checkpoint, reduce: str | None) -> int:
    labels = {int(index): str(name) for index, name in (checkpoint.config.id2label or {}).items()}
    if reduce is None and len(labels) == 1:
        return 0
    for index, label in labels.items():
        if reduce in (label, str(index)):
            return index
    choices = ", ".join(f"{index} ({label})" for index, label in labels.items())
    raise ModelError(
        f"{checkpoint.name} has these outputs: {choices}. "
        "Say which is the reward with reduce=INDEX or reduce=LABEL."
    )
