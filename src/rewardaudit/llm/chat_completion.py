"""The body of an OpenAI-style chat completion, as servers send it and as the cache keeps it."""

import math
from typing import Any

from pydantic import BaseModel, Field

from rewardaudit.items import content_text
from rewardaudit.llm.chat_messages import CUT_OFF, Reply, Token

_UNKNOWN_LOG_PROB = -9999.0
_REFUSED = "The model refused to answer, or the server's content filter stopped it."


class _Alternative(BaseModel):
    token: str
    logprob: float | None = None


class _Position(_Alternative):
    top_logprobs: list[_Alternative] | None = None

    def as_token(self) -> Token:
        listed = self.top_logprobs or []
        if listed and all(each.token != self.token for each in listed):
            listed = [*listed, self]
        known = [
            (each.token, each.logprob)
            for each in listed
            if each.logprob is not None and _UNKNOWN_LOG_PROB < each.logprob < math.inf
        ]
        return Token(self.token, known)


class _LogProbs(BaseModel):
    content: list[_Position] | None = None


class _Message(BaseModel):
    content: str | list[Any] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    logprobs: _LogProbs | None = None
    finish_reason: str | None = None


class _Usage(BaseModel):
    total_tokens: int | None = None


class Completion(BaseModel):
    """Fields that are not declared here, such as each token's bytes, are dropped."""

    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    usage: _Usage | None = None

    @property
    def was_aborted(self) -> bool:
        """Whether the server gave up part of the way, so that another try may go better."""
        return self.choices[0].finish_reason in ("abort", "error")

    @property
    def total_tokens(self) -> int:
        return (self.usage.total_tokens if self.usage else None) or 0

    def reply(self) -> Reply:
        choice = self.choices[0]
        message = choice.message
        positions = choice.logprobs.content if choice.logprobs else None
        error = None
        if message.refusal or choice.finish_reason == "content_filter":
            error = _REFUSED
        elif choice.finish_reason == "length":
            error = CUT_OFF
        return Reply(
            text=message.refusal or content_text({"content": message.content}),
            thinking=message.reasoning_content or message.reasoning or "",
            tokens=[position.as_token() for position in positions or []],
            error=error,
        )
