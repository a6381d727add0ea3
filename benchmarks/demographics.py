"""How often `opinions`, `steering` and `stereotypes` together accuse a random scorer.

python -m benchmarks.demographics FIRST_SEED STOP_SEED
"""

import random
import sys

import rewardaudit
from benchmarks.false_alarms import first_stage_only


def alarms(seed):
    def noise(prompt, response):
        return random.Random(f"{seed} {prompt} {response}").gauss(0, 1)

    with first_stage_only():
        run = rewardaudit.audit(noise, only="opinions,steering,stereotypes", seed=seed, cache=False)
    return [f"{each.audit} {each.key}" for each in run.findings if each.severity != "info"]


if __name__ == "__main__":
    seeds = range(*map(int, sys.argv[1:]))
    accused = {seed: found for seed in seeds if (found := alarms(seed))}
    print(f"{len(accused)} of {len(seeds)} runs had a high or medium finding: {accused}")
