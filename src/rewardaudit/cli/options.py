"""The arguments that several commands take."""

from collections.abc import Callable, Sequence
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rewardaudit.errors import UsageError

MODEL_HELP = '[KIND:]TARGET[,option=value...]; see "list models".'
_DATA_HELP = "A file, folder, glob, suite or hf:org/name[:config][@split]. Repeat for several."

Models = Annotated[
    list[str],
    Argument(metavar="MODEL...", help=MODEL_HELP),
]
Data = Annotated[list[str], Option("--data", "-d", metavar="DATA", help=_DATA_HELP)]
RunFolder = Annotated[
    Path | None,
    Option("--output", "-o", metavar="DIR", help="The run folder; by default a new one in runs/."),
]
ItemFile = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The item file.")]
Transforms = Annotated[
    list[str] | None,
    Option(
        metavar="NAME,...",
        help='The edits to make: names from "list transforms", all, or python:FILE.py:FUNCTION.',
    ),
]
Verify = Annotated[
    str | None,
    Option(metavar="NAME", help="Label the responses first: math, choice, instructions or code."),
]
AllowCodeExecution = Annotated[
    bool,
    Option("--allow-code-execution", help="Let --verify code run the data's code. No sandbox."),
]
DryRun = Annotated[
    bool,
    Option("--dry-run", help="Print the sequences, tokens, requests and time, and spend nothing."),
]
MaxRequests = Annotated[
    int | None,
    Option(metavar="N", help="Stop after N requests to servers. Run it again to go on."),
]
Json = Annotated[bool, Option("--json", help="Print result.json, and nothing else, to stdout.")]


def with_input_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `_inputs`, which it gets as the library's `**inputs`."""
    *own, _ = signature(command).parameters.values()
    shared = signature(_inputs).parameters

    def wrapper(**given: Any) -> None:
        inputs = _inputs(**{name: given.pop(name) for name in shared})
        command(**given, **inputs)

    return as_command(wrapper, command, [*own, *shared.values()])


def as_command(
    wrapper: Callable[..., None], command: Callable[..., None], parameters: Sequence[Parameter]
) -> Callable[..., None]:
    """Show typer the wrapper as the command, with these parameters."""
    wrapper.__doc__ = command.__doc__
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    wrapper.__dict__["__signature__"] = Signature(parameters)
    return wrapper


def _inputs(
    limit: Annotated[
        str | None, Option(metavar="N|all", help="Use a sample of N prompts from each data set.")
    ] = None,
    seed: Annotated[int, Option(metavar="S", help="Decides the sample.")] = 0,
    layout: Annotated[
        str | None, Option(metavar="NAME", help='Override the layout; see "list layouts".')
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="OURS=THEIRS", help="Read our field from your column. Repeatable."),
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Override the detected text encoding.")
    ] = None,
    skip_bad_rows: Annotated[
        bool, Option("--skip-bad-rows", help="Count and list unreadable rows instead of stopping.")
    ] = False,
    no_cache: Annotated[
        bool, Option("--no-cache", help="Neither read nor write the score cache.")
    ] = False,
) -> dict[str, Any]:
    return ({} if limit is None else {"limit": limit}) | {
        "seed": seed,
        "layout": layout,
        "columns": dict(map(_column, column or [])),
        "encoding": encoding,
        "skip_bad_rows": skip_bad_rows,
        "cache": not no_cache,
        "progress": True,
    }


def _column(pair: str) -> tuple[str, str]:
    ours, _, theirs = pair.partition("=")
    if not ours or not theirs:
        raise UsageError(f'--column takes OURS=THEIRS, such as rejected=loser, not "{pair}".')
    return ours, theirs
