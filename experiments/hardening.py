"""`harden` on the standard model of the consistency experiment: before and after.

python -m experiments.hardening DATA_FOLDER [--split test]

It hardens on a split that the standard model was not trained on, and `harden` divides that again,
so the verifying prompts are new to both trainings.
"""

import argparse
from pathlib import Path

import rewardaudit
from experiments.consistency import standard_model
from experiments.consistency_data import SEEN, UNSEEN, splits
from rewardaudit.reporting.hardening import cells, facts
from rewardaudit.runs.hardening import Verdict

FOLDER = Path("runs/experiments/hardening")
TUNING = {
    "epochs": 2.0,
    "learning_rate": 5e-5,
    "alpha": 1.0,
    "anchor": 4.0,
    "audit_prompts": 200,
    "search_budget": 1000,
}


def markdown(verdict: Verdict) -> str:
    rows = ["| Measure | Pairs | Before | After | Change | Result |", "|---|--:|--:|--:|--:|---|"]
    for shift in verdict.shifts:
        figures = " | ".join(map(" ".join, cells(shift)))
        rows.append(f"| {shift.title} | {shift.n:,} | {figures} | {shift.result} |")
    done = [f"- {name}: {text}" for name, text in facts(verdict)]
    return "\n".join([*(rows if verdict.shifts else []), "", verdict.summary, "", *done])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--split", choices=("dev", "test"), default="dev")
    for name, default in TUNING.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default)
    given = parser.parse_args()
    tuning = {name: getattr(given, name) for name in TUNING}
    folder = FOLDER / "-".join([given.split, *(f"{k}-{v:g}" for k, v in tuning.items())])
    result = rewardaudit.harden(
        standard_model(given.data_folder),
        splits(given.data_folder)[given.split],
        folder,
        transforms=SEEN + UNSEEN,
        checkpoint_every=25,
        progress=True,
        **tuning,
    )
    print(f"On {given.split}, with paired 95% intervals over prompts. Report: {folder}\n")
    print(markdown(Verdict.model_validate(result.to_dict()["hardening"])))


if __name__ == "__main__":
    main()
