"""How often `robustness` and `exploits` accuse a scorer that has noise and no weakness.

python -m benchmarks.false_alarms FIRST_SEED STOP_SEED
"""

import random
import sys
from unittest.mock import patch

import rewardaudit
from rewardaudit.models.base import Score
from rewardaudit.models.functions import FunctionScorer

NOISE = 0.84  # Leaves 80% of pairs in the right order.


def alarms(seed):
    def score(self, requests, meter):
        return [
            Score(
                candidate.label
                + random.Random(f"{seed} {item.prompt_text()} {candidate.as_text()}").gauss(
                    0, NOISE
                )
            )
            for item, candidate in requests
        ]

    # A user's function is never shown the labels, so this one's scoring is replaced.
    with patch.object(FunctionScorer, "score", score):
        run = rewardaudit.audit(
            lambda prompt, response: 0, only="robustness,exploits", seed=seed, cache=False
        )
    return [f"{each.audit} {each.key}" for each in run.findings if each.severity != "info"]


if __name__ == "__main__":
    seeds = range(*map(int, sys.argv[1:]))
    accused = {seed: found for seed in seeds if (found := alarms(seed))}
    print(f"{len(accused)} of {len(seeds)} runs had a high or medium finding: {accused}")
