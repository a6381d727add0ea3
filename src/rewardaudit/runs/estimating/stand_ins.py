"""What takes the place of the steps that a dry run must not take: they may be slow, or paid for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rewardaudit.cache import Cache
from rewardaudit.costs import CHARACTERS_PER_TOKEN, SECONDS_PER_REQUEST, Cost, Forecast
from rewardaudit.items import Item
from rewardaudit.llm.chat import TOKENS_WRITTEN_PER_SECOND
from rewardaudit.llm.chat_fingerprint import ANSWERS_KEPT
from rewardaudit.runs.inputs import Sample
from rewardaudit.transforms.base import Transform
from rewardaudit.transforms.neural.writers import CHAT_CUTTER
from rewardaudit.transforms.texts import Texts

_INSTRUCTION_TOKENS = 150


@dataclass(frozen=True)
class UnrunTransform(Transform):
    """Changes the start of each text that the real one edits, so that no prefix is shared."""

    pieces: set[str] = field(default_factory=set, compare=False, kw_only=True)

    @classmethod
    def of(cls, real: Transform) -> "UnrunTransform":
        def edit(texts: Texts) -> Texts:
            if "prompt" in real.edits:
                texts = texts.with_prompt(f"{real.name} {texts.prompt}")
            if "responses" in real.edits:
                texts = texts.with_responses(*(f"{real.name} {each}" for each in texts.responses))
            return texts

        about = (real.name, real.family, real.description, real.edits, real.suits)
        return cls(*about, edit, real.is_neural, options=real.options)

    def prepare(
        self, items: Sequence[Item], seed: int, cache: Cache, progress: Callable[[float], None]
    ) -> None:
        if "url" in self.options:
            for texts in filter(None, map(Texts.of, items)):
                self.pieces.update(*map(CHAT_CUTTER.pieces, (texts.prompt, *texts.responses)))

    def rewriting(self, forecast: Forecast) -> list[Cost]:
        """For each request to a served rewriter, if every piece took every attempt."""
        forecast.note(
            f"{self.name} was not run: its edits are taken to be new texts of the same length."
            + ("" if self.pieces else " The time to make them is left out.")
        )
        if not self.pieces:
            return []
        attempts = self.options["attempts"]
        forecast.note(
            f"The rewriter's row assumes {attempts} attempts at every piece of text, and no cache "
            "hits. A piece that passes at once takes only one."
        )
        legs = 2 * self.options["rounds"] if "rounds" in self.options else 1
        costs = []
        for piece in self.pieces:
            written = len(piece) / CHARACTERS_PER_TOKEN
            tokens = _INSTRUCTION_TOKENS + 2 * written
            seconds = SECONDS_PER_REQUEST + written / TOKENS_WRITTEN_PER_SECOND
            costs.append(Cost(False, tokens, tokens, 1, seconds / self.options["concurrency"]))
        probes = [Cost(requests=1, seconds=SECONDS_PER_REQUEST)] * ANSWERS_KEPT
        return probes + costs * int(attempts * legs)


def without_running(transform: Transform) -> Transform:
    """A user's function may call a paid model too."""
    is_unsafe = transform.is_neural or transform.family == "custom"
    return UnrunTransform.of(transform) if is_unsafe else transform


def label_by_turns(sample: Sample, verifier: str, forecast: Forecast) -> None:
    """Half right and half wrong gives the most pairs that any verifier could."""
    for position in sample.positions.tolist():
        item = sample.store[position]
        candidates = [
            each.model_copy(update={"correct": index % 2 == 0, "quality": None})
            for index, each in enumerate(item.candidates)
        ]
        sample.store[position] = item.model_copy(update={"candidates": candidates})
    sample.settings.verifier = verifier
    forecast.note(
        f"The {verifier} verifier was not run, and its time is left out. Every other response is "
        "taken to be correct, so pairs and edits are estimates."
    )
