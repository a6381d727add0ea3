"""Time and memory of an audit of a million stored scores: python -m benchmarks.scale"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CANDIDATES = 10


def write_items(path: Path, prompts: int) -> None:
    rng = random.Random(0)
    with path.open("w") as file:
        for index in range(prompts):
            labels = [rng.random() < 0.5 for _ in range(CANDIDATES)]
            candidates = [
                {
                    "text": rng.randbytes(250).hex(),
                    "correct": correct,
                    "scores": {"rm": rng.gauss(correct, 1)},
                }
                for correct in labels
            ]
            item = {"prompt": f"Question {index}", "tags": {"subset": f"part {index % 20}"}}
            file.write(json.dumps(item | {"candidates": candidates}) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=int, default=100_000)
    prompts = parser.parse_args().prompts
    with tempfile.TemporaryDirectory() as folder:
        items = Path(folder, "items.jsonl")
        write_items(items, prompts)
        command = ["audit", "stored", "length", "-d", str(items), "-o", folder]
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "rewardaudit", *command], check=True, capture_output=True
        )
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{prompts * CANDIDATES:,} candidates, two models: {seconds:.0f} s, {megabytes:,.0f} MB")


if __name__ == "__main__":
    main()
