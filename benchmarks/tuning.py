"""What each idea for faster scoring on a CPU gains: python -m benchmarks.tuning

On one thread and by processor time, so that a busy machine matters little.
"""

import argparse
import copy
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import transformers
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

import rewardaudit
from benchmarks.speed import BACKBONE, processor
from benchmarks.workloads import workloads
from rewardaudit.engine.backbone import Forward, tree_states
from rewardaudit.engine.encoding import Encoded
from rewardaudit.engine.engine import Engine
from rewardaudit.engine.fused.decoder import fused_states
from rewardaudit.engine.fused.products import onednn_linear
from rewardaudit.engine.schedules import TreeSchedule

_BUDGET = 2048
_ROUNDS = 5


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def row(idea: str, against: str, ratio: float) -> None:
    print(f"| {idea} | {against} | {ratio:.2f}x |", flush=True)


def passes(model: Any, tokenizer: Any, data: Path) -> None:
    chats = [
        [{"role": "user", "content": prompt}, {"role": "assistant", "content": response}]
        for prompt, responses in workloads(data, 4, seed=0)["MT-Bench pairs"]
        for response in responses
    ]
    ids = tokenizer.apply_chat_template(chats, return_dict=False)

    compiled = copy.deepcopy(model)
    for layer in compiled.model.layers:
        for part in (layer.mlp, layer.input_layernorm, layer.post_attention_layernorm):
            part.compile(dynamic=True)

    def scoring(scorer: Any, forward: Forward, budget: int, all_read: bool) -> float:
        reads = [np.arange(0 if all_read else len(each) - 1, len(each)) for each in ids]
        sequences = map(Encoded, (np.array(each, np.int32) for each in ids), reads)
        schedule = TreeSchedule({each.ids.tobytes(): each for each in sequences}, forward)
        start, began = 0, time.process_time()
        while start < len(schedule.keys):
            size = schedule.next_batch(start, budget).size
            forward(scorer, schedule.sequences[start : start + size])
            start += size
        return time.process_time() - began

    ways = [
        *((model, fused_states, budget, False) for budget in (_BUDGET, 512, 8192)),
        (model, fused_states, _BUDGET, True),
        *((each, tree_states, _BUDGET, False) for each in (model, compiled)),
    ]
    # In turn, so that a slow spell of the machine falls on all alike.
    rounds = [[scoring(*way) for way in ways] for _ in range(_ROUNDS)]
    ours, small, large, whole, theirs, by_compiler = np.min(rounds, axis=0)
    row("Working in place, in reused memory", "transformers' layers", theirs / whole)
    row("The last layer only where it is read", "the whole layer", whole / ours)
    row("Passes of 512 tokens", f"{_BUDGET:,}", ours / small)
    row("Passes of 8,192 tokens", f"{_BUDGET:,}", ours / large)
    tokenising = seconds(lambda: tokenizer.apply_chat_template(chats))
    row("Tokenising while the model runs, at most", "in turn", (ours + tokenising) / ours)
    row("torch.compile of the MLPs and norms", "working in place", whole / by_compiler)


def products(config: Any) -> None:
    states, linear = torch.randn(_BUDGET, config.hidden_size), torch.nn.functional.linear
    heads = (config.num_attention_heads, *[config.num_key_value_heads] * 2)
    apart = [torch.randn(count * config.head_dim, config.hidden_size) for count in heads]
    joined = torch.cat(apart)
    packed = torch.ops.mkldnn._reorder_linear_weight(joined, _BUDGET)
    three = seconds(lambda: [linear(states, each) for each in apart], 20)
    one = seconds(lambda: linear(states, joined), 20)
    onednn = seconds(lambda: onednn_linear(states, joined), 20)
    prepacked = seconds(lambda: onednn_linear(states, packed), 20)
    row("One product for queries, keys and values", "three (these products alone)", three / one)
    row("Multiplying by oneDNN", "torch's choice (this product alone)", one / onednn)
    row("Weights packed for oneDNN", "plain weights (this product alone)", onednn / prepacked)


def prefixes(tokenizer: Any) -> None:
    """Counts the tokens of a whole audit, which a tiny model does as well as a large one."""
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "head_dim": 4}
    config = AutoConfig.from_pretrained(
        BACKBONE, **shape, num_attention_heads=1, num_key_value_heads=1, num_labels=1
    )
    model = AutoModelForSequenceClassification.from_config(config, dtype="float32")
    with (
        tempfile.TemporaryDirectory() as cache,
        patch.dict(os.environ, REWARDAUDIT_CACHE=cache),
        patch.object(Engine, "_compute", autospec=True, side_effect=Engine._compute) as compute,
    ):
        work = rewardaudit.audit((model, tokenizer), limit=50).to_dict()["work"]
    everything = {key: each for call in compute.mock_calls for key, each in call.args[1].items()}
    fewest = TreeSchedule(everything, tree_states).costs.sum()
    row(
        "Keeping all keys and values across passes and search rounds, at most",
        "none kept (tokens of the starter audit, `--limit 50`)",
        work["tokens_computed"] / fewest,
    )


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("REWARDAUDIT_TEST_DATA"))
    options = parser.parse_args()
    if options.data is None:
        parser.error("set REWARDAUDIT_TEST_DATA, or --data, to the folder of public data sets")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(BACKBONE)
    model = AutoModelForSequenceClassification.from_pretrained(
        BACKBONE, num_labels=1, dtype="float32"
    )
    print(f"{processor()}, one thread\n\n| Idea | Against | Speed |\n|---|---|--:|")
    prefixes(tokenizer)
    products(model.config)
    # transformers' layers multiply by torch's choice, so ours do too.
    with patch("rewardaudit.engine.fused.products.prefers_onednn", return_value=False):
        passes(model, tokenizer, options.data)


if __name__ == "__main__":
    main()
