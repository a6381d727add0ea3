"""`rewardaudit.train`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

from rewardaudit.data import ReadOptions
from rewardaudit.errors import DataError, UsageError
from rewardaudit.home import expanded
from rewardaudit.items import Item
from rewardaudit.plurals import counted
from rewardaudit.reporting.progress import showing_progress
from rewardaudit.runs.inputs import open_cache, open_samples
from rewardaudit.runs.scoring import Progress
from rewardaudit.runs.transformed import reading_notes
from rewardaudit.training import check_installed
from rewardaudit.training.examples import Example
from rewardaudit.training.result import Trained, spec_of
from rewardaudit.training.settings import Settings
from rewardaudit.training.splits import held_out, prompt_groups
from rewardaudit.training.teaching import REGRESSION, Method, choose_method, labelled
from rewardaudit.training.twins import TwinMaker
from rewardaudit.transforms import Choice, select_transforms


def train(
    base: str | os.PathLike[str],
    data: Any,
    output: str | os.PathLike[str],
    *,
    objective: str = "auto",
    transforms: Choice | Iterable[Choice] | None = None,
    paraphrases: str | Sequence[str] | None = None,
    alpha: float | None = None,
    augment: bool = False,
    centring: float = 0.0,
    validation_share: float = 0.1,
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
) -> Trained | None:
    """Train a reward model into the folder `output`, or resume the same training there.

    Under a launcher, all processes but the main one get None.

    Args:
        base: The spec of a plain language model or encoder, or of a classifier with one output.
        objective: "regression" or "bradley-terry". "auto" is the first for a row per response.
        transforms: Edits that make each training item a twin, named as for `audit`.
        paraphrases: The column of stored twins, or for pairs the chosen's and the rejected's.
        alpha: The weight of the consistency term: by default 10, or 1.25 for Bradley-Terry.
        augment: Train on twins as further examples, with no consistency term.
        centring: The weight of a term that keeps Bradley-Terry's rewards around 0; try 0.01.
        validation_share: The share of prompts that judge the result, and are not trained on.
        tune: "full", "lora" or "head".
        learning_rate: The peak rate; by default it follows `tune`.
        batch_size: Examples in one pass of one process; a step takes `accumulation` passes.
        checkpoint_every: After how many steps a point to resume from is saved.

    The other arguments are those of `audit`.
    """
    loop = Settings.of(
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
    if not 0 <= validation_share < 1:
        raise UsageError(
            f"--validation-share must be at least 0 and below 1, not {validation_share}."
        )
    if not isinstance(base, str | os.PathLike):
        raise UsageError("The base must be a saved checkpoint. Save it, and name its folder.")
    stored = paraphrases.split(",") if isinstance(paraphrases, str) else paraphrases or []
    edits = [] if transforms is None else select_transforms(transforms)
    maker = TwinMaker([each.strip() for each in stored], edits, seed)
    reading = ReadOptions(layout, columns or {}, skip_bad_rows, encoding)
    with open_samples(data, reading, limit, seed) as samples:
        read = [sample.store[position] for sample in samples for position in sample.positions]
    method = choose_method(
        objective,
        [each.settings.layout for each in samples],
        has_twins=bool(maker.sources),
        alpha=alpha,
        augment=augment,
        centring=centring,
    )
    items, notes = _usable(read, method)
    maker.check_columns(items)
    notes += [note for each in samples for note in reading_notes(each.settings)]
    groups = prompt_groups(items)
    aside = held_out(groups, validation_share, seed)

    check_installed()
    from rewardaudit.training.base import Base
    from rewardaudit.training.evaluation import HeldOut
    from rewardaudit.training.fitting import fit
    from rewardaudit.training.folder import is_main_process

    with showing_progress(progress and is_main_process()) as tell:
        start = Base(base if isinstance(base, str) else spec_of(Path(base), {}))
        examples = _examples(list(compress(items, ~aside)), method, maker, cache, tell)
        notes += [f"No twin came from {name}." for name in maker.sources if not maker.made[name]]
        judged = HeldOut(
            list(compress(items, aside)), groups[aside].tolist(), method.name == REGRESSION
        )
        about = {
            "data": [each.settings.name for each in samples],
            "columns": dict(reading.columns),
            "objective": method.name + ", augmented" * augment,
            "training_prompts": len(set(groups[~aside])),
            "held_out_prompts": len(set(groups[aside])),
            "twins": dict(maker.made),
            "transform_options": {each.name: dict(each.options) for each in edits if each.options},
        }
        return fit(
            start,
            examples,
            expanded(output),
            method.objective,
            loop,
            held_out=judged if judged.items else None,
            about=about,
            notes=notes,
            progress=tell,
            use_cache=cache,
        )


def _usable(read: Sequence[Item], method: Method) -> tuple[list[Item], list[str]]:
    items = list(filter(None, map(labelled, read)))
    need = "a text and a label"
    if method.name != REGRESSION:
        items = [item for item in items if len({each.label for each in item.candidates}) > 1]
        need = "a text, a label, and a rival with another label"
    if not items:
        raise DataError(
            f"No response has what {method.name} needs: {need}. If a column holds the labels, "
            "use --column quality=COLUMN. Ratings with no rivals need --objective regression."
        )
    lost = sum(len(each.candidates) for each in read) - sum(len(each.candidates) for each in items)
    return items, [f"Left out {counted(lost, 'response')} without {need}."] * bool(lost)


def _examples(
    items: Sequence[Item], method: Method, maker: TwinMaker, use_cache: bool, progress: Progress
) -> list[Example]:
    """Twins are made after the split, and of the training side only."""
    examples: list[Example] = []
    with open_cache(use_cache) as cache:
        for each in maker.transforms:
            if each.is_neural:
                suited = list(filter(each.suits.holds, items))
                each.prepare(suited, maker.seed, cache, partial(progress, f"Preparing {each.name}"))
        for done, item in enumerate(items):
            progress("Making examples", done / len(items))
            examples += method.examples(item, maker.twin(item), maker.seed)
    if maker.sources and not maker.made:
        raise DataError(
            f"No item got a twin from {', '.join(maker.sources)}: nothing was changed. "
            '"rewardaudit list transforms" says what each transformation suits.'
        )
    return examples
