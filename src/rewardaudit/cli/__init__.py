"""The command line: parse, call, print. Commands import what they need when they run."""

import atexit
import gc
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from rewardaudit.cli import (
    audit,
    cache,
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
from rewardaudit.errors import DISK_TROUBLE, RewardAuditError

_INTERRUPTED = 130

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
app.add_typer(cache.app, name="cache")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # Slow enough to be felt in shell completion.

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
    except OSError as error:
        if error.errno not in DISK_TROUBLE:
            raise
        print_error(
            f"Cannot use {error.filename or 'a file'}: {error.strerror}. "
            "Check the disk's free space and your permissions, and run this again."
        )
        sys.exit(RewardAuditError.exit_status)
    except SystemExit as stop:
        # Ctrl-C is how a server is meant to end.
        if stop.code == _INTERRUPTED and sys.argv[1:2] != ["serve"]:
            print("Interrupted. Running this again reuses whatever was cached.", file=sys.stderr)
        raise
