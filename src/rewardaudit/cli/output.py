"""Where results go: the terminal and the run folder."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rewardaudit.run import Run

_STDOUT, _STDERR = 1, 2


@contextmanager
def stdout_kept_clear() -> Iterator[None]:
    """A reward function, or a program that it starts, may print; stdout is for the result."""
    sys.stdout.flush()
    saved = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, _STDOUT)
        os.close(saved)


def print_run(
    run: "Run", closing_line: str, as_json: bool = False, checks_only: bool = False
) -> None:
    from rich.console import Console

    from rewardaudit.reporting.doctor import print_checks
    from rewardaudit.reporting.terminal import print_summary
    from rewardaudit.reporting.wording import plain

    if as_json:
        sys.stdout.buffer.write(run._record.to_json().encode())
    else:
        (print_checks if checks_only else print_summary)(run._record, Console())
    print(plain(closing_line), file=sys.stderr if as_json else sys.stdout)


def print_estimate(models: list[str], data: list[str], as_json: bool, **arguments: Any) -> None:
    from rich.console import Console

    from rewardaudit.dry_run import estimate
    from rewardaudit.reporting.costs import print_costing

    with stdout_kept_clear():
        found = estimate(models, data, **arguments)
    if as_json:
        print(json.dumps(found.to_dict(), indent=1))
    else:
        print_costing(found._costing, Console())


def print_error(message: str) -> None:
    from rewardaudit.reporting.wording import plain

    print(f"Error: {plain(message)}", file=sys.stderr)
