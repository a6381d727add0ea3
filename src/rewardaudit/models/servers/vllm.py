"""vLLM's pooling runner. Which of its three routes a model answers on varies by version."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from rewardaudit.engine.options import PINNED_DATE
from rewardaudit.errors import UsageError
from rewardaudit.llm.http import Client
from rewardaudit.models.servers.forms import ChatMessages, TextPair
from rewardaudit.models.servers.rewards import Reward, Rows, StepReward
from rewardaudit.models.servers.route import Route, ServerOptions, by_index, listed_model
from rewardaudit.models.servers.templating import TemplateOptions, templated_or
from rewardaudit.models.steps import Split
from rewardaudit.stats.aggregates import DEFAULT_AGGREGATE, Aggregate

_USES = {
    "classify": "a sequence classifier",
    "pooling": "a model that scores each token or step, or any reward model on an older vLLM",
    "score": "a cross-encoder",
}


class VllmOptions(ServerOptions, TemplateOptions):
    model: str | None = None
    route: Literal["classify", "pooling", "score"] = "classify"
    read: Literal["last"] | None = None
    step_tag: str | None = Field(default=None, pattern=r"\S")
    split: Split = "auto"
    aggregate: Aggregate = DEFAULT_AGGREGATE


class _VllmRoute(Route):
    asks_for_raw_scores = True

    def __init__(self, client: Client, options: VllmOptions) -> None:
        self.path = f"/{options.route}"
        others = (f"route={name} for {use}" for name, use in _USES.items() if name != options.route)
        self.remedy = f"Start vLLM with --runner pooling. Try {', or '.join(others)}."
        self.served = listed_model(client, options.model)
        self.reward = Reward(options.reduce)

    def _settings(self) -> dict[str, Any]:
        # The switch has had three names, and vLLM ignores those that it does not know.
        names = ("use_activation", "activation", "softmax")
        settings: dict[str, Any] = dict.fromkeys(names, not self.asks_for_raw_scores)
        return settings | ({"model": self.served["model"]} if self.served["model"] else {})


class Classify(_VllmRoute):
    def __init__(self, client: Client, options: VllmOptions) -> None:
        super().__init__(client, options)
        self.form = templated_or(ChatMessages(), options, by_step=options.step_tag is not None)
        if isinstance(self.form, ChatMessages):
            self.largest_batch = 1
            self.remedy += " If it cannot take messages, add tokenizer=ORG/NAME to send token ids."

    def body(self, payloads: Sequence[Any]) -> dict[str, Any]:
        body = self._settings() | {"add_special_tokens": False}
        if not isinstance(self.form, ChatMessages):
            return body | {"input": payloads}
        return body | {
            "messages": payloads[0],
            "add_generation_prompt": False,
            "chat_template_kwargs": PINNED_DATE,
        }

    def outputs(self, reply: Any) -> list[Rows]:
        return by_index(reply["data"], "probs")


class Pooling(Classify):
    def __init__(self, client: Client, options: VllmOptions) -> None:
        super().__init__(client, options)
        self._first_row = -1 if options.read == "last" else 0
        if options.step_tag is not None:
            self.reward = StepReward(
                options.reduce, options.step_tag, options.split, options.aggregate
            )
            self.asks_for_raw_scores = False

    def outputs(self, reply: Any) -> list[Rows]:
        return [rows[self._first_row :] for rows in by_index(reply["data"], "data")]

    def details(self) -> dict[str, Any]:
        return super().details() | {"read": "last" if self._first_row else None}


class ScorePairs(_VllmRoute):
    form = TextPair()

    def body(self, payloads: Sequence[Any]) -> dict[str, Any]:
        prompts, responses = zip(*payloads, strict=True)
        return self._settings() | {"text_1": prompts, "text_2": responses}

    def outputs(self, reply: Any) -> list[Rows]:
        return by_index(reply["data"], "score")


def connect(client: Client, options: VllmOptions) -> Route:
    _refuse_idle_options(options)
    routes = {"classify": Classify, "pooling": Pooling, "score": ScorePairs}
    return routes[options.route](client, options)


def _refuse_idle_options(options: VllmOptions) -> None:
    pooling, steps = options.route == "pooling", options.step_tag is not None
    needs = {
        "step_tag": (pooling, "route=pooling"),
        "split": (steps, "step_tag=TAG"),
        "aggregate": (steps, "step_tag=TAG"),
        "read": (pooling and not steps, "route=pooling, and no step_tag="),
    } | dict.fromkeys(
        TemplateOptions.model_fields, (options.route != "score", "route=classify or route=pooling")
    )
    for name, (met, need) in needs.items():
        if name in options.model_fields_set and not met:
            raise UsageError(f"For vLLM, {name}= needs {need}.")
    if steps and options.recipe is not None:
        raise UsageError("For vLLM, recipe= needs no step_tag=, which lays out the steps itself.")
