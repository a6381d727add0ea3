"""A model with a fitted correction subtracted from its scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rewardaudit.calibration.correction import Term, total
from rewardaudit.calibration.file import CalibrationFile, read_calibration
from rewardaudit.costs import Cost, Forecast
from rewardaudit.errors import UsageError
from rewardaudit.features import FEATURES, Feature, measure_all, select_features, stored_feature
from rewardaudit.features.custom import PREFIX
from rewardaudit.hashing import digest, hash64
from rewardaudit.home import expanded
from rewardaudit.items import Item
from rewardaudit.models.base import Model, Options, Request, Score, Scorer
from rewardaudit.models.consent import refusal
from rewardaudit.models.context import Context
from rewardaudit.models.examination import Examination
from rewardaudit.models.spec import Spec
from rewardaudit.work import Meter


class CalibratedOptions(Options):
    """Any other option is the corrected model's, and so is `view`."""

    trust: bool = False
    base: Any = None
    """Another route to the corrected model."""
    feature: Any = None
    """Functions, or their specs, in place of the file's features of the same names."""


@dataclass(frozen=True, repr=False, eq=False)
class Fitted:
    """A correction that is still in memory, with the things that it was fitted to."""

    _file: CalibrationFile
    _base: Any
    _features: Sequence[Feature]


class Calibrated(Scorer):
    def __init__(
        self,
        spec: str,
        name: str | None,
        base: Scorer,
        terms: Sequence[Term],
        features: Sequence[Feature],
    ) -> None:
        super().__init__(spec, Options(name=name, view=base.view))
        self._base, self._terms, self._features = base, terms, features
        self.comparable = base.comparable
        self.reads_text = base.reads_text
        self.is_baseline = base.is_baseline
        self.squashed_by_design = base.squashed_by_design

    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        scores = self._base.score(requests, meter)
        if not self._terms:
            return scores
        return list(map(_corrected, scores, self._amounts(requests)))

    def estimate(self, inputs: Sequence[Request], forecast: Forecast) -> list[Cost]:
        return self._base.estimate(inputs, forecast)

    def details(self) -> dict[str, Any]:
        correction = digest(*(term.model_dump_json() for term in self._terms)).hex()
        base = {"spec": self._base.spec} | self._base.details()
        return {"correction": correction, "base": base}

    def examine(self, items: Sequence[Item]) -> Examination:
        return self._base.examine(items)

    def release(self) -> None:
        self._base.release()

    def _amounts(self, requests: Sequence[Request]) -> list[float | Score]:
        """What to subtract from each score, or why that cannot be told."""
        try:
            values = measure_all(self._features, [each.candidate for each in requests])
        except UsageError as error:  # A user's feature failed, perhaps on one response alone.
            if len(requests) == 1:
                return [Score.failure(str(error))]
            return [amount for each in requests for amount in self._amounts([each])]
        prompts = np.zeros(len(requests))
        if any(term.prompt_rate for term in self._terms):
            prompts[:] = [len(each.item.prompt_text()) for each in requests]
        amounts: list[float | Score] = total(self._terms, values, prompts).tolist()
        for name, column in values.items():
            lacking = Score(None, "missing", f'The correction needs the feature "{name}".')
            for row in np.flatnonzero(np.isnan(column)):
                amounts[row] = lacking
        return amounts


def _corrected(score: Score, amount: float | Score) -> Score:
    if score.value is None:
        return score
    if isinstance(amount, Score):
        return amount
    # Steps are dropped, since analysis would aggregate them without the correction.
    return Score.of(score.value - amount)._replace(
        cached=score.cached,
        truncated=score.truncated,
        input_hash=score.input_hash and hash64(repr(score.input_hash), repr(amount)),
        rationale=score.rationale,
    )


def build(spec: Spec, context: Context) -> list[Model]:
    path = expanded(spec.target)
    place = str(path.resolve())
    if place in context.enclosing:
        raise UsageError(f"{path} is its own base. Calibrate the original model again.")
    file = read_calibration(path)
    own = {
        name: value
        for name, value in spec.options.items()
        if name in CalibratedOptions.model_fields and name != "view"
    }
    passed_on = {name: value for name, value in spec.options.items() if name not in own}
    if "model" in passed_on:
        raise UsageError(f"{path} takes no model=. Name another route with base=.")
    options = replace(spec, options=own).read_options(CalibratedOptions)
    # What the user typed has their consent. What a file says cannot give itself any.
    typed = replace(context, enclosing=(*context.enclosing, place))
    filed = typed
    if not options.trust and context.untrusted is None:
        filed = replace(typed, untrusted=spec.target)
    if options.base is not None:
        base = _base(options.base, passed_on, typed)
    elif file.base is not None:
        base = _base(file.base, passed_on, filed)
    else:
        raise UsageError(
            f"{path} was fitted to a Python object, which a file cannot name. Say where that "
            f"model is, as in {path},base=python:FILE.py:FUNCTION or {path},base=FOLDER."
        )
    given = _given_features(options.feature, file, typed)
    features = [given.get(name) or _feature(name, file, filed, path) for name in file.features]
    return [Calibrated(spec.text, options.name, base, file.terms, features)]


def from_fitted(fitted: Fitted, context: Context) -> Model:
    base = _base(fitted._base, {}, context)
    name = f"{base.name}, calibrated"
    return Calibrated(name, None, base, fitted._file.terms, fitted._features)


def only_scorer(models: Sequence[Model]) -> Scorer:
    model, *others = models
    if others:
        raise UsageError(
            "A calibration corrects one model. If the data holds several, use stored:NAME."
        )
    if not isinstance(model, Scorer):
        raise UsageError(
            f"{model.name} only compares two responses, so it has no score to correct. Use a "
            "judge with mode=direct. To rank LLMs by its verdicts with length controlled, run "
            '"rewardaudit audit --only winrates".'
        )
    return model


def _base(given: Any, options: Mapping[str, Any], context: Context) -> Scorer:
    if isinstance(given, str | Mapping):
        given = {**({"model": given} if isinstance(given, str) else given), **options}
    elif options:
        raise UsageError(f"{min(options)}= cannot be passed on to a base that is a Python object.")
    return only_scorer(context.resolve(given, context))


def _given_features(given: Any, file: CalibrationFile, context: Context) -> dict[str, Feature]:
    if given is None:
        return {}
    if context.untrusted is not None:
        raise refusal(context.untrusted, f"would run the code of {given}")
    features = {each.name: each for each in select_features(given)}
    if unused := features.keys() - file.features.keys():
        raise UsageError(
            f'The correction uses no feature named "{min(unused)}" '
            f"(it uses: {', '.join(file.features) or 'none'}). Check feature=."
        )
    return features


def _feature(name: str, file: CalibrationFile, context: Context, path: Path) -> Feature:
    spec = file.features[name]
    if spec is None:
        raise UsageError(
            f'{path} was fitted to the function "{name}", which a file cannot name. Say where it '
            f"is, as in {path},feature=python:FILE.py:{name}."
        )
    if not spec.startswith(PREFIX):
        return FEATURES.get(name) or stored_feature(name)
    if context.untrusted is not None:
        raise refusal(context.untrusted, f"would run the code of {spec}")
    return replace(select_features(spec)[0], name=name)
