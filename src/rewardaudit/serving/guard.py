"""Who may ask the server, and how much they may send. This runs before a body is read."""

import base64
import hmac
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rewardaudit.llm.credentials import is_loopback

TOKEN_VARIABLE = "REWARDAUDIT_TOKEN"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, max_body: int) -> None:
        self._app, self._token, self._max_body = app, token, max_body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        if refusal is None:
            await self._app(scope, self._limited(receive), send)
        else:
            reply = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            await reply(scope, receive, send)

    def _refusal(self, request: Request) -> HTTPException | None:
        headers = request.headers
        # Any web page can make a browser post to loopback, or point its own name there.
        if "origin" in headers or not (self._token or _names_loopback(headers.get("host", ""))):
            return HTTPException(
                403,
                "Web pages may not use this server, and without a token it answers only to "
                f"localhost. To reach it under another name, start it with {TOKEN_VARIABLE} set.",
            )
        if self._token and request.scope["path"] != "/health":
            offered = _offered_token(headers.get("authorization", ""))
            if not hmac.compare_digest(offered, self._token.encode()):
                return HTTPException(
                    401,
                    f'Send the server\'s {TOKEN_VARIABLE} as "Authorization: Bearer TOKEN".',
                    {"WWW-Authenticate": "Bearer"},
                )
        if int(headers.get("content-length", 0)) > self._max_body:
            return self._too_large()
        return None

    def _limited(self, receive: Receive) -> Receive:
        """A chunked body declares no length."""
        size = 0

        async def counting() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > self._max_body:
                raise self._too_large()
            return message

        return counting

    def _too_large(self) -> HTTPException:
        return HTTPException(
            413, f"The body exceeds {self._max_body:,} bytes. Split it, or raise --max-body."
        )


def _names_loopback(host_header: str) -> bool:
    with suppress(ValueError):
        return is_loopback(urlsplit(f"//{host_header}").hostname or "")
    return False


def _offered_token(authorization: str) -> bytes:
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip().encode()
    # OpenRLHF sets no header, but its HTTP client makes this one from a password in the URL.
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).partition(b":")[2]
    return b""
