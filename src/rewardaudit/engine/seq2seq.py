"""Text to text with an encoder-decoder such as T5 or Marian, cached text by text."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from transformers import AutoModelForSeq2SeqLM, GenerationConfig, LogitsProcessorList

from rewardaudit.cache import Cache
from rewardaudit.engine.checkpoint import SavedCheckpoint
from rewardaudit.engine.encoding import length_limit
from rewardaudit.engine.generation import Job, batches
from rewardaudit.engine.hardware import free_memory
from rewardaudit.engine.options import RunOptions
from rewardaudit.engine.remembering import remembered
from rewardaudit.engine.sampling import Sampler, generating, steady_budget
from rewardaudit.hashing import digest
from rewardaudit.work import Meter


class Source(NamedTuple):
    text: str
    max_tokens: int
    temperature: float
    seed: int


class Seq2Seq:
    """Weights load when a text misses the cache."""

    def __init__(
        self, target: str, options: RunOptions, cache: Cache, token_budget: int | None
    ) -> None:
        checkpoint = self._checkpoint = SavedCheckpoint(target, options)
        self.is_translator = checkpoint.config.model_type == "marian"
        """Whether it does one translation, and takes no instruction."""
        with warnings.catch_warnings():
            # Marian's tokenizer asks for a package that it does not use to encode.
            warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")
            self._tokenizer = checkpoint.tokenizer
        self._limit = length_limit(checkpoint, None)
        self._budget = steady_budget(token_budget, checkpoint)
        cache = self._cache = cache.of(target)
        self._key = ("seq2seq", checkpoint.content_hash(cache), str(checkpoint.dtype))
        self._model: Any = None

    def write(self, sources: Sequence[Source], meter: Meter) -> list[str | None]:
        """None where the input is too long, or the output is empty or cut off."""
        keys, jobs = [], {}
        for text, max_tokens, temperature, seed in sources:
            ids = np.array(self._tokenizer(text, verbose=False)["input_ids"], dtype=np.int32)
            room = min(max_tokens, self._limit - 1)
            job = Job(ids, room, 0, temperature, seed if temperature else 0)
            keys.append(digest(*self._key, ids.tobytes(), repr(job[1:])))
            if len(ids) <= self._limit:
                jobs[keys[-1]] = job
        written = remembered(self._cache, jobs, self._run, meter)
        return [self._text(written.get(key)) for key in keys]

    def release(self) -> None:
        self._model = None
        free_memory(self._checkpoint.device)

    def _text(self, tokens: list[int] | None) -> str | None:
        # An unknown token would be dropped from the text without a trace.
        if not tokens or self._tokenizer.unk_token_id in tokens:
            return None
        return str(self._tokenizer.decode(tokens, skip_special_tokens=True)).strip() or None

    def _run(self, jobs: Mapping[bytes, Job]) -> Iterator[dict[bytes, list[int] | None]]:
        for batch in batches(jobs, self._budget):
            self._model = self._model or self._load()
            yield dict(zip(batch, self._generate([jobs[key] for key in batch]), strict=True))

    def _load(self) -> Any:
        model, config = self._checkpoint.load(AutoModelForSeq2SeqLM), self._checkpoint.config
        # A checkpoint's own settings may force an end token, and so hide a cut.
        model.generation_config = GenerationConfig(
            do_sample=False,
            decoder_start_token_id=config.decoder_start_token_id,
            eos_token_id=config.eos_token_id,
            pad_token_id=config.pad_token_id,
            suppress_tokens=[config.pad_token_id],
        )
        return model

    def _generate(self, batch: Sequence[Job]) -> list[list[int] | None]:
        rows = {"input_ids": [job.ids.tolist() for job in batch]}
        sampler = Sampler([(job.temperature, job.seed) for job in batch])
        with generating(self._checkpoint):
            output = self._model.generate(
                **self._tokenizer.pad(rows, return_tensors="pt").to(self._model.device),
                max_new_tokens=batch[0].max_tokens,
                logits_processor=LogitsProcessorList([sampler]),
            )
        end = self._model.generation_config.eos_token_id
        return [row[: row.index(end)] if end in row else None for row in output[:, 1:].tolist()]
