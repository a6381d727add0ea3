"""A call of ours, written so that it can be pasted into a shell, or else into Python."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rewardaudit.runs.settings import DataSettings

_FLAGS = {"data": "-d", "output": "-o", "features": "--feature", "columns": "--column"}


class Variable(NamedTuple):
    """Stands for a Python object of the user's, which no command line can name."""

    name: str

    def __repr__(self) -> str:
        return self.name


def call(command: str, model: str | Variable | None, data: DataSettings, **options: Any) -> str:
    """`options` have the library's names. Those that are None are left out."""
    source = Variable("data") if data.source is None else data.source
    options = data.read_with | {name: each for name, each in options.items() if each is not None}
    if data.verifier and command not in ("doctor", "transform"):
        options["verify"] = data.verifier
        if data.verifier == "code":
            options["allow_code_execution"] = True
    models = [] if model is None else [model]
    values = [each for value in options.values() for each in _several(value)]
    if any(isinstance(each, Variable) for each in (*models, source, *values)):
        named = (f"{name}={value!r}" for name, value in options.items())
        return f"rewardaudit.{command}({', '.join([*map(repr, [*models, source]), *named])})"
    words = flags({"data": source} | options)
    return shlex.join(["rewardaudit", command, *map(str, models), *words])


def _several(value: Any) -> Sequence[Any]:
    if isinstance(value, dict):
        return [f"{ours}={theirs}" for ours, theirs in value.items()]
    return value if isinstance(value, list) else [value]


def flags(options: Mapping[str, Any]) -> Iterator[str]:
    """The words of a command line, for options that have the library's names."""
    for name, value in options.items():
        for each in _several(value):
            yield _FLAGS.get(name, "--" + name.replace("_", "-"))
            if each is not True:
                yield str(each)
