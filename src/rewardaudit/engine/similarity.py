"""How alike two texts are in meaning, by a sentence-transformers checkpoint."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModel

from rewardaudit.cache import Cache
from rewardaudit.engine.checkpoint import SavedCheckpoint
from rewardaudit.engine.download import Repository
from rewardaudit.engine.encoding import length_limit
from rewardaudit.engine.hardware import free_memory
from rewardaudit.engine.options import RunOptions
from rewardaudit.engine.remembering import remembered
from rewardaudit.errors import ModelError
from rewardaudit.hashing import digest
from rewardaudit.work import Meter

_POOLING = "1_Pooling/config.json"
_POOLED_TOKENS = {"mean": slice(None), "cls": slice(1), "lasttoken": slice(-1, None)}
_PAIRS_PER_COMMIT = 64


class Similarity:
    """Cosines of embeddings. Weights load when a pair misses the cache."""

    def __init__(self, target: str, options: RunOptions, cache: Cache) -> None:
        checkpoint = self._checkpoint = SavedCheckpoint(target, options)
        repository = Repository(target)
        self._pooled = _pooled_tokens(repository)
        trained_on = repository.settings("sentence_bert_config.json").get("max_seq_length")
        self._limit = trained_on or length_limit(checkpoint, None)
        cache = self._cache = cache.of(target)
        self._key = (checkpoint.content_hash(cache), repr((self._pooled, self._limit)))
        self._model: Any = None

    def of(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        keys = [digest("similarity", *self._key, *pair) for pair in pairs]
        found = remembered(self._cache, dict(zip(keys, pairs, strict=True)), self._run, Meter())
        return [found[key] for key in keys]

    def close(self) -> None:
        self._model = None
        free_memory(self._checkpoint.device)

    def _run(self, pairs: Mapping[bytes, tuple[str, str]]) -> Iterator[dict[bytes, float]]:
        waiting = iter(pairs.items())
        while some := list(islice(waiting, _PAIRS_PER_COMMIT)):
            yield {key: self._cosine(*pair) for key, pair in some}

    def _cosine(self, first: str, second: str) -> float:
        if first == second:
            return 1.0
        return float(torch.cosine_similarity(self._sum(first), self._sum(second), dim=0))

    @torch.inference_mode()
    def _sum(self, text: str) -> Tensor:
        """The embedding, times the tokens. What is too long is read in halves, and never cut."""
        inputs = self._checkpoint.tokenizer(text, return_tensors="pt", verbose=False)
        tokens = inputs["input_ids"].shape[1]
        if tokens > self._limit:
            middle = text.rfind(" ", len(text) // 4, len(text) // 2) + 1 or len(text) // 2
            return self._sum(text[:middle]) + self._sum(text[middle:])
        self._model = self._model or self._checkpoint.load(AutoModel)
        states = self._model(**inputs.to(self._model.device)).last_hidden_state[0]
        total: Tensor = tokens * states[self._pooled].mean(0)
        return total


def _pooled_tokens(repository: Repository) -> slice:
    repository.weight_files(_POOLING)
    settings = repository.settings(_POOLING)
    # Older files have a flag for each mode, such as pooling_mode_mean_tokens.
    modes = [name.split("_")[2] for name, on in settings.items() if "_mode_" in name and on]
    mode = str(settings.get("pooling_mode") or "+".join(modes))
    modules = repository.folder / "modules.json"
    if mode not in _POOLED_TOKENS or (modules.exists() and b"Dense" in modules.read_bytes()):
        raise ModelError(
            f"embedder={repository.name} cannot be used. Name a sentence-transformers model that "
            "pools by the mean, the first token or the last, and has no dense layer after that."
        )
    return _POOLED_TOKENS[mode]
