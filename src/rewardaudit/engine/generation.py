"""Generation with a local language model, cached reply by reply."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, GenerationConfig, LogitsProcessorList

from rewardaudit.cache import Cache
from rewardaudit.costs import Cost, Forecast
from rewardaudit.engine.checkpoint import Checkpoint
from rewardaudit.engine.encoding import ChatEncoder, Encoded, EncodingError, length_limit
from rewardaudit.engine.forecasting import Pace
from rewardaudit.engine.hardware import choose_token_budget, free_memory
from rewardaudit.engine.options import InputOptions
from rewardaudit.engine.sampling import Sampler, generating
from rewardaudit.engine.tree import Tokens, common_prefix
from rewardaudit.hashing import digest
from rewardaudit.items import Candidate, Item, Message
from rewardaudit.llm.chat_messages import CUT_OFF, ChatRequest, Reply, Token
from rewardaudit.work import Meter

_Step = tuple[int, list[int], list[float]]
"""The token chosen, then the likeliest tokens and their log-probabilities."""


class ReplyEncoder:
    """Encodes a chat up to some point in the assistant's reply. Nothing is ever cut."""

    def __init__(self, checkpoint: Checkpoint, options: InputOptions) -> None:
        self.chats = ChatEncoder(checkpoint, options)
        self.has_template = self.chats.has_template
        self.limit = length_limit(checkpoint, options.max_length)

    def details(self) -> dict[str, Any]:
        chats = self.chats.details()
        return {"chat_template": chats["template"], "max_length": chats["max_length"]}

    def opening(self, messages: list[Message]) -> Tokens:
        """The chat, with the assistant's turn opened."""
        item, _ = _with_reply(messages, "")
        return self._whole(self.chats.encode_opening(item)).ids

    def answered(self, messages: list[Message], reply: str) -> Tokens:
        """The chat, with this reply and the tokens that close it."""
        return self._whole(self.chats.encode(*_with_reply(messages, reply))).ids

    def closing_tokens(self) -> set[int]:
        """The control tokens that the template puts after a reply. Often, none is the EOS token."""
        first, second = (self.answered([{"role": "user", "content": "?"}], each) for each in "AB")
        return set(first[common_prefix(first, second) :].tolist()) & set(self.chats.control_ids)

    def _whole(self, encoded: Encoded) -> Encoded:
        if encoded.truncated:
            raise EncodingError(
                f"The input is longer than the limit of {self.limit:,} tokens. "
                "Raise max_length= if the model supports it."
            )
        return encoded


class Job(NamedTuple):
    ids: Tokens
    max_tokens: int
    alternatives: int
    temperature: float
    seed: int


class _Recorder:
    """A logits processor that changes nothing, and keeps each step's likeliest tokens."""

    def __init__(self, alternatives: int) -> None:
        self._alternatives = alternatives
        self.steps: list[Any] = []

    def __call__(self, ids: Tensor, logits: Tensor) -> Tensor:
        log_probs = logits.float().log_softmax(-1)
        self.steps.append(log_probs.topk(self._alternatives))
        return logits


class Generator:
    """The local counterpart of `ChatClient`. Weights load when a request misses the cache."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        encoder: ReplyEncoder,
        cache: Cache,
        token_budget: int | None,
        top_p: float | None = None,
    ) -> None:
        self._top_p = top_p
        self._checkpoint = checkpoint
        self._encoder = encoder
        self._cache = cache.of(checkpoint.name)
        self._budget = choose_token_budget(token_budget, checkpoint.device)
        self._model: Any = None

    def details(self) -> dict[str, Any]:
        return self._checkpoint.details(self._cache)

    def complete(
        self, requests: Sequence[ChatRequest], meter: Meter
    ) -> Iterator[tuple[int, Reply]]:
        """Each request's index and reply, as they come. Equal requests are run once."""
        with meter.loading():
            model_key = self._model_key()
        jobs, askers = {}, defaultdict(list)
        for index, request in enumerate(requests):
            try:
                key, job = self._job(request, model_key)
            except EncodingError as error:
                yield index, Reply(error=str(error))
                continue
            jobs[key] = job
            askers[key].append(index)
        for done, (key, written, cached) in enumerate(self._written(jobs, meter), start=1):
            tokens = len(jobs[key].ids) + len(written["steps"])
            meter.work.tokens_given += tokens * len(askers[key])
            meter.work.tokens_computed += 0 if cached else tokens
            meter.progress(done / len(jobs))
            reply = self._reply(**written)._replace(cached=cached)
            yield from ((index, reply) for index in askers[key])

    def estimate(
        self, requests: Sequence[ChatRequest], reply_tokens: int, forecast: Forecast
    ) -> list[Cost]:
        """What `complete` would cost, if each reply were so long. No weights are loaded."""
        forecast.note(
            f"{self._checkpoint.name} is taken to write {reply_tokens} tokens in each reply, as "
            "fast as it reads. Writing is slower, so expect several times its time."
        )
        model_key, pace, jobs = self._model_key(), Pace(self._checkpoint), {}
        for index, request in enumerate(requests):
            with suppress(EncodingError):
                jobs[index] = self._job(request, model_key)
        keys = [key for key, _ in jobs.values()]
        cached, fresh = forecast.sort_out(keys, self._cache.get(keys))
        costs = [Cost()] * len(requests)
        for place, (index, (key, job)) in enumerate(jobs.items()):
            written = min(reply_tokens, job.max_tokens)
            tokens = len(job.ids) + written
            computed = tokens * (fresh.get(key) == place)
            seconds = pace.seconds(computed, written, forecast)
            costs[index] = Cost(cached[place], tokens, computed, 0, seconds)
        return costs

    def release(self) -> None:
        self._model = None
        free_memory(self._checkpoint.device)

    def _model_key(self) -> tuple[str, ...]:
        return (
            "reply",
            self._checkpoint.content_hash(self._cache),
            str(self._checkpoint.dtype),
            *([] if self._top_p is None else [f"top_p={self._top_p}"]),
        )

    def _job(self, request: ChatRequest, model_key: tuple[str, ...]) -> tuple[bytes, Job]:
        ids = self._encoder.opening(request.messages)
        room = min(request.max_tokens, self._encoder.limit - len(ids))
        seed = request.seed if request.temperature else 0
        job = Job(ids, room, request.alternatives, request.temperature, seed)
        return digest(*model_key, ids.tobytes(), repr((job[1:], self._stops))), job

    @cached_property
    def _stops(self) -> list[int]:
        declared: Any = getattr(self._checkpoint.config.get_text_config(), "eos_token_id", None)
        stops = {self._checkpoint.tokenizer.eos_token_id, *self._encoder.closing_tokens()}
        stops.update(declared if isinstance(declared, list) else [declared])
        return sorted(stops - {None})

    def _written(
        self, jobs: Mapping[bytes, Job], meter: Meter
    ) -> Iterator[tuple[bytes, dict[str, Any], bool]]:
        """Each job's key, what the model wrote for it, and whether that was in the cache."""
        unknown = {}
        for key, job in jobs.items():
            if found := self._cache.get([key]):
                yield key, found[key], True
            else:
                unknown[key] = job
        for batch in batches(unknown, self._budget):
            with meter.loading():
                self._model = self._model or self._load()
            written = dict(zip(batch, self._generate([jobs[key] for key in batch]), strict=True))
            self._cache.put(written)
            yield from ((key, each, False) for key, each in written.items())

    def _load(self) -> Any:
        model = self._checkpoint.load(AutoModelForCausalLM)
        # A checkpoint's own settings often sample, or penalise repetition.
        model.generation_config = GenerationConfig(
            do_sample=False,
            eos_token_id=self._stops or None,
            pad_token_id=min(self._stops, default=0),
        )
        return model

    def _generate(self, batch: Sequence[Job]) -> list[dict[str, Any]]:
        if not batch[0].max_tokens:  # The prompts fill the context exactly.
            return [{"steps": [], "finished": False} for _ in batch]
        width = max(len(job.ids) for job in batch)
        ids, mask = torch.zeros((2, len(batch), width), dtype=torch.long)
        for row, job in enumerate(batch):
            ids[row, -len(job.ids) :] = torch.tensor(job.ids)
            mask[row, -len(job.ids) :] = 1
        recorder = _Recorder(batch[0].alternatives)
        sampler = Sampler([(job.temperature, job.seed) for job in batch], self._top_p)
        with generating(self._checkpoint):
            output = self._model.generate(
                ids.to(self._model.device),
                attention_mask=mask.to(self._model.device),
                max_new_tokens=batch[0].max_tokens,
                logits_processor=LogitsProcessorList([recorder, sampler]),
            )
        written = []
        for row, tokens in enumerate(output[:, width:].tolist()):
            end = next((at for at, token in enumerate(tokens) if token in self._stops), None)
            steps = [
                (token, top.indices[row].tolist(), top.values[row].tolist())
                for token, top in zip(tokens[:end], recorder.steps, strict=False)
            ]
            written.append({"steps": steps, "finished": end is not None})
        return written

    def _reply(self, steps: Sequence[_Step], finished: bool) -> Reply:
        decode = self._checkpoint.tokenizer.decode
        tokens = [
            Token(decode([token]), [(decode([id_]), p) for id_, p in zip(*top, strict=True)])
            for token, *top in steps
        ]
        text = decode([step[0] for step in steps])
        return Reply(text, tokens=tokens, error=None if finished else CUT_OFF)


def _with_reply(messages: list[Message], reply: str) -> tuple[Item, list[Message]]:
    item = Item(prompt=messages, candidates=[Candidate(text=reply)])
    return item, [{"role": "assistant", "content": reply}]


def batches(jobs: Mapping[bytes, Job], budget: int) -> Iterator[list[bytes]]:
    """Jobs with the same settings, longest first, so that a lack of memory shows at once."""
    alike = defaultdict(list)
    for key in sorted(jobs, key=lambda key: -len(jobs[key].ids)):
        alike[jobs[key].max_tokens, jobs[key].alternatives].append(key)
    for (max_tokens, _), keys in alike.items():
        while keys:
            size = max(1, budget // (len(jobs[keys[0]].ids) + max_tokens))
            yield keys[:size]
            del keys[:size]
