"""`rewardaudit cache`."""

import json
from typing import Annotated

from typer import Context, Option, Typer

from rewardaudit.errors import UsageError

app = Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def _show(
    context: Context,
    as_json: Annotated[bool, Option("--json", help="Print the same as JSON.")] = False,
) -> None:
    """Show where the score cache is and what it holds, or prune it."""
    if context.invoked_subcommand is not None:
        return
    from rich.filesize import decimal

    from rewardaudit.cache import upkeep

    path, held, size = upkeep.cache_file(), upkeep.holdings(), upkeep.size()
    if as_json:
        shown = {"path": path, "bytes": size, "models": [each._asdict() for each in held]}
        print(json.dumps(shown, indent=1, default=str))
        return
    print(f"{path}: {decimal(size) if held else 'empty'}")
    if held:
        print(f"\n{'Entries':>11} {'Size':>10}  Last used   Model")
    for model, entries, own_size, last_used in held:
        name = model if model.isprintable() else ascii(model)
        print(f"{entries:>11,} {decimal(own_size):>10}  {last_used}  {name}")


@app.command("prune")
def _prune(
    model: Annotated[
        list[str] | None,
        Option(metavar="NAME", help='As "cache" lists it; * matches any text. Repeatable.'),
    ] = None,
    older_than: Annotated[
        int | None, Option(metavar="DAYS", min=0, help="Not used for more than so many days.")
    ] = None,
    everything: Annotated[
        bool, Option("--all", help="Delete the whole cache, even if it is damaged.")
    ] = False,
) -> None:
    """Remove entries: those of a model, old ones, the old ones of a model, or all."""
    from rich.filesize import decimal

    from rewardaudit.cache import upkeep

    if everything == (bool(model) or older_than is not None):
        raise UsageError("Say what to remove: --model NAME, --older-than DAYS or both; or --all.")
    before = upkeep.size()
    if everything:
        upkeep.delete()
        removed = "everything"
    else:
        count = upkeep.prune(model or [], older_than)
        removed = "1 entry" if count == 1 else f"{count:,} entries"
    freed = decimal(max(0, before - upkeep.size()))
    print(f"Removed {removed} from {upkeep.cache_file()}, which freed {freed}.")
