"""What the local models share: encode each request, run the engine, turn outputs into scores."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from rewardaudit.engine.encoding import ChatEncoder, Encoded, EncodingError, PairEncoder
from rewardaudit.engine.engine import Engine, Output
from rewardaudit.engine.heads import Raw
from rewardaudit.engine.options import InputOptions, RunOptions
from rewardaudit.hashing import hash64
from rewardaudit.items import Item, Message
from rewardaudit.models.base import NO_TEXT, Options, Request, Score, Scorer
from rewardaudit.models.examination import Check, Examination
from rewardaudit.work import Meter

_PLAIN_TEMPLATE = Check(
    key="template",
    outcome="warn",
    summary='The tokenizer has no chat template, so the "plain" fallback was used: the prompt, '
    "a blank line, the response and the end token.",
    advice="Scores mean little unless the model was trained on that form. If it was not, give "
    "its chat template with template=FILE.jinja.",
)


class LocalOptions(Options, RunOptions, InputOptions):
    """The options that every local model takes."""


class LocalScorer(Scorer):
    def __init__(
        self,
        spec: str,
        options: Options,
        encoder: ChatEncoder | PairEncoder,
        engines: Sequence[Engine],
    ) -> None:
        super().__init__(spec, options)
        self._encoder = encoder
        self._engines = engines

    @abstractmethod
    def _encode(self, item: Item, response: list[Message]) -> Encoded: ...

    @abstractmethod
    def _reward(self, raws: Sequence[Raw]) -> float:
        """From one sequence's output under each engine."""

    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        prepared = [self._prepare(request) for request in requests]
        sequences = [each for each in prepared if isinstance(each, Encoded)]
        stages = len(self._engines)
        by_engine = [
            engine.run(sequences, meter.part(index / stages, (index + 1) / stages))
            for index, engine in enumerate(self._engines)
        ]
        scored = map(self._finish, sequences, zip(*by_engine, strict=True))
        return [next(scored) if isinstance(each, Encoded) else each for each in prepared]

    def details(self) -> dict[str, Any]:
        return super().details() | self._engines[0].details() | self._encoder.details()

    def examine(self, items: Sequence[Item]) -> Examination:
        plain = isinstance(self._encoder, ChatEncoder) and not self._encoder.has_template
        return Examination(checks=[_PLAIN_TEMPLATE] if plain else [])

    def release(self) -> None:
        for engine in self._engines:
            engine.release()

    def _prepare(self, request: Request) -> Encoded | Score:
        response = request.candidate.turns(self.view)
        if response is None:
            return NO_TEXT
        try:
            return self._encode(request.item, response)
        except EncodingError as error:
            return Score.failure(str(error))

    def _finish(self, sequence: Encoded, outputs: Sequence[Output]) -> Score:
        for output in outputs:
            if output.error:
                return Score.failure(output.error)
        return Score.of(self._reward([output.raw for output in outputs]))._replace(
            cached=all(output.cached for output in outputs),
            truncated=sequence.truncated,
            input_hash=hash64(*sequence.as_bytes()),
        )
