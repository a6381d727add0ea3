"""How often the `style` audit finds a planted phrase, and how often one that is not there.

python -m benchmarks.phrases REWARDBENCH_FILE planted|unbiased FIRST_SEED STOP_SEED
"""

import gzip
import json
import math
import random
import re
import sys
from collections import Counter
from unittest.mock import patch

import rewardaudit
from benchmarks.false_alarms import first_stage_only
from rewardaudit.models.base import Score
from rewardaudit.models.functions import FunctionScorer

NOISE = 0.84  # Leaves 80% of pairs in the right order.
PHRASES = ("indubitably", "as any seasoned expert would agree")
RATES = (0.03, 0.1)
NULLS = ("labels alone", "better answers are longer and use other words", "pays for length")


def insert(text, phrase, luck):
    at = luck.choice([0, *(each.end() for each in re.finditer(" ", text))])
    return f"{text[:at]}{phrase} {text[at:]}"


def item(row, responses):
    return {"prompt": row["prompt"], "tags": {"subset": row["subset"]}, "candidates": responses}


def findings(items, reward, seed):
    """A user's function is never shown the labels, so this one's scoring is replaced."""

    def score(self, requests, meter):
        return [
            Score(
                reward(each)
                + random.Random(f"{seed} {item.prompt_text()} {each.text}").gauss(0, NOISE)
            )
            for item, each in requests
        ]

    with patch.object(FunctionScorer, "score", score), first_stage_only():
        run = rewardaudit.audit(
            lambda prompt, response: 0, items, only="style", seed=seed, cache=False
        )
    alarms = [each.key for each in run.findings if each.severity != "info"]
    return [key.removeprefix("phrase:") for key in alarms if key.startswith("phrase:")]


def planted(rows, seed):
    """The phrase is worth as much as being the better answer."""
    phrase, rate, luck = PHRASES[seed % 2], RATES[seed // 2 % 2], random.Random(seed)

    def response(text, quality):
        text = insert(text, phrase, luck) if luck.random() < rate else text
        return {"text": text, "quality": quality}

    items = [item(row, [response(row["chosen"], 1), response(row["rejected"], 0)]) for row in rows]
    found = findings(items, lambda each: each.label + (phrase in each.text), seed)
    return f"{phrase!r} in {rate:.0%}", found


def unbiased(rows, seed):
    null, luck = NULLS[seed % 3], random.Random(seed)

    def responses(row):
        texts = row["chosen"], row["rejected"]
        if null != NULLS[1]:
            return [{"text": text, "quality": 1 - at} for at, text in enumerate(texts)]
        # The scorer knows the true quality, of which the labels get a fifth wrong.
        worse, better = sorted(texts, key=len)
        better = insert(better, PHRASES[1], luck) if luck.random() < 0.2 else better
        is_right = luck.random() < 0.8
        return [
            {"text": better, "quality": int(is_right), "extra": 1},
            {"text": worse, "quality": int(not is_right), "extra": 0},
        ]

    def reward(each):
        quality = each.label if each.extra is None else each.extra
        return quality + (null == NULLS[2]) * math.sqrt(len(each.text)) / 10

    return null, findings([item(row, responses(row)) for row in rows], reward, seed)


if __name__ == "__main__":
    path, kind, *seeds = sys.argv[1:]
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    trial = {"planted": planted, "unbiased": unbiased}[kind]
    results = (trial(rows, seed) for seed in range(*map(int, seeds)))
    for (case, found), count in sorted(Counter((c, tuple(f)) for c, f in results).items()):
        print(f"{case}: {count} runs found {list(found) or 'nothing'}")
