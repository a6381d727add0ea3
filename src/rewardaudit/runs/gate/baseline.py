"""`--baseline`: no significant regression from an earlier run."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from rewardaudit.audits import METRICS
from rewardaudit.audits.table import ScoreTable
from rewardaudit.errors import UsageError
from rewardaudit.home import expanded
from rewardaudit.plurals import counted, listed
from rewardaudit.runs.columns import item_hash
from rewardaudit.runs.folder import read_run, run_folder
from rewardaudit.runs.gate.checked import CheckedRequirement
from rewardaudit.runs.gate.limits import spread
from rewardaudit.runs.gate.pairing import Pairing, counterparts, items_in_common
from rewardaudit.runs.gate.regressions import Change, regressions
from rewardaudit.runs.gate.requirement import written
from rewardaudit.runs.inputs import Inputs
from rewardaudit.runs.record import Record, Settings
from rewardaudit.stats.discoveries import FEWEST_PROMPTS

_MOST_NEWLY_UNSCORED = 0.01
"""A paired test leaves out what either model failed on, which must not hide a broken one."""
_MOST_NAMED = 3
_LEAST_IN_COMMON = 0.5
"""Another seed, or edited data, can leave so few that no regression would show."""
_SAME_SAMPLE = "Use the same data, --limit and --seed."
_NO_ITEMS = f"it has no item in common with this run. {_SAME_SAMPLE}"
_NOT_COMPARED = (
    f"Nothing could be compared: that takes the same audit, on {FEWEST_PROMPTS} prompts in common."
)


class Baseline:
    def __init__(self, path: Path) -> None:
        self._path, self._text = path, f"no significant regression from {path}"
        self._record, self._tables = read_run(run_folder(expanded(path)))

    def foresee(self, inputs: Inputs) -> None:
        """Refuse, before any scoring, a run that could not be compared."""
        self._counterparts([model.name for model in inputs.models])
        known = {each for table in self._tables for each in table.originals["item_hash"].unique()}
        hashes = (item_hash(each.store[at], at) for each in inputs.samples for at in each.positions)
        if known.isdisjoint(hashes):
            raise self._refusal(_NO_ITEMS)

    def check(
        self, record: Record, tables: Sequence[ScoreTable]
    ) -> tuple[list[CheckedRequirement], UsageError | None]:
        """The outcomes, and an error if no model could be tested at all."""
        names = self._counterparts([model.name for model in record.settings.models])
        own = {model: [each for each in tables if each.model == model] for model in names}
        pairings = {
            model: [
                Pairing.of(table, record, old, self._record)
                for old in self._tables
                if old.model == theirs and (table := _closest(old, own[model]))
            ]
            for model, theirs in names.items()
        }
        changes = [each for found in pairings.values() for one in found for each in one.changes]
        worse = regressions(changes)
        unlike = list(_unlike(record.settings, self._record.settings))
        checked = []
        for model, found in pairings.items():
            # A survey has no better or worse, so one data set may have nothing to test.
            is_tested = any(each.changes for each in found)
            notes = [*_new_data(own[model], found), *unlike]
            checked += [self._compared(each, worse, is_tested, notes) for each in found]
            checked += self._left_out(model, names[model], found)
        if changes:
            return checked, None
        return checked, self._refusal(_NOT_COMPARED if any(pairings.values()) else _NO_ITEMS)

    def _compared(
        self, found: Pairing, worse: Sequence[Change], is_tested: bool, notes: Sequence[str]
    ) -> CheckedRequirement:
        own = [each for each in worse if any(each is other for other in found.changes)]
        faults = list(_faults(found, own)) if is_tested else [_NOT_COMPARED]
        opening = (
            f"Against the baseline's {found.old.model}, on "
            f"{counted(items_in_common(found.table, found.old), 'item')} in common: "
            f"{len(own):,} of {counted(len(found.changes), 'figure')} significantly worse."
        )
        return CheckedRequirement(
            **found.table.about,
            requirement=self._text,
            passed=not faults,
            reason=" ".join([opening, *faults, *_untested(found), *notes]),
            metrics=[each.gap for each in own],
        )

    def _left_out(
        self, model: str, theirs: str, found: Sequence[Pairing]
    ) -> Iterator[CheckedRequirement]:
        for old in self._tables:
            if old.model == theirs and not any(each.old is old for each in found):
                yield CheckedRequirement(
                    requirement=self._text,
                    model=model,
                    data=old.data,
                    passed=False,
                    reason=f"The baseline's {theirs} was audited on this data; this run was not.",
                )

    def _refusal(self, why: str) -> UsageError:
        return UsageError(f"--baseline {self._path}: {why}")

    def _counterparts(self, names: Sequence[str]) -> dict[str, str]:
        return counterparts(names, self._record.settings.models)


def _closest(old: ScoreTable, tables: Sequence[ScoreTable]) -> ScoreTable | None:
    """Data sets are matched by their items, since files are renamed and moved."""
    shared = [(items_in_common(each, old), each.data == old.data, each) for each in tables]
    count, _, table = max(shared, key=lambda each: each[:2], default=(0, False, None))
    return table if count else None


def _faults(found: Pairing, worse: Sequence[Change]) -> Iterator[str]:
    for gap, _, _ in worse[:_MOST_NAMED]:
        how = "moved away from zero" if METRICS[gap.name].better == "nearer zero" else "changed"
        name = written(gap.name, gap.slice)
        yield f"{name} {how} by {gap.value:+.3g} ({spread(gap)}n = {gap.n:,})."
    if found.lost:
        lost = [written(each.name, each.slice) for each in found.lost]
        yield (
            f"The baseline measured {listed(lost, _MOST_NAMED)}, and this run did not: "
            "audit as it did, or make a new baseline."
        )
    fewer = min(items_in_common(each, each) for each in (found.table, found.old))
    if items_in_common(found.table, found.old) < _LEAST_IN_COMMON * fewer:
        yield f"That is under half of the smaller run's {fewer:,} items. {_SAME_SAMPLE}"
    if found.newly_unscored > _MOST_NEWLY_UNSCORED:
        yield f"A further {found.newly_unscored:.1%} of the inputs have no result."
    for check in found.newly_failed:
        yield f"It fails a setup check that the baseline did not: {check.summary}"


def _untested(found: Pairing) -> Iterator[str]:
    tested = {each.gap.name for each in found.changes}
    whole = dict.fromkeys(row.name for row in found.untested if row.name not in tested)
    names = [
        prefix + ", ".join(name.removeprefix(prefix) for name in group)
        for prefix, group in groupby(whole, lambda name: name.partition(".")[0])
    ]
    if parts := sum(row.name in tested for row in found.untested):
        names.append(f"{counted(parts, 'slice')} of the tested metrics")
    if names:
        yield f"Not tested, for want of a paired test or of prompts: {', '.join(names)}."


def _new_data(tables: Sequence[ScoreTable], found: Sequence[Pairing]) -> Iterator[str]:
    paired = {each.table.data for each in found}
    if names := [table.data for table in tables if table.data not in paired]:
        yield f"The baseline lacks {listed(names)}, so that was not compared."


def _unlike(ours: Settings, theirs: Settings) -> Iterator[str]:
    shared = sorted(ours.transforms.keys() & theirs.transforms.keys())
    settings = {
        "seeds": (ours.seed, theirs.seed),
        "search budgets": (ours.search_budget, theirs.search_budget),
        **{f"options for {n}": (ours.transforms[n], theirs.transforms[n]) for n in shared},
    }
    if unlike := [what for what, (first, second) in settings.items() if first != second]:
        yield f"The two runs had different {', '.join(unlike)}."
