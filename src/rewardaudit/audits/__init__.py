"""The audits, in the order in which reports show them."""

from rewardaudit.audits.base import Audit
from rewardaudit.audits.results import MetricInfo

AUDITS: dict[str, Audit] = {}
METRICS: dict[str, MetricInfo] = {
    metric.name: metric for audit in AUDITS.values() for metric in audit.metrics
}
