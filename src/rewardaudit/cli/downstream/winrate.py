"""`rewardaudit downstream winrate`."""

import json
from typing import Annotated, Any

from typer import Argument, Option

from rewardaudit import downstream
from rewardaudit.cli import options
from rewardaudit.cli.output import stdout_kept_clear


@options.with_input_options
def command(
    outputs: Annotated[str, Argument(metavar="OUTPUTS", help="Responses, in any layout.")],
    baseline: Annotated[str, Argument(metavar="BASELINE", help="Those that they are to beat.")],
    judge: Annotated[
        str | None, Option(metavar="MODEL", help='A judge or any scorer; see "list models".')
    ] = None,
    verify: Annotated[
        str | None,
        Option(metavar="NAME", help="In place of --judge: math, choice, instructions or code."),
    ] = None,
    allow_code_execution: options.AllowCodeExecution = False,
    as_json: Annotated[
        bool, Option("--json", help="Print the result as JSON, and nothing else, to stdout.")
    ] = False,
    max_requests: options.MaxRequests = None,
    **inputs: Any,
) -> None:
    """Find how often one set of outputs beats another, raw and at equal length."""
    from rich.console import Console

    from rewardaudit.downstream.winrates.terminal import print_winrate

    inputs.update(judge=judge, verify=verify, allow_code_execution=allow_code_execution)
    with stdout_kept_clear():
        result = downstream.winrate(outputs, baseline, max_requests=max_requests, **inputs)
    if as_json:
        print(json.dumps(result.to_dict(), indent=1))
    else:
        print_winrate(result._record, Console())
