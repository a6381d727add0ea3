"""`rewardaudit transform`."""

import sys
from typing import Any

import rewardaudit
from rewardaudit.cli import options
from rewardaudit.cli.output import stdout_kept_clear


@options.with_input_options
def command(
    data: options.Data,
    output: options.ItemFile,
    transforms: options.Transforms = None,
    max_requests: options.MaxRequests = None,
    **inputs: Any,
) -> None:
    """Write the transformed items as an item file, for use elsewhere."""
    from rich.console import Console
    from rich.table import Column, Table

    from rewardaudit.reporting.wording import plain

    with stdout_kept_clear():
        counts = rewardaudit.transform(
            data, output, transforms=transforms or None, max_requests=max_requests, **inputs
        )
    for note in counts.attrs["notes"]:
        print(f"Note: {plain(note)}", file=sys.stderr)
    numbers = (Column(each.capitalize(), justify="right") for each in counts.columns[2:])
    table = Table("Transformation", "Family", *numbers, box=None, pad_edge=False)
    for name, family, *row in counts.itertuples(index=False):
        table.add_row(plain(name), family, *(f"{each:,}" for each in row))
    Console(markup=False, emoji=False, highlight=False).print(table)
    print(plain(f"Items: {output} ({counts['written'].sum():,})"))
