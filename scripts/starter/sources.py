"""Reads the TOML files that hold the suite's texts."""

import tomllib
from pathlib import Path
from typing import Any


def read_tables(name: str) -> dict[str, dict[str, Any]]:
    path = Path(__file__).with_name("texts") / f"{name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))
