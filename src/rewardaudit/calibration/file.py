"""The calibration file: a correction, and the spec of the model that it corrects."""

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from rewardaudit.calibration.correction import Term
from rewardaudit.errors import UsageError
from rewardaudit.files import check_writable, replacing, write_or_rescue

FORMAT = 1

_KIND = "calibration"
_LARGEST_BYTES = 50_000_000


class CalibrationFile(BaseModel):
    format: Literal[1] = 1
    kind: Literal["calibration"] = "calibration"
    base: dict[str, Any] | None
    """The corrected model, as a TOML file would give it. None for a Python object."""
    features: dict[str, str | None]
    """The spec of each feature that a term uses. None for a function object."""
    terms: list[Term]
    summary: dict[str, Any] = Field(default_factory=dict)
    """For people. It has no part in scoring."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.base is not None and not isinstance(self.base.get("model"), str):
            raise ValueError("base names no model")
        if {term.feature for term in self.terms} != self.features.keys():
            raise ValueError("features and terms do not name the same features")
        return self


def read_calibration(path: Path) -> CalibrationFile:
    fields = _fields(path)
    version = fields.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise UsageError(
            f"{path} has format {version}, and this release reads format {FORMAT}. "
            "Upgrade rewardaudit."
        )
    try:
        return CalibrationFile.model_validate({"format": None} | fields)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "in all"
        raise UsageError(
            f'{path} is damaged ({place}: {problem["msg"]}). Run "rewardaudit calibrate" again.'
        ) from error


def check_destination(path: Path) -> None:
    """Only an earlier calibration may be replaced: any other JSON may be data, or a model's."""
    if path.is_dir() or path.suffix != ".json":
        raise UsageError(f"-o {path} should be a .json file, which is how it is known as a model.")
    check_writable(path.parent)
    if path.exists() and path.stat().st_size:
        try:
            _fields(path)
        except UsageError:
            raise UsageError(
                f"-o {path} would replace a file that is not a calibration. Choose another file."
            ) from None


def write_calibration(path: Path, file: CalibrationFile) -> None:
    fields = file.model_dump(mode="json").items()
    lines = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in fields]
    text = "{\n" + ",\n".join(lines) + "\n}\n"

    def write(place: Path) -> None:
        with replacing(place) as scratch:
            scratch.write_text(text, encoding="utf-8")

    write_or_rescue(path, write)


def _fields(path: Path) -> dict[str, Any]:
    try:
        fields = None if path.stat().st_size > _LARGEST_BYTES else json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read the calibration {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{path} is damaged, or is not a calibration ({error}). "
            'Make one with "rewardaudit calibrate".'
        ) from error
    if not isinstance(fields, dict) or fields.get("kind") != _KIND:
        raise UsageError(
            f'{path} is not a calibration. Make one with "rewardaudit calibrate". '
            "Data goes after -d, and a checkpoint is named by its folder."
        )
    return fields
