"""What a file that was found, and not named, may not do: it may have come with a download."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rewardaudit.errors import UsageError
from rewardaudit.models import KINDS
from rewardaudit.models.spec import CALIBRATION, CHECKPOINT, spec_from_table

_INERT_KINDS = (CHECKPOINT, CALIBRATION, "dpo", "stored", "length", "random")
_INERT_OPTIONS = {"name", "view", "device", "dtype", "max_length", "truncate", "revision", "ref"}
_PLAIN_NAME = re.compile(r"[\w-]+")


def check_needs_no_consent(path: Path, settings: Mapping[str, Any]) -> None:
    for what in _risks(path, settings):
        raise UsageError(
            f"{path} asks for {what}, which could run code or send data. "
            f"If you trust the file, name it: --config {path}"
        )


def _risks(path: Path, settings: Mapping[str, Any]) -> Iterator[str]:
    """Only what is known to be harmless passes, so that a new kind or option needs consent."""
    yield from (key for key in ("allow_code_execution", "features", "ray") if settings.get(key))
    for each in settings.get("transforms", ()):
        if not _PLAIN_NAME.fullmatch(each):
            yield f"the transformation {each.partition(',')[0]}"
    for each in (*settings.get("models", ()), *settings.get("gold", ())):
        spec = spec_from_table({"model": each} if isinstance(each, str) else each, KINDS, str(path))
        if spec.kind not in _INERT_KINDS:
            yield f"a model of the kind {spec.kind}"
        yield from (
            f"a model with {name}=" for name in sorted(spec.options.keys() - _INERT_OPTIONS)
        )
