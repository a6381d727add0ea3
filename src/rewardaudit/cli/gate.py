"""The options that make a command a gate, and its last lines and exit status."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from rewardaudit.errors import UsageError
from rewardaudit.home import expanded

if TYPE_CHECKING:
    from rewardaudit.run import Run

Require = Annotated[
    list[str] | None,
    Option(
        metavar="EXPR",
        help="Exit 1 unless every model meets it, as in 'preference.accuracy>=0.7'. Repeatable.",
    ),
]
Baseline = Annotated[
    Path | None,
    Option(metavar="RUN", help="Exit 1 on a significant regression from this saved run."),
]


def check_baseline_is_spared(baseline: Path | None, output: Path | None) -> None:
    from rewardaudit.runs.folder import run_folder

    if baseline is None or output is None:
        return
    if run_folder(expanded(baseline)).resolve() == expanded(output).resolve():
        raise UsageError(f"This run would overwrite its baseline, {baseline}. Choose another -o.")


def print_gate(run: "Run", as_json: bool) -> None:
    from rewardaudit.reporting.gate import gate_lines

    if lines := list(gate_lines(run.requirements)):
        print("", *lines, sep="\n", file=sys.stderr if as_json else sys.stdout, flush=True)


def exit_unless_passed(run: "Run") -> None:
    if not run.passed:
        raise Exit(1)
