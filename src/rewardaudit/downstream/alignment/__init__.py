"""Training a policy towards a reward's choices, by RAFT or DPO."""

import copy
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rewardaudit.data import ReadOptions
from rewardaudit.errors import UsageError, missing_extra, unknown_name
from rewardaudit.home import expanded
from rewardaudit.reporting.progress import showing_progress
from rewardaudit.runs.inputs import open_samples
from rewardaudit.training import check_installed
from rewardaudit.training.settings import Settings

_LEARNING_RATES = {"dpo": {"full": 2e-6, "lora": 2e-5}, "raft": {"full": 1e-5, "lora": 1e-4}}
_BETA = 0.1


@dataclass(frozen=True)
class Aligned:
    """The result of `align`."""

    folder: Path
    _record: dict[str, Any]

    @property
    def warnings(self) -> list[str]:
        """What was left out of the training, and why."""
        return list(self._record["warnings"])

    def to_dict(self) -> dict[str, Any]:
        """How the policy was made, as `--json` prints it."""
        return copy.deepcopy(self._record)

    def __repr__(self) -> str:
        return f"Aligned(folder={str(self.folder)!r}, warnings={self.warnings!r})"


def align(
    policy: str | os.PathLike[str],
    data: Any,
    output: str | os.PathLike[str],
    *,
    method: str = "dpo",
    beta: float | None = None,
    tune: str = "full",
    lora_rank: int = 16,
    epochs: float = 1.0,
    learning_rate: float | None = None,
    batch_size: int = 8,
    accumulation: int = 1,
    gradient_checkpointing: bool = False,
    fsdp: bool = False,
    checkpoint_every: int = 200,
    limit: int | str | None = None,
    seed: int = 0,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    cache: bool = True,
    progress: bool = False,
) -> Aligned | None:
    """Fine-tune a policy on the responses that a reward chose. The same call resumes it.

    Args:
        policy: A causal language model: "org/name" or a folder, with any options of a local model.
        output: A new or empty folder, for a checkpoint that plain transformers loads.
        method: "dpo" learns each item's best response against its worst; "raft" imitates the best.
        beta: How closely DPO keeps to the original policy; 0.1 by default.

    The other arguments are those of `train`. Under `accelerate launch`, only the main process
    gets a result.
    """
    if method not in _LEARNING_RATES:
        raise unknown_name("method", method, _LEARNING_RATES)
    if tune not in _LEARNING_RATES[method]:
        raise unknown_name("way to tune a policy", tune, _LEARNING_RATES[method])
    if not isinstance(policy, str | os.PathLike):
        raise UsageError("Save the policy with save_pretrained, and name its folder.")
    beta = _checked_beta(beta, method)
    settings = Settings.of(
        tune=tune,
        lora_rank=lora_rank,
        epochs=epochs,
        learning_rate=_LEARNING_RATES[method][tune] if learning_rate is None else learning_rate,
        batch_size=batch_size,
        accumulation=accumulation,
        gradient_checkpointing=gradient_checkpointing,
        fsdp=fsdp,
        checkpoint_every=checkpoint_every,
        seed=seed,
    )
    check_installed()
    if not all(map(find_spec, ("trl", "datasets"))):
        raise missing_extra("train", "Alignment")
    from rewardaudit.downstream.alignment.fitting import fit_policy
    from rewardaudit.downstream.alignment.policy import Policy

    folder = expanded(output)
    reading = ReadOptions(layout, columns or {}, skip_bad_rows, encoding)
    with showing_progress(progress) as tell, open_samples(data, reading, limit, seed) as samples:
        record = fit_policy(Policy(policy), samples, folder, beta, settings, tell, cache)
    return None if record is None else Aligned(folder, record)


def _checked_beta(beta: float | None, method: str) -> float | None:
    if beta is None:
        return _BETA if method == "dpo" else None
    if method != "dpo":
        raise UsageError("--beta belongs to --method dpo. Leave it out.")
    if not 0 < beta < math.inf:
        raise UsageError(f"--beta must be above 0, not {beta}.")
    return beta
