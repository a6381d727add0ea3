"""From a head's raw outputs to one number."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from rewardaudit.engine.heads import Raw
from rewardaudit.engine.recipe_heads import GATED_OUTPUT
from rewardaudit.engine.recipes import Output
from rewardaudit.errors import ModelError
from rewardaudit.stats.arrays import Floats

_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "none": np.asarray,
    "sigmoid": expit,
    "softmax": lambda raw: softmax(raw, axis=1),
}


class Reduction:
    """An activation, then a weighted sum over the outputs."""

    def __init__(
        self, model: str, output: Output, labels: Sequence[str], asked: str | None
    ) -> None:
        self._output = output
        self._labels = labels
        self._choice = asked or output.reduce or ("0" if len(labels) == 1 else "")
        weights = _weights(self._choice, labels)
        if weights is None:
            listed = ", ".join(f"{index} ({label})" for index, label in enumerate(labels))
            raise ModelError(
                f"{model} has these outputs: {listed}. Say how they make a reward: reduce=INDEX, "
                "reduce=LABEL, reduce=mean, reduce=sum, or a weight for each, with spaces between."
            )
        self._weights = weights * output.scale

    def details(self) -> dict[str, Any]:
        return {"activation": self._output.activation, "reduce": self._choice}

    def _activated(self, raw: Raw) -> Floats:
        """A row per position read, and a column per output."""
        rows: Floats = _ACTIVATIONS[self._output.activation](
            np.reshape(raw, (-1, len(self._labels)))
        )
        return rows

    def components(self, raw: Raw) -> dict[str, float] | None:
        """The outputs at a single position, if there are several."""
        outputs = dict(zip(self._labels, self._activated(raw)[0].tolist(), strict=True))
        outputs.pop(GATED_OUTPUT, None)
        return outputs if len(outputs) > 1 else None

    def values(self, raw: Raw) -> list[float]:
        """One for each position read."""
        return list(map(float, self._activated(raw) @ self._weights))


def _weights(choice: str, labels: Sequence[str]) -> Floats | None:
    indices = list(map(str, range(len(labels))))
    for names in (indices, list(labels)):
        if choice in names:
            return np.array([name == choice for name in names], dtype=float)
    if choice in ("mean", "sum"):
        return np.full(len(labels), 1 / len(labels) if choice == "mean" else 1.0)
    try:
        weights = np.array(choice.split(), dtype=float)
    except ValueError:
        return None
    return weights if len(weights) == len(labels) > 1 and np.isfinite(weights).all() else None
