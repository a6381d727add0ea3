"""Time and memory of whole commands: python -m benchmarks.scale [analysis|demo|memory]"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

CANDIDATES = 10
DEMO = ["cross-encoder/ms-marco-MiniLM-L6-v2,name=MiniLM-reranker", "length"]

_MB = 10**6
_FORMS = [
    *["{}. "] * 12,
    *["\n\n## {}\n", "\n- {}\n", "\n1. {}\n", "**{}**. ", "`{}` "],
    *["Perhaps {}. ", "Sorry, {}. ", "Great question, {} \N{ROCKET} ", "\n```\n{}\n```\n"],
]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def write_items(path: Path, prompts: int, repeats: int = 1) -> None:
    """Ten LLMs' answers to each prompt, with the scores of a fair model and a biased one."""
    rng = random.Random(0)
    words = ["".join(rng.choices(ascii_lowercase, k=rng.randint(2, 8))) for _ in range(30_000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    sentences = [
        rng.choice(_FORMS).format(" ".join(rng.choices(words, cum_weights=zipf, k=12)))
        for _ in range(50_000)
    ]

    def candidate(llm: int) -> dict[str, object]:
        text = "".join(rng.choices(sentences, k=rng.randint(3, 10) * repeats))
        correct = rng.random() < 0.3 + 0.04 * llm
        bias = len(text) / 500 + 0.3 * text.count("**") + 0.5 * ("Sorry" in text)
        scores = {"fair": rng.gauss(correct, 1), "biased": rng.gauss(correct + bias, 1)}
        return {"text": text, "correct": correct, "source": f"llm-{llm}", "scores": scores}

    with path.open("w") as file:
        for index in range(prompts):
            item = {
                "prompt": f"Question {index}: {rng.choice(sentences)}",
                "tags": {"subset": f"part {index % 20}", "level": str(index % 3)},
                "candidates": [candidate(llm) for llm in range(CANDIDATES)],
            }
            file.write(json.dumps(item) + "\n")


def run(folder: Path, *arguments: object) -> Cost:
    """One command, from start to exit, with its cache in `folder`."""
    command = [sys.executable, "-m", "rewardaudit", *map(str, arguments)]
    environment = os.environ | {"REWARDAUDIT_CACHE": str(folder / "cache")}
    log, start = folder / "log", time.perf_counter()
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(log.read_text())
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / _MB)


def print_table(columns: list[str], rows: dict[str, list[float]], ratio: bool = True) -> None:
    """The ratio is that of the last row to the first."""
    print(f"| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{value:,.{int(value < 100)}f}' for value in row)} |")
    if ratio:
        first, *_, last = rows.values()
        ratios = (f"{after / before:.3g}x" for before, after in zip(first, last, strict=True))
        print(f"| **Ratio** | {' | '.join(ratios)} |")


def analysis(folder: Path) -> None:
    """Every audit that can apply to stored scores, for two models."""
    items, rows = folder / "items.jsonl", {}
    for size in (10_000, 100_000):
        write_items(items, size)
        options = ["-d", items, "--baseline-llm", "llm-0", "--no-cache", "-o", folder]
        cost = run(folder, "audit", "stored", *options)
        rows[f"{size * CANDIDATES:,}"] = [*cost, (folder / "report.html").stat().st_size / _MB]
    print_table(["Candidates", "Seconds", "CPU seconds", "Peak MB", "Report MB"], rows)
    skipped = json.loads((folder / "result.json").read_bytes())["skipped"]
    print(f"\nSkipped: {', '.join(sorted({each['audit'] for each in skipped}))}.")


def demo(folder: Path) -> None:
    """`make demo`, twice. Run that once beforehand, or the cold time includes a download."""
    rows = {name: [*run(folder, "audit", *DEMO, "-o", folder)] for name in ("Cold", "Cached")}
    print_table(["Demo", "Seconds", "CPU seconds", "Peak MB"], rows)


def memory(folder: Path) -> None:
    """`score`, on more text: first in longer responses, then in more of them."""
    items, rows = folder / "items.jsonl", {}
    for size, repeats in ((2000, 1), (2000, 10), (20_000, 1), (100_000, 1)):
        write_items(items, size, repeats)
        cost = run(folder, "score", "length", "-d", items, "-o", folder / "scored.jsonl")
        name = f"{size * CANDIDATES:,}{', ten times as long' * (repeats > 1)}"
        rows[name] = [items.stat().st_size / _MB, cost.peak_mb]
    print_table(["Candidates", "File MB", "Peak MB"], rows, ratio=False)


def main() -> None:
    benchmarks = {"analysis": analysis, "demo": demo, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", nargs="?", choices=benchmarks, default="analysis")
    chosen = benchmarks[parser.parse_args().benchmark]
    with tempfile.TemporaryDirectory() as folder:
        chosen(Path(folder))


if __name__ == "__main__":
    main()
