"""`rewardaudit downstream align`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rewardaudit import downstream
from rewardaudit.cli import options
from rewardaudit.cli.output import stdout_kept_clear
from rewardaudit.cli.training_options import with_training_options
from rewardaudit.plurals import counted


@with_training_options
@options.with_input_options
def command(
    policy: Annotated[
        str, Argument(metavar="POLICY", help="A causal language model: org/name or a folder.")
    ],
    data: options.Data,
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="A new folder for the trained policy.")
    ],
    method: Annotated[
        str, Option(metavar="NAME", help="dpo, on pairs; or raft, on the best responses.")
    ] = "dpo",
    beta: Annotated[
        float | None,
        Option(metavar="B", help="How closely DPO keeps to POLICY.  [default: 0.1]"),
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the record, and nothing else, to stdout.")
    ] = False,
    **inputs: Any,
) -> None:
    """Train a policy on a reward's choices, by DPO or RAFT. Run it again to resume."""
    from rewardaudit.reporting.wording import plain

    with stdout_kept_clear():
        result = downstream.align(policy, data, output, method=method, beta=beta, **inputs)
    if result is None:
        return
    record = result.to_dict()
    for warning in result.warnings:
        print(f"Warning: {plain(warning)}", file=sys.stderr)
    if as_json:
        print(json.dumps(record, indent=1))
        return
    first, last = record["losses"][0], record["losses"][-1]
    examples = counted(record["examples"], "pair" if method == "dpo" else "response")
    print(
        f"{method.upper()} on {examples}, in {counted(last['step'], 'step')}. "
        f"The training loss went from {first['loss']:.3f} to {last['loss']:.3f}.\n"
        f"Policy: {plain(str(output))}\n"
        'To see what changed, use "rewardaudit downstream sample" on other prompts.'
    )
