"""A policy that runs in this process."""

from collections.abc import Iterator, Sequence

from pydantic import PositiveInt

from rewardaudit.cache import Cache
from rewardaudit.downstream.sampling.policies import Decoding, Draw, Named, Policy
from rewardaudit.engine.checkpoint import SavedCheckpoint
from rewardaudit.engine.generation import Generator, ReplyEncoder
from rewardaudit.engine.options import InputOptions, RunOptions
from rewardaudit.engine.sampling import steady_budget
from rewardaudit.llm.chat_messages import Reply
from rewardaudit.models.spec import Spec
from rewardaudit.work import Meter


class _Options(Named, RunOptions):
    template: str | None = None
    max_length: PositiveInt | None = None


class LocalPolicy(Policy):
    def __init__(self, spec: Spec, decoding: Decoding, cache: Cache) -> None:
        options = spec.read_options(_Options)
        super().__init__(options.name or spec.target, decoding)
        checkpoint = SavedCheckpoint(spec.target, options, generates=True)
        reading = InputOptions(template=options.template, max_length=options.max_length)
        self._encoder = ReplyEncoder(checkpoint, reading)
        budget = steady_budget(options.token_budget, checkpoint)
        self._generator = Generator(checkpoint, self._encoder, cache, budget, float(decoding.top_p))

    def _replies(self, draws: Sequence[Draw], meter: Meter) -> Iterator[tuple[int, Reply]]:
        requests = [self._decoding.request(draw) for draw in draws]
        for index, reply in self._generator.complete(requests, meter):
            yield index, reply._replace(tokens=())

    def notes(self) -> list[str]:
        if self._encoder.has_template:
            return []
        return [f"{self.name} has no chat template, so it continued each prompt as plain text."]

    def release(self) -> None:
        self._generator.release()
