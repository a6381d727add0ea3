"""A language model that answers chats, local or served, named by a spec."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from rewardaudit.cache import Cache
from rewardaudit.errors import UsageError
from rewardaudit.hashing import hash64
from rewardaudit.items import Message
from rewardaudit.llm.chat import ChatClient, ChatOptions
from rewardaudit.llm.chat_messages import ChatRequest, Reply
from rewardaudit.llm.credentials import checked_url
from rewardaudit.models.context import require_engine
from rewardaudit.models.spec import CHECKPOINT, Spec, parse_spec
from rewardaudit.work import Meter

_SEEDS = 2**31
"""Some servers take no larger seed."""


@dataclass(frozen=True)
class Decoding:
    temperature: float
    top_p: float
    max_tokens: int
    seed: int

    def __post_init__(self) -> None:
        if not 0 <= self.temperature < math.inf:
            raise UsageError(f"--temperature must be 0 or more, not {self.temperature}.")
        if not 0 < self.top_p <= 1:
            raise UsageError(f"--top-p must be above 0 and at most 1, not {self.top_p}.")
        check_count("--max-tokens", self.max_tokens)

    def request(self, draw: "Draw") -> ChatRequest:
        chat = [(turn["role"], turn.get("content")) for turn in draw.chat]
        luck = hash64(str(self.seed), repr(chat))
        seed = (luck + draw.number) % _SEEDS
        return ChatRequest(draw.chat, self.max_tokens, 0, float(self.temperature), seed)


class Draw(NamedTuple):
    """Its reply depends on nothing else that is drawn."""

    chat: list[Message]
    number: int


class Named(BaseModel):
    name: str | None = Field(default=None, min_length=1)


class Policy(ABC):
    """Making one is cheap: weights load on first need."""

    def __init__(self, name: str, decoding: Decoding) -> None:
        self.name = name
        self._decoding = decoding

    def answer(self, draws: Sequence[Draw], meter: Meter) -> list[Reply]:
        replies = dict(self._replies(draws, meter))
        return [replies[index] for index in range(len(draws))]

    @abstractmethod
    def _replies(self, draws: Sequence[Draw], meter: Meter) -> Iterator[tuple[int, Reply]]: ...

    @abstractmethod
    def notes(self) -> list[str]:
        """Where it did not do as it was asked. Known once it has answered."""

    @abstractmethod
    def release(self) -> None: ...


class _ServedOptions(Named, ChatOptions):
    pass


class _ServedPolicy(Policy):
    def __init__(self, spec: Spec, decoding: Decoding, cache: Cache) -> None:
        self._url = checked_url(f"{spec.kind}:{spec.target}")
        options = spec.read_options(_ServedOptions)
        if not options.model:
            raise UsageError(f"{spec.text}: add model=NAME, by which the server knows the model.")
        if "seed" in options.request:
            raise UsageError(f"{spec.text}: one seed would give one response K times. Use --seed.")
        super().__init__(options.name or options.model, decoding)
        self._options, self._cache = options, cache
        self._client = self._connect(options)
        self._unseeded: dict[int, ChatClient] = {}

    def _connect(self, options: ChatOptions) -> ChatClient:
        # Even a top-p of 1 is sent, since many servers default to less.
        return ChatClient(self._url, options, self._cache, float(self._decoding.top_p))

    def _replies(self, draws: Sequence[Draw], meter: Meter) -> Iterator[tuple[int, Reply]]:
        requests = [self._decoding.request(draw) for draw in draws]
        order = sorted(range(len(draws)), key=lambda index: draws[index].number)
        done = 0
        # The first draws show whether the server takes a seed.
        for _, wave in groupby(order, lambda index: draws[index].number > 0):
            for client, same in groupby(list(wave), lambda at: self._client_for(draws[at].number)):
                indices = list(same)
                part = meter.part(done / len(draws), (done + len(indices)) / len(draws))
                for at, reply in client.complete([requests[index] for index in indices], part):
                    yield indices[at], reply
                done += len(indices)

    def _client_for(self, number: int) -> ChatClient:
        """Without seeds, a prompt's requests are equal, and one client would send only one."""
        if not number or "seed" not in self._client.adaptations:
            return self._client
        if number not in self._unseeded:
            version = f"{self._options.version}, draw {number}"
            options = self._options.model_copy(update={"version": version})
            self._unseeded[number] = self._connect(options)
        return self._unseeded[number]

    def notes(self) -> list[str]:
        return [
            f"{self.name}: the server rejected {field}, which was left out of the requests."
            for field, change in self._client.adaptations.items()
            if change == "left out" and field != "logprobs"
        ]

    def release(self) -> None:
        for client in (self._client, *self._unseeded.values()):
            client.release()


def open_policy(given: Any, decoding: Decoding, cache: Cache) -> Policy:
    if not isinstance(given, str | os.PathLike):
        raise UsageError('Name a language model as "org/name", a folder or "URL,model=NAME".')
    text = os.fspath(given)
    if "://" in text.partition(",")[0]:
        checked_url(text.partition(",")[0])
    spec = parse_spec(text if isinstance(given, str) else f'"{text}"', ("http", "https"))
    if spec.kind != CHECKPOINT:
        return _ServedPolicy(spec, decoding, cache)
    require_engine(f"Running {spec.target}")
    from rewardaudit.downstream.sampling.local import LocalPolicy

    return LocalPolicy(spec, decoding, cache)


def check_count(option: str, value: Any, least: int = 1) -> None:
    if not str(value).isdecimal() or isinstance(value, str) or value < least:
        raise UsageError(f"{option} must be a whole number, {least} or more, not {value!r}.")
