"""`rewardaudit downstream select`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import rewardaudit
from rewardaudit.cli import options
from rewardaudit.cli.output import stdout_kept_clear

if TYPE_CHECKING:
    import pandas as pd

_RULES = {
    "length.shorter_wins": "The shorter of a pair",
    "length.shortest_accuracy": "The shortest of all",
    "length.longest_accuracy": "The longest of all",
    "source.better_source_wins": "A pair's better source",
}


@options.with_input_options
def command(
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .jsonl file.")],
    model: Annotated[str | None, Argument(metavar="[MODEL]", help=options.MODEL_HELP)] = None,
    make: Annotated[
        str, Option(metavar="WHAT", help="picks, pairs, or benchmark, which takes no model.")
    ] = "picks",
    n: Annotated[
        int | None, Option("-n", metavar="N", help="Choose among N responses; by default all.")
    ] = None,
    skip_cut_off: Annotated[
        bool, Option("--skip-cut-off", help="Pass over responses that are cut off.")
    ] = False,
    rejected: Annotated[
        str | None, Option(metavar="WHICH", help="Pairs: worst (the default), or random.")
    ] = None,
    conversational: Annotated[
        bool, Option("--conversational", help="Pairs: write chats, even for plain prompts.")
    ] = False,
    wrong: Annotated[
        int | None, Option(metavar="N", help="Benchmark: at most N wrong solutions; by default 9.")
    ] = None,
    any_source: Annotated[
        bool, Option("--any-source", help="Benchmark: let a problem's sources differ.")
    ] = False,
    writer: Annotated[
        str | None, Option(metavar="LLM", help="Benchmark: org/name, a folder or URL,model=NAME.")
    ] = None,
    rewrite: Annotated[
        bool, Option("--rewrite", help="Benchmark: the writer puts all solutions in one style.")
    ] = False,
    insert_errors: Annotated[
        int, Option(metavar="N", help="Benchmark: the writer spoils N copies of the correct one.")
    ] = 0,
    verify: options.Verify = None,
    allow_code_execution: options.AllowCodeExecution = False,
    max_requests: options.MaxRequests = None,
    **inputs: Any,
) -> None:
    """Write best-of-N picks, pairs for DPO, or a one-against-many benchmark."""
    from rewardaudit.reporting.wording import plain

    inputs.update(make=make, n=n, skip_cut_off=skip_cut_off, rejected=rejected)
    inputs.update(conversational=conversational, wrong=wrong, any_source=any_source)
    inputs.update(writer=writer, rewrite=rewrite, insert_errors=insert_errors)
    inputs.update(verify=verify, allow_code_execution=allow_code_execution)
    with stdout_kept_clear():
        result = rewardaudit.downstream.select(
            model, data, output, max_requests=max_requests, **inputs
        )
    for note in result.notes:
        print(f"Note: {plain(note)}", file=sys.stderr)
    if len(result.leaks):
        _print_leaks(result.leaks)
    for reason, count in result.left_out.most_common():
        print(f"Left out: {count:,} ({reason})")
    print(plain(f"{make.capitalize()}: {output} ({result.written:,})"))


def _print_leaks(leaks: "pd.DataFrame") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    numbers = (Column(each, justify="right") for each in ("Right", "95% interval", "Chance", "n"))
    table = Table("Guessing by", "In the", *numbers, box=None, pad_edge=False)
    for name, of, value, low, high, n, chance in leaks.itertuples(index=False):
        interval = f"{low:.1%} to {high:.1%}"
        table.add_row(_RULES[name], of, f"{value:.1%}", interval, f"{chance:.1%}", f"{n:,}")
    Console(highlight=False).print(table)
