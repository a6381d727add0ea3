"""Recipes: how a family of models is read, as data. Each built-in one is a TOML file here."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from rewardaudit.errors import UsageError, unknown_name
from rewardaudit.home import expanded

Position = Literal["last", "last_non_pad", "before_eos", "first", "mean", "steps"]

# These match any classifier's configuration, and add nothing to its chat template.
PLAIN_RECIPES = ("classifier", "text-pair")


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Backbone(_Part):
    architecture: str | None = None
    """The transformers `model_type` to build, if the checkpoint's own is not it."""
    prefix: str | None = None
    """Of the body's weights, if there is more than one body to choose from."""
    ignore: list[re.Pattern[str]] = Field(default_factory=list)
    """Weights that are rightly unused."""


class Normalisation(_Part):
    """Names of weights, or else of configuration keys."""

    when: list[str] = Field(default_factory=list)
    """Configuration keys that must all be set."""
    mean: str | None = None
    std: str | None = None
    variance: str | None = None
    epsilon: float = 0.0


class Head(_Part):
    kind: Literal["layers", "vocabulary", "gated", "own", "pair"] = "layers"
    layers: list[str] = Field(default_factory=list)
    """In order. `*` is each number, `{key}` a configuration value, and `|` is "or"."""
    activation: Literal["relu", "tanh", "gelu", "silu"] = "relu"
    tokens: list[str | int] = Field(default_factory=list)
    """For `vocabulary`: the logits to take, by id or by text. With none, the mean of all."""
    normalise: Normalisation | None = None

    @model_validator(mode="after")
    def _has_layers(self) -> Self:
        if bool(self.layers) == (self.kind in ("vocabulary", "own")):
            raise ValueError(
                f'a "{self.kind}" head {"takes no" if self.layers else "needs"} layers'
            )
        return self


class Input(_Part):
    template: str | None = None
    """Jinja. By default the tokenizer's chat template, or a text pair for an encoder with none."""
    add_special_tokens: bool = False
    append_token_id: str | None = None
    """The configuration key of a token that ends every input."""
    max_length: int | None = Field(default=None, gt=0)


class Read(_Part):
    position: str = "last"
    """A `Position`, or `{key}` for a configuration value, with `|` before a default."""
    gate: str | None = None
    """For a gated head: the text at whose last occurrence the gate is read."""


class Output(_Part):
    labels: list[str] = Field(default_factory=list)
    activation: Literal["none", "sigmoid", "softmax"] = "none"
    reduce: str | None = None
    scale: float = 1.0


class Recipe(_Part):
    name: str
    description: str = ""
    match: list[dict[str, re.Pattern[str]]] = Field(default_factory=list)
    """Sets of facts, any of which tells this family from others with the same weights."""
    backbone: Backbone = Backbone()
    head: Head
    input: Input = Input()
    read: Read = Read()
    output: Output = Output()

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if (self.read.gate is not None) != (self.head.kind == "gated"):
            raise ValueError('read.gate goes with head.kind = "gated", and only with it')
        if ("READ" in (self.input.template or "")) != (self.read.position == "steps"):
            raise ValueError('READ in the template goes with read.position = "steps"')
        return self

    def matching_keys(self, facts: Mapping[str, Any]) -> list[str] | None:
        """The keys of the first set of facts that holds, or None."""
        for patterns in self.match:
            if all(each.fullmatch(setting_text(facts, key)) for key, each in patterns.items()):
                return list(patterns)
        return None


def setting_text(settings: Mapping[str, Any], key: str) -> str:
    value = settings.get(key)
    if isinstance(value, list):
        return " ".join(map(str, value))
    return "" if value is None else str(value)


@cache
def built_in_recipes() -> dict[str, Recipe]:
    files = sorted(Path(__file__).parent.glob("*.toml"), key=lambda path: path.stem)
    return {path.stem: _read(path) for path in files}


def find_recipe(name: str) -> Recipe:
    """A built-in recipe, or the one in a TOML file."""
    if name.endswith(".toml"):
        return _read(expanded(name))
    if name not in built_in_recipes():
        raise unknown_name("recipe", name, built_in_recipes())
    return built_in_recipes()[name]


def _read(path: Path) -> Recipe:
    try:
        return Recipe.model_validate(
            {"name": path.stem} | tomllib.loads(path.read_text("utf-8-sig"))
        )
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(
            f"{path}: {'.'.join(map(str, problem['loc'])) or 'in all'}: {problem['msg']}. "
            "docs/recipes.md lists the fields."
        ) from error
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read the recipe {path}: {error}") from error
