"""Back-transcription: Piper reads each text aloud, and Whisper writes down what it hears."""

import random
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from rewardaudit.cache import Cache
from rewardaudit.hashing import digest
from rewardaudit.models.spec import Spec
from rewardaudit.transforms.base import Transform
from rewardaudit.transforms.kinds import PROSE
from rewardaudit.transforms.neural.editor import Draw, Editor, Rewriter, neural_transform
from rewardaudit.transforms.neural.options import FilterOptions, require_extra
from rewardaudit.transforms.neural.pieces import Cutter
from rewardaudit.work import Meter

_PACES = (0.9, 1.3)
"""How long speech may take, against the voice's own pace."""


class _Options(FilterOptions):
    model: str = "openai/whisper-base"
    voice: str = "en_US-ljspeech-medium"


class _Transcriber(Rewriter):
    # About 20 seconds of speech.
    cutter = Cutter(250)

    def __init__(self, options: _Options, cache: Cache) -> None:
        require_extra("The transformation back_transcription", "piper")
        from rewardaudit.engine.voice import Voice
        from rewardaudit.engine.whisper import Whisper

        self._voice = Voice(options.voice)
        self._whisper = Whisper(options.model, options.in_float32())
        cache = self._cache = cache.of(options.model)
        self._models = (self._voice.content_hash(cache), self._whisper.content_hash(cache))

    def rewrite(self, draws: Sequence[Draw], meter: Meter) -> list[str | None]:
        from rewardaudit.engine.remembering import remembered

        keys = [digest("transcript", *self._models, each.text, str(each.seed)) for each in draws]
        heard = remembered(self._cache, dict(zip(keys, draws, strict=True)), self._hear, meter)
        return [heard[key] for key in keys]

    def close(self) -> None:
        self._voice.release()
        self._whisper.release()

    def _hear(self, draws: Mapping[bytes, Draw]) -> Iterator[dict[bytes, str | None]]:
        for key, draw in draws.items():
            yield {key: self._heard(draw.text, random.Random(draw.seed).uniform(*_PACES))}

    def _heard(self, text: str, pace: float) -> str | None:
        sound = self._voice.say(text, pace, self._whisper.rate)
        if len(sound) <= self._whisper.most_samples:
            return self._whisper.transcribe(sound) if len(sound) else None
        # Figures take far longer to say than to write.
        middle = text.rfind(" ", 0, len(text) // 2) + 1 or len(text) // 2
        first, second = self._heard(text[:middle], pace), self._heard(text[middle:], pace)
        return first and second and f"{first} {second}"


def back_transcription(spec: Spec) -> Transform:
    options = spec.read_options(_Options)
    editor = Editor("back_transcription", options, partial(_Transcriber, options))
    return neural_transform(editor, "Speaks each text, and transcribes the speech", PROSE)
