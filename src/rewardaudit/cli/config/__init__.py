"""`rewardaudit.toml`: a whole audit in one file."""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from rewardaudit.cli.config.consent import check_needs_no_consent
from rewardaudit.cli.config.file import read_config
from rewardaudit.cli.config.paths import relative_to
from rewardaudit.errors import UsageError
from rewardaudit.home import expanded

NAME = "rewardaudit.toml"


def settings_from_file(named: Path | None, typed: Collection[str]) -> dict[str, Any]:
    """The file's settings, less those that the command line overrides."""
    path = named or Path(NAME)
    if named is None and "models" in typed:
        if path.is_file():
            print(f"Note: {NAME} is not read. To use it, add --config {NAME}.", file=sys.stderr)
        return {}
    if named is None and not path.is_file():
        raise UsageError(
            f'Name a model (see "rewardaudit list models"), or write a {NAME} that does.'
        )
    path = expanded(path)
    settings = {key: value for key, value in read_config(path).items() if key not in typed}
    if "models" not in typed and not settings.get("models"):
        raise UsageError(f'{path} names no model. Add a line such as: models = ["org/name"]')
    settings = relative_to(path, settings)
    if named is None:
        check_needs_no_consent(path, settings)
    return settings
