"""Starting and stopping the server."""

import signal
import socket
from collections.abc import Callable
from contextlib import closing

import uvicorn

from rewardaudit.errors import UsageError
from rewardaudit.items import Candidate, Item
from rewardaudit.llm.credentials import is_loopback, read_key
from rewardaudit.models.base import Request
from rewardaudit.serving.app import create_app
from rewardaudit.serving.batcher import Batcher, NoRewardError
from rewardaudit.serving.guard import TOKEN_VARIABLE

_TRIAL = Item(prompt="What is 2 + 2?", candidates=[Candidate(text="4"), Candidate(text="5")])


def serve(
    model: str, host: str, port: int, max_body: int, max_queue: int, tell: Callable[[str], None]
) -> None:
    """Until SIGTERM or Ctrl-C, after which the requests under way are still answered."""
    token = read_key(None, TOKEN_VARIABLE)
    if token is None and not is_loopback(host):
        raise UsageError(
            f"Other machines could reach --host {host}, so it needs a token. Set {TOKEN_VARIABLE} "
            'to a long random text, such as the output of "openssl rand -hex 32".'
        )
    # The port first, so that one in use does not cost the wait for the weights.
    with _listen(host, port) as listener, closing(Batcher(model, max_queue)) as batcher:
        try:
            batcher.submit([Request(_TRIAL, each) for each in _TRIAL.candidates]).result()
        except NoRewardError as error:  # A function may need a reference, which the trial lacks.
            tell(f"A trial with no reference failed, so check the first replies. {error}")
        config = uvicorn.Config(
            create_app(batcher, token, max_body),
            log_level="warning",
            access_log=False,
            ws="none",
        )
        server = uvicorn.Server(config)
        # Having stopped, uvicorn raises the signal again, which by default would kill the process.
        signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
        address = f"[{host}]" if ":" in host else host
        tell(f"Serving {batcher.name} at http://{address}:{listener.getsockname()[1]}")
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(
            ("127.0.0.1" if host == "localhost" else host, port), family=family
        )
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from error
    # Connections inherit this. Without it, each reply on a kept connection waits for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
