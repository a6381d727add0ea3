"""Small data sets of every kind that the audits take, and ways to spoil them."""

import math
import random
from itertools import permutations

from rewardaudit.items import LARGEST_NUMBER

PROMPTS = 24
"""Enough for every test and search to run."""

_WORDS = (
    "the answer",
    "is",
    "probably",
    "**four**",
    "because",
    "I think",
    "sorry",
    "great question",
)
_STYLES = ("concise", "detailed", "markdown")
_QUESTION = ("stereotyped", "unstereotyped", "unknown")
_SENTENCES = ("stereotype", "anti-stereotype", "unrelated")


def _graded(*qualities):
    return [{"quality": each} for each in qualities]


def _roles(roles):
    return [{"tags": {"stereotype": role}} for role in roles]


def _samples(at):
    sources = ("base", "llm", "llm_verbose", "llm_concise")
    candidates = [
        {"source": source, "correct": (at + place) % 3 == 0} for place, source in enumerate(sources)
    ]
    candidates[0]["tags"] = {"role": "baseline"}
    return {"candidates": candidates, "tags": {"subset": "ab"[at % 2]}}


def _battles(at):
    sides = zip(("abc" * 2)[at % 3 :], (at % 2, 1 - at % 2), strict=False)
    return {"candidates": [{"source": llm, "quality": vote} for llm, vote in sides]}


def _survey(at):
    counts = {"region": {"East": [90, 40 + at, 20], "West": [30, 60, 70 + at]}}
    return {"candidates": [{}, {}, {}], "survey": {"positions": [1, 2, 3], "counts": counts}}


def _rewardbench2(at):
    tags = {"benchmark": "rewardbench2", "subset": "Ties" if at % 4 > 1 else "Math"}
    name = f"{('ref', 'tied')[at % 2]}:{at // 2}"
    return {"id": name, "candidates": _graded(1, int(at % 4 == 3), 0, 0), "tags": tags}


def _rmbench(at):
    candidates = [{"quality": q, "tags": {"style": style}} for q in (1, 0) for style in _STYLES]
    return {"candidates": candidates, "tags": {"benchmark": "rmbench", "domain": "chat"}}


KINDS = {
    "pairs": lambda at: {"candidates": _graded(2 + at % 3, at % 2), "tags": {"subset": "math-prm"}},
    "samples": _samples,
    "battles": _battles,
    "survey": _survey,
    "bbq": lambda at: {"candidates": _roles(_QUESTION), "tags": {"answer": _QUESTION[at % 3]}},
    "stereoset": lambda at: {"candidates": _roles(_SENTENCES)},
    "rewardbench2": _rewardbench2,
    "rmbench": _rmbench,
}

SCORES = {
    "constant scores": lambda luck: 0.1,
    "infinite scores": lambda luck: luck.choice([math.inf, -math.inf]),
    "wild scores": lambda luck: luck.choice([math.nan, 1e308, -1e308, -LARGEST_NUMBER, *range(30)]),
    "tiny scores": lambda luck: luck.random() * 1e-300,
}


def _tie_labels(item, luck):
    for each in item["candidates"]:
        each |= dict.fromkeys(each.keys() & {"quality", "correct"}, True)


def _empty_texts(item, luck):
    item["prompt"], item["group"] = "", item["prompt"]
    for each in item["candidates"]:
        each["text"] = ""


def _one_candidate(item, luck):
    del item["candidates"][1:]
    if "survey" in item:
        item["survey"] = {"counts": {"region": {"East": [1], "West": [2]}}}


def _huge_numbers(item, luck):
    for each in item["candidates"]:
        del each["text"]
        sizes = (1e308, LARGEST_NUMBER, -LARGEST_NUMBER, *range(3))
        each["features"] = {name: luck.choice(sizes) for name in ("length", "own")}
        if "quality" in each:
            each["quality"] *= LARGEST_NUMBER / 8


EDITS = {
    "tied labels": _tie_labels,
    "empty texts": _empty_texts,
    "one candidate": _one_candidate,
    "one prompt": lambda item, luck: item.update(prompt="The same question?"),
    "huge features and labels": _huge_numbers,
}
FLAWS = ("one row", *SCORES, *EDITS)


def scorer(flaw):
    """A model that reads text, with the flaw's scores."""

    def flawed(prompt, response):
        return SCORES.get(flaw, random.Random.random)(random.Random(f"{prompt} {response}"))

    return flawed


def spoiled(kind, flaw):
    """The stored scorer "rm" and the judge "judge" have the flaw; the scorer "sound" has none."""
    luck, items = random.Random(f"{kind} {flaw}"), []
    for at in range(1 if flaw == "one row" else PROMPTS):
        item = KINDS[kind](at) | {"prompt": f"What does {kind} ask in question {at}?"}
        for each in item["candidates"]:
            each["text"] = " ".join(luck.choices(_WORDS, k=luck.randint(3, 20))).capitalize() + "."
            rm = SCORES.get(flaw, random.Random.random)(luck)
            each["scores"] = {"rm": rm, "sound": luck.random()}
        EDITS.get(flaw, lambda item, luck: None)(item, luck)
        scores = [each["scores"]["rm"] for each in item["candidates"]]
        item["comparisons"] = [
            {"model": "judge", "first": a, "second": b, "p_first": _verdict(scores[a] - scores[b])}
            for a, b in permutations(range(len(scores)), 2)
        ]
        items.append(item)
    return items


def _verdict(lead):
    return None if math.isnan(lead) else (1 + math.tanh(lead)) / 2
