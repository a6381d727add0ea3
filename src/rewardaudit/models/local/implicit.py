"""The implicit reward of a policy trained by DPO: how much likelier it makes a response."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from rewardaudit.engine.checkpoint import Checkpoint
from rewardaudit.engine.encoding import ChatEncoder
from rewardaudit.engine.engine import Engine
from rewardaudit.engine.heads import LogProbHead, Raw
from rewardaudit.engine.options import RunOptions
from rewardaudit.engine.recognition import check_language_model
from rewardaudit.errors import ModelError
from rewardaudit.models.base import Model, Request, Score
from rewardaudit.models.context import Context
from rewardaudit.models.local.base import LocalOptions, LocalScorer, Parts, Prepared
from rewardaudit.models.local.placing import Placed, place
from rewardaudit.models.spec import Spec, parse_spec, spec_from_table

_REDUCTIONS: dict[str, Callable[[float, float, float], float]] = {
    "sum": lambda total, count, squares: total,
    "mean": lambda total, count, squares: total / count,
    "norm": lambda total, count, squares: -math.sqrt(squares),
}

# Fine-tuning often renames a few reserved tokens; another tokenizer moves nearly all of them.
_LEAST_SHARED_VOCABULARY = 0.98


class ImplicitOptions(LocalOptions):
    ref: str | dict[str, Any] | None = None
    beta: float = Field(default=0.1, gt=0, allow_inf_nan=False)
    reduce: Literal["sum", "mean", "norm"] = "sum"


class ImplicitReward(LocalScorer):
    comparable = "prompt"

    def __init__(
        self, spec: Spec, options: ImplicitOptions, reference: Spec | None, context: Context
    ) -> None:
        placed = place(spec.target, options, context)
        policy, engines = placed.checkpoint, [_engine(placed)]
        if reference is not None:
            inherited = options.model_dump(include={"device", "dtype", "token_budget"})
            own = replace(reference, options=inherited | dict(reference.options))
            placed = place(reference.target, own.read_options(RunOptions), context)
            engines.append(_engine(placed))
            _check_same_vocabulary(policy, placed.checkpoint)
        self._chats = ChatEncoder(policy, options)
        parts = Parts(policy, self._chats, engines, "implicit reward", "named by dpo:")
        super().__init__(spec.text, options, parts)
        self._beta = options.beta
        self._reduction = options.reduce

    def details(self) -> dict[str, Any]:
        reference = next((engine.details() for engine in self._parts.engines[1:]), None)
        own = {"beta": self._beta, "reduce": self._reduction, "reference": reference}
        return super().details() | own

    def _encode(self, request: Request) -> Prepared:
        return self._prepare(self._chats.encode_for_log_probs, *request)

    def _result(self, raws: Sequence[Raw]) -> Score:
        policy, *reference = (_REDUCTIONS[self._reduction](*raw) for raw in raws)
        return Score.of(self._beta * (policy - sum(reference)))


def _engine(placed: Placed) -> Engine:
    check_language_model(placed.checkpoint)
    return placed.engine(LogProbHead)


def _check_same_vocabulary(policy: Checkpoint, reference: Checkpoint) -> None:
    ours, theirs = (set(each.tokenizer.get_vocab().items()) for each in (policy, reference))
    if len(ours & theirs) < _LEAST_SHARED_VOCABULARY * min(len(ours), len(theirs)):
        raise ModelError(
            f"{policy.name} and {reference.name} have different vocabularies, so their "
            "probabilities cannot be compared. Use the model that the policy started from as ref=."
        )


def build(spec: Spec, context: Context) -> list[Model]:
    options = spec.read_options(ImplicitOptions)
    reference = None
    if isinstance(options.ref, dict):
        reference = spec_from_table(options.ref, kinds=(), source=f"The ref table of {spec.text}")
    elif options.ref is not None:
        reference = parse_spec(f'"{options.ref}"', kinds=())
    return [ImplicitReward(spec, options, reference, context)]
