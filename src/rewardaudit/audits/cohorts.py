"""The sets of models that can be compared with one another."""

from collections.abc import Iterator, Sequence

from rewardaudit.audits.table import ScoreTable


def cohorts(matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Iterator[list[ScoreTable]]:
    """The tables that matches link. Between saved runs, only tables of different runs match."""
    leaders = {table: table for match in matches for table in match}
    for first, second in matches:
        kept, merged = leaders[first], leaders[second]
        leaders = {each: kept if leader is merged else leader for each, leader in leaders.items()}
    for leader in dict.fromkeys(leaders.values()):
        linked = [table for table in leaders if leaders[table] is leader]
        if len({table.model for table in linked}) == len(linked):
            yield linked
        else:  # Data sets that overlap must not put a model in a cohort twice.
            for data in dict.fromkeys(table.data for table in linked):
                yield [table for table in linked if table.data == data]
