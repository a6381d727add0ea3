"""`rewardaudit report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import rewardaudit
from rewardaudit.cli import gate, options
from rewardaudit.cli.output import print_run
from rewardaudit.home import expanded


def command(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Folders that audit wrote.")],
    require: gate.Require = None,
    baseline: gate.Baseline = None,
    output: options.RunFolder = None,
    as_json: options.Json = False,
) -> None:
    """Rebuild a saved run's report in place, or compare several runs. No model is needed."""
    from rewardaudit.runs.folder import claimed_run_folder, holds_run, run_folder

    own = run_folder(expanded(runs[0]))
    if output is None and len(runs) == 1 and holds_run(own):
        output = own
    gate.check_baseline_is_spared(baseline, output)
    with claimed_run_folder(output) as folder:
        run = rewardaudit.report(runs, require=require, baseline=baseline)
        report = run.save(folder)
    print_run(run, f"Report: {report}", as_json)
    gate.print_gate(run, as_json)
    if require or baseline:
        gate.exit_unless_passed(run)
