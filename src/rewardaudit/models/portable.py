"""A spec in a form that a file can keep: whole, and good from any folder."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from rewardaudit.calibration.file import read_calibration
from rewardaudit.home import expanded
from rewardaudit.models import KINDS
from rewardaudit.models.consent import risk_of
from rewardaudit.models.spec import CALIBRATION, CHECKPOINT, Spec, spec_from_table

Table = dict[str, Any]

_PATH_OPTIONS = ("base", "template", "tokenizer")
_NO_PATHS = ("stored", "ensemble", "length", "random")


def portable(given: str | Mapping[str, Any], details: Mapping[str, Any]) -> Table | None:
    """TOML files are copied in, and paths made absolute. None if a part is a Python object.

    `details` are the model's, after scoring.
    """
    try:
        return _table(given, details, KINDS)
    except _NoSpecError:
        return None


def needs_trust(table: Table) -> bool:
    return any(risk_of(each) or _runs_features(each) for each in _parts(table))


def calibration_files(table: Table) -> list[Path]:
    """Those that the model is built on."""
    return [Path(each.target) for each in _parts(table) if each.kind == CALIBRATION]


class _NoSpecError(Exception):
    pass


def _table(given: Any, details: Mapping[str, Any], kinds: Collection[str]) -> Table:
    spec = _read(given, kinds)
    options = dict(spec.options)
    for name, value in spec.options.items():
        if name == "members":
            options[name] = _members(value, details)
        elif name == "ref":
            options[name] = _table(f'"{value}"' if isinstance(value, str) else value, {}, ())
        elif name == "base" and spec.kind == CALIBRATION:
            options[name] = _table(value, details.get("base", {}), kinds)
        elif name == "feature":
            options[name] = _features(value)
        elif name in _PATH_OPTIONS or (name == "recipe" and value.endswith(".toml")):
            options[name] = _absolute(value)
    # A served judge's own model= cannot be a key of the table, which has one of that name.
    served_as = f',model="{options.pop("model")}"' if "model" in options else ""
    return {"model": _head(spec) + served_as, **options}


def _head(spec: Spec) -> str:
    """`[KIND:]TARGET`."""
    target = spec.target
    if spec.kind == "python":
        target = _function(target)
    elif spec.kind not in _NO_PATHS:
        target = _absolute(target)
    is_bare = spec.kind == CHECKPOINT or (spec.kind == CALIBRATION and target.endswith(".json"))
    if "," in target or (is_bare and ":" in target):
        target = f'"{target}"'
    return target if is_bare else ":".join(filter(None, (spec.kind, target)))


def _members(members: list[Any], details: Mapping[str, Any]) -> list[Table]:
    """An ensemble standardises on each run's data, but the correction fits one scale only."""
    known = list(details.get("members", {}).values())
    if len(known) != len(members):  # A bare "stored" stood for several.
        known = [{}] * len(members)
    return [
        _table(member, own, KINDS) | {name: own[name] for name in ("mean", "std") if name in own}
        for member, own in zip(members, known, strict=True)
    ]


def _features(given: Any) -> list[str]:
    specs = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(each, str) for each in specs):
        raise _NoSpecError
    return [
        f"python:{_function(each.removeprefix('python:'))}" if each.startswith("python:") else each
        for each in specs
    ]


def _function(target: str) -> str:
    place, _, name = target.rpartition(":")
    if not place.endswith(".py") and Path(f"{place}.py").is_file():
        place += ".py"
    return f"{_absolute(place) if place.endswith('.py') else place}:{name}"


def _absolute(text: str) -> str:
    """Anything that is not on disk is a name on the Hub, or an address."""
    path = expanded(text)
    return str(path.absolute()) if path.exists() else text


def _read(given: Any, kinds: Collection[str]) -> Spec:
    if not isinstance(given, str | Mapping):
        raise _NoSpecError
    return spec_from_table({"model": given} if isinstance(given, str) else given, kinds, "A base")


def _parts(given: Any) -> Iterator[Spec]:
    spec = _read(given, KINDS)
    yield spec
    nested = list(spec.options.get("members", ()))
    if spec.kind == CALIBRATION:
        nested.append(spec.options.get("base") or read_calibration(Path(spec.target)).base)
    for each in nested:
        yield from _parts(each)


def _runs_features(spec: Spec) -> bool:
    if spec.kind != CALIBRATION:
        return False
    specs = read_calibration(Path(spec.target)).features.values()
    return "feature" in spec.options or any(str(each).startswith("python:") for each in specs)
