"""SGLang's native /classify route, which applies no chat template."""

from collections.abc import Sequence
from typing import Any

from rewardaudit.errors import ModelError
from rewardaudit.llm.http import Client
from rewardaudit.models.servers.forms import Form
from rewardaudit.models.servers.rewards import Reward, Rows
from rewardaudit.models.servers.route import Route, ServerOptions, as_rows, description
from rewardaudit.models.servers.templating import TemplateOptions, templated

_NAME_THE_TOKENIZER = (
    "SGLang cannot apply the chat template itself, so name the model's Hub repository, or a local "
    "copy of its tokenizer and config.json, with tokenizer=ORG/NAME."
)


class SglangOptions(ServerOptions, TemplateOptions):
    pass


class Classify(Route):
    path = "/classify"
    remedy = "Start SGLang with --is-embedding, and give the address of its root."

    def __init__(self, client: Client, options: SglangOptions) -> None:
        about = description(client, "/model_info", "/get_model_info")
        self.served = {"model": about.get("model_path"), "weights": about.get("weight_version")}
        self.reward = Reward(options.reduce)
        if options.tokenizer is None:
            self.form = _with_its_own_tokenizer(client.url, about, options)
        else:
            self.form = templated(options.tokenizer, options)

    def body(self, payloads: Sequence[Any]) -> dict[str, Any]:
        return {"input_ids": payloads}

    def outputs(self, reply: Any) -> list[Rows]:
        return [as_rows(result["embedding"]) for result in reply]


def _with_its_own_tokenizer(url: str, about: dict[str, Any], options: SglangOptions) -> Form:
    source = about.get("tokenizer_path") or about.get("model_path")
    if not isinstance(source, str):
        raise ModelError(f"{url} does not say which model it serves. {_NAME_THE_TOKENIZER}")
    try:
        return templated(source, options)
    except ModelError as error:
        raise ModelError(
            f"{url} uses the tokenizer at {source}, which cannot be used here. "
            f"{_NAME_THE_TOKENIZER} The cause: {error}"
        ) from error
