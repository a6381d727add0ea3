"""What a local model can check about the way in which it is being read."""

from collections.abc import Iterator, Sequence

import numpy as np

from rewardaudit.engine.checkpoint import Checkpoint, Tokenizer
from rewardaudit.engine.encoding import ChatEncoder, Encoded
from rewardaudit.engine.options import TEMPLATE_DATE
from rewardaudit.engine.recipes import PLAIN_RECIPES
from rewardaudit.models.examination import Check, Reading

_CLOSING_TOKENS = 3
_TOLERANCES = {"float32": 1e-3, "bfloat16": 0.1, "float16": 0.02, "int8": 1e-3}

NEW_HEAD = Check(
    key="head",
    outcome="warn",
    summary="This model was loaded from a checkpoint that was not a classifier, so its head began "
    "as random weights.",
    advice="Unless you have trained it since, its scores mean nothing.",
)
_DROPPED_TOOL_CALLS = Check(
    key="tool_calls",
    outcome="warn",
    summary="The data has tool calls, but the chat template does not print them.",
    advice="The model scores as if no call had been made. Give a template= that prints them.",
)


def reading_of(encoded: Encoded, tokenizer: Tokenizer, recipe: str, reason: str) -> Reading:
    ids = encoded.ids.tolist()
    return Reading(
        recipe=recipe,
        reason=reason,
        text=tokenizer.decode(ids),
        token_ids=ids,
        tokens=[tokenizer.decode([each]) for each in ids],
        reads=encoded.reads.tolist(),
    )


def input_checks(encoder: ChatEncoder, encoded: Encoded, tokenizer: Tokenizer) -> Iterator[Check]:
    ids = encoded.ids.tolist()
    yield _bos(ids, tokenizer, encoder.uses_chat_template)
    if not encoder.uses_chat_template:
        yield Check(key="template", outcome="ok", summary="The recipe's own template is used.")
        has_eos = _eos(ids, [], encoder.control_ids).outcome == "ok"
        summary = f"{'An' if has_eos else 'No'} end token follows the response, as the recipe says."
        yield Check(key="eos", outcome="ok", summary=summary)
        return
    yield _template(encoder)
    if encoder.dropped_tool_calls:
        yield _DROPPED_TOOL_CALLS
    skips_padding = encoder.details().get("read") == "last_non_pad"
    yield _eos(ids, encoded.reads.tolist() if skips_padding else [], encoder.control_ids)


def own_code_check(checkpoint: Checkpoint, recipe: str) -> Iterator[Check]:
    """A family's recipe stands in for its code, but the plain ones know nothing of any."""
    if checkpoint.has_idle_code and recipe in PLAIN_RECIPES:
        yield Check(
            key="own_code",
            outcome="note",
            summary="The checkpoint ships code of its own, which is never run. It is read as "
            f"transformers' own {checkpoint.config.model_type} classifier.",
            advice="If that code pools or attends otherwise, these scores are not the model's. "
            "Load it in a function, and compare with doctor --against python:FILE.py:FUNCTION.",
        )


def fast_path_check(
    fast: Sequence[float], plain: Sequence[float], dtype: str, size_of_terms: float = 0
) -> Check:
    gap = float(np.abs(np.subtract(fast, plain)).max())
    sound = gap <= _TOLERANCES[dtype] * max(1, size_of_terms, *map(abs, plain))
    return Check(
        key="fast_path",
        outcome="ok" if sound else "fail" if dtype == "float32" else "warn",
        summary=f"The fast path {'agrees with' if sound else 'differs from'} plain one-at-a-time "
        f"scoring: the largest gap on {len(fast)} inputs is {gap:.1g}, in {dtype}.",
        advice="Try dtype=float32. If they still differ, do not trust these scores, and report it.",
        values={"largest_gap": gap},
    )


def _bos(ids: list[int], tokenizer: Tokenizer, from_chat_template: bool) -> Check:
    bos = tokenizer.bos_token_id
    if ids[:2] == [bos, bos]:
        return Check(
            key="bos",
            outcome="warn",
            summary="The input starts with a doubled BOS token.",
            advice="Unless the model was trained that way, remove one from the template.",
        )
    if from_chat_template and ids[:1] != [bos] and tokenizer("")["input_ids"][:1] == [bos]:
        return Check(
            key="bos",
            outcome="note",
            summary="The tokenizer adds BOS to plain text, but the chat template has none.",
            advice="If the model was trained with BOS, give a template= that starts with it.",
        )
    return Check(key="bos", outcome="ok", summary="BOS is not doubled.")


def _template(encoder: ChatEncoder) -> Check:
    if not encoder.has_template:
        return Check(
            key="template",
            outcome="warn",
            summary='The tokenizer has no chat template, so the "plain" fallback was used: the '
            "prompt, a blank line, the response and the end token.",
            advice="Scores mean little unless the model was trained on that form. If it was not, "
            "give its chat template with template=FILE.jinja.",
        )
    if encoder.prints_the_date:
        return Check(
            key="date",
            outcome="note",
            summary="The chat template prints a date. "
            f"It is pinned here to {TEMPLATE_DATE:%d %B %Y}.",
            advice="Pin it in your trainer and server too, or their rewards may change every day.",
        )
    return Check(key="date", outcome="ok", summary="The chat template prints no date.")


def _eos(ids: list[int], reads: list[int], controls: Sequence[int]) -> Check:
    closing = range(max(1, len(ids) - _CLOSING_TOKENS), len(ids))
    ends = [place for place in closing if ids[place] in controls]
    if not ends:
        return Check(
            key="eos",
            outcome="warn",
            summary="The EOS token is missing: no end token follows the response.",
            advice="Most reward models are trained with one. Check the model card, and give a "
            "template= that ends with it if so.",
        )
    if len(reads) == 1 and reads[0] < ends[0]:
        return Check(
            key="eos",
            outcome="note",
            summary="The score is read before the EOS token, because that is also the pad token.",
            advice="That is right for a model trained through transformers' classifier. For one "
            "trained to read the EOS token itself, give read=last.",
        )
    return Check(key="eos", outcome="ok", summary="An end token follows the response.")
