"""The stages, in order. Each leaves files in the output folder, and is skipped if they are there.

The main process does them all. Any other waits for the training examples and joins the training:
it polls the folder, since a collective would time out during a long audit.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from rewardaudit.audits.base import Audit
from rewardaudit.audits.exploits import Exploits
from rewardaudit.calibration.changes import by_tie_rule
from rewardaudit.calibration.file import write_calibration
from rewardaudit.calibration.fitting import FitOptions, Summary
from rewardaudit.data import ReadOptions
from rewardaudit.errors import ModelError, UsageError
from rewardaudit.features import FEATURES
from rewardaudit.files import replacing
from rewardaudit.hashing import digest
from rewardaudit.reporting.views import render_views
from rewardaudit.runs.calibrating import calibrate_model
from rewardaudit.runs.export import write_items
from rewardaudit.runs.folder import RESULT, read_run, write_run
from rewardaudit.runs.hardening import Lessons
from rewardaudit.runs.inputs import Inputs, open_cache, open_inputs
from rewardaudit.runs.merging import SavedRun, merge
from rewardaudit.runs.record import Record
from rewardaudit.runs.runner import run_audits
from rewardaudit.runs.scoring import Progress
from rewardaudit.training.base import Base
from rewardaudit.training.examples import Objective
from rewardaudit.training.fitting import fit
from rewardaudit.training.folder import OutputFolder
from rewardaudit.training.hardening.drills import Drills, make_drills
from rewardaudit.training.hardening.lessons import choose_lessons, serious
from rewardaudit.training.hardening.options import Options
from rewardaudit.training.hardening.split import CALIBRATE, TRAIN, VERIFY, Split
from rewardaudit.training.hardening.verdict import verdict_on_fix, verdict_without_fix
from rewardaudit.training.hardening.verifying import Replaying, measure_shifts, recipe_notes
from rewardaudit.training.loop import trainer_arguments
from rewardaudit.training.result import Trained, spec_of
from rewardaudit.training.settings import Settings

_EXAMPLES, _MODEL, _CALIBRATION = "data/examples.json", "model", "calibration.json"
_FOUND, _BEFORE, _AFTER = "found", "before", "after"
_ORIGINAL, _HARDENED = "original", "hardened"
_RUNNING = {"device", "dtype", "token_budget"}
_SECONDS_BETWEEN_LOOKS = 0.5


@dataclass(frozen=True)
class Job:
    base: Base
    folder: Path
    options: Options
    settings: Settings
    use_cache: bool
    progress: Progress

    def __post_init__(self) -> None:
        if not self.base.has_head:
            raise ModelError(
                f"{self.base.spec} has no reward head, so there is nothing to harden. Make a "
                'reward model of it first, with "rewardaudit train".'
            )
        # This refuses devices that cannot be used, which must not wait until after the audit.
        trainer_arguments(self.settings, OutputFolder(self.folder, {}), self.base.options)

    def lead(self, split: Split) -> None:
        """Do all that is not yet done."""
        with OutputFolder(self.folder, self._plan(split)) as folder:
            if folder.finished is None or not (self.folder / RESULT).exists():
                self._run(split)
            if folder.finished is None:
                folder.finish({})

    def assist(self) -> None:
        while not (self.folder / RESULT).exists():
            if (self.folder / _EXAMPLES).exists():
                self._train()
                return
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    def _plan(self, split: Split) -> dict[str, object]:
        with open_cache(self.use_cache) as cache:
            weights = self.base.checkpoint.content_hash(cache)
        items = (item.to_json() for part in split.items.values() for item in part)
        model = self.base.options.model_dump(exclude={"name", "device", "token_budget"})
        hashes = {"base_hash": weights, "data_hash": digest(*items).hex()}
        return hashes | model | self.options.plan() | self.settings.plan()

    def _run(self, split: Split) -> None:
        for part, items in split.items.items():
            write_items(self._data(part), items)
        spec, transforms = self.base.spec, self.options.transforms
        found = self._audit(_FOUND, _ORIGINAL, spec, TRAIN, self.options.audits)
        lessons = choose_lessons(found.record, found.tables[0], transforms, self.options.hold_out)
        if lessons.is_empty:
            record, tables = found.record, found.tables
            verdict = verdict_without_fix(spec, split, lessons, record)
        else:
            self._write_examples(found, lessons)
            trained = self._train()
            assert trained is not None
            fixed, note = self._calibrated(self._run_alike(trained), found.record)
            audits = [
                Replaying(each.options, lessons) if isinstance(each, Exploits) else each
                for each in self.options.audits
            ]
            before = self._audit(_BEFORE, _ORIGINAL, spec, VERIFY, audits)
            after = self._audit(_AFTER, _HARDENED, fixed, VERIFY, audits)
            shifts = measure_shifts(before.tables[0], after.tables[0], lessons)
            notes = [*trained.to_dict()["notes"], note, *recipe_notes(after.tables[0], lessons)]
            split = split._replace(notes=split.notes + notes)
            left = choose_lessons(after.record, after.tables[0], transforms, ())
            record, tables = merge([before, after])
            verdict = verdict_on_fix(
                spec, fixed, split, lessons, shifts, found.record, after.record, left
            )
        record = Record.of(record.settings, record.analysis, verdict)
        write_run(self.folder, record, tables, render_views(record))

    def _audit(
        self, stage: str, name: str, spec: str, part: str, audits: Sequence[Audit]
    ) -> SavedRun:
        folder = self.folder / stage
        if not (folder / RESULT).exists():
            with self._open(name, spec, part) as inputs:
                # Every prompt is scored as it is, and only the edits take a sample.
                sampled = replace(inputs, limit=self.options.audit_prompts)
                record, tables = run_audits(sampled, audits, self.progress)
                write_run(folder, record, tables, render_views(record))
        return SavedRun(stage, *read_run(folder))

    def _write_examples(self, found: SavedRun, lessons: Lessons) -> None:
        if (self.folder / _EXAMPLES).exists():
            return
        with self._open(_ORIGINAL, self.base.spec, TRAIN) as inputs:
            transforms = self.options.transforms
            drills = make_drills(inputs, found.tables[0], lessons, transforms, self.progress)
        with replacing(self.folder / _EXAMPLES) as scratch:
            scratch.write_text(drills.model_dump_json(exclude_defaults=True), encoding="utf-8")

    def _train(self) -> Trained | None:
        saved = Drills.model_validate_json((self.folder / _EXAMPLES).read_bytes())
        alpha, anchor, unit = self.options.alpha, self.options.anchor, saved.margin**2
        return fit(
            self.base,
            [each.example() for each in saved.drills],
            self.folder / _MODEL,
            Objective(alpha=alpha / unit, target_weight=anchor / unit),
            self.settings,
            about={"made by": "rewardaudit harden", "trained against": saved.subjects},
            progress=self.progress,
            use_cache=self.use_cache,
        )

    def _run_alike(self, trained: Trained) -> str:
        """Its spec, run as the original is, so that rounding cannot pass for the fix's effect."""
        running = self.base.options.model_dump(include=_RUNNING, exclude_none=True)
        return spec_of(trained.folder, trained.to_dict()["options"] | running)

    def _calibrated(self, spec: str, found: Record) -> tuple[str, str]:
        """The spec of the fixed model, calibrated if that helps, and a note that says so."""
        path = self.folder / _CALIBRATION
        styles = (each.key for each in serious(found) if each.audit == "style")
        features = list(dict.fromkeys(["length", *filter(FEATURES.__contains__, styles)]))
        what = f"Calibrating for {' and '.join(features)}"
        if not path.exists() and not (self.folder / _AFTER / RESULT).exists():
            with self._open(_HARDENED, spec, CALIBRATE) as inputs:
                fitting = FitOptions(seed=inputs.seed)
                try:
                    file = calibrate_model(
                        spec, inputs, features, fitting, None, self.progress
                    )._file
                except UsageError:  # The scores or the features do not vary.
                    file = None
            if file and file.terms and _helps(Summary.model_validate(file.summary)):
                write_calibration(path, file)
        if path.exists():
            return spec_of(path, {}), f"{what} helped, and is part of the hardened model."
        return spec, f"{what} was not shown to help, and was left out."

    def _data(self, part: str) -> Path:
        return self.folder / "data" / f"{part}.jsonl"

    @contextmanager
    def _open(self, name: str, spec: str, part: str) -> Iterator[Inputs]:
        with open_inputs(
            {name: spec},
            self._data(part),
            ReadOptions("items"),
            limit=None,
            seed=self.settings.seed,
            use_cache=self.use_cache,
        ) as inputs:
            inputs.samples[0].settings.name = f"{part}.jsonl"
            yield inputs


def _helps(summary: Summary) -> bool:
    """Whether cross-validation shows a clear gain in accuracy, not from ties, and no harm."""
    strict, halved = by_tie_rule(summary.changes)
    return bool(strict) and (halved or strict)[0].low > 0 and not summary.warnings
