"""The errors that users see. Each message names the place and the remedy."""

import errno
import shlex
import sys
from collections.abc import Iterable
from difflib import get_close_matches

DISK_TROUBLE = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES}


class RewardAuditError(Exception):
    """The root of every expected error. The command line prints it without a traceback."""

    exit_status = 2


class UsageError(RewardAuditError):
    """An argument or option cannot be used as given."""


class DataError(RewardAuditError):
    """The data cannot be read."""


class ModelError(RewardAuditError):
    """A model cannot be loaded, or cannot be trusted to give rewards."""


class ScoringError(RewardAuditError):
    """A model loaded, but scoring could not go on."""

    exit_status = 3


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a mistyped name, with the nearest match and the choices."""
    choices = sorted(known)
    nearest = get_close_matches(name, choices, n=1)
    hint = f' Did you mean "{nearest[0]}"?' if nearest else ""
    return UsageError(f'Unknown {kind} "{name}".{hint} Choose from: {", ".join(choices)}.')


def missing_extra(extra: str, purpose: str) -> UsageError:
    """The error for an optional dependency that is not installed."""
    return UsageError(
        f'{purpose} needs the "{extra}" extra. '
        # Only this Python is sure to have rewardaudit, and so to add just what the extra lists.
        f'Run: {shlex.quote(sys.executable)} -m pip install "rewardaudit[{extra}]"'
    )


def cause_of(error: BaseException) -> str:
    """Some libraries explain at length; the first line says what happened."""
    return str(error).strip().partition("\n")[0].rstrip(".")
