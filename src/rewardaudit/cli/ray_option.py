"""`--ray [ADDRESS]`. typer has no options whose value may be left out."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option
from typer.core import TyperCommand


class CommandWithRay(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = list(args)
        for index, word in enumerate(args):
            following = args[index + 1] if index + 1 < len(args) else "-"
            if word == "--ray" and following.startswith("-"):
                words[index] = "--ray=local"
            elif word == "--ray" and not _is_only_an_address(following):
                raise BadParameter(
                    f'"{following}" would be taken for its address. Put --ray after the models, or '
                    "write --ray=HOST:PORT or --ray=auto.",
                    ctx,
                    param_hint="--ray",
                )
        return super().parse_args(ctx, words)


def _is_only_an_address(word: str) -> bool:
    """A folder may be called "auto", and "stored:2024" looks like a host and a port."""
    from rewardaudit.engine.spread.cluster import is_address
    from rewardaudit.models import KINDS

    return is_address(word) and word.partition(":")[0] not in KINDS and not Path(word).exists()


Ray = Annotated[
    str | None,
    Option(
        metavar="[ADDRESS]",
        help="Score on Ray: the cluster at HOST:PORT or auto, or else one on this machine.",
    ),
]


def say_dry_run_ignores(ray: str | None) -> None:
    if ray is not None:
        print(
            "Note: a dry run does not use Ray. Its time and cache hits are for one device of this "
            "machine; if the workers would choose another dtype, give it with dtype=.",
            file=sys.stderr,
        )
