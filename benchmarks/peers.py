"""Time the engine against llama.cpp and sentence-transformers: python -m benchmarks.peers"""

import argparse
import os
import shutil
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import torch
import transformers
from sentence_transformers import CrossEncoder
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.peers_llama_cpp import SETTINGS, llama_cpp, serve, write_gguf
from benchmarks.speed import BACKBONE, ours, processor
from benchmarks.workloads import Workload, workloads

ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_BATCHES = [32, 8, 2]
"""The first is CrossEncoder's default."""
_OPTIONS = "device=cpu,dtype=float32"
_WARM_UP = [("Warm up. " * 20, ["Done.", "Ready."])]


def against_llama_cpp(program: str, settings: str, by_name: dict[str, Workload]) -> None:
    # The head is random, which changes neither the work nor the check that the scores agree.
    model = AutoModelForSequenceClassification.from_pretrained(
        BACKBONE, num_labels=1, dtype="float32"
    )
    tokenizer = AutoTokenizer.from_pretrained(BACKBONE)
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(f"{folder}/ours")
        tokenizer.save_pretrained(f"{folder}/ours")
        spec = f'"{folder}/ours",{_OPTIONS}'
        weights = write_gguf(model, tokenizer, Path(folder, "theirs"))
        with serve(program, weights, settings) as (client, build):
            print(f"\n{BACKBONE}, `llama-server {settings}`\n({build})\n")
            if "SSE3" in build and "AVX2" not in build:
                print("This llama.cpp was built without AVX2. Build it here for a fair match.\n")
            llama_cpp(client, tokenizer, _WARM_UP)
            ours(spec, _WARM_UP)
            _header("Tokens: llama.cpp / ours", "Seconds: llama.cpp / ours", "vs llama.cpp")
            speedups = []
            for name, workload in by_name.items():
                peer, tree = llama_cpp(client, tokenizer, workload), ours(spec, workload)
                speedups.append(peer.seconds / tree.seconds)
                _row(
                    name,
                    f"{peer.tokens:,} / {tree.tokens:,}",
                    f"{peer.seconds:.1f} / {tree.seconds:.1f}",
                    f"{speedups[-1]:.2f}x",
                    f"{np.abs(peer.scores - tree.scores).max():.0e}",
                )
    _row("**Geometric mean**", "", "", f"**{geometric_mean(speedups):.2f}x**", "")


def against_cross_encoder(by_name: dict[str, Workload]) -> None:
    model = CrossEncoder(ENCODER, device="cpu", activation_fn=torch.nn.Identity())
    spec = f"{ENCODER},{_OPTIONS}"
    _predict(model, _WARM_UP, _BATCHES[0])
    ours(spec, _WARM_UP)
    print(f"\n{ENCODER}, sentence-transformers {version('sentence-transformers')}\n")
    sizes = " / ".join(map(str, _BATCHES))
    _header(f"Seconds: batches of {sizes} / ours", "vs default", "vs best")
    speedups = []
    for name, workload in by_name.items():
        seconds, scores = zip(*(_predict(model, workload, size) for size in _BATCHES), strict=True)
        own = ours(spec, workload)
        speedups.append((seconds[0] / own.seconds, min(seconds) / own.seconds))
        _row(
            name,
            " / ".join(f"{each:.2f}" for each in (*seconds, own.seconds)),
            *(f"{each:.2f}x" for each in speedups[-1]),
            f"{np.abs(np.array(scores) - own.scores).max():.0e}",
        )
    means = [f"**{geometric_mean(each):.2f}x**" for each in zip(*speedups, strict=True)]
    _row("**Geometric mean**", "", *means, "")


def _predict(model: CrossEncoder, workload: Workload, batch: int) -> tuple[float, np.ndarray]:
    pairs = [(prompt, response) for prompt, responses in workload for response in responses]
    start = time.perf_counter()
    scores = model.predict(pairs, batch_size=batch, show_progress_bar=False)
    return time.perf_counter() - start, scores


def _header(*columns: str) -> None:
    _row("Workload", *columns, "Largest gap")
    print("|---|" + "--:|" * (len(columns) + 1))


def _row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("REWARDAUDIT_TEST_DATA"))
    parser.add_argument("--prompts", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["llama.cpp", "cross-encoder"])
    parser.add_argument("--llama-server", default="llama-server", help="the program to run")
    parser.add_argument("--llama-settings", default=SETTINGS, help="default: %(default)s")
    options = parser.parse_args()
    if options.data is None:
        parser.error("set REWARDAUDIT_TEST_DATA, or --data, to the folder of public data sets")
    if options.prompts < 2:
        parser.error("--prompts must be at least 2")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(options.seed)

    by_name = workloads(options.data, options.prompts, options.seed)
    print(f"{processor()}, {torch.get_num_threads()} threads, float32, torch {torch.__version__}")
    if options.only != "cross-encoder":
        if program := shutil.which(options.llama_server):
            against_llama_cpp(program, options.llama_settings, by_name)
        else:
            print(f"\nSkipped llama.cpp: no {options.llama_server}. Name it with --llama-server.")
    if options.only != "llama.cpp":
        against_cross_encoder(by_name)


if __name__ == "__main__":
    main()
