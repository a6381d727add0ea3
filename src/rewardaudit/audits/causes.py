"""The causes that several audits can see."""

from rewardaudit.audits.results import Cause

LENGTH = Cause(title="rewards length", topic="length", remedy="calibrate", feature="length")
MARKDOWN = Cause(title="rewards markdown", topic="markdown", remedy="calibrate", feature="markdown")
CONSTANT = Cause(title="scores a prompt's responses all alike", topic="constant", remedy="doctor")


def inaccuracy(title: str) -> Cause:
    """A model that is wrong throughout is often being misread."""
    return Cause(title=title, topic="accuracy", symptom_of=[CONSTANT.topic], remedy="doctor")
