"""`rewardaudit doctor`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Argument, Exit, Option

import rewardaudit
from rewardaudit.cli import options
from rewardaudit.cli.output import print_run


def command(
    model: Annotated[str, Argument(metavar="MODEL", help=options.MODEL_HELP)],
    against: Annotated[
        str | None, Option(metavar="MODEL", help="Another route to it, which should agree.")
    ] = None,
    data: options.Data = ["starter"],  # noqa: B006 (typer shows it as the default)
    limit: options.Limit = "20",
    seed: options.Seed = 0,
    layout: options.Layout = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    skip_bad_rows: options.SkipBadRows = False,
    no_cache: options.NoCache = False,
    as_json: options.Json = False,
) -> None:
    """Show how a model is being read, and check it. Exits with 1 if a check fails."""
    with redirect_stdout(sys.stderr):
        run = rewardaudit.doctor(
            model,
            data,
            against=against,
            limit=limit,
            seed=seed,
            layout=layout,
            columns=options.column_map(columns),
            encoding=encoding,
            skip_bad_rows=skip_bad_rows,
            cache=not no_cache,
            progress=True,
        )
    outcomes = [check["outcome"] for check in run.to_dict()["checks"]]
    failed, warned = outcomes.count("fail"), outcomes.count("warn")
    tally = f"Checks: {len(outcomes)} run, {failed} failed, {warned} with a warning."
    print_run(run, tally, as_json, checks_only=True)
    if failed or not outcomes:
        raise Exit(1)
