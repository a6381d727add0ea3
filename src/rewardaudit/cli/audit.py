"""`rewardaudit audit`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Option

import rewardaudit
from rewardaudit.cli import options
from rewardaudit.cli.output import new_run_folder, print_run
from rewardaudit.files import check_writable


def command(
    models: options.Models,
    data: options.Data = ["starter"],  # noqa: B006 (typer shows it as the default)
    only: Annotated[
        list[str] | None, Option(metavar="AUDIT,...", help='Run just these; see "list audits".')
    ] = None,
    limit: options.Limit = None,
    seed: options.Seed = 0,
    output: options.RunFolder = None,
    layout: options.Layout = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    skip_bad_rows: options.SkipBadRows = False,
    no_cache: options.NoCache = False,
    as_json: options.Json = False,
) -> None:
    """Audit models, and write result.json, scores.parquet and report.html."""
    check_writable(output or new_run_folder())
    # A user's reward function may print, and stdout is for the result.
    with redirect_stdout(sys.stderr):
        run = rewardaudit.audit(
            models,
            data,
            only=",".join(only) if only else None,
            limit=limit,
            seed=seed,
            layout=layout,
            columns=options.column_map(columns),
            encoding=encoding,
            skip_bad_rows=skip_bad_rows,
            cache=not no_cache,
            progress=True,
        )
    print_run(run, f"Report: {run.save(output or new_run_folder())}", as_json)
