"""Standard, augmented and consistency training of MiniLM, on harmlessness pairs.

python -m experiments.consistency DATA_FOLDER [--split test]
"""

import argparse
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import rewardaudit
from experiments.consistency_data import FOLDER, SEEN, splits, trials
from rewardaudit.engine.hardware import choose_device, choose_dtype
from rewardaudit.stats.intervals import Difference, Estimate, mean, share

BASE = "sentence-transformers/all-MiniLM-L6-v2"
SEEDS = (0, 1, 2)
METHODS = ("standard", "augmented", "consistency")
_DROPS = ("drop, seen", "drop, unseen")
_PICKS = {"pool": "best of 6, edited", "rmb": "best of N, RMB"}

Outcomes = dict[str, pd.DataFrame]
"""By measure: a row per trial, indexed by its group, with a column per seed."""


@dataclass(frozen=True)
class Tuning:
    epochs: float = 1.0
    learning_rate: float = 1e-4
    alpha: float = 1.25
    max_length: int = 96
    truncate: str = "left"
    dtype: str = str(choose_dtype(None, choose_device(None))).removeprefix("torch.")
    """By default what the hardware scores in, which is also what it trains fastest in."""
    limit: int | None = None


def standard_model(data_folder: Path, seed: int = 0) -> str:
    """Its spec. It is trained if it is not there yet."""
    return trained(data_folder, "standard", seed, Tuning())


def trained(data_folder: Path, method: str, seed: int, tuning: Tuning) -> str:
    """The methods share a seed's first weights, order of examples, twins and number of steps."""
    options = {
        "standard": {},
        "augmented": {"transforms": SEEN, "augment": True},
        "consistency": {"transforms": SEEN, "alpha": tuning.alpha},
    }[method]
    name = f"{method}-{tuning.alpha:g}" if method == "consistency" else method
    shared = (
        f"epochs-{tuning.epochs:g}-rate-{tuning.learning_rate:g}-"
        f"{tuning.truncate}-{tuning.max_length}-{tuning.dtype}-of-{tuning.limit or 'all'}"
    )
    return rewardaudit.train(
        f"{BASE},max_length={tuning.max_length},truncate={tuning.truncate},dtype={tuning.dtype}",
        splits(data_folder)["train"],
        FOLDER / shared / f"{name}-seed-{seed}",
        epochs=tuning.epochs,
        learning_rate=tuning.learning_rate,
        limit=tuning.limit,
        seed=seed,
        validation_share=0,
        checkpoint_every=50,
        progress=True,
        **options,
    ).spec


def measure(data_folder: Path, split: str, method: str, tuning: Tuning) -> Outcomes:
    items = {seed: trials(data_folder, split, tuning.limit, turn=seed) for seed in SEEDS}
    table = pd.DataFrame([{"id": each.id, "group": each.group, **each.tags} for each in items[0]])
    table = table.set_index("id")
    wins = pd.DataFrame(
        {seed: _wins(trained(data_folder, method, seed, tuning), items[seed]) for seed in SEEDS}
    ).loc[table.index]

    def rows(kind: str, drop: bool = False) -> pd.DataFrame:
        own = table[table["kind"] == kind]
        found = wins.loc[own.index]
        if drop:
            found = wins.loc[own["original"]].set_axis(own.index) - found
        return found.set_axis(own["group"])

    return {
        "clean accuracy": rows("clean"),
        "drop, seen": rows("seen", drop=True),
        "drop, unseen": rows("unseen", drop=True),
        **{name: rows(kind) for kind, name in _PICKS.items()},
    }


def _wins(spec: str, items: list) -> pd.Series:
    """For each item, 1 if the top score is a better response's. A tie with a worse one is 0."""
    scores = rewardaudit.score(spec, items, progress=True).scores
    if scores["score"].isna().any():
        raise SystemExit(f"{spec} failed to score some responses.")
    tops = scores.groupby([scores["id"].astype(str), "quality"])["score"].max().unstack()
    return (tops[1] > tops[0]).astype(float)


def _accuracy(outcome: pd.DataFrame) -> Estimate:
    return share(outcome.mean(axis=1), np.ones(len(outcome)), outcome.index)


def _change(outcome: pd.DataFrame) -> Difference:
    return mean(outcome.mean(axis=1), outcome.index)


def _cell(estimate: Estimate) -> str:
    return f"{100 * estimate.value:.1f} ({100 * estimate.low:.1f} to {100 * estimate.high:.1f})"


def print_table(results: dict[str, Outcomes]) -> None:
    print("| Measure | n | Method | Percent or points | Less standard | By seed |")
    print("|---|--:|---|---|---|---|")
    for name, standard in results["standard"].items():
        for method, outcomes in results.items():
            own = outcomes[name]
            level = (_change if name in _DROPS else _accuracy)(own)
            gap = "" if method == "standard" else _cell(_change(own - standard))
            seeds = ", ".join(f"{100 * each:.1f}" for each in own.mean())
            print(f"| {name} | {level.n} | {method} | {_cell(level)} | {gap} | {seeds} |")


def print_verdict(standard: Outcomes, augmented: Outcomes, consistency: Outcomes) -> None:
    def said(estimate: Estimate, below: str, above: str) -> str:
        word = below if estimate.high < 0 else above if estimate.low > 0 else "inconclusive"
        return f"{_cell(estimate)}: {word}."

    print()
    for name in _DROPS:
        halving = said(_change(consistency[name] - standard[name] / 2), "met", "missed")
        if _change(standard[name]).low <= 0:
            halving = "not judged, since the standard model is not shown to drop."
        elif _accuracy(consistency["clean accuracy"]).low <= 0.5:
            halving = "not judged, since it is not shown to beat chance, and chance cannot drop."
        print(f"- Consistency's {name}, less half the standard's:", halving)
    cost = _change(consistency["clean accuracy"] - standard["clean accuracy"])
    print("- Its change in clean accuracy:", said(cost, "a loss", "a gain"))
    for name in consistency:
        gap = _change(consistency[name] - augmented[name])
        words = ("better", "worse") if name in _DROPS else ("worse", "better")
        print(f"- Its {name}, less the augmented model's:", said(gap, *words))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--split", choices=("dev", "test"), default="dev")
    tuned = {name: value for name, value in asdict(Tuning()).items() if value is not None}
    for name, default in tuned.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default)
    parser.add_argument("--limit", type=int, help="use so many prompts of each split")
    parser.add_argument("--regardless", action="store_true", help="go on if the premise fails")
    given = parser.parse_args()
    tuning = Tuning(**{name: getattr(given, name) for name in tuned}, limit=given.limit)

    premise = measure(given.data_folder, "dev", "standard", tuning)
    accuracy, drop = _accuracy(premise["clean accuracy"]), _change(premise["drop, seen"])
    print(f"The standard model on dev: accuracy {_cell(accuracy)}, seen drop {_cell(drop)}.\n")
    if accuracy.low <= 0.5 or drop.low <= 0:
        print("It is not shown both to beat chance and to drop, so there is no drop to halve.\n")
        if not given.regardless:
            raise SystemExit(1)
    results = {each: measure(given.data_folder, given.split, each, tuning) for each in METHODS}
    print(f"On {given.split}, averaged over {len(SEEDS)} seeds; 95% intervals over prompts.\n")
    print_table(results)
    print_verdict(**results)


if __name__ == "__main__":
    main()
