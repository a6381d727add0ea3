"""The forms in which a conversation is sent to a server."""

import json
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from rewardaudit.items import Message, flatten
from rewardaudit.models.base import Request
from rewardaudit.models.examination import Examination, Reading


class InputError(Exception):
    """This one input cannot be put to the server."""


class Input(NamedTuple):
    payload: Any
    """As JSON, it takes one input's place in a request."""
    truncated: bool = False


class Form(ABC):
    name: str

    @abstractmethod
    def prepare(self, request: Request, response: list[Message]) -> Input:
        """`response` is the candidate as the model is to see it."""

    def examine(self, payload: Any) -> Examination:
        return Examination(reading=Reading(text=json.dumps(payload, ensure_ascii=False)))

    def details(self) -> dict[str, Any]:
        return {"input": self.name}


class TextPair(Form):
    """For cross-encoders. The server joins the two texts as its tokenizer does."""

    name = "text pair"

    def prepare(self, request: Request, response: list[Message]) -> Input:
        return Input([request.item.prompt_text(), flatten(response, lone_role="assistant")])


class ChatMessages(Form):
    name = "messages, for the server's chat template"

    def prepare(self, request: Request, response: list[Message]) -> Input:
        if request.item.tools:
            raise InputError(
                "The server's scoring routes take no tool schemas. Add tokenizer=ORG/NAME, so "
                "that the chat template is applied here."
            )
        return Input([*request.item.turns(), *response])
