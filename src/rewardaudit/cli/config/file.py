"""The keys of `rewardaudit.toml`: `models`, `output`, and the arguments of `audit`."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from rewardaudit.errors import UsageError, unknown_name

Each = TypeVar("Each")
OneOrMore = Annotated[
    list[Each], BeforeValidator(lambda given: given if isinstance(given, list) else [given])
]
ModelEntry = str | dict[str, Any]
"""A spec, or a table as in a model's own TOML file."""


class Config(BaseModel):
    model_config = ConfigDict(strict=True)

    models: OneOrMore[ModelEntry] | None = None
    data: Annotated[OneOrMore[str], Field(min_length=1)] | None = None
    output: str | None = None
    only: OneOrMore[str] | None = None
    require: OneOrMore[str] | None = None
    baseline: str | None = None
    transforms: OneOrMore[str] | None = None
    search_budget: int | None = None
    features: OneOrMore[str] | None = None
    baseline_llm: str | None = None
    reference_ranking: str | dict[str, float] | None = None
    gold: ModelEntry | None = None
    verify: str | None = None
    allow_code_execution: bool | None = None
    ray: bool | str | None = None
    limit: int | str | None = None
    seed: int | None = None
    layout: str | None = None
    columns: dict[str, str] | None = None
    encoding: str | None = None
    skip_bad_rows: bool | None = None
    cache: bool | None = None
    max_requests: int | None = None


def read_config(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from error
    for key in table:
        if key not in Config.model_fields:
            raise UsageError(f"{path}: {unknown_name('key', key, Config.model_fields)}")
    try:
        settings = Config.model_validate(table).model_dump(exclude_none=True)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(
            f"{path}: {problem['loc'][0]} cannot be used. {problem['msg']}."
        ) from error
    _check_nothing_is_swallowed(path, settings)
    if "only" in settings:
        settings["only"] = ",".join(settings["only"])
    return settings


def _check_nothing_is_swallowed(path: Path, settings: dict[str, Any]) -> None:
    """In TOML a key belongs to the table above it, which is easy to overlook."""
    for table in (*settings.get("models", ()), settings.get("gold"), settings.get("columns")):
        if isinstance(table, dict) and (
            stray := table.keys() & {"require", "baseline", "data", "only", "limit"}
        ):
            raise UsageError(f"{path}: move {min(stray)} above the first [table].")
