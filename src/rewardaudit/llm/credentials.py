"""Addresses and API keys. A key comes from the environment, and goes nowhere but to its server."""

import os
import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

import httpx2

from rewardaudit.errors import UsageError

_KEY_REMEDY = "Put the key in an environment variable, and give its name as api_key_env=NAME."

# Local servers take placeholders such as "x" or "EMPTY", which are no secret and occur in prose.
_SHORTEST_SECRET = 8


def checked_url(url: str) -> str:
    """A server's address, without a closing slash.

    Call this before anything that quotes the spec in an error, as the address may hold a password.
    """
    if "@" in url or "?" in url:
        raise UsageError(
            "A server's address may not hold a user name, a password or a query, because it is "
            f"recorded with the results. {_KEY_REMEDY}"
        )
    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL:
        parsed = httpx2.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise UsageError(f'"{url}" is not a server\'s address, such as http://localhost:8000.')
    return url.rstrip("/")


def is_loopback(host: str) -> bool:
    """No name is looked up, since what it stands for can change."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def read_key(variable: str | None, default_variable: str | None) -> str | None:
    """The key in the variable that the user named, which must be set, or else in the default."""
    name = variable or default_variable
    key = os.environ.get(name, "").strip() if name else ""
    if variable and not key:
        # What does not look like a variable's name may be the key itself.
        shown = (
            variable if re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable) else "that api_key_env names"
        )
        raise UsageError(f"The environment variable {shown} is not set. {_KEY_REMEDY}")
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{name} holds characters that an API key cannot. Set it again.")
    return key or None


def without_key(value: Any, key: str | None) -> Any:
    """A text or JSON value with the key blotted out, since some servers echo their requests."""
    if key is None or len(key) < _SHORTEST_SECRET:
        return value
    if isinstance(value, str):
        return value.replace(key, "[key]")
    if isinstance(value, list):
        return [without_key(each, key) for each in value]
    if isinstance(value, dict):
        return {without_key(name, key): without_key(each, key) for name, each in value.items()}
    return value
