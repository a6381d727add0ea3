"""Where a model's configuration, tokenizer and weights come from."""

from rewardaudit.engine.checkpoint.base import Checkpoint, Tokenizer
from rewardaudit.engine.checkpoint.saved import SavedCheckpoint

__all__ = ["Checkpoint", "SavedCheckpoint", "Tokenizer"]
