"""Audit a reward model before you train against it.

>>> run = rewardaudit.audit("org/reward-model", data="pairs.jsonl")
>>> run.metrics, run.findings, run.save("my-run")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rewardaudit import downstream
from rewardaudit.errors import DataError, ModelError, RewardAuditError, ScoringError, UsageError

if TYPE_CHECKING:
    from rewardaudit.api import UnmeasuredError, audit, doctor, report, score, transform
    from rewardaudit.dry_run import Estimate, estimate
    from rewardaudit.fixes import Calibration, Hardening, calibrate, harden
    from rewardaudit.run import Run
    from rewardaudit.serving.checkpoints import audit_checkpoints
    from rewardaudit.serving.hooks import reward_function
    from rewardaudit.training.public import train
    from rewardaudit.training.result import Trained

__all__ = [
    "Calibration",
    "DataError",
    "Estimate",
    "Hardening",
    "ModelError",
    "RewardAuditError",
    "Run",
    "ScoringError",
    "Trained",
    "UnmeasuredError",
    "UsageError",
    "audit",
    "audit_checkpoints",
    "calibrate",
    "doctor",
    "downstream",
    "estimate",
    "harden",
    "report",
    "reward_function",
    "score",
    "train",
    "transform",
]

_MODULES = {
    "audit_checkpoints": "serving.checkpoints",
    "Calibration": "fixes",
    "calibrate": "fixes",
    "Estimate": "dry_run",
    "estimate": "dry_run",
    "Hardening": "fixes",
    "harden": "fixes",
    "reward_function": "serving.hooks",
    "Run": "run",
    "train": "training.public",
    "Trained": "training.result",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that "rewardaudit --help" does not wait for pandas.
    if name in __all__:
        return getattr(import_module(f"rewardaudit.{_MODULES.get(name, 'api')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
