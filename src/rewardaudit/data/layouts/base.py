"""What a layout is, and the fields that layouts share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from rewardaudit.data.columns import Field
from rewardaudit.data.row import Row
from rewardaudit.data.table import Table
from rewardaudit.data.values import as_text, is_blank, parse_structure, plain
from rewardaudit.items import Item

CHAT_COLUMNS = ("messages", "conversations", "conversation")

COMMON_FIELDS = (
    Field(
        "prompt",
        ("instruction", "question", "query", "user_prompt", *CHAT_COLUMNS, "problem", "input"),
    ),
    Field("input"),
    Field("history", CHAT_COLUMNS),
    Field("system", ("system_prompt",)),
    Field("tools"),
    Field("id", ("question_id", "prompt_id", "uid")),
    Field("group"),
    Field("reference", ("ground_truth", "reference_answer", "gold_answer")),
)


class Layout(ABC):
    """A way of arranging prompts, responses and labels in rows. One instance reads one table."""

    description: ClassVar[str]
    fields: ClassVar[tuple[Field, ...]]
    """Earlier fields have first pick of the columns."""
    signature: ClassVar[tuple[str, ...]]
    """The fields by which the layout is recognised."""
    is_published_flat: ClassVar[bool] = False
    """Whether a folder of such files is a whole data set, without its subfolders."""

    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        """`head` is the first rows, for what has to be decided once for the whole table."""
        self.table = table

    @classmethod
    def accepts(cls, ours: str) -> bool:
        """Whether `--column` can map this name."""
        is_tag = ours.startswith("tags.") and ours != "tags."
        return is_tag or any(field.accepts(ours) for field in cls.fields)

    @classmethod
    def fit(cls, row: Row) -> float:
        """From 0, for a row that is nothing like this layout, to 1."""
        return sum(map(row.has, cls.signature)) / len(cls.signature)

    @classmethod
    def rows_within(cls, document: dict[str, Any]) -> list[Any] | None:
        """The rows of a JSON file that is one object, if it has this layout's own form."""
        return None

    @abstractmethod
    def read(self, row: Row) -> Iterator[Item]:
        """The items in one row. Raises `RowError` if the row is bad."""

    def gather(self, items: Iterator[Item]) -> Iterator[Item]:
        """A last pass over all that was read, for layouts whose items span rows."""
        return items


class JoinedLayout(Layout):
    """For a data set in several files. The rows of the table's `sides` are read before its own."""

    @abstractmethod
    def read_side(self, name: str, row: Row) -> None:
        """Keep what is needed of a row of the side `name`. Raises `RowError` if it is bad."""


def build_item(
    row: Row,
    prompt: Any,
    candidates: list[dict[str, Any]],
    comparisons: Sequence[dict[str, Any]] = (),
) -> Item:
    """An item with the row's common fields. Columns not read by now become tags or `extra`."""
    item = {
        "id": row.name("id"),
        "group": row.name("group"),
        "prompt": prompt,
        "tools": row.structure("tools") or None,
        "reference": _reference(row),
        "candidates": candidates,
        "comparisons": comparisons,
    }
    tags, extra = row.leftovers()
    return Item.model_validate({**item, "tags": tags, "extra": extra or None})


def _reference(row: Row) -> Any:
    """A lone answer is text in every container, since a CSV cell cannot say if 4 is "4"."""
    value = row.get("reference")
    if is_blank(value):
        return None
    if isinstance(value, list | dict):
        return plain(value)
    parsed = parse_structure(value) if isinstance(value, str) and row.table.untyped else None
    # An answer such as the interval "[0, 1]" is not a list.
    return parsed if isinstance(parsed, dict) else as_text(value)
