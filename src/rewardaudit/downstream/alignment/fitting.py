"""One alignment, from the items to a finished folder."""

import copy
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rewardaudit.downstream.alignment.card import write_policy_card
from rewardaudit.downstream.alignment.examples import Examples, make_examples
from rewardaudit.downstream.alignment.policy import Policy
from rewardaudit.downstream.alignment.trainers import dpo_trainer, raft_trainer
from rewardaudit.engine.logs import quietly
from rewardaudit.items import Item
from rewardaudit.plurals import counted
from rewardaudit.runs.inputs import Sample, open_cache
from rewardaudit.runs.scoring import Progress
from rewardaudit.training.folder import OutputFolder, is_main_process
from rewardaudit.training.loop import run_trainer, save_model, trainer_arguments, tunable
from rewardaudit.training.settings import Settings

_LIBRARIES = ("rewardaudit", "trl", "transformers", "peft", "torch")


def fit_policy(
    policy: Policy,
    samples: Sequence[Sample],
    output: Path,
    beta: float | None,
    settings: Settings,
    progress: Progress,
    use_cache: bool,
) -> dict[str, Any] | None:
    """DPO with a `beta`, and RAFT without. Gives the record, in the main process."""
    examples = make_examples(_items(samples, progress), policy.chats, paired=beta is not None)
    with open_cache(use_cache) as cache:
        weights = policy.checkpoint.content_hash(cache)
    plan = {
        "method": "raft" if beta is None else "dpo",
        **({} if beta is None else {"beta": beta}),
        **settings.plan(),
        "dtype": policy.options.dtype or "float32",
        "policy_hash": weights,
        "data_hash": examples.fingerprint(),
    }
    with OutputFolder(output, plan) as folder:
        if folder.finished is None:
            losses = _train(policy, examples, folder, beta, settings, progress)
            if is_main_process():
                record = _describe(policy, samples, examples) | {"losses": losses}
                policy.save_beside_weights(folder.staging)
                write_policy_card(folder, record)
                folder.finish(record)
        return folder.finished if is_main_process() else None


def _items(samples: Sequence[Sample], progress: Progress) -> Iterator[tuple[str, Item]]:
    for sample in samples:
        name = sample.settings.name
        for done, position in enumerate(sample.positions):
            if done % 1000 == 0:
                progress(f"Tokenising {name}", done / len(sample.positions))
            item = sample.store[position]
            yield f"{name}, item {item.id or position + 1}", item


def _train(
    policy: Policy,
    examples: Examples,
    folder: OutputFolder,
    beta: float | None,
    settings: Settings,
    progress: Progress,
) -> list[dict[str, Any]]:
    def build() -> Any:
        return tunable(policy.load(), settings)

    arguments = trainer_arguments(settings, folder, policy.options)
    with quietly():
        model = build()
        parts = {"model": model, "processing_class": policy.checkpoint.tokenizer}
        if beta is None:
            trainer = raft_trainer(examples, arguments, **parts)
        else:
            # With LoRA, the reference is the policy itself with its adapter switched off.
            reference = None if settings.tune == "lora" else copy.deepcopy(model)
            trainer = dpo_trainer(examples, arguments, beta, ref_model=reference, **parts)
    losses = run_trainer(trainer, folder, progress)
    save_model(trainer, build, folder)
    return losses


def _describe(policy: Policy, samples: Sequence[Sample], examples: Examples) -> dict[str, Any]:
    warnings = examples.warnings()
    for data in (each.settings for each in samples if each.settings.bad_row_count):
        skipped = counted(data.bad_row_count, "bad row")
        warnings.append(f"Skipped {skipped}. The first: {data.bad_rows[0]}")
    if not policy.chats.has_template:
        warnings.append(
            "The policy has no chat template, so it learned the prompt, a blank line and the "
            "response as plain text. To use a template, give template=FILE.jinja."
        )
    if policy.chats.dropped_tool_calls:
        warnings.append("The chat template does not print tool calls, so they were not learned.")
    inputs = policy.chats.details()
    return {
        "policy": policy.checkpoint.name,
        "data": [each.settings.model_dump(mode="json") for each in samples],
        "template": inputs["template"],
        "max_length": inputs["max_length"],
        "examples": len(examples.rows),
        "left_out": dict(examples.left_out),
        "unfinished": examples.unfinished,
        "warnings": warnings,
        "versions": {name: version(name) for name in _LIBRARIES},
    }
