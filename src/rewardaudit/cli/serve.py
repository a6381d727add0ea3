"""`rewardaudit serve`."""

import sys
from importlib.util import find_spec
from typing import Annotated

from typer import Argument, Option

from rewardaudit.cli.options import MODEL_HELP
from rewardaudit.errors import missing_extra

_HOST_HELP = "Any but loopback needs a token in REWARDAUDIT_TOKEN."


def command(
    model: Annotated[str, Argument(metavar="MODEL", help=MODEL_HELP)],
    host: Annotated[str, Option(metavar="ADDRESS", help=_HOST_HELP)] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 picks a free one.")] = 5000,
    max_body: Annotated[
        int, Option(metavar="BYTES", min=1, help="A larger request gets status 413.")
    ] = 32_000_000,
    max_queue: Annotated[
        int, Option(metavar="N", min=2, help="With N responses waiting, more get status 429.")
    ] = 10_000,
) -> None:
    """Serve a model's rewards over HTTP: /score, and /get_reward for OpenRLHF."""
    if not all(map(find_spec, ("fastapi", "uvicorn"))):
        raise missing_extra("serve", "rewardaudit serve")
    from rewardaudit.reporting.wording import plain
    from rewardaudit.serving.server import serve

    serve(model, host, port, max_body, max_queue, lambda line: print(plain(line), file=sys.stderr))
