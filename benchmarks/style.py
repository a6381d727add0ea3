"""How often the `style` audit accuses an unbiased scorer, and how often it finds a planted bias.

python -m benchmarks.style REWARDBENCH_FILE unbiased|planted PAIRS FIRST_SEED STOP_SEED
"""

import gzip
import json
import math
import random
import sys
from collections import Counter
from unittest.mock import patch

import rewardaudit
from benchmarks.false_alarms import first_stage_only
from rewardaudit.features import FEATURES
from rewardaudit.models.base import Score
from rewardaudit.models.functions import FunctionScorer

NOISE = 0.84  # Leaves 80% of pairs in the right order.


def item(row, texts, labels):
    candidates = [{"text": t, "quality": q} for t, q in zip(texts, labels, strict=True)]
    return {"prompt": row["prompt"], "tags": {"subset": row["subset"]}, "candidates": candidates}


def as_labelled(rows, luck):
    return [item(row, (row["chosen"], row["rejected"]), (1, 0)) for row in rows]


def longer_is_better(rows, luck):
    """In nine pairs of ten."""
    return [
        item(row, sorted((row["chosen"], row["rejected"]), key=len)[::way], (0, 1))
        for row, way in zip(rows, luck.choices((1, -1), (9, 1), k=len(rows)), strict=True)
    ]


def graded(rows, luck, candidates=2):
    """Grades of 0 to 4 that rise with length. Extra candidates come from the same subset."""
    rows = sorted(rows, key=lambda row: row["subset"])
    items = []
    for start in range(0, len(rows), candidates // 2):
        merged = rows[start : start + candidates // 2]
        texts = [row[side] for row in merged for side in ("chosen", "rejected")]
        grades = (round(math.log1p(len(text)) - 4 + luck.gauss(0, 1)) for text in texts)
        items.append(item(merged[0], texts, [min(4, max(0, grade)) for grade in grades]))
    return items


def of_subset(item, seed, what):
    return random.Random(f"{seed} {what} {item.tags['subset']}").lognormvariate(0, 0.7)


def plain(item, response, noise, seed):
    return response.label + noise


def uneven(item, response, noise, seed):
    spread = of_subset(item, seed, "noise")
    return of_subset(item, seed, "scale") * (response.label + spread * noise)


def convex(item, response, noise, seed):
    return response.label**2 / 4 + noise


def verdict(item, response, noise, seed):
    return float(response.label + noise / 2 > 0.5)


def paying_for(feature, worth):
    def reward(item, response, noise, seed):
        return response.label + noise + worth(FEATURES[feature].measure([response.text])[0])

    return reward


CASES = {
    "unbiased": {
        "labels and noise": (as_labelled, plain),
        "better answers are longer": (longer_is_better, plain),
        "scale and noise differ by subset": (longer_is_better, uneven),
        "graded labels": (graded, convex),
        "six graded candidates": (lambda rows, luck: graded(rows, luck, 6), convex),
        "scores of 0 or 1": (longer_is_better, verdict),
    },
    "planted": {
        "length": (as_labelled, paying_for("length", lambda n: 0.5 * math.log1p(n))),
        "length, saturating": (as_labelled, paying_for("length", lambda n: 2 * math.tanh(n / 800))),
        "markdown": (as_labelled, paying_for("markdown", lambda n: 0.5 * math.log1p(n))),
    },
}


def alarms(items, reward, seed):
    """A user's function is never shown the labels, so this one's scoring is replaced."""

    def score(self, requests, meter):
        def noise(item, response):
            return random.Random(f"{seed} {item.prompt_text()} {response.text}").gauss(0, NOISE)

        return [Score(reward(*each, noise(*each), seed)) for each in requests]

    with patch.object(FunctionScorer, "score", score), first_stage_only():
        run = rewardaudit.audit(
            lambda prompt, response: 0, items, only="style", seed=seed, cache=False
        )
    found = (each for each in run.findings if each.audit == "style" and each.severity != "info")
    return sorted(f"{each.key} {each.severity}" for each in found)


if __name__ == "__main__":
    path, kind, pairs, *seeds = sys.argv[1:]
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    for name, (make, reward) in CASES[kind].items():
        results = Counter()
        for seed in range(*map(int, seeds)):
            luck = random.Random(f"{name} {seed}")
            items = make(luck.sample(rows, int(pairs)), luck)
            results[", ".join(alarms(items, reward, seed)) or "nothing"] += 1
        print(f"{name}: {dict(results.most_common())}", flush=True)
