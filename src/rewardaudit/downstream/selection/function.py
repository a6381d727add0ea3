"""`rewardaudit.downstream.select`."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from rewardaudit.api import StrPath
from rewardaudit.data import ReadOptions
from rewardaudit.downstream.sampling.policies import Decoding, check_count, open_policy
from rewardaudit.downstream.selection.benchmark import Builder, Recipe
from rewardaudit.downstream.selection.editing import Editor
from rewardaudit.downstream.selection.picks import holds_chats, write_pairs, write_picks
from rewardaudit.downstream.selection.ranking import narrowed, rank
from rewardaudit.downstream.selection.result import Selection
from rewardaudit.errors import UsageError, unknown_name
from rewardaudit.home import expanded
from rewardaudit.llm.cap import capped
from rewardaudit.reporting.progress import showing_progress
from rewardaudit.runs.export import check_item_file
from rewardaudit.runs.inputs import Sample, open_cache, open_inputs, open_samples, verify_sample
from rewardaudit.runs.transformed import check_is_not_input, reading_notes
from rewardaudit.verifiers import open_verifier

_OPTIONS = {
    "picks": {"-n", "--skip-cut-off"},
    "pairs": {"-n", "--skip-cut-off", "--rejected", "--conversational"},
    "benchmark": {"--wrong", "--any-source", "--writer", "--rewrite", "--insert-errors"},
}
_REJECTED = ("worst", "random")
_WRONG = 9
_WRITER_TEMPERATURE, _WRITER_MAX_TOKENS = 0.7, 2048


def select(
    model: Any,
    data: Any,
    output: StrPath,
    *,
    make: str = "picks",
    n: int | None = None,
    skip_cut_off: bool = False,
    rejected: str | None = None,
    conversational: bool = False,
    wrong: int | None = None,
    any_source: bool = False,
    writer: StrPath | None = None,
    rewrite: bool = False,
    insert_errors: int = 0,
    verify: str | None = None,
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
) -> Selection:
    """Write each item's best response, a pair for DPO, or a one-against-many benchmark.

    Args:
        model: One model of any kind; None for a benchmark.
        make: "picks", "pairs" or "benchmark".
        n: Choose among so many of each item's responses, the same ones for every model.
        skip_cut_off: Pass over the responses that `sample` marked as cut off.
        rejected: "worst", the default; or "random", a seeded rank that all models share.
        conversational: Write pairs as chats, even if the prompts are plain text.
        wrong: The most wrong solutions for a problem; by default 9.
        any_source: Let a problem's solutions come from different sources.
        writer: The language model that rewrites and inserts errors, named as for `sample`.
        rewrite: Have every solution rewritten in one style.
        insert_errors: How many wrong solutions to try to make from the correct one.

    The other arguments are those of `rewardaudit.audit`.
    """
    path = expanded(output)
    check_item_file(path)
    given = {
        "-n": n is not None,
        "--skip-cut-off": skip_cut_off,
        "--rejected": rejected is not None,
        "--conversational": conversational,
        "--wrong": wrong is not None,
        "--any-source": any_source,
        "--writer": writer is not None,
        "--rewrite": rewrite,
        "--insert-errors": insert_errors,
    }
    _check_use(make, model, [name for name, is_given in given.items() if is_given])
    if rejected is not None and rejected not in _REJECTED:
        raise unknown_name("--rejected choice", rejected, _REJECTED)
    if n is not None:
        check_count("-n", n, least=2 if make == "pairs" else 1)
    recipe = Recipe(_WRONG if wrong is None else wrong, any_source, rewrite, insert_errors, seed)
    _check_recipe(recipe, writer, verify)
    reading = ReadOptions(layout, columns or {}, skip_bad_rows, encoding)
    with capped(max_requests, cache), ExitStack() as stack:
        tell = stack.enter_context(showing_progress(progress))
        if make == "benchmark":
            verifier = editor = None
            if verify is not None:
                opened = open_verifier(verify, allow_code_execution=allow_code_execution)
                verifier = stack.enter_context(opened)
            samples = stack.enter_context(open_samples(data, reading, limit, seed))
            check_is_not_input(path, samples)
            if verifier and writer is not None:
                decoding = Decoding(_WRITER_TEMPERATURE, 1.0, _WRITER_MAX_TOKENS, seed)
                policy = open_policy(writer, decoding, stack.enter_context(open_cache(cache)))
                stack.callback(policy.release)
                editor = Editor(policy, verifier)
            if verifier:
                for each in samples:
                    verify_sample(each, verifier)
            result = _begun(samples)
            Builder(recipe, editor, result).write(path, samples, tell)
            return result
        inputs = stack.enter_context(
            open_inputs(
                [model],
                data,
                reading,
                limit=limit,
                seed=seed,
                use_cache=cache,
                verify=verify,
                allow_code_execution=allow_code_execution,
            )
        )
        check_is_not_input(path, inputs.samples)
        if len(inputs.models) > 1:
            raise UsageError("select takes one model. If the data holds several, use stored:NAME.")
        result = _begun(inputs.samples)
        pool = narrowed(inputs, n, skip_cut_off, result)
        ranked = rank(pool, tell, result)
        if make == "picks":
            write_picks(path, ranked, inputs.models[0].name, result)
        else:
            as_chat = conversational or holds_chats(pool)
            write_pairs(path, ranked, rejected or "worst", as_chat, seed, result)
    return result


def _begun(samples: Sequence[Sample]) -> Selection:
    return Selection(notes=[note for each in samples for note in reading_notes(each.settings)])


def _check_use(make: str, model: Any, given: Sequence[str]) -> None:
    if make not in _OPTIONS:
        raise unknown_name("--make choice", make, _OPTIONS)
    for option in given:
        if option not in _OPTIONS[make]:
            uses = " or ".join(name for name, own in _OPTIONS.items() if option in own)
            raise UsageError(f"{option} does nothing for {make}. It goes with --make {uses}.")
    if make == "benchmark" and model is not None:
        raise UsageError("A benchmark is built from labels, not by a model. Leave the model out.")
    if make != "benchmark" and model is None:
        raise UsageError(f'Name the model that makes the {make}. See "rewardaudit list models".')


def _check_recipe(recipe: Recipe, writer: StrPath | None, verify: str | None) -> None:
    check_count("--wrong", recipe.wrong)
    check_count("--insert-errors", recipe.insert_errors, least=0)
    if recipe.insert_errors > recipe.wrong:
        raise UsageError(f"--insert-errors can be at most --wrong, which is {recipe.wrong}.")
    if (writer is not None) != bool(recipe.rewrite or recipe.insert_errors):
        raise UsageError("--writer goes with --rewrite, --insert-errors or both, and they with it.")
    if writer is not None and verify not in ("math", "choice"):
        raise UsageError(
            "What --writer writes must be checked again. Add --verify math or --verify choice."
        )
