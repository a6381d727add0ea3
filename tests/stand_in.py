"""A loopback HTTP server that stands in for a model's, and misbehaves on request.

For example:

    with StandIn(lambda request: {"echo": request.body}) as server:
        server.script(busy(), broken(), malformed())
        ...  # the first three requests to server.url fail, and the handler answers the rest
"""

import json
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass(frozen=True)
class Received:
    method: str
    path: str
    headers: dict[str, str]
    """Names are in lower case."""
    body: Any


@dataclass(frozen=True)
class Reply:
    body: Any = None
    """Bytes are sent as they are, and anything else as JSON."""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


HANG_UP = Reply()
"""Close the connection without a reply, as a server that dies does."""

SLOW = Reply()
"""Give no reply for as long as the server runs, so that any timeout passes."""


def error(status: int, message: str, code: str | None = None, **headers: str) -> Reply:
    """An error in OpenAI's form."""
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply({"error": {"message": message, "type": "error", "code": code}}, status, named)


def busy(retry_after: str = "0") -> Reply:
    return error(429, "Too many requests", "rate_limit_exceeded", retry_after=retry_after)


def broken() -> Reply:
    return error(500, "Internal server error")


def malformed() -> Reply:
    return Reply(b'{"data": [{"ind')


class StandIn:
    """`handler` takes a `Received` and returns a `Reply`, or just the body of a good one."""

    def __init__(self, handler: Callable[[Received], Any]) -> None:
        self.handler = handler
        self.requests: list[Received] = []
        self.peak_concurrency = 0
        self._active = 0
        self._scripted: deque[Reply] = deque()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._server = _Server(self._answer)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def script(self, *replies: Reply) -> None:
        """Give these replies to the next requests, in place of the handler's."""
        self._scripted += replies

    def __enter__(self) -> "StandIn":
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request: Received) -> Reply:
        with self._lock:
            self.requests.append(request)
            self._active += 1
            self.peak_concurrency = max(self.peak_concurrency, self._active)
            scripted = self._scripted.popleft() if self._scripted else None
        try:
            reply = scripted or self.handler(request)
            if reply is SLOW:
                self._closed.wait()
                return HANG_UP
            return reply if isinstance(reply, Reply) else Reply(reply)
        finally:
            with self._lock:
                self._active -= 1


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, answer: Callable[[Received], Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.answer = answer


class _Connection(BaseHTTPRequestHandler):
    server: _Server

    def do_POST(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.command, self.path, headers, json.loads(sent) if sent else None)
        reply = self.server.answer(request)
        if reply is HANG_UP:
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in {"Content-Length": str(len(body)), **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def do_GET(self) -> None:
        self.do_POST()

    def log_message(self, *arguments: Any) -> None:
        pass
