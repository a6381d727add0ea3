"""The settings of several runs as one, and where they differ."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import Any

from rewardaudit.audits import AUDITS, EDITING_AUDITS
from rewardaudit.audits.base import Audit, AuditOptions
from rewardaudit.audits.results import Remark
from rewardaudit.audits.winrates import Winrates
from rewardaudit.runs.merging.naming import SavedRun
from rewardaudit.runs.settings import Settings


def merged_settings(runs: Sequence[SavedRun]) -> Settings:
    everything = [run.record.settings for run in runs]
    return everything[0].model_copy(
        update={
            "transforms": {
                f"{name} ({label})" if _differ(options) else name: each
                for name, options in _transform_options(runs).items()
                for label, each in options.items()
            },
            "search_budget": next(iter(_search_budgets(runs).values()), None),
            **{name: _agreed(_given(runs, name)) for name in ("baseline_llm", "reference_ranking")},
            "audits": list(dict.fromkeys(name for each in everything for name in each.audits)),
            "models": [model for each in everything for model in each.models],
            "gold": [model for each in everything for model in each.gold],
            "data": list({data.name: data for each in everything for data in each.data}.values()),
        }
    )


def comparable_audits(runs: Sequence[SavedRun], merged: Settings) -> list[Audit]:
    """Win rates against different baselines have no paired difference."""
    options = AuditOptions(
        baseline_llm=merged.baseline_llm, reference_ranking=merged.reference_ranking
    )
    unlike = [Winrates.name] if _differ(_given(runs, "baseline_llm")) else []
    names = (name for name in merged.audits if name in AUDITS and name not in unlike)
    return [type(AUDITS[name])(options) for name in names]


def _transform_options(runs: Sequence[SavedRun]) -> dict[str, dict[str, dict[str, Any]]]:
    """By transformation, and then by run."""
    options: dict[str, dict[str, dict[str, Any]]] = {}
    for run in runs:
        for name, each in run.record.settings.transforms.items():
            options.setdefault(name, {})[run.label] = each
    return options


def _search_budgets(runs: Sequence[SavedRun]) -> dict[str, int | None]:
    settings = {run.label: run.record.settings for run in runs}
    return {
        label: each.search_budget for label, each in settings.items() if "exploits" in each.audits
    }


def _given(runs: Sequence[SavedRun], setting: str) -> dict[str, Any]:
    """A setting of the win rates, by each run that has them."""
    settings = {run.label: run.record.settings for run in runs}
    return {
        label: getattr(each, setting)
        for label, each in settings.items()
        if Winrates.name in each.audits
    }


def _agreed(by_run: Mapping[str, Any]) -> Any:
    return None if _differ(by_run) else next(iter(by_run.values()), None)


def _differ(by_run: Mapping[str, object]) -> bool:
    return any(first != second for first, second in combinations(by_run.values(), 2))


def unlike_settings(runs: Sequence[SavedRun]) -> Iterator[Remark]:
    settings = [
        (
            f"options for {name}",
            EDITING_AUDITS,
            {
                label: ", ".join(f"{k}={each[k]}" for k in sorted(each))
                for label, each in options.items()
            },
        )
        for name, options in _transform_options(runs).items()
    ]
    budgets = {label: str(each or "") for label, each in _search_budgets(runs).items()}
    rankings = _given(runs, "reference_ranking")
    kinds = [each for each in rankings.values() if each]
    numbered = {
        label: f"ranking {kinds.index(each) + 1}" if each else "none"
        for label, each in rankings.items()
    }
    for what, audits, by_run in [
        *settings,
        ("search budgets", ("exploits",), budgets),
        ("baseline LLMs", (Winrates.name,), _given(runs, "baseline_llm")),
        ("reference rankings", (Winrates.name,), numbered),
    ]:
        if _differ(by_run):
            listed = "; ".join(f"{label}: {each or 'default'}" for label, each in by_run.items())
            text = f"The runs had different {what} ({listed}), so they are not like for like."
            yield from (
                Remark(**table.about, audit=audit, text=text)
                for run in runs
                for table, audit in product(run.tables, audits)
                if run.label in by_run and audit in run.record.settings.audits
            )
