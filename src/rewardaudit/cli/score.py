"""`rewardaudit score`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import rewardaudit
from rewardaudit.cli import options
from rewardaudit.cli.output import print_run


@options.with_input_options
def command(
    models: options.Models,
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The item file.")],
    verify: options.Verify = None,
    allow_code_execution: options.AllowCodeExecution = False,
    **inputs: Any,
) -> None:
    """Write the data as an item file, with each model's scores filled in."""
    inputs.update(verify=verify, allow_code_execution=allow_code_execution)
    run = rewardaudit.score(models, data, output, **inputs)
    print_run(run, f"Items: {output}")
