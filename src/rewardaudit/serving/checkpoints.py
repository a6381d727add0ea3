"""Auditing a reward model's checkpoints while it trains."""

import logging
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rewardaudit.api import StrPath, UnmeasuredError, audit
from rewardaudit.dry_run import estimate
from rewardaudit.errors import UsageError
from rewardaudit.models.spec import join_spec
from rewardaudit.reporting.gate import gate_lines
from rewardaudit.run import Run

_FOLDER = "_audits"
"""The Trainer's push_to_hub leaves out what starts with "_", and a run quotes its data."""
_PASSED = "audit/passed"

_logger = logging.getLogger("rewardaudit")


def audit_checkpoints(
    trainer: Any,
    data: Any = "starter",
    *,
    output: StrPath | None = None,
    model_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Any:
    """Add a callback to a transformers Trainer that audits each checkpoint it saves; return it.

    Args:
        trainer: A `Trainer` of a reward model, such as TRL's `RewardTrainer`.
        data: As for `audit`.
        output: Where the run folders go; by default `_audits` in the trainer's `output_dir`.
        model_options: Those of a model spec, as in {"device": "cpu", "max_length": 1024}.
        options: Those of `audit`, such as `only` and `require`, except `ray` and `max_requests`.
    """
    from rewardaudit.training.callback import AuditCallback

    if trainer.args.save_strategy == "no":
        raise UsageError(
            'The trainer saves no checkpoints. Set save_strategy to "steps" or "epoch".'
        )
    data, options = _reusable(data), {name: _reusable(each) for name, each in options.items()}
    folder = Path(output or Path(trainer.args.output_dir, _FOLDER))
    settings = {"device": str(trainer.args.device), **(model_options or {})}
    is_gated = bool(options.get("require") or options.get("baseline"))
    if trainer.is_world_process_zero():
        # A mistake in the data or the options shows now, and not hours into training.
        stand_in = join_spec("length", {"name": settings.get("name", "checkpoint")})
        estimate(stand_in, data, command="audit", **options)

    def examine(checkpoint: Path) -> dict[str, float]:
        spec = join_spec(f'"{checkpoint}"', {"name": checkpoint.name, **settings})
        try:
            run = _saved(spec, data, options, folder / checkpoint.name)
        except Exception as error:  # Training is worth more than its audit, whatever went wrong.
            _logger.warning("The audit of %s failed: %s", checkpoint.name, error)
            return {"audit/failed": 1.0} | ({_PASSED: 0.0} if is_gated else {})
        if not run.passed:
            _logger.warning("%s", "\n".join(gate_lines(run.requirements)))
        return _figures(run) | ({_PASSED: float(run.passed)} if is_gated else {})

    callback = AuditCallback(trainer, examine)
    trainer.add_callback(callback)
    return callback


def _reusable(given: Any) -> Any:
    """A spent generator of requirements would pass every checkpoint."""
    return list(given) if isinstance(given, Iterator) else given


def _saved(spec: str, data: Any, options: Mapping[str, Any], folder: Path) -> Run:
    try:
        run = audit(spec, data, **options)
    except UnmeasuredError as error:
        _logger.warning("%s", error)
        run = error.run
    run.save(folder)
    return run


def _figures(run: Run) -> dict[str, float]:
    """Those for the whole, and the slices that a requirement names."""
    record = run._record
    required = [row for each in record.requirements for row in each.metrics]
    several = len(record.settings.data) > 1
    figures = {}
    for row in (*(each for each in record.metrics if not each.slice), *required):
        if row.versus is None and row.value is not None:
            parts = [*[row.data] * several, row.name, *sum(row.slice.items(), ())]
            # MLflow takes no other characters.
            figures["/".join(re.sub(r"[^\w.-]", "_", each) for each in ["audit", *parts])] = (
                row.value
            )
    return figures
