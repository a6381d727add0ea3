"""`rewardaudit calibrate`."""

import json
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import rewardaudit
from rewardaudit.cli import options
from rewardaudit.cli.output import stdout_kept_clear
from rewardaudit.cli.ray_option import Ray

_METHODS = "auto, within-prompt, rc-lwr, rc-lwr-penalty, rc-mean or penalty."
_TO_READ_THE_SAME_DATA = (
    *("layout", "encoding", "verify", "limit", "seed"),
    *("columns", "skip_bad_rows", "allow_code_execution"),
)


@options.with_input_options
def command(
    model: Annotated[str, Argument(metavar="MODEL", help=options.MODEL_HELP)],
    data: options.Data,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE.json", help="The corrected model.")
    ],
    method: Annotated[str, Option(metavar="NAME", help=_METHODS)] = "auto",
    feature: Annotated[
        list[str],
        Option(metavar="NAME,...", help='From "list features", or python:FILE.py:FUNCTION.'),
    ] = ["length"],  # noqa: B006 (typer shows it as the default)
    gamma: Annotated[
        list[float] | None,
        Option(metavar="G", help="How much of the bias to subtract. Once, or once per feature."),
    ] = None,
    bandwidth: Annotated[
        float | None, Option(metavar="F", help="How smooth the curve is: above 0, up to 1.")
    ] = None,
    fit_on_everything: Annotated[
        bool, Option("--fit-on-everything", help="Hold nothing out, to reproduce the paper.")
    ] = False,
    verify: options.Verify = None,
    allow_code_execution: options.AllowCodeExecution = False,
    ray: Ray = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the summary, and nothing else, to stdout.")
    ] = False,
    max_requests: options.MaxRequests = None,
    **inputs: Any,
) -> None:
    """Take a model's liking for length or style out of its scores, without retraining."""
    from rich.console import Console

    from rewardaudit.models.portable import needs_trust
    from rewardaudit.reporting.calibration import print_calibration
    from rewardaudit.reporting.wording import plain
    from rewardaudit.runs.scorecard.calls import flags
    from rewardaudit.training.result import spec_of

    inputs.update(verify=verify, allow_code_execution=allow_code_execution, ray=ray)
    inputs.update(gamma=gamma or None, bandwidth=bandwidth, fit_on_everything=fit_on_everything)
    with stdout_kept_clear():
        result = rewardaudit.calibrate(
            model,
            data,
            output,
            method=method,
            features=feature,
            max_requests=max_requests,
            **inputs,
        )
    spec = spec_of(output, {})
    spec += ",trust=true" * needs_trust({"model": spec})
    reading = {name: inputs[name] for name in _TO_READ_THE_SAME_DATA if inputs.get(name)}
    check = ["rewardaudit", "audit", model, spec, *flags({"data": data} | reading)]
    if as_json:
        print(json.dumps(result.to_dict(), indent=1))
        for warning in result.warnings:
            print(f"Warning: {plain(warning)}", file=sys.stderr)
    else:
        print_calibration(result._file, Console())
    print(
        plain(f"Calibration: {output}\nVerify it, best on other data: {shlex.join(check)}"),
        file=sys.stderr if as_json else sys.stdout,
    )
