"""What an audit is."""

from abc import ABC
from typing import ClassVar

from rewardaudit.audits.results import MetricInfo


class Audit(ABC):
    name: ClassVar[str]
    question: ClassVar[str]
    """What the audit answers, as a heading."""
    method: ClassVar[str]
    """How, in a few sentences, for the report."""
    metrics: ClassVar[tuple[MetricInfo, ...]] = ()
