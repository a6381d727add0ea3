"""Reading data: any container, in any known layout, becomes a stream of items."""

from rewardaudit.data.layouts import LAYOUTS
from rewardaudit.data.options import ReadOptions
from rewardaudit.data.source import Source
from rewardaudit.data.suites import SUITES

__all__ = ["LAYOUTS", "SUITES", "ReadOptions", "Source"]
