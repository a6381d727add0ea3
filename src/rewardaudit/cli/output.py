"""Where results go: the terminal and the run folder."""

import sys
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rewardaudit.api import Run


def new_run_folder() -> Path:
    stamp = datetime.now().strftime("%Y-%m-%d-%H%M%S")
    folders = (Path("runs", stamp if n == 1 else f"{stamp}-{n}") for n in count(1))
    return next(folder for folder in folders if not folder.exists())


def print_run(
    run: "Run", closing_line: str, as_json: bool = False, checks_only: bool = False
) -> None:
    from rich.console import Console

    from rewardaudit.reporting.doctor import print_checks
    from rewardaudit.reporting.terminal import plain, print_summary

    if as_json:
        sys.stdout.buffer.write(run._record.to_json().encode())
    else:
        (print_checks if checks_only else print_summary)(run._record, Console())
    print(plain(closing_line), file=sys.stderr if as_json else sys.stdout)


def print_error(message: str) -> None:
    from rewardaudit.reporting.terminal import plain

    print(f"Error: {plain(message)}", file=sys.stderr)
