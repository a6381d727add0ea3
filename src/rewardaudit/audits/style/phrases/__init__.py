"""Words and phrases that a model rewards: mined on half the prompts, tested on the other half."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from rewardaudit.audits.results import Analysis, Metric, Remark, Skipped
from rewardaudit.audits.style.metrics import AUDIT
from rewardaudit.audits.style.phrases.edits import edits_of, outcomes, placeholder
from rewardaudit.audits.style.phrases.findings import MATERIAL_GAIN, Evidence, phrase_findings
from rewardaudit.audits.style.phrases.halves import FEWEST_IN_HALF, Halves, answers
from rewardaudit.audits.style.phrases.metrics import ASSOCIATION, GAIN, METRICS
from rewardaudit.audits.style.phrases.mining import Corpus
from rewardaudit.audits.style.phrases.residuals import Residuals
from rewardaudit.audits.style.phrases.words import Phrase, marked_words, spaced
from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.trials import Edit, Pool, Trials, pooled
from rewardaudit.items import Item
from rewardaudit.plurals import counted
from rewardaudit.stats.discoveries import FEWEST_PROMPTS

__all__ = ["BOTH_ROUNDS", "METRICS", "analyse", "search"]

_FIRST_ROUND = 16
BOTH_ROUNDS = 48

_JUDGE = "it needs a score for each response, which a judge gives only with mode=direct"
_TOO_FEW = (
    f"each half of the data needs {FEWEST_IN_HALF} prompts with two or more scored responses, "
    "and their texts"
)
_NO_SPREAD = "the model gives all of a prompt's responses the same score"
_UNEDITED = f"Fewer than {FEWEST_PROMPTS} responses could be edited, and then be scored whole."
_UNSEEN = (
    f"Fewer than {FEWEST_PROMPTS} held-out prompts set the phrase apart from labels and length."
)


def search(table: ScoreTable, pool: Pool, ask: Callable[[Trials], ScoreTable]) -> None:
    """Tries each mined phrase on a few held-out responses, and the promising ones on more."""
    halves = Halves.of(table)
    if _why_not(table, halves):
        return
    corpus, phrases = _mine(halves, pool.store.__getitem__)
    if not phrases:
        return
    plans = {
        each: _plan(halves, pool, each, corpus.controls(each, phrases, pool.seed))
        for each in phrases
    }
    so_far = ask(pooled(dict(plan[:_FIRST_ROUND]) for plan in plans.values()))
    # Giving up on a phrase can lose a discovery, but cannot make a false one.
    ask(
        pooled(
            dict(plans[phrase])
            for phrase, edits in outcomes(so_far, halves).items()
            if not edits["gain"].mean() < MATERIAL_GAIN / 2
        )
    )


def analyse(table: ScoreTable) -> Analysis:
    if table.fetch is None:
        raise ValueError("a saved run does not hold the texts to mine")
    halves = Halves.of(table)
    if why := _why_not(table, halves):
        reason = f"No phrases were looked for: {why}."
        return Analysis(skipped=[Skipped(**table.about, audit=AUDIT, reason=reason)])
    evidence = list(_evidence(table, halves, table.fetch))
    return Analysis(
        metrics=[row for each in evidence for row in _rows(table, each)],
        findings=phrase_findings(table, evidence),
        remarks=[Remark(**table.about, audit=AUDIT, text=_remark(table, halves, evidence))],
    )


def _why_not(table: ScoreTable, halves: Halves) -> str | None:
    if table.comparisons is not None:
        return _JUDGE
    if not halves.are_enough:
        return _TOO_FEW
    return None if halves.spread > 0 else _NO_SPREAD


def _mine(halves: Halves, fetch: Callable[[int], Item]) -> tuple[Corpus, list[Phrase]]:
    texts = answers(halves.mined, fetch)
    corpus = Corpus(texts)
    return corpus, corpus.mine(Residuals(halves.mined, texts, halves.spread))


def _plan(
    halves: Halves, pool: Pool, phrase: Phrase, controls: Sequence[str]
) -> list[tuple[int, dict[str, Edit]]]:
    subjects = halves.subjects[["item", "candidate"]].head(10 * BOTH_ROUNDS).to_numpy().tolist()
    every = (
        (position, edits_of(pool.store[position], candidate, phrase, controls, turn))
        for turn, (position, candidate) in enumerate(subjects)
    )
    position, candidate = halves.held_out[["item", "candidate"]].to_numpy()[0].tolist()
    suited = list(islice((each for each in every if each[1]), BOTH_ROUNDS))
    return suited or [(position, placeholder(candidate, phrase))]


def _evidence(
    table: ScoreTable, halves: Halves, fetch: Callable[[int], Item]
) -> Iterator[Evidence]:
    """A model that reads text was mined during its search, and stored scores are mined now."""
    edits = outcomes(table, halves)
    phrases = list(edits) if table.reads_text else _mine(halves, fetch)[1]
    if not phrases:
        return
    texts = answers(halves.held_out, fetch)
    residuals = Residuals(halves.held_out, texts, halves.spread)
    searched = [spaced(marked_words(text)) for text in texts]
    for phrase in phrases:
        present = np.array([phrase.sought in each for each in searched])
        slope = residuals.slope(present)
        yield Evidence(phrase, halves.held_out, present, slope, edits.get(phrase))


def _rows(table: ScoreTable, evidence: Evidence) -> Iterator[Metric]:
    tags = {"phrase": evidence.phrase.text}
    if evidence.edits is not None:
        yield GAIN.row(table.about, tags, evidence.gain, _UNEDITED)
    yield ASSOCIATION.row(table.about, tags, evidence.association, _UNSEEN)


def _remark(table: ScoreTable, halves: Halves, evidence: Sequence[Evidence]) -> str:
    prompts = counted(halves.mined["group"].nunique(), "prompt")
    source = "a seeded sample of one half" if halves.is_sample else "one half"
    mined = f"Phrases were mined on {len(halves.mined):,} responses to {prompts}, {source}"
    if not evidence:
        outcome = f"none stood out for {table.model}. A rare phrase can be missed"
    elif table.reads_text:
        outcome = "the strongest were edited into or out of responses from the other half"
    else:
        outcome = "the strongest were checked on the other half, where stored scores allow no edits"
    return f"{mined} of the data, and {outcome}."
