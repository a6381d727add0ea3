"""The ways of calling a reward function, told apart by the names of its parameters."""

import asyncio
import inspect
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, ClassVar, Literal

from rewardaudit.errors import ModelError
from rewardaudit.items import Item, View, flatten
from rewardaudit.models.base import NO_TEXT, Request, Score

Function = Callable[..., Any]
Arguments = dict[str, Any]
Form = Literal["text", "chat"]


class Protocol(ABC):
    name: ClassVar[str]

    def __init__(self, function: Function, parameters: Mapping[str, Any], view: View) -> None:
        self._function = function
        self._parameters = parameters
        self._takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        self._view: View = view

    @abstractmethod
    def arguments(self, request: Request) -> Arguments:
        """What the function is offered for one response."""

    def call(self, requests: Sequence[Request]) -> list[Score]:
        """A failure costs only the response that caused it."""
        return [self._call_one(request) for request in requests]

    def _call_one(self, request: Request) -> Score:
        if request.candidate.turns() is None:
            return NO_TEXT
        try:
            return _as_score(self._value(self.arguments(request)))
        except (Exception, SystemExit) as error:
            return Score.failure(f"The function raised {type(error).__name__}: {error}")

    def _value(self, arguments: Arguments) -> Any:
        return self._invoke(**arguments)

    def _invoke(self, /, *positional: Any, **offered: Any) -> Any:
        taken = {k: v for k, v in offered.items() if self._takes_any or k in self._parameters}
        result = self._function(*positional, **taken)
        if not inspect.iscoroutine(result):
            return result
        with ThreadPoolExecutor(1) as thread:  # A notebook's own event loop is already running.
            return thread.submit(asyncio.run, result).result()


class Plain(Protocol):
    """`fn(prompt, response)`, and `reference` and `extra` if it takes them."""

    name = "plain"

    def arguments(self, request: Request) -> Arguments:
        item, candidate = request
        texts = {"prompt": item.prompt_text(), "response": candidate.as_text(self._view)}
        return texts | {"reference": item.reference, "extra": item.extra}

    def _value(self, arguments: Arguments) -> Any:
        if not self._parameters.keys() & {"prompt", "response"}:
            return self._invoke(arguments.pop("prompt"), arguments.pop("response"), **arguments)
        # One of our names says which text it wants; a parameter of another name gets the other.
        others = [
            name
            for name, each in self._parameters.items()
            if name not in arguments and each.kind is not each.VAR_KEYWORD
        ]
        for text in {"prompt", "response"} - self._parameters.keys():
            arguments |= dict.fromkeys(others[:1], arguments[text])
        in_order = [
            arguments.pop(name)
            for name, each in self._parameters.items()
            if each.kind is each.POSITIONAL_ONLY
        ]
        return self._invoke(*in_order, **arguments)


class Verl(Protocol):
    """`compute_score(data_source, solution_str, ground_truth, extra_info)`."""

    name = "verl"

    def arguments(self, request: Request) -> Arguments:
        item, candidate = request
        columns = _columns(item)
        nested = columns.pop("extra_info", None)
        return {
            "data_source": columns.get("data_source", item.tags.get("subset")),
            "solution_str": candidate.as_text(self._view),
            "ground_truth": item.reference,
            "extra_info": {"prompt": item.prompt_text(), **columns, **(nested or {})},
        }


class Trl(Protocol):
    """`fn(prompts, completions, **columns)`, which takes and returns lists.

    Such a function expects either strings or message lists, and its signature does not say which.
    One written for strings would quietly misread messages, while one written for messages raises
    an error on strings. So strings are tried first, and the form that works is kept.
    """

    name = "trl"

    def __init__(
        self, function: Function, parameters: Mapping[str, Any], view: View, form: Form | None
    ) -> None:
        super().__init__(function, parameters, view)
        self._form = form

    def arguments(self, request: Request) -> Arguments:
        item, candidate = request
        gold = dict.fromkeys(("solution", "answer", "ground_truth"), item.reference)
        return {
            **{name: value for name, value in gold.items() if name in self._parameters},
            **_columns(item),
            "reference": item.reference,
            "extra": item.extra,
            "prompts": item.turns(),
            "completions": candidate.turns(self._view),
        }

    def call(self, requests: Sequence[Request]) -> list[Score]:
        if len(requests) > 1 and all(each.candidate.turns() for each in requests):
            with suppress(Exception, SystemExit):  # One at a time, below, finds the cause.
                return [_as_score(each) for each in self._values(map(self.arguments, requests))]
        return super().call(requests)

    def _value(self, arguments: Arguments) -> Any:
        return self._values([arguments])[0]

    def _values(self, batch: Iterable[Arguments]) -> list[Any]:
        rows = list(batch)
        if self._form is not None:
            return self._values_as(self._form, rows)
        try:
            values, self._form = self._values_as("text", rows), "text"
        except (TypeError, AttributeError, IndexError) as error:
            try:
                values, self._form = self._values_as("chat", rows), "chat"
            except Exception:
                raise error from None
        return values

    def _values_as(self, form: Form, rows: list[Arguments]) -> list[Any]:
        columns = {name: [row.get(name) for row in rows] for name in set().union(*rows)}
        if form == "text":
            for name, role in (("prompts", "user"), ("completions", "assistant")):
                columns[name] = [flatten(row[name], lone_role=role) for row in rows]
        values = list(self._invoke(**columns))
        if len(values) != len(rows):
            raise ValueError(f"it returned {len(values)} rewards for {len(rows)} completions")
        return values


def protocol_for(function: Function, name: str, view: View, form: Form | None) -> Protocol:
    try:
        signature = inspect.signature(function)
        parameters = signature.parameters
        if "completions" in parameters:
            return Trl(function, parameters, view, form)
        if "solution_str" in parameters:
            return Verl(function, parameters, view)
        if not parameters.keys() & {"prompt", "response"}:
            signature.bind_partial("prompt", "response")
    except (TypeError, ValueError) as error:
        raise ModelError(
            f"{name} must take (prompt, response), or be a TRL reward function with "
            '"completions", or a verl compute_score with "solution_str".'
        ) from error
    return Plain(function, parameters, view)


def _columns(item: Item) -> Arguments:
    return {**item.tags, **(item.extra if isinstance(item.extra, dict) else {})}


def _as_score(result: Any) -> Score:
    value = result.get("score") if isinstance(result, Mapping) else result
    if not isinstance(value, str | bytes):
        with suppress(TypeError, ValueError, RuntimeError, OverflowError):
            return Score.of(float(value))  # type: ignore[arg-type]
    return Score.failure(f"The function returned {reprlib.repr(result)}, not a number.")
