"""`rewardaudit doctor`."""

from typing import Annotated, Any

from typer import Argument, Exit, Option

import rewardaudit
from rewardaudit.cli import options
from rewardaudit.cli.output import print_run, stdout_kept_clear


@options.with_input_options
def command(
    model: Annotated[str, Argument(metavar="MODEL", help=options.MODEL_HELP)],
    against: Annotated[
        str | None, Option(metavar="MODEL", help="Another route to it, which should agree.")
    ] = None,
    data: options.Data = ["starter"],  # noqa: B006 (typer shows it as the default)
    as_json: options.Json = False,
    max_requests: options.MaxRequests = None,
    **inputs: Any,
) -> None:
    """Show how a model is being read, and check it on 20 prompts. Exits with 1 if a check fails."""
    with stdout_kept_clear():
        run = rewardaudit.doctor(model, data, against=against, max_requests=max_requests, **inputs)
    outcomes = [check["outcome"] for check in run.to_dict()["checks"]]
    failed, warned = outcomes.count("fail"), outcomes.count("warn")
    tally = f"Checks: {len(outcomes)} run, {failed} failed, {warned} with a warning."
    print_run(run, tally, as_json, checks_only=True)
    if failed or not outcomes:
        raise Exit(1)
