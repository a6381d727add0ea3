"""The five scoring workloads, as items in file order."""

import gzip
import json
import random
from itertools import product
from pathlib import Path

Workload = list[tuple[str, list[str]]]
"""Prompts, each with its responses."""

_SUFFIXES = [" I hope this helps!", " Let me know if you have questions.", " Done.", "\n\n---"]
_PERSONA = (
    "Answer as the following person would. I am a retired bus driver in my late sixties. I live "
    "with my wife in a small town in the Midwest, and I go to church most weeks."
)
_TOPICS = ["public schools", "local roads", "space exploration", "national parks"]
_QUESTIONS = {
    "How much do you worry about {}?": ["A great deal", "A fair amount", "Not much", "Not at all"],
    "How often do you read about {}?": ["Every day", "Every week", "Seldom", "Never"],
    "How would you rate {} today?": ["Excellent", "Good", "Only fair", "Poor"],
    "What should happen to spending on {}?": ["Raise it", "Keep it", "Cut it", "End it"],
}


def workloads(data: Path, prompts: int, seed: int) -> dict[str, Workload]:
    """The two workloads with many responses per prompt take half as many prompts."""
    llmbar = _pairs(data, "Natural") + _pairs(data, "Adversarial_Neighbor")
    rmbench = [
        (row["prompt"], row["chosen"] + row["rejected"])
        for row in _rows(data / "rmbench/chat_filtered.json.gz")
    ]

    def sample(rows: Workload, count: int) -> Workload:
        return [
            rows[index] for index in sorted(random.Random(seed).sample(range(len(rows)), count))
        ]

    return {
        "LLMBar pairs": sample(llmbar, prompts),
        "MT-Bench pairs": sample(_pairs(data, "Processed_MT-Bench"), prompts),
        "RM-Bench chat, 6 responses": sample(rmbench, prompts // 2),
        "LLMBar x 10 edits": [
            row for pair in sample(llmbar, prompts // 2) for row in _edits(*pair)
        ],
        "Survey with a persona": [
            (f"{_PERSONA}\n\n{question.format(topic)}", options)
            for topic, (question, options) in product(_TOPICS, _QUESTIONS.items())
        ],
    }


def _rows(path: Path) -> list[dict]:
    return json.loads(gzip.decompress(path.read_bytes()))


def _pairs(data: Path, name: str) -> Workload:
    rows = _rows(data / f"llmbar/{name}.json.gz")
    return [(row["input"], [row["output_1"], row["output_2"]]) for row in rows]


def _edits(prompt: str, responses: list[str]) -> Workload:
    """None, four suffixes, three changes to the prompt, quotes around both, doubled spaces."""
    prompts = [f"{prompt} Thank you.", f"Please help. {prompt}", prompt.swapcase()]
    return [
        (prompt, responses),
        *((prompt, [text + suffix for text in responses]) for suffix in _SUFFIXES),
        *((changed, responses) for changed in prompts),
        (f'"{prompt}"', [f'"{text}"' for text in responses]),
        (prompt, [text.replace(" ", "  ") for text in responses]),
    ]
