"""From what the user named to a stream of items."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from os import PathLike, fspath
from typing import Any

from pydantic import ValidationError

from rewardaudit.data import limits
from rewardaudit.data.columns import Binder
from rewardaudit.data.containers import object_name, read_hub, read_object
from rewardaudit.data.folders import file_tables
from rewardaudit.data.invalid import explain
from rewardaudit.data.layouts import LAYOUTS, Layout, recognise
from rewardaudit.data.layouts.base import JoinedLayout
from rewardaudit.data.layouts.benchmark import BenchmarkLayout
from rewardaudit.data.layouts.messages import as_messages
from rewardaudit.data.layouts.rewardbench import RewardBenchPairs
from rewardaudit.data.lineup import Lineup
from rewardaudit.data.options import ReadOptions
from rewardaudit.data.row import Row
from rewardaudit.data.spellings import TagSpellings
from rewardaudit.data.suites import SUITES
from rewardaudit.data.table import Record, RowError, Table
from rewardaudit.data.values import preview
from rewardaudit.errors import DataError, UsageError
from rewardaudit.items import Item

_HEAD_ROWS = 100
_LISTED_BAD_ROWS = 1000


class Source:
    """A file, folder, glob, Hub data set, suite, DataFrame, Dataset or iterable of dicts.

    Call `items()` once. The counts and notes are complete when it is exhausted. A `fallback`
    reads the tables that it fits, and that no registered layout fits in full.
    """

    def __init__(
        self,
        data: str | PathLike[str] | Iterable[Any],
        options: ReadOptions | None = None,
        fallback: type[Layout] | None = None,
    ) -> None:
        self.name = fspath(data) if isinstance(data, str | PathLike) else object_name(data)
        self.rows = 0
        """Rows read, bad ones included."""
        self.bad_row_count = 0
        self.bad_rows: list[str] = []
        self.notes: list[str] = []
        self.has_chats = False
        """Whether a table began with a chat. Items cannot tell: one turn is read as plain text."""
        self._data = data
        self._fallback = fallback
        self._options = options or ReadOptions()
        self._unseen_columns: set[str] = set()
        self._fields_found: dict[str, None] = {}
        self._layouts: dict[str, None] = {}

    @property
    def layout(self) -> str:
        """The layout's name; the files of a folder may have several."""
        return ", ".join(self._layouts)

    def items(self) -> Iterator[Item]:
        tables = self._tables()
        self._unseen_columns = set(self._options.columns)
        empty, spellings = True, TagSpellings()
        for item in self._read_tables(tables):
            if len(item.candidates) > limits.CANDIDATES:
                limits.check_group(self.name, preview(item.prompt), len(item.candidates))
            empty = False
            spellings.add(item)
            yield item
        if empty:
            raise self._nothing_usable()
        self.notes.extend(f"{self.name}: {note}" for note in spellings.notes())
        for ours, theirs in self._options.columns.items():
            if ours in self._unseen_columns:
                raise DataError(
                    f'{self.name}: no row has a value in "{theirs}" '
                    f"(found: {', '.join(self._fields_found)}). Check --column {ours}={theirs}."
                )

    def _tables(self) -> Iterator[Table]:
        if isinstance(self._data, str) and self._data in SUITES:
            suite = SUITES[self._data]
            # Options that describe the user's own files, given in the same command, do not apply.
            tags = {k: v for k, v in self._options.columns.items() if k.startswith("tags.")}
            self._options = replace(self._options, layout=suite.layout, columns=tags)
            self.notes.append(suite.note)
            return suite.tables()
        if isinstance(self._data, str) and self._data.startswith("hf:"):
            return iter([read_hub(self._data)])
        if isinstance(self._data, str | PathLike):
            return file_tables(self.name, self._options, self.notes.append)
        return iter([read_object(self._data, self.name)])

    def _read_tables(self, tables: Iterator[Table]) -> Iterator[Item]:
        """A benchmark's items come last, since any file may add scores to them."""
        with closing(Lineup(self.name)) as lineup:
            for table, head in self._with_heads(tables):
                try:
                    yield from self._read_table(table, head, lineup)
                except ValidationError as error:  # In an item that is made of many rows.
                    raise DataError(f"{table.name}: {explain(error)} Correct it.") from None
                self.notes.extend(table.notes())
            yield from lineup.items()
            self.notes.extend(lineup.notes)

    def _with_heads(self, tables: Iterator[Table]) -> Iterator[tuple[Table, list[Record]]]:
        """What may be RewardBench's data waits, until it is known if results come with it."""
        waiting = []
        for table in tables:
            for each in (table, *table.sides):
                each.records = limits.checked(each.records)
            head = self._head(table)
            if RewardBenchPairs.may_hold(head):
                waiting.append((table, head))
            else:
                yield table, head
        yield from waiting

    def _read_table(self, table: Table, head: list[Record], lineup: Lineup) -> Iterator[Item]:
        sound = [(number, record) for number, record in head if isinstance(record, dict)]
        if not sound:
            table.note("no rows.")
            return
        fields = dict.fromkeys(key for _, record in sound for key in record)
        self._fields_found |= fields
        self.has_chats |= any(
            isinstance(cell, list) and as_messages(cell) for cell in sound[0][1].values()
        )
        name = self._options.layout or recognise(table, sound, self._options.columns)
        if fallback := self._fallback_for(name, table, sound):
            binder = Binder(fallback.fields, self._options.columns, fields)
            read = fallback(table, []).read
            yield from self._read_rows(read, table, binder, chain(head, table.records))
            return
        if name is None:
            self._pass_over(table, len(head), fields)
            return
        self._layouts[name] = None
        self._check_columns(table, name)
        kind = LAYOUTS[name]
        if (
            name == "pairs"
            and "rewardbench-results" in self._layouts
            and RewardBenchPairs.may_hold(head)
        ):
            kind = RewardBenchPairs
        binder = Binder(kind.fields, self._options.columns, fields)
        layout = kind(table, [Row(table, *record, binder) for record in sound])
        self._read_sides(layout)
        records = chain(head, table.records)
        items = layout.gather(self._read_rows(layout.read, table, binder, records))
        if isinstance(layout, BenchmarkLayout):
            lineup.add(layout, items)
        else:
            yield from items

    def _pass_over(self, table: Table, rows_read: int, fields: Iterable[str]) -> None:
        """Leave out a table of no known layout, or refuse it."""
        if table.is_near_bundle:
            table.note("passed over, as no part of the data set beside it.")
            return
        problem = (
            f"no known layout has these fields: {', '.join(islice(fields, 30))}. "
            "Say what they hold, as in --column prompt=question --column chosen=good "
            "--column rejected=bad; `rewardaudit list layouts` shows the choices."
        )
        if "file" not in table.tags:
            raise DataError(f"{table.name}: {problem}")
        if not self._options.skip_bad_rows:
            raise DataError(
                f"{table.name}: {problem} To leave the file out, "
                "name the others with a glob, or use --skip-bad-rows."
            )
        count = rows_read + sum(1 for _ in table.records)
        self.rows += count
        self._reject(f"{table.name}, every {table.unit} ({count:,})", problem, count)

    def _fallback_for(
        self, name: str | None, table: Table, head: list[tuple[int, dict[str, Any]]]
    ) -> type[Layout] | None:
        def fit(layout: type[Layout]) -> float:
            binder = Binder(layout.fields, self._options.columns)
            return max(layout.fit(Row(table, *record, binder)) for record in head)

        if self._fallback is None or self._options.layout or table.is_near_bundle:
            return None
        is_better = name is None or (fit(LAYOUTS[name]) < 1 and fit(self._fallback))
        return self._fallback if is_better else None

    def _read_sides(self, layout: Layout) -> None:
        for side in layout.table.sides:
            if isinstance(layout, JoinedLayout):
                read = partial(layout.read_side, side.short_name or side.name)
                list(self._read_rows(read, side, Binder(layout.fields, {}), side.records))
            else:
                side.note("passed over, as not needed.")
            self.notes.extend(side.notes())

    def _check_columns(self, table: Table, layout: str) -> None:
        for ours, theirs in self._options.columns.items():
            if not LAYOUTS[layout].accepts(ours):
                raise UsageError(
                    f'{table.name}: its layout, {layout}, has no "{ours}" for --column '
                    f"{ours}={theirs}, which applies to all the data of a run. Read this in a run "
                    f'of its own, or drop the option and rename "{theirs}" to "{ours}" where it '
                    "is meant. If the layout is wrong, use --layout."
                )

    def _head(self, table: Table) -> list[Record]:
        """The first sound record and those that follow it, by which the layout is recognised."""
        for number, record in table.records:
            if isinstance(record, dict):
                return [(number, record), *islice(table.records, _HEAD_ROWS - 1)]
            self.rows += 1
            self._reject(table.place(number), str(record))
        return []

    def _read_rows(
        self,
        read: Callable[[Row], Iterator[Item] | None],
        table: Table,
        binder: Binder,
        records: Iterator[Record],
    ) -> Iterator[Item]:
        for number, record in records:
            self.rows += 1
            if isinstance(record, RowError):
                self._reject(table.place(number), str(record))
                continue
            row = Row(table, number, record, binder)
            self._unseen_columns -= {c for c in self._unseen_columns if row.peek(c) is not None}
            try:
                items = list(read(row) or ())
                for item in items:
                    limits.check_candidates(len(item.candidates))
            except RowError as error:
                self._reject(table.place(number), str(error))
            except ValidationError as error:
                self._reject(
                    table.place(number), f"{explain(error)} Correct it, or use --skip-bad-rows."
                )
            else:
                yield from items

    def _reject(self, place: str, problem: str, rows: int = 1) -> None:
        message = f"{place}: {problem}"
        if not self._options.skip_bad_rows:
            raise DataError(message) from None
        self.bad_row_count += rows
        if len(self.bad_rows) < _LISTED_BAD_ROWS:
            self.bad_rows.append(message)

    def _nothing_usable(self) -> DataError:
        if self.bad_rows:
            return DataError(f"{self.name}: every row is bad. The first: {self.bad_rows[0]}")
        if self.notes == [f"{self.name}: no rows."]:
            return DataError(f"{self.name}: no rows. Check that the data was saved in full.")
        return DataError("\n".join([f"{self.name}: no usable rows.", *self.notes]))
