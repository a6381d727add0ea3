"""The server's routes."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from itertools import islice
from typing import Any, Literal
from uuid import uuid4

from fastapi import FastAPI, HTTPException
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from rewardaudit.errors import DataError, RewardAuditError, UsageError
from rewardaudit.items import Item
from rewardaudit.llm.credentials import without_key
from rewardaudit.models.base import Comparable, Request
from rewardaudit.serving import rollouts
from rewardaudit.serving.batcher import Batcher, QueueFullError, Rewards, TooLargeError
from rewardaudit.serving.guard import Guard

_log = logging.getLogger("uvicorn.error")


class Items(BaseModel):
    """Items, as in an item file. Each needs a prompt, and each candidate a text or messages."""

    model_config = ConfigDict(extra="forbid")

    items: list[Item] = Field(min_length=1)


class Scores(BaseModel):
    """A list for each item, with an entry for each of its candidates."""

    scores: list[list[float]]
    truncated: list[list[bool]] = Field(description="Whether the input was cut to fit the model.")


class Queries(BaseModel):
    """Each query is a prompt and its response, decoded with the policy's special tokens."""

    query: list[str] = Field(min_length=1)
    prompts: list[str] | None = None
    labels: list[Any] | None = None


class QueryRewards(BaseModel):
    rewards: list[float]
    scores: list[float]
    extra_logs: dict[str, list[float]]


class Served(BaseModel):
    name: str
    comparable: Comparable = Field(description="Where its scores can be compared.")
    instance: str = Field(description="It changes whenever the server starts.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


def create_app(batcher: Batcher, token: str | None, max_body: int) -> FastAPI:
    # FastAPI's two pages of documentation load their scripts from other sites.
    app = FastAPI(
        title="rewardaudit", version=version("rewardaudit"), docs_url=None, redoc_url=None
    )
    app.add_middleware(Guard, token=token, max_body=max_body)
    app.add_exception_handler(RequestValidationError, _invalid)

    async def rewards_for(requests: Sequence[Request]) -> Rewards:
        with _as_status(422, token, UsageError):
            answer = batcher.submit(requests)
        with _as_status(500, token, Exception):
            return await asyncio.wrap_future(answer)

    @app.post("/score")
    async def score(body: Items) -> Scores:
        """A reward for every candidate, or else an error."""
        with _as_status(422, token, DataError):
            requests = _requests(body.items)
        values, truncated = await rewards_for(requests)
        return Scores(scores=_by_item(values, body), truncated=_by_item(truncated, body))

    @app.post("/get_reward")
    async def get_reward(body: Queries) -> QueryRewards:
        """OpenRLHF's remote reward model."""
        with _as_status(422, token, DataError):
            requests = rollouts.from_openrlhf(body.query, body.prompts, body.labels)
        return QueryRewards(**rollouts.to_openrlhf(await rewards_for(requests)))

    served = Served(name=batcher.name, comparable=batcher.comparable, instance=uuid4().hex)

    @app.get("/model")
    async def model() -> Served:
        """What is being served."""
        return served

    @app.get("/health")
    async def health() -> Health:
        """It answers once the model is loaded, and needs no token."""
        return Health()

    return app


def _requests(items: Sequence[Item]) -> list[Request]:
    for index, item in enumerate(items):
        if not item.prompt:
            raise DataError(f'items.{index} needs a "prompt".')
        if any(candidate.turns() is None for candidate in item.candidates):
            raise DataError(f'Each candidate of items.{index} needs a "text" or "messages".')
    return [Request(item, candidate) for item in items for candidate in item.candidates]


def _by_item(values: Sequence[Any], body: Items) -> list[list[Any]]:
    rest = iter(values)
    return [list(islice(rest, len(item.candidates))) for item in body.items]


@contextmanager
def _as_status(status: int, token: str | None, kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except QueueFullError:
        detail = "The queue is full. Try again, or raise --max-queue."
        raise HTTPException(429, detail, {"Retry-After": "1"}) from None
    except TooLargeError:
        detail = "This is more than the queue can hold. Split it, or raise --max-queue."
        raise HTTPException(413, detail) from None
    except kind as error:
        cause = error if isinstance(error, RewardAuditError) else f"{type(error).__name__}: {error}"
        detail = _sendable(without_key(str(cause), token))
        _log.error("%r", detail)  # OpenRLHF shows a reply's status, but not its body.
        raise HTTPException(status, detail) from None


def _invalid(request: Any, error: Any) -> JSONResponse:
    """FastAPI's own reply repeats the input, however large it is."""
    problem = error.errors()[0]
    path = () if problem["type"] == "json_invalid" else problem["loc"][1:]
    place = ".".join(map(str, path)) or "The body"
    detail = f"{place}: {problem['msg']}. Send application/json, as /openapi.json describes."
    return JSONResponse({"detail": _sendable(detail)}, 422)


def _sendable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()
