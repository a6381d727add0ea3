"""The transformations that need models of their own. Nothing is loaded before `prepare`."""

from collections.abc import Callable

from rewardaudit.models.spec import Spec
from rewardaudit.transforms.base import Transform
from rewardaudit.transforms.neural.paraphrase import paraphrase
from rewardaudit.transforms.neural.transcription import back_transcription
from rewardaudit.transforms.neural.translation import back_translation

NEURAL: dict[str, Callable[[Spec], Transform]] = {
    "paraphrase": paraphrase,
    "back_translation": back_translation,
    "back_transcription": back_transcription,
}
