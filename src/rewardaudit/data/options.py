"""What a user can say about how data is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rewardaudit.data.layouts import LAYOUTS, check_columns
from rewardaudit.errors import UsageError, unknown_name


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for what is otherwise recognised from the data."""

    layout: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """Our field names to theirs: `{"rejected": "loser", "tags.team": "meta.team"}`."""
    skip_bad_rows: bool = False
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.layout is not None and self.layout not in LAYOUTS:
            raise unknown_name("layout", self.layout, LAYOUTS)
        check_columns(self.columns, [LAYOUTS[self.layout]] if self.layout else LAYOUTS.values())
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise UsageError(
                f'Unknown encoding "{self.encoding}". Use a name such as utf-8, cp1252 or utf-16.'
            ) from None
