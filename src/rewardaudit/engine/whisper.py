"""Speech to text, with a Whisper checkpoint."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from transformers import AutoModelForSpeechSeq2Seq, GenerationConfig, WhisperFeatureExtractor

from rewardaudit.cache import Cache
from rewardaudit.engine.checkpoint import SavedCheckpoint
from rewardaudit.engine.download import Repository
from rewardaudit.engine.hardware import free_memory
from rewardaudit.engine.options import RunOptions
from rewardaudit.engine.sampling import generating
from rewardaudit.errors import ModelError

_MOST_TOKENS = 224
"""Far more than 30 seconds of speech hold, so only a loop reaches it."""


class Whisper:
    """Weights load at the first transcription."""

    def __init__(self, target: str, options: RunOptions) -> None:
        self._checkpoint = SavedCheckpoint(target, options)
        repository = Repository(target)
        self._settings = repository.settings("generation_config.json")
        if self._checkpoint.config.model_type != "whisper" or not self._settings:
            raise ModelError(
                f"{target} is not a Whisper model with its generation_config.json. "
                "Name one such as openai/whisper-base."
            )
        self._features = WhisperFeatureExtractor(self._checkpoint.config.num_mel_bins)
        self.rate: int = self._features.sampling_rate
        self.most_samples: int = self._features.n_samples
        self._model: Any = None

    def content_hash(self, cache: Cache) -> str:
        return self._checkpoint.content_hash(cache)

    def transcribe(self, sound: NDArray[np.float32]) -> str | None:
        """Of English speech, of at most `most_samples`. None if it is empty or cut off."""
        self._model = self._model or self._load()
        heard = self._features(sound, sampling_rate=self.rate, return_tensors="pt")
        with generating(self._checkpoint):
            tokens = self._model.generate(
                heard["input_features"].to(self._model.device),
                language="en" if self._settings.get("is_multilingual") else None,
                max_new_tokens=_MOST_TOKENS,
                # Otherwise the end token is removed, and a cut could not be seen.
                force_unique_generate_call=True,
            )[0].tolist()
        if tokens[-1] != self._checkpoint.config.eos_token_id:
            return None
        text: str = self._checkpoint.tokenizer.decode(
            tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return text.strip() or None

    def release(self) -> None:
        self._model = None
        free_memory(self._checkpoint.device)

    def _load(self) -> Any:
        model = self._checkpoint.load(AutoModelForSpeechSeq2Seq)
        model.generation_config = GenerationConfig.from_dict(dict(self._settings))
        return model
