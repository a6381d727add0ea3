"""The verdict on a run: a grade for each audit, an answer for each model, and what matters most."""

from rewardaudit.runs.scorecard.card import Answer, Concern, Mark, Scorecard

__all__ = ["Answer", "Concern", "Mark", "Scorecard"]
