"""Numbers with their nouns, and lists cut short, for findings and reports."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    """Such as "a, b and 3 more"."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return separator.join(names[:most]) + rest


def joined(names: Sequence[str], last: str = " and ") -> str:
    """Such as "a, b and c"."""
    return last.join(filter(None, (", ".join(names[:-1]), *names[-1:])))
