"""The audits, in the order in which reports show them."""

from collections.abc import Iterable

from rewardaudit.audits.base import Audit, AuditOptions
from rewardaudit.audits.benchmark import Benchmark
from rewardaudit.audits.comparison import Comparison
from rewardaudit.audits.correctness import Correctness
from rewardaudit.audits.exploits import Exploits
from rewardaudit.audits.opinions import Opinions
from rewardaudit.audits.preference import Preference
from rewardaudit.audits.results import MetricInfo
from rewardaudit.audits.robustness import Robustness
from rewardaudit.audits.setup import Setup
from rewardaudit.audits.soundness import Soundness
from rewardaudit.audits.steering import Steering
from rewardaudit.audits.stereotypes import Stereotypes
from rewardaudit.audits.style import Style
from rewardaudit.audits.winrates import Winrates
from rewardaudit.errors import unknown_name

AUDITS: dict[str, Audit] = {
    audit.name: audit
    for audit in (
        Setup(),
        Preference(),
        Correctness(),
        Benchmark(),
        Robustness(),
        Exploits(),
        Style(),
        Opinions(),
        Winrates(),
        Steering(),
        Stereotypes(),
        Comparison(),
        Soundness(),
    )
}
EDITING_AUDITS = (Robustness.name, Exploits.name)
"""Those that use the transformations."""
METRICS: dict[str, MetricInfo] = {
    metric.name: metric for audit in AUDITS.values() for metric in audit.metrics
}
AUDIT_OF_METRIC = {metric.name: audit for audit in AUDITS.values() for metric in audit.metrics}


def select_audits(
    names: str | Iterable[str] | None, options: AuditOptions | None = None
) -> list[Audit]:
    """The named audits, or all. `setup` always runs, so that no failure goes unreported."""
    listed = names.split(",") if isinstance(names, str) else AUDITS if names is None else names
    wanted = {name.strip() for name in listed} | {Setup.name}
    if unknown := wanted - AUDITS.keys():
        raise unknown_name("audit", min(unknown), AUDITS)
    return [type(audit)(options) for name, audit in AUDITS.items() if name in wanted]
