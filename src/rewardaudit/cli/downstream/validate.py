"""`rewardaudit downstream validate`."""

import json
import sys
from contextlib import nullcontext
from typing import Annotated

from typer import Argument, Option

from rewardaudit import downstream
from rewardaudit.cli import options


def command(
    results: Annotated[
        list[str],
        Argument(metavar="RUN...|TABLE", help="Run folders, or a table with a row per model."),
    ],
    outcome: Annotated[
        str,
        Option(metavar="COLUMN|FILE[:COLUMN]", help="How well the policy of each model did."),
    ],
    metric: Annotated[
        list[str] | None,
        Option(metavar="NAME,...", help="The metrics to try; * matches anything."),
    ] = None,
    categories: Annotated[
        list[str] | None,
        Option(metavar="NAME,...", help="The metrics over which to sweep quantiles."),
    ] = None,
    output: options.RunFolder = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Override the detected text encoding.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print validation.json, and nothing else, to stdout.")
    ] = False,
) -> None:
    """Find which audit metrics predict how well the policies did."""
    from rich.console import Console

    from rewardaudit.downstream.validation.terminal import print_validation
    from rewardaudit.reporting.wording import plain
    from rewardaudit.runs.folder import claimed_run_folder

    result = downstream.validate(
        results, outcome, metrics=metric, categories=categories, encoding=encoding
    )
    with nullcontext(output) if output else claimed_run_folder(None) as folder:
        page = result.save(folder)
    if as_json:
        print(json.dumps(result.to_dict(), indent=1))
    else:
        print_validation(result._record, Console())
    print(plain(f"Plots: {page}"), file=sys.stderr if as_json else sys.stdout)
