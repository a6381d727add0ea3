"""`rewardaudit report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import rewardaudit
from rewardaudit.cli import options
from rewardaudit.cli.output import new_run_folder, print_run


def command(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Folders that audit wrote.")],
    output: options.RunFolder = None,
    as_json: options.Json = False,
) -> None:
    """Rebuild a saved run's report in place, or compare several runs. No model is needed."""
    from rewardaudit.runs.folder import run_folder

    run = rewardaudit.report(runs)
    default = run_folder(runs[0]) if len(runs) == 1 else new_run_folder()
    print_run(run, f"Report: {run.save(output or default)}", as_json)
