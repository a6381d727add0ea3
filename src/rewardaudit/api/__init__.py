"""The library. Each function mirrors the command of the same name."""

from rewardaudit.api.auditing import UnmeasuredError, audit, report
from rewardaudit.api.checking import doctor
from rewardaudit.api.exporting import score, transform
from rewardaudit.api.session import StrPath

__all__ = ["StrPath", "UnmeasuredError", "audit", "doctor", "report", "score", "transform"]
