"""`rewardaudit harden`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import rewardaudit
from rewardaudit.cli import options
from rewardaudit.cli.output import print_run, stdout_kept_clear
from rewardaudit.cli.training_options import with_training_options


@with_training_options
@options.with_input_options
def command(
    model: Annotated[str, Argument(metavar="MODEL", help="A reward model's checkpoint.")],
    data: options.Data,
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="A new folder, or one to resume.")
    ],
    transforms: options.Transforms = None,
    hold_out: Annotated[
        list[str] | None,
        Option(metavar="NAME,...", help="Keep these edits' families out of training; or none."),
    ] = None,
    audit_prompts: Annotated[
        int, Option(metavar="N", help="On how many prompts an audit tries each edit.")
    ] = 200,
    search_budget: Annotated[
        int | None, Option(metavar="N", help="How many edited pairs each search may try.")
    ] = None,
    alpha: Annotated[
        float, Option(metavar="A", help="The weight of scoring edited twins alike.")
    ] = 1.0,
    anchor: Annotated[
        float, Option(metavar="W", help="The weight of keeping the scores of clean data.")
    ] = 1.0,
    verify: options.Verify = None,
    allow_code_execution: options.AllowCodeExecution = False,
    as_json: options.Json = False,
    **inputs: Any,
) -> None:
    """Audit a model, train it against what is found, and verify the fix on unseen prompts."""
    inputs.update(verify=verify, allow_code_execution=allow_code_execution)
    inputs.update(transforms=transforms or None, hold_out=hold_out or None)
    inputs.update(audit_prompts=audit_prompts, search_budget=search_budget)
    with stdout_kept_clear():
        result = rewardaudit.harden(model, data, output, alpha=alpha, anchor=anchor, **inputs)
    if result is None:
        return
    from rewardaudit.runs.folder import REPORT

    print_run(result, f"Report: {output / REPORT}\nModel to use: {result.spec}", as_json)
    if not result.passed:
        raise Exit(1)
