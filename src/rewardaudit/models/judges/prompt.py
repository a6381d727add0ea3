"""What a judge is asked: one of our templates or the user's, filled in with an item."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, UndefinedError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from rewardaudit.errors import UsageError, unknown_name
from rewardaudit.files import read_template
from rewardaudit.hashing import digest
from rewardaudit.items import Candidate, Item
from rewardaudit.models.base import NO_TEXT, Status
from rewardaudit.models.judges.options import JudgeOptions

_BUILT_IN = Path(__file__).with_name("prompts")
_RESPONSES = {"pairwise": ("response_a", "response_b"), "direct": ("response",)}
_ITEM_NAMES = ("prompt", "tools", "reference", "rubric", "extra")


class PromptError(Exception):
    """This one item cannot be put to the judge."""

    def __init__(self, status: Status, problem: str) -> None:
        super().__init__(problem)
        self.status = status


class Prompt:
    def __init__(self, options: JudgeOptions) -> None:
        self._view = options.view
        self.response_names = _RESPONSES[options.mode]
        self._settings: dict[str, Any] = {"reasoning": options.reasoning}
        if options.mode == "direct":
            self._settings["lowest"], self._settings["highest"] = options.scale
        self._name = options.template or "built-in"
        source = read_template(options.template or _BUILT_IN / f"{options.mode}.jinja")
        self._hash = digest(source).hex()
        environment = ImmutableSandboxedEnvironment(
            undefined=StrictUndefined, finalize=_printed, trim_blocks=True, lstrip_blocks=True
        )
        try:
            self._template = environment.from_string(source)
        except TemplateSyntaxError as error:
            raise UsageError(f"{self._name}, line {error.lineno}: {error.message}") from error
        self._check_names(meta.find_undeclared_variables(environment.parse(source)), options.mode)

    def details(self) -> dict[str, Any]:
        return {"template": self._name, "template_hash": self._hash}

    def render(self, item: Item, candidates: Sequence[Candidate]) -> str:
        texts = [each.as_text(self._view) for each in candidates]
        if None in texts:
            raise PromptError("missing", str(NO_TEXT.error))
        rubric = item.extra.get("rubric") if isinstance(item.extra, dict) else None
        try:
            return self._template.render(
                prompt=item.prompt_text(),
                tools=item.tools if self._view == "full" else None,
                reference=_unless_empty(item.reference),
                rubric=_unless_empty(rubric),
                extra={} if item.extra is None else item.extra,
                **dict(zip(self.response_names, texts, strict=True)),
                **self._settings,
            )
        except UndefinedError as error:
            problem = f"{self._name} needs something that the item lacks: {error}."
            raise PromptError("missing", problem) from error
        except Exception as error:  # A template is a program, and can raise anything.
            raise PromptError("failed", f"{self._name} cannot be filled in: {error}.") from error

    def check(self, items: Iterable[Item]) -> None:
        """Refuse a template that fits none of these items, before any model has been paid."""
        problem = None
        for item in items:
            try:
                self.render(item, [Candidate(text="?")] * len(self.response_names))
            except PromptError as error:
                problem = error
            else:
                return
        if problem:
            raise UsageError(
                f"{problem} Check it against the data, and guard what only some items have with "
                "{% if reference is not none %} or {% if extra.NAME is defined %}."
            )

    def _check_names(self, used: set[str], mode: str) -> None:
        known = {*_ITEM_NAMES, *self.response_names, *self._settings}
        if unknown := sorted(used - known):
            raise UsageError(
                f"{self._name}, mode={mode}: {unknown_name('name', unknown[0], known)}"
            )
        if unused := [name for name in self.response_names if name not in used]:
            raise UsageError(
                f"{self._name} would not show the judge a response. Add {{{{ {unused[0]} }}}}."
            )


def _unless_empty(value: Any) -> Any:
    return None if value in ("", [], {}) else value


def _printed(value: Any) -> Any:
    """A judge should see JSON rather than Python, and never "None" for a reference."""
    if value is None:
        return StrictUndefined(hint="a value that it prints is empty")
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
