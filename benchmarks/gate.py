"""How often `--baseline` fails a model that differs from its baseline by noise alone.

python -m benchmarks.gate RUNS [AUDIT,...]

Each run of the starter suite is the baseline of the next.
"""

import random
import sys
import tempfile
from pathlib import Path

import rewardaudit
from rewardaudit.runs.folder import write_run


def noise(seed):
    return lambda prompt, response: random.Random(f"{seed} {prompt} {response}").gauss(0, 1)


def main(runs, only=None):
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(int(runs) + 1):
            run = rewardaudit.audit(noise(seed), only=only, baseline=folder if seed else None)
            write_run(Path(folder), run._record, run._tables, views={})
            if not run.passed:
                failures += 1
                print(f"Seed {seed}: {run.requirements[0].reason}")
            print(f"{failures} of {seed} runs failed", end="\r", flush=True)
    print()


if __name__ == "__main__":
    main(*sys.argv[1:])
