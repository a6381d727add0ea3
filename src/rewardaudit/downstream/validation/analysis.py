"""Each metric against the outcome, and what a reader must know before believing it."""

from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np

from rewardaudit.downstream.validation.record import (
    Figure,
    Level,
    Predictor,
    Sweep,
    ValidationRecord,
)
from rewardaudit.downstream.validation.study import Study
from rewardaudit.downstream.validation.tables import quoted
from rewardaudit.errors import DataError
from rewardaudit.items import LARGEST_NUMBER
from rewardaudit.plurals import counted
from rewardaudit.stats import prediction
from rewardaudit.stats.discoveries import significant
from rewardaudit.stats.extremes import standardised_quantiles
from rewardaudit.stats.prediction import FEWEST_MODELS, varies

_QUANTILES = [step / 10 for step in range(11)]
_FEWEST_TESTED = 5
"""Of four models, one order in twelve is perfect by luck."""
_MANY_MODELS = 30


def analyse(study: Study) -> ValidationRecord:
    _check_sizes(study)
    unmatched = list(_unmatched(study))
    if len(study.outcomes) < FEWEST_MODELS:
        problem = (
            f"Metrics and an outcome are both known for {counted(len(study.outcomes), 'model')}. "
            f"A correlation needs {FEWEST_MODELS}, and says little with fewer than 10."
        )
        raise DataError(" ".join([problem, *unmatched]))
    if not varies(study.outcomes_of(study.frame.index)):
        raise DataError(
            f'"{study.outcome}" is {study.outcomes.iloc[0]:g} for every model, so there is nothing '
            "to predict. Choose another --outcome."
        )
    found = [_predictor(study, metric) for metric in study.tried]
    found.sort(key=lambda each: (each.p is None, each.p, -abs(each.pearson.value or 0)))
    _give_verdicts(study, found)
    swept = [_sweep(study, name, columns) for name, columns in study.categories.items()]
    return ValidationRecord(
        outcome=study.outcome,
        outcomes=study.outcomes.to_dict(),
        summary=_summary(study, found),
        metrics=found,
        sweeps=[sweep for sweep, _ in swept if sweep],
        unmatched={
            "without_outcome": study.without_outcome,
            "without_metrics": study.without_metrics,
        },
        notes=[
            *unmatched,
            *_cautions(len(study.outcomes), found),
            *(note for _, note in swept if note),
            *study.notes,
        ],
    )


def _check_sizes(study: Study) -> None:
    columns = {str(name): values for name, values in study.frame.items()}
    for name, values in (columns | {study.outcome: study.outcomes}).items():
        for model, value in values[values.abs() > LARGEST_NUMBER].items():
            raise DataError(
                f'"{name}" is {value:g} for "{model}", beyond the limit of ±{LARGEST_NUMBER:g}. '
                "Correct it, or leave it empty."
            )


def _predictor(study: Study, metric: str) -> Predictor:
    values = study.frame[metric].dropna()
    x, y = values.to_numpy(), study.outcomes_of(values.index)
    known = {"metric": metric, "n": len(x), "values": values.to_dict()}
    why_not = None
    if len(x) < FEWEST_MODELS:
        why_not = f"Known for fewer than {FEWEST_MODELS} models"
    elif not varies(x):
        why_not = "The same for every model, so it can predict nothing"
    elif not varies(y):
        why_not = "Known only for models that have the same outcome"
    if why_not:
        return Predictor(**known, verdict="undefined", note=why_not)
    r = prediction.pearson(x, y)
    error, error_of_mean = map(Figure.of, prediction.leave_one_out(x, y))
    return Predictor(
        **known,
        verdict="inconclusive",
        pearson=Figure.of(r),
        r_squared=Figure.of(prediction.squared(r)),
        spearman=Figure.of(prediction.spearman(x, y)),
        error=error,
        error_of_mean=error_of_mean,
        p=prediction.p_value(r.value, len(x)),
    )


def _give_verdicts(study: Study, found: list[Predictor]) -> None:
    p_values = {each.metric: each.p for each in found if each.p is not None}
    survivors = significant(p_values) if p_values else set()
    for each in found:
        if each.metric not in survivors:
            continue
        x, y = np.array(list(each.values.values())), study.outcomes_of(each.values)
        if each.n < _FEWEST_TESTED:
            each.note = f"Significant, but no test is trusted on fewer than {_FEWEST_TESTED} models"
        elif (each.error.value or 0) >= (each.error_of_mean.value or 0):
            each.note = "Significant, but no better than the mean for a model that is left out"
        elif prediction.rests_on_one(x, y):
            each.note = "Significant, but over half of the correlation comes from one model"
        else:
            each.verdict = "predicts"
            if (each.pearson.value or 0) < 0:
                each.note = "Predicts in reverse, a higher value going with a lower outcome"


def _summary(study: Study, found: list[Predictor]) -> str:
    over = f'"{study.outcome}" over {counted(len(study.outcomes), "model")}'
    if good := [each.metric for each in found if each.verdict == "predicts"]:
        verb = "predicts" if len(good) == 1 else "predict"
        tested = counted(sum(each.p is not None for each in found), "metric")
        return f"Of {tested}, {len(good)} {verb} {over}: {quoted(good, 3)}."
    return (
        f"Inconclusive: no metric is shown to predict {over}, which is not to say that none does."
    )


def _sweep(study: Study, name: str, columns: list[str]) -> tuple[Sweep | None, str | None]:
    """A model that lacks a category would seem strong if that is its weakest, so it is left out."""
    frame = study.frame[columns].dropna()
    y = study.outcomes_of(frame.index)
    if len(frame) >= FEWEST_MODELS:
        frame = frame[[each for each in columns if varies(frame[each].to_numpy())]]
    if len(frame) < FEWEST_MODELS or len(frame.columns) < 2 or not varies(y):
        return None, (
            f"No quantile sweep of {name}: it needs 2 categories that vary, and {FEWEST_MODELS} "
            "models that have them all and differ in outcome."
        )
    quantiles = standardised_quantiles(frame.to_numpy().T, _QUANTILES).round(9)
    levels = [
        Level(quantile=q, pearson=Figure.of(prediction.pearson(x, y)) if np.ptp(x) else Figure())
        for q, x in zip(_QUANTILES, quantiles, strict=True)
    ]
    left_out = [each for each in study.frame.index if each not in frame.index]
    left_out += [each for each in columns if each not in frame.columns]
    note = f"Left out of the sweep of {name}, as incomplete or constant: {quoted(left_out)}."
    sweep = Sweep(name=name, categories=list(frame.columns), n=len(frame), levels=levels)
    return sweep, note if left_out else None


def _unmatched(study: Study) -> Iterator[str]:
    if study.without_outcome:
        yield f"Left out for lack of an outcome: {quoted(study.without_outcome)}."
    if study.without_metrics:
        yield f"Left out for lack of metrics: {quoted(study.without_metrics)}."
    for name in study.without_outcome:
        prefixed = [e for e in study.without_metrics if name.endswith(e) or e.endswith(name)]
        if near := prefixed or get_close_matches(name, study.without_metrics, n=1):
            yield f'If "{name}" is "{near[0]}", give them one name.'
            break


def _cautions(models: int, found: list[Predictor]) -> Iterator[str]:
    tested = [each for each in found if each.p is not None]
    chance = prediction.reached_by_chance(models)
    if models == FEWEST_MODELS:
        yield (
            "Three models say almost nothing: every interval runs from -1 to 1, and each "
            "leave-one-out line goes through just two points. Add models."
        )
    elif models < _MANY_MODELS:
        yield (
            f"With {models} models, one unrelated metric in twenty reaches a correlation of "
            f"±{chance:.2f} by chance."
        )
    if len(tested) > 1:
        yield (
            f"{len(tested)} metrics were tried on {models} models, so the best looks better than "
            "it is, even in its leave-one-out error. Verdicts allow for the number tried; "
            "intervals do not. Name a metric beforehand with --metric, or confirm it on new models."
        )
    if partial := [each.metric for each in tested if each.n < models]:
        yield f"Known for only some models, so not comparable with the rest: {quoted(partial)}."
    for reason in dict.fromkeys(each.note for each in found if each.note):
        yield f"{reason}: {quoted([each.metric for each in found if each.note == reason])}."
