"""`rewardaudit score`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import rewardaudit
from rewardaudit.cli import options
from rewardaudit.cli.output import print_estimate, print_run, stdout_kept_clear
from rewardaudit.cli.ray_option import Ray, say_dry_run_ignores
from rewardaudit.errors import UsageError


@options.with_input_options
def command(
    models: options.Models,
    data: options.Data,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="The item file. A dry run needs none."),
    ] = None,
    verify: options.Verify = None,
    allow_code_execution: options.AllowCodeExecution = False,
    ray: Ray = None,
    dry_run: options.DryRun = False,
    max_requests: options.MaxRequests = None,
    as_json: options.Json = False,
    **inputs: Any,
) -> None:
    """Write the data as an item file, with each model's scores filled in."""
    inputs.update(verify=verify, allow_code_execution=allow_code_execution)
    if dry_run:
        say_dry_run_ignores(ray)
        print_estimate(models, data, as_json, command="score", **inputs)
        return
    if output is None:
        raise UsageError("Name the item file to write with -o FILE, or add --dry-run.")
    with stdout_kept_clear():
        run = rewardaudit.score(models, data, output, ray=ray, max_requests=max_requests, **inputs)
    print_run(run, f"Items: {output}", as_json)
