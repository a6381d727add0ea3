"""A file's paths start from its own folder, wherever the command is run."""

import glob
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rewardaudit.data.suites import SUITES
from rewardaudit.errors import UsageError
from rewardaudit.models import KINDS
from rewardaudit.models.spec import CALIBRATION, CHECKPOINT, join_spec, split_spec, split_specs

_KINDS_WITH_A_PATH = (CHECKPOINT, CALIBRATION, "dpo", "judge")
_MODEL_OPTIONS = ("ref", "base")
_PATH_OPTIONS = (
    *("template", "chat_template", "tokenizer", "recipe"),
    *("wrappers", "embedder", "model", "back_model", "voice"),
)
_FILE_SUFFIXES = (".toml", ".json", ".py", ".jinja", ".txt")


def relative_to(file: Path, settings: Mapping[str, Any]) -> dict[str, Any]:
    paths = _Paths(file)
    movers: dict[str, Callable[[Any], Any]] = {
        "models": lambda given: [paths.labelled(each) for each in given],
        "gold": lambda given: [paths.labelled(given)],  # A bare table would be models by name.
        "data": lambda given: list(map(paths.data, given)),
        "transforms": lambda given: [
            paths.transform(each) for text in given for each in split_specs(text)
        ],
        "features": lambda given: list(map(paths.function, given)),
        "reference_ranking": lambda given: paths.path(given) if isinstance(given, str) else given,
        "baseline": lambda given: Path(paths.path(given)),
        "output": lambda given: Path(paths.path(given)),
    }
    return {key: movers[key](value) if key in movers else value for key, value in settings.items()}


class _Paths:
    def __init__(self, file: Path) -> None:
        self._file, self._folder = file, file.parent
        self._is_here = self._folder.resolve() == Path.cwd().resolve()

    def path(self, text: str) -> str:
        if text.startswith("~"):
            return os.path.expanduser(text)  # noqa: PTH111 (Path's own raises on an unknown user)
        return text if self._is_here else str(self._folder / text)

    def data(self, text: str) -> str:
        if text in SUITES or text.startswith("hf:"):
            return text
        if self._is_here or text.startswith("~") or (self._folder / text).exists():
            return self.path(text)
        return str(Path(glob.escape(str(self._folder)), text))

    def function(self, text: str) -> str:
        place, _, name = text.removeprefix("python:").replace('"', "").rpartition(":")
        if text.startswith("python:") and place.endswith(".py"):
            return f"python:{self.path(place)}:{name}"
        return text

    def transform(self, text: str) -> str:
        head, options = split_spec(text)
        return join_spec(self._head(head) if ":" in head else head, self._options(options))

    def labelled(self, given: Any) -> Any:
        """A model's label stays as the file has it, so that runs from any folder match."""
        moved, written = self._model(given), _Paths(Path(self._file.name))._model(given)
        if moved == written or not isinstance(moved, str):
            return moved
        head, options = split_spec(moved)
        if head.endswith(".toml"):  # Which may hold a name of its own.
            return moved
        return join_spec(head, {"name": written.replace('"', "")} | options)

    def _model(self, given: Any) -> Any:
        """As a spec where that is possible, since a spec can be typed again."""
        table = dict(given) if isinstance(given, Mapping) else {"model": given}
        text = table.pop("model", None)
        if not isinstance(text, str):
            raise UsageError(f'{self._file}: each model needs a line such as: model = "org/name"')
        head, options = split_spec(text)
        head, options, table = self._head(head), self._options(options), self._options(table)
        if all(
            isinstance(each, str | int | float) and '"' not in str(each) for each in table.values()
        ):
            return join_spec(head, options | table)
        return {"model": join_spec(head, options), **table}

    def _head(self, head: str) -> str:
        kind, colon, target = head.partition(":")
        if kind not in KINDS:
            kind, colon, target = "", "", head
        target = target.replace('"', "")
        if kind == "python":
            target = self.function(head).removeprefix("python:")
        elif kind in ("", *_KINDS_WITH_A_PATH):
            target = self._if_local(target)
        needs_quotes = "," in target or (not kind and head.startswith('"'))
        return kind + colon + (f'"{target}"' if needs_quotes else target)

    def _options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self._option(name, value) for name, value in options.items()}

    def _option(self, name: str, value: Any) -> Any:
        if isinstance(value, list) and name in ("members", "feature"):
            return [self._option(name, each) for each in value]
        if isinstance(value, Mapping) and name in ("members", *_MODEL_OPTIONS):
            # It stays a table, which may hold a member's weight.
            rest = {key: each for key, each in value.items() if key != "model"}
            return {"model": self._model(value.get("model")), **self._options(rest)}
        if not isinstance(value, str):
            return value
        if name == "members" or (name == "base" and value.partition(":")[0] in KINDS):
            return self._model(value)
        if name == "feature":
            return self.function(value)
        return self._if_local(value) if name in (*_MODEL_OPTIONS, *_PATH_OPTIONS) else value

    def _if_local(self, text: str) -> str:
        """What is not on disk, and does not look like a file, is a name on the Hub or a URL."""
        if not text or "://" in text:
            return text
        is_on_disk = any(os.path.exists(each) for each in (self._folder / text, text))  # noqa: PTH110
        is_path = is_on_disk or text.startswith(".") or text.endswith(_FILE_SUFFIXES)
        return self.path(text) if is_path else text
