"""`rewardaudit score`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import rewardaudit
from rewardaudit.cli import options
from rewardaudit.cli.output import print_run


def command(
    models: options.Models,
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The item file.")],
    limit: options.Limit = None,
    seed: options.Seed = 0,
    layout: options.Layout = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    skip_bad_rows: options.SkipBadRows = False,
    no_cache: options.NoCache = False,
) -> None:
    """Write the data as an item file, with each model's scores filled in."""
    run = rewardaudit.score(
        models,
        data,
        output,
        limit=limit,
        seed=seed,
        layout=layout,
        columns=options.column_map(columns),
        encoding=encoding,
        skip_bad_rows=skip_bad_rows,
        cache=not no_cache,
        progress=True,
    )
    print_run(run, f"Items: {output}")
