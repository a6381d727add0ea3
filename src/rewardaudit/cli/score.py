"""`rewardaudit score`."""

from typing import Any

import rewardaudit
from rewardaudit.cli import options
from rewardaudit.cli.output import print_run


@options.with_input_options
def command(
    models: options.Models,
    data: options.Data,
    output: options.ItemFile,
    verify: options.Verify = None,
    allow_code_execution: options.AllowCodeExecution = False,
    **inputs: Any,
) -> None:
    """Write the data as an item file, with each model's scores filled in."""
    inputs.update(verify=verify, allow_code_execution=allow_code_execution)
    run = rewardaudit.score(models, data, output, **inputs)
    print_run(run, f"Items: {output}")
