"""Time the engine against plain transformers on five workloads: python -m benchmarks.speed"""

import argparse
import os
import platform
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import rewardaudit
from benchmarks.workloads import Workload, workloads
from rewardaudit.engine.rate import matmul_rate

BACKBONE = "HuggingFaceTB/SmolLM2-135M-Instruct"
_RATIOS = ("{:.2f}x", "{:.2f}x", "{:.0%}")


class Timing(NamedTuple):
    seconds: float
    tokens: int
    scores: np.ndarray


@torch.inference_mode()
def plain(model: Any, tokenizer: Any, workload: Workload, batch: int, by_length: bool) -> Timing:
    """Padded batches through transformers' default attention. The time includes tokenising."""
    start = time.perf_counter()
    chats = [
        [{"role": "user", "content": prompt}, {"role": "assistant", "content": response}]
        for prompt, responses in workload
        for response in responses
    ]
    ids = tokenizer.apply_chat_template(chats, return_dict=False)
    order = np.argsort([len(each) for each in ids]) if by_length else np.arange(len(ids))
    scores, tokens = np.empty(len(ids)), 0
    for first in range(0, len(ids), batch):
        rows = order[first : first + batch]
        inputs = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt")
        scores[rows] = model(**inputs.to(model.device), use_cache=False).logits[:, 0].tolist()
        tokens += inputs["input_ids"].numel()
    return Timing(time.perf_counter() - start, tokens, scores)


def ours(spec: str, workload: Workload) -> Timing:
    """With an empty cache. The time includes tokenising and writing the cache."""
    items = [
        {"prompt": prompt, "candidates": [{"text": text} for text in responses]}
        for prompt, responses in workload
    ]
    with tempfile.TemporaryDirectory() as cache:
        os.environ["REWARDAUDIT_CACHE"] = cache
        run = rewardaudit.score(spec, items)
    work = run.to_dict()["work"]
    return Timing(work["seconds"], work["tokens_computed"], run.scores["score"].to_numpy())


def processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor()


def operations_per_token(model: Any) -> int:
    embeddings = model.get_input_embeddings().weight.numel()
    return 2 * (model.num_parameters() - embeddings)


def best_rate(model: Any) -> float:
    """By the faster library. Measured anew beside each timing, as a shared machine's drifts."""
    matmul_rate.cache_clear()
    is_fused = (model.device.type, model.dtype) == ("cpu", torch.float32)
    return matmul_rate(model.device, model.dtype, is_fused, seconds=3)


def compare(model: Any, tokenizer: Any, spec: str, by_name: dict[str, Workload]) -> None:
    print("| Workload | Sequences | Tokens: padded / unpadded / tree ", end="")
    print("| Seconds: batches of 8 / batch 1 / sorted / tree | vs 8 | vs best ", end="")
    print("| Share of the rate | Largest gap |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    ratios, rates = [], []
    for name, workload in by_name.items():
        padded = plain(model, tokenizer, workload, batch=8, by_length=False)
        single = plain(model, tokenizer, workload, batch=1, by_length=False)
        ordered = plain(model, tokenizer, workload, batch=8, by_length=True)
        tree = ours(spec, workload)
        best = min(single.seconds, ordered.seconds)
        rates.append(best_rate(model))
        share = tree.tokens * operations_per_token(model) / tree.seconds / rates[-1]
        ratios.append((padded.seconds / tree.seconds, best / tree.seconds, share))
        cells = [
            name,
            str(len(tree.scores)),
            " / ".join(f"{each.tokens:,}" for each in (padded, single, tree)),
            " / ".join(f"{each.seconds:.1f}" for each in (padded, single, ordered, tree)),
            *map(str.format, _RATIOS, ratios[-1]),
            f"{np.abs(tree.scores - single.scores).max():.0e}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    means = map(str.format, _RATIOS, map(geometric_mean, zip(*ratios, strict=True)))
    print(f"| **Geometric mean** | | | | **{'** | **'.join(means)}** | |")
    print(f"\nMatrix multiplication: {min(rates) / 1e9:,.0f} to {max(rates) / 1e9:,.0f} GFLOPS.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("REWARDAUDIT_TEST_DATA"))
    parser.add_argument("--prompts", type=int, default=16)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="float32")
    options = parser.parse_args()
    if options.data is None:
        parser.error("set REWARDAUDIT_TEST_DATA, or --data, to the folder of public data sets")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    # The head is random, which changes neither the work nor the check that the scores agree.
    torch.manual_seed(options.seed)
    model = AutoModelForSequenceClassification.from_pretrained(
        BACKBONE, num_labels=1, dtype=options.dtype, device_map=options.device
    )
    tokenizer = AutoTokenizer.from_pretrained(BACKBONE, padding_side="right")
    print(
        f"{processor()}, {torch.get_num_threads()} threads, {options.device}, {options.dtype}, "
        f"torch {torch.__version__}, transformers {transformers.__version__}\n"
    )
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        plain(model, tokenizer, [("Warm up. " * 50, ["Done."] * 8)], batch=8, by_length=False)
        spec = f'"{folder}",device={options.device},dtype={options.dtype}'
        compare(model, tokenizer, spec, workloads(options.data, options.prompts, options.seed))


if __name__ == "__main__":
    main()
