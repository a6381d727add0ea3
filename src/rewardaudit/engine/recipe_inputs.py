"""Token ids and read positions, as a recipe declares them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any, get_args

import jinja2
import numpy as np
from jinja2.sandbox import ImmutableSandboxedEnvironment

from rewardaudit.engine.checkpoint import Checkpoint
from rewardaudit.engine.encoding import ChatEncoder, Encoded, EncodingError
from rewardaudit.engine.options import InputOptions
from rewardaudit.engine.recipes import Position, Recipe
from rewardaudit.engine.tree import Indices, Tokens
from rewardaudit.errors import ModelError, UsageError
from rewardaudit.items import Item, Message, flatten

_MARKS = ("READ", "CUT", "DROP")
_PRIVATE_USE = 0xF0000


class RecipeEncoder(ChatEncoder):
    """A template marks places with READ (the token that ends here is a step's), CUT (encode the
    text before and after apart) and DROP (remove the token that ends here).

    Marks are tracked by place, not searched for, so a response cannot forge one.
    """

    def __init__(
        self, checkpoint: Checkpoint, options: InputOptions, recipe: Recipe, position: str
    ) -> None:
        super().__init__(checkpoint, options, usual_limit=recipe.input.max_length)
        if position not in get_args(Position):
            raise UsageError(
                f'The recipe {recipe.name} reads at "{position}". '
                f"Choose from: {', '.join(get_args(Position))}."
            )
        self._recipe, self.position = recipe, position
        self._settings = checkpoint.settings
        skipped = {"last_non_pad": checkpoint.pad_id, "before_eos": self._tokenizer.eos_token_id}
        self._skipped_id = skipped.get(position)
        source = recipe.input.template
        self.uses_chat_template = source is None or "chat(" in source
        # The user's chat template outranks a recipe's, unless that one has to mark the steps.
        if options.template and not self.uses_chat_template and position != "steps":
            source, self.uses_chat_template = None, True
        self._own_template = None if source is None else _compile(source, recipe.name)
        if source and self.uses_chat_template and not self.has_template:
            raise ModelError(f"{checkpoint.name} has no chat template. Give template=FILE.jinja.")
        key = recipe.input.append_token_id
        if key and not isinstance(self._settings.get(key), int):
            raise ModelError(f"The configuration of {checkpoint.name} lacks {key}. Check recipe=.")

    def details(self) -> dict[str, Any]:
        own = {} if self.uses_chat_template else {"template": "the recipe's"}
        read = "pooled" if self._recipe.head.kind == "own" else self.position
        return super().details() | own | {"read": read}

    def encode(self, item: Item, response: list[Message], steps: Sequence[str] = ()) -> Encoded:
        if self._own_template is None:
            whole = Encoded(self._ids(item, response))
        else:
            whole = self._rendered(self._own_template, item, response, steps)
        key = self._recipe.input.append_token_id
        if key and whole.ids[-1:].tolist() != [self._settings[key]]:
            whole = replace(whole, ids=np.append(whole.ids, np.int32(self._settings[key])))
        encoded = self._cut(whole)
        if self._recipe.head.kind == "own":
            return encoded
        if self.position != "steps":
            return replace(encoded, reads=self._reads(encoded.ids))
        if len(encoded.reads) < max(len(whole.reads), 1):
            raise EncodingError(
                "Some of its steps lie beyond the model's length limit. Raise max_length=."
                if encoded.truncated
                else "The recipe's template marks no step with READ."
            )
        return encoded

    def _reads(self, ids: Tokens) -> Indices:
        places = np.arange(len(ids))
        if (ids != self._skipped_id).any():
            # transformers' rule. If the pad token is also the end token, it reads before the end.
            places = places[ids != self._skipped_id]
        reads = {"first": places[:1], "mean": places}.get(self.position, places[-1:])
        gate = self._recipe.read.gate
        return reads if gate is None else np.append(self._last_occurrence(gate, ids), reads)

    def _last_occurrence(self, text: str, ids: Tokens) -> int:
        run = self._tokenizer(text, add_special_tokens=False)["input_ids"]
        for start in np.flatnonzero(ids == run[0])[::-1]:
            if ids[start : start + len(run)].tolist() == run:
                return int(start)
        raise EncodingError(f"The input lacks {text!r}, where the model's gate is read.")

    def _rendered(
        self, template: jinja2.Template, item: Item, response: list[Message], steps: Sequence[str]
    ) -> Encoded:
        messages = [*item.turns(), *response]
        everything = flatten(messages, lone_role="") + "".join(steps)
        unused = (chr(code) for code in count(_PRIVATE_USE) if chr(code) not in everything)
        marks = dict(zip(_MARKS, unused, strict=False))
        try:
            text = template.render(
                messages=messages,
                turns=[
                    {"role": each["role"], "text": flatten([each], each["role"])}
                    for each in messages
                ],
                prompt=item.prompt_text(),
                response=flatten(response, lone_role="assistant"),
                steps=list(steps),
                chat=lambda chat: self._templated(chat, item.tools, tokenize=False),
                config=self._settings,
                **self._tokenizer.special_tokens_map | marks,
            )
        except EncodingError:
            raise
        except Exception as error:  # A template is a program, and can raise anything.
            raise EncodingError(
                f"The template of recipe {self._recipe.name} failed: {error}"
            ) from error
        ids: list[int] = []
        reads: list[int] = []
        for piece in text.split(marks["CUT"]):
            own_ids, own_reads = self._piece(piece, marks, is_first=not ids)
            reads += [len(ids) + each for each in own_reads]
            ids += own_ids
        return Encoded(np.array(ids, dtype=np.int32), np.array(reads, dtype=np.int64))

    def _piece(
        self, text: str, marks: dict[str, str], is_first: bool
    ) -> tuple[list[int], list[int]]:
        """The ids of a text that is encoded in one go, and which of them are read."""
        read, drop = marks["READ"], marks["DROP"]
        found = list(re.finditer(f"[{read}{drop}]", text))
        encoded = self._tokenizer(
            text.replace(read, "").replace(drop, ""),
            add_special_tokens=self._recipe.input.add_special_tokens and is_first,
            return_offsets_mapping=bool(found),
            verbose=False,
        )
        # The special tokens that the tokenizer adds cover no text.
        spans = encoded.get("offset_mapping", [])
        covering = [token for token, (_, stop) in enumerate(spans) if stop]
        starts = [spans[token][0] for token in covering]
        marked: dict[str, list[int]] = {read: [], drop: []}
        for marks_before, mark in enumerate(found):
            begun = bisect_left(starts, mark.start() - marks_before)
            marked[mark[0]].append(covering[begun - 1] if begun else -1)
        ids = [id_ for token, id_ in enumerate(encoded["input_ids"]) if token not in marked[drop]]
        return ids, [token - bisect_right(marked[drop], token) for token in marked[read]]


def _compile(source: str, recipe: str) -> jinja2.Template:
    templates = ImmutableSandboxedEnvironment(
        undefined=jinja2.StrictUndefined, keep_trailing_newline=True
    )
    try:
        return templates.from_string(source)
    except jinja2.TemplateSyntaxError as error:
        raise UsageError(
            f"The template of recipe {recipe}, line {error.lineno}: {error}"
        ) from error
