"""Model specs: `[KIND:]TARGET[,option=value...]`, or a TOML file with the same options."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from rewardaudit.errors import UsageError, unknown_name
from rewardaudit.home import expanded

Schema = TypeVar("Schema", bound=BaseModel)

CHECKPOINT = "checkpoint"
"""The kind of a spec that names none."""
CALIBRATION = "calibration"

_SECRET = re.compile(r"(api[_-]?)?key|token|password", re.IGNORECASE)
_FUNCTION = re.compile(r"(?!\w{2,}:).+\.py(:\w+)?")
_UNQUOTED = r'(?=(?:[^"]*"[^"]*")*[^"]*\Z)'


@dataclass(frozen=True)
class Spec:
    text: str
    """As typed."""
    kind: str
    target: str
    options: Mapping[str, Any]

    def read_options(self, schema: type[Schema]) -> Schema:
        """The options, checked against what this kind of model takes."""
        if any(map(_SECRET.fullmatch, self.options)):
            # The other errors quote the spec, and so would print the key.
            raise UsageError(
                "A spec is recorded with the results, so it may not hold a key. Put the key in an "
                "environment variable, and give its name as api_key_env=NAME."
            )
        for name in self.options:
            if name not in schema.model_fields:
                raise UsageError(
                    f"{self.text}: {unknown_name('option', name, schema.model_fields)}"
                )
        try:
            return schema.model_validate(self.options)
        except ValidationError as error:
            problem = error.errors()[0]
            raise UsageError(
                f"{self.text}: {problem['loc'][0]}={problem['input']} cannot be used. "
                f"{problem['msg']}."
            ) from error


def parse_spec(text: str, kinds: Collection[str]) -> Spec:
    head, options = split_spec(text)
    kind, target = _split_kind(head, kinds)
    if kind == CHECKPOINT and target.endswith(".toml"):
        table = _read_toml(target)
        if "models" in table and "model" not in table:
            raise UsageError(f"{target} holds a whole audit, not a model. Write --config {target}.")
        if ".toml" in str(table.get("model")):
            raise UsageError(f"{target}: model = must name a model, not another TOML file.")
        spec = spec_from_table(table, kinds, source=target)
        return replace(spec, text=text, options={**spec.options, **options})
    if kind == CHECKPOINT and target.endswith(".json") and CALIBRATION in kinds:
        kind = CALIBRATION
    return Spec(text, kind, target, options)


def split_spec(text: str) -> tuple[str, dict[str, Any]]:
    """`[KIND:]TARGET` with any quotes, and the options. No file is read."""
    if text.count('"') % 2:
        raise UsageError(f"{text}: a double quote is not closed.")
    head, *settings = re.split("," + _UNQUOTED, text)
    options: dict[str, Any] = {}
    for setting in settings:
        name, *value = map(_unquote, re.split("=" + _UNQUOTED, setting, maxsplit=1))
        if not value or name in options:
            raise UsageError(
                f'{text}: expected a new option=value after the comma, not "{setting}". '
                "Put double quotes around a value that holds a comma."
            )
        options[name] = value[0]
    return head.strip(), options


def split_specs(text: str) -> list[str]:
    """Several specs in one text. A comma separates two, unless an option follows it."""
    parts = re.split(r",(?!\s*[\w-]+\s*=)" + _UNQUOTED, text)
    return [each.strip() for each in parts if each.strip()]


def join_spec(head: str, options: Mapping[str, Any]) -> str:
    """The reverse of `split_spec`."""
    settings = []
    for name, value in options.items():
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if '"' in text:
            raise UsageError(f"{head}: {name}= cannot hold a double quote.")
        needs_quotes = "," in text or text != text.strip()
        settings.append(f'{name}="{text}"' if needs_quotes else f"{name}={text}")
    return ",".join([head, *settings])


def spec_from_table(table: Mapping[str, Any], kinds: Collection[str], source: str) -> Spec:
    """A spec from a TOML table, whose `model` key holds `[KIND:]TARGET`."""
    options = dict(table)
    model = options.pop("model", None)
    if not isinstance(model, str):
        raise UsageError(f'{source} needs a line such as: model = "org/name"')
    spec = parse_spec(model, kinds)
    return replace(spec, options={**spec.options, **options})


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with repeats numbered so that results can be told apart."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered


def _split_kind(head: str, kinds: Collection[str]) -> tuple[str, str]:
    if not head:
        raise UsageError('A model spec is empty. See "rewardaudit list models".')
    kind, colon, target = head.partition(":")
    if kind in kinds:
        return kind, _unquote(target)
    if "python" in kinds and _FUNCTION.fullmatch(_unquote(head)) and not os.path.isdir(head):  # noqa: PTH112
        function = head if ".py:" in head else f"{head}:FUNCTION"
        raise UsageError(f"{head}: to use a Python function as a model, write python:{function}.")
    # One letter is a Windows drive.
    if colon and re.fullmatch(r"\w{2,}", kind) and not os.path.exists(head):  # noqa: PTH110
        raise unknown_name("kind of model", kind, kinds)
    return CHECKPOINT, _unquote(head)


def _unquote(text: str) -> str:
    return text.strip().replace('"', "")


def _read_toml(path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(expanded(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RuntimeError) as error:
        raise UsageError(f"Cannot read the model file {path}: {error}") from error
