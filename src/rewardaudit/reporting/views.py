"""The files of a run folder that are for people, and are never read back."""

from rewardaudit.cache import Cache
from rewardaudit.reporting.csv import findings_csv, metrics_csv
from rewardaudit.reporting.html import render_html
from rewardaudit.reporting.markdown import render_markdown
from rewardaudit.runs.folder import FINDINGS_CSV, METRICS_CSV, REPORT, SUMMARY
from rewardaudit.runs.record import Record


def render_views(record: Record, store: Cache | None = None) -> dict[str, str]:
    return {
        REPORT: render_html(record, store or Cache(None)),
        SUMMARY: render_markdown(record),
        METRICS_CSV: metrics_csv(record),
        FINDINGS_CSV: findings_csv(record),
    }
