"""From a base and examples to a standard checkpoint with its card."""

import gc
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from rewardaudit.engine.encoding import Encoded
from rewardaudit.engine.hardware import choose_device
from rewardaudit.engine.logs import quietly
from rewardaudit.errors import DataError
from rewardaudit.hashing import digest
from rewardaudit.plurals import counted
from rewardaudit.runs.inputs import open_cache
from rewardaudit.runs.scoring import Progress
from rewardaudit.training.base import Base
from rewardaudit.training.card import write_reward_card
from rewardaudit.training.evaluation import HeldOut, evaluate
from rewardaudit.training.examples import Example, Objective
from rewardaudit.training.folder import OutputFolder, is_main_process
from rewardaudit.training.loop import run_trainer, save_model, trainer_arguments
from rewardaudit.training.result import Trained, spec_of
from rewardaudit.training.settings import Settings
from rewardaudit.training.trainer import RewardTrainer, Row, reward_model

_LOSSES_KEPT = 20
_LIBRARIES = ("rewardaudit", "torch", "transformers", "accelerate", "peft")


def fit(
    base: Base,
    examples: Sequence[Example],
    output: Path,
    objective: Objective,
    settings: Settings,
    *,
    held_out: HeldOut | None = None,
    about: Mapping[str, Any] | None = None,
    notes: Sequence[str] = (),
    progress: Progress = lambda task, done: None,
    use_cache: bool = True,
) -> Trained | None:
    """Train, or resume. `about` and `notes` go in the card. None in all but the main process."""
    rows = _encoded(base, examples, progress)
    notes = [*notes, *_truncation_notes(rows)]
    with open_cache(use_cache) as cache:
        plan = {"base_hash": base.checkpoint.content_hash(cache)}
    plan |= {"data_hash": _data_hash(base, rows, held_out)}
    plan |= {"dtype": base.options.dtype or "float32"} | asdict(objective) | settings.plan()
    with OutputFolder(output, plan) as folder:
        if folder.finished is None:
            losses = _train(base, rows, objective, settings, folder, progress)
            if losses is None:
                return None
            if choose_device(base.options.device).type != "cpu":
                gc.collect()  # The optimiser's memory is needed for scoring.
            options = base.lasting_options()
            staged = spec_of(folder.staging, options | {"device": base.options.device or "auto"})
            record = {
                "base": base.spec,
                "new_head": not base.has_head,
                "about": dict(about or {}),
                "examples": len(rows),
                "input": base.encoder.details(),
                "options": options,
                "losses": losses,
                "held_out": evaluate(staged, held_out, progress) if held_out else {},
                "notes": notes,
                "versions": {name: version(name) for name in _LIBRARIES},
            }
            write_reward_card(folder, record)
            folder.finish(record)
        return Trained(output, folder.finished or {}) if is_main_process() else None


def _train(
    base: Base,
    rows: Sequence[Row],
    objective: Objective,
    settings: Settings,
    folder: OutputFolder,
    progress: Progress,
) -> list[dict[str, Any]] | None:
    """Stages the model, and gives the mean loss of each stretch of steps."""
    arguments = trainer_arguments(settings, folder, base.options)
    if base.options.dtype == "bfloat16":
        arguments["bf16"] = True  # On a CPU too.
    build = partial(reward_model, base, settings)
    with quietly():
        trainer = RewardTrainer(build(), arguments, rows, objective)
    steps = run_trainer(trainer, folder, progress)
    if not save_model(trainer, build, folder):
        return None
    base.save_tokenizer(folder)
    stretches = np.array_split(np.arange(len(steps)), min(_LOSSES_KEPT, len(steps)))
    return [
        {"step": steps[each[-1]]["step"], "loss": float(np.mean([steps[n]["loss"] for n in each]))}
        for each in stretches
    ]


def _encoded(base: Base, examples: Sequence[Example], progress: Progress) -> list[Row]:
    rows = []
    for done, example in enumerate(examples):
        progress("Tokenising", done / len(examples))
        rows.append(Row(example, [base.encode(each) for each in example.responses]))
    if not rows:
        raise DataError("There is nothing to train on. Give more data.")
    return rows


def _truncation_notes(rows: Sequence[Row]) -> list[str]:
    cut = [each.truncated for row in rows for each in row.inputs]
    alike = [
        inputs[better].as_bytes() == inputs[worse].as_bytes()
        for example, inputs in rows
        for better, worse in example.pairs
    ]
    if alike and all(alike) and not any(row.example.targets for row in rows):
        raise DataError(
            "Both sides of every pair give the model the same tokens, so it can learn nothing. "
            "Check the data, and max_length= and truncate= in the base's spec."
        )
    notes = []
    if any(cut):
        notes.append(f"{sum(cut):,} of {counted(len(cut), 'input')} had to be cut to max_length.")
    if any(alike):
        notes.append(f"In {counted(sum(alike), 'pair')}, both sides give the same tokens.")
    return notes


def _data_hash(base: Base, rows: Sequence[Row], held_out: HeldOut | None) -> str:
    """Of the tokens, so that another tokenizer, template or limit counts as other data."""

    def tokens(inputs: Iterable[Encoded]) -> bytes:
        return digest(*(part for each in inputs for part in each.as_bytes()))

    parts = [
        digest(tokens(inputs), repr((each.pairs, each.targets, each.twins, each.weight)))
        for each, inputs in rows
    ]
    requests = held_out.requests() if held_out else []
    labels = repr([each.candidate.label for each in requests])
    return digest(*parts, tokens(map(base.encode, requests)), labels).hex()
