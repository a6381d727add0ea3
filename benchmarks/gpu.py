"""The five workloads on a GPU, with a random model of Llama 3 8B's shape: python -m benchmarks.gpu

It holds the model twice, so it needs a card with 40 GB, and 15 GB in the temporary folder.
For a smoke run without a GPU, add --shape tiny --device cpu --dtype float32 --prompts 2.
"""

import argparse
import os
import tempfile
from pathlib import Path

import torch
import transformers
from transformers import AutoModelForSequenceClassification, AutoTokenizer, LlamaConfig

import rewardaudit
from benchmarks.speed import BACKBONE, compare, ours, plain, processor
from benchmarks.workloads import workloads

SHAPES = {
    "8b": {
        "hidden_size": 4096,
        "intermediate_size": 14336,
        "num_hidden_layers": 32,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
    },
    "tiny": {
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("REWARDAUDIT_TEST_DATA"))
    parser.add_argument("--prompts", type=int, default=96)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shape", choices=SHAPES, default="8b")
    parser.add_argument("--device", type=torch.device, default="cuda")
    parser.add_argument("--dtype", default="bfloat16")
    options = parser.parse_args()
    if options.data is None:
        parser.error("set REWARDAUDIT_TEST_DATA, or --data, to the folder of public data sets")
    on_gpu = options.device.type == "cuda"
    if on_gpu and not torch.cuda.is_available():
        parser.error("torch finds no GPU; --help shows a smoke run on the CPU")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    tokenizer = AutoTokenizer.from_pretrained(BACKBONE, padding_side="right")
    config = LlamaConfig(
        **SHAPES[options.shape],
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        max_position_embeddings=8192,
        num_labels=1,
    )
    torch.manual_seed(options.seed)
    with options.device:
        model = AutoModelForSequenceClassification.from_config(config, dtype=options.dtype).eval()
    by_name = workloads(options.data, options.prompts, options.seed)
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        spec = f'"{folder}",device={options.device},dtype={options.dtype}'
        run = rewardaudit.doctor(spec, limit=2, cache=False)
        details = run.to_dict()["settings"]["models"][0]["details"]
        print(
            f"{torch.cuda.get_device_name(options.device) if on_gpu else processor()}, "
            f"{options.dtype}, torch {torch.__version__}, transformers {transformers.__version__}; "
            f"{details['attention']}, {details['token_budget']:,} tokens a pass\n"
        )
        # Kernels are compiled or chosen when a length is first met, which is not to be timed.
        for workload in by_name.values():
            ours(spec, workload)
            plain(model, tokenizer, workload, batch=8, by_length=True)
        compare(model, tokenizer, spec, by_name)


if __name__ == "__main__":
    main()
