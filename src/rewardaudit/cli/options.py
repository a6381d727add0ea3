"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rewardaudit.errors import UsageError

MODEL_HELP = '[KIND:]TARGET[,option=value...]; see "list models".'
_DATA_HELP = "A file, folder, glob, suite or hf:org/name[:config][@split]. Repeat for several."

Models = Annotated[
    list[str],
    Argument(metavar="MODEL...", help=MODEL_HELP),
]
Data = Annotated[list[str], Option("--data", "-d", metavar="DATA", help=_DATA_HELP)]
Limit = Annotated[
    str | None, Option(metavar="N|all", help="Use a sample of N prompts from each data set.")
]
Seed = Annotated[int, Option(metavar="S", help="Decides the sample.")]
RunFolder = Annotated[
    Path | None,
    Option("--output", "-o", metavar="DIR", help="The run folder; by default a new one in runs/."),
]
Layout = Annotated[
    str | None, Option(metavar="NAME", help='Override the recognised layout; see "list layouts".')
]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="OURS=THEIRS", help="Read our field from your column. Repeatable."),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Override the detected text encoding.")
]
SkipBadRows = Annotated[
    bool, Option("--skip-bad-rows", help="Count and list unreadable rows instead of stopping.")
]
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor write the score cache.")]
Json = Annotated[bool, Option("--json", help="Print result.json, and nothing else, to stdout.")]


def column_map(pairs: list[str] | None) -> dict[str, str]:
    columns = {}
    for pair in pairs or []:
        ours, _, theirs = pair.partition("=")
        if not ours or not theirs:
            raise UsageError(f'--column takes OURS=THEIRS, such as rejected=loser, not "{pair}".')
        columns[ours] = theirs
    return columns
