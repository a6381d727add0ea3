"""Text to speech, with a Piper voice."""

import re
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from piper import PiperVoice, SynthesisConfig
from scipy.signal import resample_poly

from rewardaudit.cache import Cache
from rewardaudit.errors import ModelError, cause_of
from rewardaudit.home import expanded

_VOICES = "rhasspy/piper-voices"
_NAME = re.compile(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)")
# Markdown would be read out, and Piper takes what is in double brackets for phonemes.
_UNSPOKEN = re.compile(r"\*\*|`|\[(?=\[)")
_PAUSE_SECONDS = 0.3


class Voice:
    """An ONNX file with its JSON file beside it, or the name of one of Piper's own voices."""

    def __init__(self, target: str) -> None:
        self._name = target
        self._files = [_find(target, suffix) for suffix in ("", ".json")]
        self._voice: PiperVoice | None = None

    def content_hash(self, cache: Cache) -> str:
        return "".join(map(cache.file_hash, self._files))

    def say(self, text: str, pace: float, rate: int) -> NDArray[np.float32]:
        """Samples at this rate, the same each time. A higher `pace` takes longer."""
        voice = self._voice = self._voice or self._load()
        own_rate = voice.config.sample_rate
        # Piper's noise cannot be seeded.
        settings = SynthesisConfig(length_scale=pace, noise_scale=0, noise_w_scale=0)
        sentences = [
            np.pad(each.audio_float_array, (0, int(_PAUSE_SECONDS * own_rate)))
            for each in voice.synthesize(_UNSPOKEN.sub("", text), settings)
        ]
        if not sentences:
            return np.empty(0, dtype=np.float32)
        return np.asarray(resample_poly(np.concatenate(sentences), rate, own_rate), np.float32)

    def release(self) -> None:
        self._voice = None

    def _load(self) -> PiperVoice:
        try:
            return PiperVoice.load(self._files[0], self._files[1])
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ModelError(
                f"Cannot read the voice {self._name}: {error}. Download it again."
            ) from error


def _find(target: str, suffix: str) -> Path:
    if (path := expanded(target + suffix)).is_file():
        return path
    if not (name := _NAME.fullmatch(target)):
        raise ModelError(
            f"{path} is not a file. Give voice= a Piper .onnx file with its .onnx.json beside it, "
            "or a name such as en_US-ljspeech-medium."
        )
    locale, language, speaker, quality = name.groups()
    file = f"{language}/{locale}/{speaker}/{quality}/{target}.onnx{suffix}"
    try:
        return Path(hf_hub_download(_VOICES, file))
    except Exception as error:  # The client's own errors, its HTTP library's, and the disk's.
        raise ModelError(
            f"The voice {target} cannot be fetched from {_VOICES} on the Hugging Face Hub: "
            f"{cause_of(error)}. Check the name and your connection."
        ) from error
