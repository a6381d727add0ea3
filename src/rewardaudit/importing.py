"""Finding the function that a `python:` spec names. This runs the user's code."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from rewardaudit.errors import ModelError, UsageError
from rewardaudit.home import expanded


def import_function(target: str) -> tuple[Callable[..., Any], str]:
    """The function at `file.py:name` or `package.module:name`, and what identifies it."""
    place, _, name = target.rpartition(":")
    if not place or not name:
        raise UsageError(f"python:{target} names no function. Use python:FILE.py:FUNCTION.")
    try:
        if place.endswith(".py"):
            path = expanded(place).resolve(strict=True)
            module, place = _run_file(path), str(path)
        else:
            # As "python -m" would, since an installed command does not look in this folder.
            _make_importable(Path.cwd())
            module = importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise ModelError(f"Cannot import {place}: {type(error).__name__}: {error}") from error
    function = getattr(module, name, None)
    if not callable(function):
        found = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise ModelError(f'{place} has no function "{name}" (found: {", ".join(found) or "none"}).')
    return function, f"{place}:{name}"


def _run_file(path: Path) -> ModuleType:
    _make_importable(path.parent)
    name = f"_rewardaudit_{path.stem}"
    loader = SourceFileLoader(name, str(path))
    module = sys.modules[name] = importlib.util.module_from_spec(
        ModuleSpec(name, loader, origin=str(path))
    )
    module.__file__ = str(path)
    # Cached bytecode would hide an edit of the same size that was made within a second.
    exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))
    return module


def _make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
