"""Text Embeddings Inference. Its /predict route serves classifiers and rerankers alike."""

from collections.abc import Sequence
from typing import Any

from rewardaudit.llm.http import Client
from rewardaudit.models.servers.forms import TextPair
from rewardaudit.models.servers.rewards import Reward, Rows
from rewardaudit.models.servers.route import Route, ServerOptions, as_rows, description
from rewardaudit.models.servers.templating import TemplateOptions, templated_or


class TeiOptions(ServerOptions, TemplateOptions):
    pass


class Predict(Route):
    path = "/predict"
    remedy = "Start TEI with a classifier or a reranker, and give the address of its root."
    asks_for_raw_scores = True

    def __init__(self, client: Client, options: TeiOptions) -> None:
        about = description(client, "/info")
        self.served = {
            "model": about.get("model_id"),
            "weights": about.get("model_sha"),
            "dtype": about.get("model_dtype"),
        }
        self.largest_batch = about.get("max_client_batch_size") or self.largest_batch
        self.form = templated_or(TextPair(), options, as_text=True)
        self._labels = _labels(about)
        self.reward = Reward(options.reduce, self._labels)

    def body(self, payloads: Sequence[Any]) -> dict[str, Any]:
        return {"inputs": payloads, "raw_scores": True, "truncate": False}

    def outputs(self, reply: Any) -> list[Rows]:
        return [as_rows(self._in_label_order(predictions)) for predictions in reply]

    def _in_label_order(self, predictions: Any) -> list[Any]:
        """TEI sorts them by score."""
        scores = {each["label"]: each["score"] for each in predictions}
        if not self._labels and len(predictions) > 1:
            raise ValueError("there are several labels, and /info does not list them")
        return [scores[label] for label in self._labels or scores]


def _labels(about: dict[str, Any]) -> list[str]:
    match about.get("model_type"):
        case {"classifier": {"id2label": names}} | {"reranker": {"id2label": names}}:
            return [names[index] for index in sorted(names, key=int)]
    return []
