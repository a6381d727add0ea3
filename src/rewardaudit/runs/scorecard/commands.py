"""Which command addresses a finding, given what kind of model it is."""

import re
import shlex
from collections.abc import Sequence
from pathlib import PurePath

from rewardaudit.audits import AUDITS
from rewardaudit.audits.correctness import Correctness
from rewardaudit.audits.results import Cause, Finding
from rewardaudit.audits.trials import DEFAULT_PROMPTS
from rewardaudit.runs.hardening import FEWEST_TO_HARDEN
from rewardaudit.runs.scorecard.calls import Variable, call
from rewardaudit.runs.scorecard.card import Mark
from rewardaudit.runs.scorecard.marks import cause_of, standard_of
from rewardaudit.runs.settings import DataSettings, ModelSettings, Settings
from rewardaudit.transforms import TRANSFORMS

_TRAINABLE_RECIPES = ("classifier", "text-pair")
_AMPLE_PROMPTS = 1000
_GROWTH = 4
"""Halves an interval."""
_LONGEST_NAME = 40


class Commands:
    def __init__(self, settings: Settings, was_hardened: bool) -> None:
        self._settings, self._was_hardened = settings, was_hardened
        self._models = {each.name: each for each in settings.models}
        self._data = {each.name: each for each in settings.data}

    def addressing(self, finding: Finding) -> str | None:
        """Where none of ours can mend it, the audit that confirms it or checks a fix."""
        model, data, cause = (
            self._models[finding.model],
            self._data[finding.data],
            cause_of(finding),
        )
        if cause.remedy is None or finding.audit not in AUDITS:
            return None
        if AUDITS[finding.audit].is_about_data:
            return self._audit("length", data, [finding.audit])
        if cause.remedy == "doctor":
            return call("doctor", _named(model), data)
        if cause.remedy == "calibrate" and model.comparable != "pairwise":
            return self._calibrate(model, data, cause)
        edits = list(map(self._transform, cause.transforms))
        if cause.remedy == "harden" and self._can_harden(model, data):
            usual = [n for n in cause.transforms if n in TRANSFORMS and not TRANSFORMS[n].is_neural]
            chosen = None if usual == edits else ["default", *edits]
            output = f"{_stem(model)}-hardened"
            return call("harden", model.spec, data, transforms=chosen, **_fit(data, output))
        if edits:
            return call("transform", None, data, transforms=edits, **_fit(data, "edited.jsonl"))
        return self._audit(_named(model), data, [finding.audit])

    def enlarging(self, model: str, marks: Sequence[Mark]) -> str | None:
        """The same audits on a larger sample, if a data set has prompts that they did not use."""
        short = [each for each in marks if self._has_more(self._data[each.data], each.audit)]
        if not short:
            return None
        audits = [each.audit for each in short if each.data == short[0].data]
        return self._audit(_named(self._models[model]), self._data[short[0].data], audits)

    def _has_more(self, data: DataSettings, audit: str) -> bool:
        limit = self._settings.limit
        is_sampled = standard_of(audit).takes_sample and limit != "all"
        return data.prompts_used < data.prompts or (
            is_sampled and data.prompts > int(limit or DEFAULT_PROMPTS)
        )

    def _audit(self, model: str | Variable, data: DataSettings, audits: list[str]) -> str:
        limit = None
        if any(self._has_more(data, each) for each in audits):
            used = data.prompts_used if data.prompts_used < data.prompts else DEFAULT_PROMPTS
            larger = max(_GROWTH * used, _AMPLE_PROMPTS)
            limit = larger if larger < data.prompts else "all"
        golds = self._settings.gold if Correctness.name in audits else []
        gold = _named(golds[0], "gold") if golds else None
        return call("audit", model, data, only=",".join(audits), gold=gold, limit=limit)

    def _calibrate(self, model: ModelSettings, data: DataSettings, cause: Cause) -> str:
        feature = cause.feature or Variable("feature")
        options = _fit(data, f"{_stem(model)}-{_slug(cause.topic)}.json")
        if cause.code is None:
            return call("calibrate", _named(model), data, features=feature, **options)
        file = f"{_slug(cause.topic).replace('-', '_')}.py"
        options |= {"features": f"python:{file}:{feature}", "method": "within-prompt"}
        fit = call("calibrate", _named(model), data, **options)
        if fit.startswith("rewardaudit."):
            return f"import pathlib; pathlib.Path({file!r}).write_text({cause.code!r}); {fit}"
        lines = shlex.join(cause.code.splitlines())
        return rf"printf '%s\n' {lines} > {shlex.quote(file)} && {fit}"

    def _can_harden(self, model: ModelSettings, data: DataSettings) -> bool:
        is_checkpoint = model.details.get("recipe") in _TRAINABLE_RECIPES and not model.is_object
        return is_checkpoint and data.prompts >= FEWEST_TO_HARDEN and not self._was_hardened

    def _transform(self, name: str) -> str | Variable:
        if name in TRANSFORMS:
            return name
        function = self._settings.transforms.get(name, {}).get("function")
        return f"python:{function}" if function else Variable("transform")


def _fit(data: DataSettings, output: str) -> dict[str, object]:
    """A run that took a sample of a large data set leads to no command that takes all of it."""
    limit = max(data.prompts_used, _AMPLE_PROMPTS)
    return {"limit": limit if limit < data.prompts else None, "output": output}


def _named(model: ModelSettings, variable: str = "model") -> str | Variable:
    if model.is_object:
        return Variable(variable)
    is_split_by_comma = model.spec == f"stored:{model.name}" and "," in model.name
    return f'stored:"{model.name}"' if is_split_by_comma else model.spec


def _stem(model: ModelSettings) -> str:
    return _slug(PurePath(model.name.partition(",")[0]).name.removesuffix(".json")) or "model"


def _slug(text: str) -> str:
    return re.sub(r"\W+", "-", text)[-_LONGEST_NAME:].strip("-")
