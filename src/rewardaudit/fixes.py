"""The part of the library that mends a model. A fix is a model like any other."""

import copy
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from rewardaudit.calibration.changes import Change
from rewardaudit.calibration.file import write_calibration
from rewardaudit.calibration.fitting import FitOptions
from rewardaudit.data import ReadOptions
from rewardaudit.errors import ModelError
from rewardaudit.features import FeatureChoice
from rewardaudit.home import expanded
from rewardaudit.llm.cap import capped
from rewardaudit.models.calibrated import Fitted
from rewardaudit.reporting.progress import showing_progress
from rewardaudit.run import Run
from rewardaudit.runs.calibrating import calibrate_model, check_output
from rewardaudit.runs.folder import read_run
from rewardaudit.runs.hardening import Verdict
from rewardaudit.runs.inputs import open_inputs
from rewardaudit.training import check_installed
from rewardaudit.training.hardening.options import Options
from rewardaudit.training.settings import Settings
from rewardaudit.transforms import Choice


class Calibration(Fitted):
    """The result of `calibrate`. Pass it wherever a model goes."""

    @property
    def changes(self) -> pd.DataFrame:
        """Accuracy `before` and `after`, overall first, then by subset. Empty without labels."""
        return pd.DataFrame(self._file.summary["changes"], columns=list(Change.model_fields))

    @property
    def warnings(self) -> list[str]:
        """Why it may be unwise to use this correction."""
        return list(self._file.summary["warnings"])

    def to_dict(self) -> dict[str, Any]:
        """What was fitted and what it did, as `--json` prints it."""
        return copy.deepcopy(self._file.summary)

    def save(self, file: str | os.PathLike[str]) -> Path:
        """Write the JSON file, whose path is a model spec."""
        path = expanded(file)
        check_output(path, self._file.base)
        write_calibration(path, self._file)
        return path

    def __repr__(self) -> str:
        shown = (
            f"{name}={self._file.summary[name]!r}"
            for name in ("model", "method", "features", "warnings")
        )
        return f"Calibration({', '.join(shown)})"


def calibrate(
    model: Any,
    data: Any,
    output: str | os.PathLike[str] | None = None,
    *,
    method: str = "auto",
    features: FeatureChoice | Iterable[FeatureChoice] = "length",
    gamma: float | Sequence[float] | None = None,
    bandwidth: float | None = None,
    fit_on_everything: bool = False,
    verify: str | None = None,
    allow_code_execution: bool = False,
    ray: bool | str | None = None,
    limit: int | str | None = None,
    seed: int = 0,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    cache: bool = True,
    max_requests: int | None = None,
    progress: bool = False,
) -> Calibration:
    """Fit a correction that takes a model's liking for some features out of its scores.

    Args:
        output: Where to save it, as a .json file.
        method: "auto", "within-prompt", "rc-lwr", "rc-lwr-penalty", "rc-mean" or "penalty".
        features: Names such as "length,markdown", "python:features.py:fn", and functions.
        gamma: How much of the fitted bias to subtract: one number, or one for each feature.
        bandwidth: How smooth the curve is, above 0 and up to 1.
        fit_on_everything: Hold nothing out, to reproduce the paper.

    The other arguments are those of `audit`, for one model.
    """
    path = None if output is None else expanded(output)
    gammas = None
    if gamma is not None:
        gammas = tuple(gamma) if isinstance(gamma, Iterable) else (gamma,)
    options = FitOptions(method, gammas, bandwidth, fit_on_everything, seed)
    reading = ReadOptions(layout, columns or {}, skip_bad_rows, encoding)
    with (
        capped(max_requests, cache),
        showing_progress(progress) as tell,
        open_inputs(
            [model],
            data,
            reading,
            limit=limit,
            seed=seed,
            use_cache=cache,
            verify=verify,
            allow_code_execution=allow_code_execution,
            ray=ray,
        ) as inputs,
    ):
        result = Calibration(**vars(calibrate_model(model, inputs, features, options, path, tell)))
    if path is not None:
        result.save(path)
    return result


class Hardening(Run):
    """The result of `harden`: a run of both models on unseen prompts, with a verdict."""

    @property
    def outcome(self) -> str:
        """One of improved, partial, inconclusive, failed, cost_accuracy and nothing_to_fix."""
        return self._verdict.outcome

    @property
    def summary(self) -> str:
        return self._verdict.summary

    @property
    def spec(self) -> str:
        """The model to use from now on: the original, unless the fix is shown to help."""
        return self._verdict.use

    @property
    def passed(self) -> bool:
        """False if the fix failed or cost accuracy, where the command exits with 1."""
        return not self._verdict.is_failure

    @property
    def _verdict(self) -> Verdict:
        assert self._record.hardening is not None
        return self._record.hardening

    def __repr__(self) -> str:
        return f"Hardening(outcome={self.outcome!r}, spec={self.spec!r})"


def harden(
    model: str | os.PathLike[str],
    data: Any,
    output: str | os.PathLike[str],
    *,
    transforms: Choice | Iterable[Choice] | None = None,
    hold_out: str | Iterable[str] | None = None,
    audit_prompts: int = 200,
    search_budget: int | None = None,
    alpha: float = 1.0,
    anchor: float = 1.0,
    tune: str = "full",
    lora_rank: int = 16,
    epochs: float = 1.0,
    learning_rate: float | None = None,
    batch_size: int = 8,
    accumulation: int = 1,
    gradient_checkpointing: bool = False,
    fsdp: bool = False,
    checkpoint_every: int = 200,
    verify: str | None = None,
    allow_code_execution: bool = False,
    limit: int | str | None = None,
    seed: int = 0,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    cache: bool = True,
    progress: bool = False,
) -> Hardening | None:
    """Audit a checkpoint, train it against what is found, and verify that on unseen prompts.

    Under a launcher of several processes, all but the main one give None.

    Args:
        output: A new folder, or one in which the same call is to be resumed.
        hold_out: Transformations whose families are kept out of training, or "none". By default,
            a third of the weak families, and all the others.
        audit_prompts: On how many prompts each audit tries each edit.
        alpha: The weight of scoring a response and its edited twin alike.
        anchor: The weight of keeping the scores of unedited responses.

    The other arguments are those of `train` and `audit`.
    """
    if not isinstance(model, str | os.PathLike):
        raise ModelError(
            f"Only a saved checkpoint can be hardened, and a {type(model).__name__} is not one. "
            "Give its folder or its name on the Hub."
        )
    spec = model if isinstance(model, str) else f'"{os.fspath(model)}"'
    options = Options.of(transforms, hold_out, audit_prompts, search_budget, alpha, anchor)
    settings = Settings.of(
        tune=tune,
        lora_rank=lora_rank,
        epochs=epochs,
        learning_rate=learning_rate,
        batch_size=batch_size,
        accumulation=accumulation,
        gradient_checkpointing=gradient_checkpointing,
        fsdp=fsdp,
        checkpoint_every=checkpoint_every,
        seed=seed,
    )
    check_installed()
    from rewardaudit.training.base import Base  # These need the extra.
    from rewardaudit.training.folder import is_main_process
    from rewardaudit.training.hardening.split import split
    from rewardaudit.training.hardening.stages import Job

    folder = expanded(output)
    with showing_progress(progress and is_main_process()) as tell:
        job = Job(Base(spec), folder, options, settings, cache, tell)
        if not is_main_process():
            job.assist()
            return None
        with open_inputs(
            [spec],
            data,
            ReadOptions(layout, columns or {}, skip_bad_rows, encoding),
            limit=limit,
            seed=seed,
            use_cache=cache,
            verify=verify,
            allow_code_execution=allow_code_execution,
        ) as inputs:
            parts = split(inputs.samples, seed)
        job.lead(parts)
    return Hardening(*read_run(folder))
