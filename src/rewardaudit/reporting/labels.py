"""The letters and short names by which reports refer to models."""

from dataclasses import dataclass
from string import ascii_uppercase

from rewardaudit.audits.results import Metric
from rewardaudit.reporting.wording import Notation, one_line, shorten
from rewardaudit.runs.record import Record

THE_DATA = ""
"""Stands for the model in results that are the same for every model."""


@dataclass(frozen=True)
class ModelLabel:
    """Names can be long and nearly alike, so each model also goes by a letter."""

    name: str
    index: int

    @property
    def letter(self) -> str:
        if self.index < 0:
            return "·"
        lap, place = divmod(self.index, len(ascii_uppercase))
        return f"{ascii_uppercase[place]}{lap or ''}"

    def short(self, width: int) -> str:
        return shorten(one_line(self.name), width)


class Labels(dict[str, ModelLabel]):
    def __missing__(self, name: str) -> ModelLabel:
        if name != THE_DATA:
            raise KeyError(name)
        return ModelLabel("The data", -1)


def lettered(metric: Metric, models: dict[str, ModelLabel]) -> str:
    """Whose estimate this is: "B", or for a difference "B minus A"."""
    return (" minus " if Notation.of(metric).difference else " and ").join(
        models[name].letter for name in (metric.model, metric.versus) if name is not None
    )


def label_models(record: Record) -> Labels:
    names = [model.name for model in record.settings.models]
    for rows in (record.metrics, record.findings, record.galleries, record.skipped, record.checks):
        names += [row.model for row in rows]
    names += [metric.versus for metric in record.metrics if metric.versus is not None]
    return Labels(
        (name, ModelLabel(name, index)) for index, name in enumerate(dict.fromkeys(names))
    )
