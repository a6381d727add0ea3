"""The command line: parse, call, print. Commands import what they need when they run."""

import atexit
import gc
import sys
from importlib.metadata import version
from io import TextIOWrapper
from typing import Annotated

import typer

from rewardaudit.cli import (
    audit,
    calibrate,
    doctor,
    downstream,
    harden,
    listing,
    report,
    score,
    serve,
    train,
    transform,
)
from rewardaudit.cli.output import print_error
from rewardaudit.cli.ray_option import CommandWithRay
from rewardaudit.errors import RewardAuditError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("audit", cls=CommandWithRay)(audit.command)
app.command("score", cls=CommandWithRay)(score.command)
app.command("transform")(transform.command)
app.command("doctor")(doctor.command)
app.command("report")(report.command)
app.command("calibrate", cls=CommandWithRay)(calibrate.command)
app.command("train")(train.command)
app.command("harden")(harden.command)
app.command("serve")(serve.command)
app.command("list")(listing.command)
app.add_typer(downstream.app, name="downstream")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"rewardaudit {version('rewardaudit')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Audit a reward model before you train against it.

    Exit status: 0 done, 1 a check failed, 2 bad input or usage, 3 scoring failed, 130 interrupted.
    """


def main() -> None:
    # Imported libraries are a million live objects, which each full collection would go through.
    gc.set_threshold(2000, 10, 1000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The terminal may not speak UTF-8.
    try:
        app(prog_name="rewardaudit")
    except RewardAuditError as error:
        print_error(str(error))
        sys.exit(error.exit_status)
