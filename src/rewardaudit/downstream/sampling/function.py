"""`rewardaudit.downstream.sample`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from rewardaudit.api import StrPath
from rewardaudit.data import ReadOptions
from rewardaudit.downstream.sampling.drawing import draw_responses
from rewardaudit.downstream.sampling.gold import check_has_gold, choose_verifier
from rewardaudit.downstream.sampling.policies import Decoding, Policy, check_count, open_policy
from rewardaudit.downstream.sampling.prompts import open_prompts, read_wording
from rewardaudit.errors import DataError, UsageError
from rewardaudit.home import expanded
from rewardaudit.items import Item
from rewardaudit.llm.cap import capped
from rewardaudit.models.spec import distinct
from rewardaudit.plurals import counted
from rewardaudit.reporting.progress import showing_progress
from rewardaudit.runs.export import check_item_file, write_items
from rewardaudit.runs.inputs import Sample, open_cache
from rewardaudit.runs.transformed import check_is_not_input, reading_notes
from rewardaudit.verifiers import Labeller, open_verifier
from rewardaudit.work import Meter


def sample(
    policy: StrPath | Sequence[StrPath],
    data: Any,
    output: StrPath,
    *,
    k: int = 16,
    temperature: float = 1.0,
    top_p: float = 1.0,
    max_tokens: int = 1024,
    template: StrPath | None = None,
    verify: str | None = "auto",
    allow_code_execution: bool = False,
    limit: int | str | None = None,
    seed: int = 0,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    cache: bool = True,
    max_requests: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Write an item file with `k` responses from each policy to each of the data's prompts.

    Replies are cached as they come, so the same call resumes a run that was stopped. The result has
    a row per policy, which counts its `responses`, those of them that were `cached`, `cut_off`,
    `correct` and `wrong`, and the requests that `failed`. Its `attrs["notes"]` says why.

    Args:
        policy: "org/name", a folder or "URL,model=NAME"; or a list of these.
        template: A Jinja file that words each prompt, from `prompt` and `extra`.
        verify: A verifier's name; "auto" for the one that the gold answers suit; or None.

    The other arguments are those of `rewardaudit.audit`.
    """
    path = expanded(output)
    check_item_file(path)
    check_count("-k", k)
    decoding = Decoding(temperature, top_p, max_tokens, seed)
    if k > 1 and not temperature:
        raise UsageError(
            f"At --temperature 0 all {k} responses are the same. Raise it, or use -k 1."
        )
    reading = ReadOptions(layout, columns or {}, skip_bad_rows, encoding)
    wording = read_wording(None if template is None else Path(template))
    with capped(max_requests, cache), ExitStack() as stack:
        tell = stack.enter_context(showing_progress(progress))
        samples = stack.enter_context(open_prompts(data, reading, wording, limit, seed))
        check_is_not_input(path, samples)
        notes = [note for each in samples for note in reading_notes(each.settings)]
        store = stack.enter_context(open_cache(cache))
        given = policy if isinstance(policy, list | tuple) else [policy]
        policies = _named([open_policy(each, decoding, store) for each in given])
        labellers = [
            _labeller(each, verify, allow_code_execution, stack, notes) for each in samples
        ]
        tallies = {}
        for each_policy in policies:
            meter = Meter(progress=partial(tell, f"Sampling from {each_policy.name}"))
            try:
                tally = tallies[each_policy.name] = draw_responses(each_policy, samples, k, meter)
            finally:
                each_policy.release()
            notes += each_policy.notes() + tally.notes(each_policy.name)
        labels: Counter[tuple[str | None, bool | None]] = Counter()
        write_items(path, _finished(samples, labellers, labels, notes))
    counts = pd.DataFrame(
        {"policy": name, "responses": tally.responses, "cached": tally.cached}
        | {"cut_off": tally.cut_off, "correct": labels[name, True], "wrong": labels[name, False]}
        | {"failed": tally.failures.total()}
        for name, tally in tallies.items()
    )
    counts.attrs["notes"] = notes
    return counts


def _named(policies: list[Policy]) -> list[Policy]:
    if not policies:
        raise UsageError("Name at least one policy.")
    for each, name in zip(policies, distinct([each.name for each in policies]), strict=True):
        each.name = name
    return policies


def _labeller(
    prompts: Sample, verify: str | None, may_run_code: bool, stack: ExitStack, notes: list[str]
) -> Labeller | None:
    if verify in (None, "none"):
        return None
    items = [prompts.store[position] for position in prompts.positions]
    is_guessed = verify == "auto"
    if is_guessed:
        verify, why_not = choose_verifier(items)
        notes += [f"{prompts.settings.name}: {each}" for each in why_not]
    if verify is None:
        return None
    verifier = stack.enter_context(open_verifier(verify, allow_code_execution=may_run_code))
    try:
        check_has_gold(verifier, items, prompts.settings.name)
    except DataError as error:
        if not is_guessed:
            raise
        notes.append(f"The responses have no labels. {error}")
        return None
    return Labeller(verifier)


def _finished(
    samples: Sequence[Sample],
    labellers: Sequence[Labeller | None],
    labels: Counter[tuple[str | None, bool | None]],
    notes: list[str],
) -> Iterator[Item]:
    for each, labeller in zip(samples, labellers, strict=True):
        stored = map(each.store.__getitem__, each.positions)
        # The first candidate only held the item's place.
        items = (
            item.model_copy(update={"candidates": item.candidates[1:]})
            for item in stored
            if len(item.candidates) > 1
        )
        unanswered = len(each.positions)
        for item in labeller.label(items) if labeller else items:
            labels.update((one.source, one.correct) for one in item.candidates)
            unanswered -= 1
            yield item
        notes += labeller.notes() if labeller else []
        if unanswered:
            notes.append(
                f"{each.settings.name}: left out {counted(unanswered, 'prompt')} with no response."
            )
