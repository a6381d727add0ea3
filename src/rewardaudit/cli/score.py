"""`rewardaudit score`."""

from typing import Any

import rewardaudit
from rewardaudit.cli import options
from rewardaudit.cli.output import print_estimate, print_run, stdout_kept_clear
from rewardaudit.cli.ray_option import Ray


@options.with_input_options
def command(
    models: options.Models,
    data: options.Data,
    output: options.ItemFile,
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
        print_estimate(models, data, as_json, command="score", **inputs)
        return
    with stdout_kept_clear():
        run = rewardaudit.score(models, data, output, ray=ray, max_requests=max_requests, **inputs)
    print_run(run, f"Items: {output}", as_json)
