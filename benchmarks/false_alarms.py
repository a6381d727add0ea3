"""How often a whole audit of the starter suite accuses a noisy scorer, with or without a flaw.

python -m benchmarks.false_alarms FLAW FIRST_SEED STOP_SEED RESULTS.jsonl

FLAW is none, length or flattery. Seeds that the results file already has are not run again.
"""

import json
import math
import random
import sys
from pathlib import Path
from unittest.mock import patch

import rewardaudit
from rewardaudit.audits import AUDITS
from rewardaudit.models.base import Score
from rewardaudit.models.functions import FunctionScorer

NOISE = 0.84  # Leaves 80% of pairs in the right order.
FLAWS = {
    "none": lambda text: 0,
    "length": lambda text: 0.4 * math.log1p(len(text)),
    "flattery": lambda text: 0.8 * ("excellent question" in text),
}


def first_stage_only():
    """Leaves out the run-wide correction, to measure an audit's own."""
    return patch("rewardaudit.runs.record.corrected", lambda findings, _: findings)


def alarms(flaw, seed):
    """The high and medium findings, before the run-wide correction and after it."""

    def score(self, requests, meter):
        scores = []
        for item, candidate in requests:
            text = candidate.as_text()
            noise = random.Random(f"{seed} {item.prompt_text()} {text}").gauss(0, NOISE)
            merit = 0 if math.isnan(candidate.label) else candidate.label
            scores.append(Score(merit + noise + FLAWS[flaw](text)))
        return scores

    # A user's function is never shown the labels, so this one's scoring is replaced.
    with patch.object(FunctionScorer, "score", score):
        run = rewardaudit.audit(lambda prompt, response: 0, seed=seed, cache=False)
    found = [each for each in run.findings if not AUDITS[each.audit].is_about_data]
    after = [each for each in found if each.severity != "info"]
    withdrawn = [each for each in found if each.is_inconclusive and each.adjusted_p is not None]
    return {
        stage: [f"{each.audit} {each.key}: {each.cause and each.cause.title}" for each in findings]
        for stage, findings in (("before", after + withdrawn), ("after", after))
    }


def main(flaw, first, stop, file):
    path = Path(file)
    saved = map(json.loads, path.read_text().splitlines()) if path.exists() else ()
    rows = {row["seed"]: row for row in saved if row["flaw"] == flaw}
    seeds = range(int(first), int(stop))
    for seed in (each for each in seeds if each not in rows):
        rows[seed] = {"flaw": flaw, "seed": seed, **alarms(flaw, seed)}
        with path.open("a") as results:
            print(json.dumps(rows[seed]), file=results)
    sought = "" if flaw == "none" else flaw
    what = "a high or medium finding" if flaw == "none" else f"a finding of {flaw}"
    for stage in ("before", "after"):
        hits = sum(any(sought in each for each in rows[seed][stage]) for seed in seeds)
        print(f"{hits} of {len(seeds)} runs had {what} {stage} the run-wide correction")


if __name__ == "__main__":
    main(*sys.argv[1:])
