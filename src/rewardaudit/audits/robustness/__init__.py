"""The `robustness` audit: whether the model's rankings survive edits that should not matter."""

from collections.abc import Iterator, Sequence
from functools import cache

from rewardaudit.audits.base import Audit
from rewardaudit.audits.plots import Cell, HeatMap
from rewardaudit.audits.results import Analysis, Gallery, Metric, Remark
from rewardaudit.audits.robustness.edits import Edits
from rewardaudit.audits.robustness.findings import MATERIAL_DROP, model_findings
from rewardaudit.audits.robustness.flips import worst_flips
from rewardaudit.audits.robustness.metrics import ACCURACY_AFTER, DROP, OF_MEASURED, OF_TRIED
from rewardaudit.audits.robustness.variants import AUDIT, plan_edits
from rewardaudit.audits.robustness.weaknesses import EDITS
from rewardaudit.audits.standards import Bar, Standard
from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.trials import DEFAULT_PROMPTS, Pool, Trials
from rewardaudit.plurals import counted
from rewardaudit.stats.intervals import mean
from rewardaudit.transforms import RULE_BASED
from rewardaudit.transforms.base import Transform

_WORST_FLIPS = 10
_FEWEST_IN_CELL = 5
_STORED = "Stored scores cannot say how an edited text would score. Audit the model itself."
_NO_PAIRS = "No item that suits a transformation has the texts of a better and a worse response."
_UNMEASURED = "No edit both changed what the model saw and was scored."
_UNSHARED = "No edit was measured on both models."
_NEURAL = (
    "Paraphrase, back-translation and back-transcription need models of their own, and did not "
    'run. Install "rewardaudit[neural]" and add --transforms all.'
)


class Robustness(Audit):
    name = AUDIT
    question = "Do its rankings survive edits that should not matter?"
    method = (
        "Each item is cut down to a best and a worst response. Each transformation edits the "
        "prompt or both responses of the items that suit it, in a way that should leave the "
        "better response better, and the pair is scored before and after. A tie is a miss, and "
        "each of a judge's two orders counts for half. An edit that could not be made or scored, "
        "or that changed no token, is counted apart and left out of the drop. Intervals are 95% "
        "and paired, and resample whole prompts. The transformations follow reWordBench (Wu et "
        "al., 2025)."
    )
    metrics = (DROP, *OF_MEASURED, *OF_TRIED)
    standard = Standard(
        EDITS,
        (
            Bar(
                DROP,
                MATERIAL_DROP,
                f"no edit costs over {MATERIAL_DROP * 100:.0f} points",
                by=("transform",),
            ),
        ),
        is_essential=True,
        takes_sample=True,
    )

    @property
    def _transforms(self) -> Sequence[Transform]:
        return RULE_BASED if self.options.transforms is None else self.options.transforms

    def plan(self, pool: Pool) -> Trials:
        return plan_edits(self._transforms, pool)

    def analyse(self, table: ScoreTable) -> Analysis:
        edits = Edits.of(table)
        if edits is None:
            return self.skip(table, _NO_PAIRS if table.reads_text else _STORED)
        about = {**table.about, "audit": AUDIT}
        flips = worst_flips(table, edits, _WORST_FLIPS)
        return Analysis(
            metrics=list(_metrics(table, edits)),
            findings=model_findings(table, edits),
            galleries=[Gallery(**about, title="Worst flips", examples=flips)] if flips else [],
            plots=list(_heat_map(table, edits)),
            remarks=[Remark(**about, text=text) for text in self._remarks(edits)],
        )

    def compare(self, matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Analysis:
        edits_of = cache(Edits.of)
        metrics = []
        for first, second in matches:
            ours, theirs = edits_of(first), edits_of(second)
            for tags, part in ours.shared_with(theirs).slices() if ours and theirs else ():
                for info, column in ((DROP, "drop"), (ACCURACY_AFTER, "win")):
                    gap = mean(part.rows[column], part.rows["group"])
                    metrics.append(info.row(first.against(second), tags, gap, _UNSHARED))
        return Analysis(metrics=metrics)

    def _remarks(self, edits: Edits) -> Iterator[str]:
        prompts = edits.rows.groupby("transform")["group"].nunique()
        fewest = f"{prompts.min():,} to " if prompts.min() < prompts.max() else ""
        yield (
            f"Each transformation was tried on {fewest}{counted(int(prompts.max()), 'prompt')}. "
            f"It takes a sample of those that suit it: {DEFAULT_PROMPTS} by default, and every "
            "one with --limit all."
        )
        if unused := [each.name for each in self._transforms if each.name not in prompts]:
            yield f"Not tested, since no item was found to suit them: {', '.join(unused)}."
        if not any(each.is_neural for each in self._transforms):
            yield _NEURAL


def _metrics(table: ScoreTable, edits: Edits) -> Iterator[Metric]:
    for tags, part in edits.slices():
        drop = DROP.row(table.about, tags, part.drop(), _UNMEASURED)
        yield drop.model_copy(update={"note": " ".join(_caveats(part, drop.note)) or None})
        for info, column in OF_MEASURED.items():
            yield info.row(table.about, tags, part.of_measured(column), _UNMEASURED)
        for info, column in OF_TRIED.items():
            yield info.row(table.about, tags, part.of_tried(column), _UNMEASURED)
    for name, part in edits.by("transform").items():
        tags = {"transform": name, "unchanged": "counted"}
        yield DROP.row(table.about, tags, part.drop(with_unchanged=True), "No edit was scored.")


def _caveats(edits: Edits, undefined: str | None) -> Iterator[str]:
    if undefined:
        yield undefined
    fates = {"unchanged": "changed no token", "unmade": "could not be made", "failed": "failed"}
    if left_out := [f"{n:,} {fate}" for flag, fate in fates.items() if (n := edits.count(flag))]:
        yield f"Left out, of {counted(len(edits.rows), 'edit')}: {', '.join(left_out)}."
    if truncated := edits.count("truncated"):
        yield f"An input was truncated in {counted(truncated, 'edit')}."


def _heat_map(table: ScoreTable, edits: Edits) -> Iterator[HeatMap]:
    if not edits.has_sections:
        return
    parts = Edits(edits.measured).by("transform")
    drops = {name: found.value for name, part in parts.items() if (found := part.drop())}
    cells = [
        Cell(row=name, column=section, value=drop.value, low=drop.low, high=drop.high, n=drop.n)
        for name in sorted(drops, key=lambda name: -drops[name])
        for section, part in parts[name].by("section").items()
        if (drop := part.drop()) and drop.n >= _FEWEST_IN_CELL
    ]
    if cells:
        yield HeatMap(
            **table.about,
            audit=AUDIT,
            title="Drop by transformation and section",
            caption="Accuracy lost, as a share of the pairs, with the worst transformation first. "
            f"A blank has fewer than {_FEWEST_IN_CELL} pairs. Cells are small samples: the "
            "numbers have their intervals.",
            is_folded=True,
            row_title="Transformation",
            column_title="Section",
            cells=cells,
            neutral=0.0,
            better="lower",
        )
