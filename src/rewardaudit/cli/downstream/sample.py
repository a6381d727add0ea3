"""`rewardaudit downstream sample`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import rewardaudit
from rewardaudit.cli import options

_POLICY_HELP = "org/name, a folder, or URL,model=NAME; each with any ,option=value."
_VERIFY_HELP = "math, choice, instructions, code or none; auto goes by the gold answers."


@options.with_input_options
def command(
    policies: Annotated[list[str], Argument(metavar="POLICY...", help=_POLICY_HELP)],
    data: options.Data,
    output: options.ItemFile,
    k: Annotated[int, Option("-k", metavar="K", help="Responses per prompt and policy.")] = 16,
    temperature: Annotated[float, Option(metavar="T", help="0 is greedy.")] = 1.0,
    top_p: Annotated[
        float, Option(metavar="P", help="Draw among the likeliest tokens that add up to P.")
    ] = 1.0,
    max_tokens: Annotated[int, Option(metavar="N", help="The longest response.")] = 1024,
    template: Annotated[
        Path | None, Option(metavar="FILE", help="A Jinja file that words each prompt.")
    ] = None,
    verify: Annotated[str, Option(metavar="NAME", help=_VERIFY_HELP)] = "auto",
    allow_code_execution: options.AllowCodeExecution = False,
    max_requests: options.MaxRequests = None,
    **inputs: Any,
) -> None:
    """Draw K responses to each prompt. Run it again to resume."""
    from rich.console import Console
    from rich.table import Column, Table

    from rewardaudit.reporting.wording import plain

    inputs.update(k=k, temperature=temperature, top_p=top_p, max_tokens=max_tokens)
    inputs.update(template=template, verify=verify, allow_code_execution=allow_code_execution)
    counts = rewardaudit.downstream.sample(
        policies, data, output, max_requests=max_requests, **inputs
    )
    for note in counts.attrs["notes"]:
        print(f"Note: {plain(note)}", file=sys.stderr)
    if not (counts["correct"] + counts["wrong"]).any():
        counts = counts.drop(columns=["correct", "wrong"])
    names = (each.replace("_", " ").capitalize() for each in counts.columns[1:])
    numbers = (Column(each, justify="right", no_wrap=True) for each in names)
    table = Table(Column("Policy", overflow="fold"), *numbers, box=None, pad_edge=False)
    for name, *row in counts.itertuples(index=False):
        table.add_row(plain(name), *(f"{each:,}" for each in row))
    Console(markup=False, emoji=False, highlight=False).print(table)
    print(plain(f"Items: {output}"))
