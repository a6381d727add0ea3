"""JSON over HTTP, with bounded concurrency and retries."""

import json
import random
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx2
from pydantic import BaseModel, Field

from rewardaudit.errors import ScoringError
from rewardaudit.llm import cap
from rewardaudit.llm.credentials import checked_url, is_loopback, read_key, without_key
from rewardaudit.llm.workers import Job, Result, pause, run_each

FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 30.0
_LONGEST_REQUESTED_WAIT_SECONDS = 600.0
_LONGEST_MESSAGE = 400

# They are slow to load, so every client shares them.
_certificates = cache(httpx2.create_ssl_context)

_RESUME = "Scores so far are cached, so the same command will go on from here."
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|maximum (model|allowed) length|too (long|large)"
    r"|less than \d+ (tokens|characters)",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content[ _](filter|policy|management)|flagged", re.IGNORECASE)
_ABOUT_THE_INPUT = (400, 413, 422, 424)
# "rewardaudit serve" says this, with a 500, when its model fails on an input.
_NO_REWARD = "gave no reward for"


class HttpOptions(BaseModel):
    """How to reach a server. None of these can change a score."""

    concurrency: int = Field(default=8, ge=1, le=1024)
    timeout: float = Field(default=300, gt=0, le=86_400)
    """Seconds to wait for each reply."""
    retries: int = Field(default=6, ge=0, le=100)
    api_key_env: str | None = None
    """The name of the environment variable that holds the API key."""


class Rejected(Exception):  # noqa: N818
    """A refusal that retrying cannot mend. The caller knows if it ends one input or the run."""

    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        super().__init__(status, message, code)
        self.status = status
        self.message = message
        self.code = code

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.message}"

    @property
    def too_long(self) -> bool:
        """Whether the request held more than the server or its model takes."""
        return self.status == 413 or bool(_TOO_LONG.search(f"{self.code} {self.message}"))

    @property
    def blames_the_input(self) -> bool:
        """Whether it says that the input is too long, or was filtered."""
        return self.too_long or bool(_FILTERED.search(f"{self.code} {self.message}"))

    @property
    def may_be_about_the_input(self) -> bool:
        """A server that has broken down may give these statuses too. Only a probe can tell."""
        is_telling = self.blames_the_input or _NO_REWARD in self.message
        return is_telling or self.status in _ABOUT_THE_INPUT


def out_of_service(address: str, problem: object) -> ScoringError:
    """For a server that answered the probe, and has since stopped working."""
    return ScoringError(
        f"{address} no longer takes requests ({problem}). Start the server again. {_RESUME}"
    )


class _PassingError(Exception):
    """A failure that another try may mend."""

    def __init__(self, problem: str, requested_wait: float = 0.0) -> None:
        super().__init__(problem)
        self.requested_wait = requested_wait


class Client:
    """One server. Connections open on first use, and again after `close`."""

    def __init__(self, url: str, options: HttpOptions, default_key_env: str | None = None) -> None:
        self.url = checked_url(url)
        self._options = options
        self._key = read_key(options.api_key_env, default_key_env)
        self._key_env = options.api_key_env or default_key_env
        self._connections: httpx2.Client | None = None
        self._opening = threading.Lock()
        self.cap = cap.current()
        self.described: dict[str, Any] = {}
        """The reply to each GET, by its path; None if it was refused."""

    def get(self, path: str) -> Any:
        self.described[path] = None
        self.described[path] = self._request("GET", path, None)
        return self.described[path]

    def post(self, path: str, body: Any) -> Any:
        return self._request("POST", path, json.dumps(body))

    def close(self) -> None:
        if self._connections is not None:
            self._connections.close()
            self._connections = None

    def each(
        self, function: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[tuple[Job, Result]]:
        """`run_each`, with as many threads as the server may be sent requests at once."""
        left = len(jobs)
        try:
            for finished in run_each(function, jobs, self._options.concurrency):
                left -= 1
                yield finished
        except cap.CapReachedError:
            self.cap.remaining = f"Finishing takes at least {left:,} more"
            raise

    def _request(self, method: str, path: str, body: str | None) -> Any:
        address = self.url + path
        tries = 0
        while True:
            try:
                return self._try(method, address, body)
            except _PassingError as error:
                tries += 1
                if (
                    tries > self._options.retries
                    or error.requested_wait > _LONGEST_REQUESTED_WAIT_SECONDS
                ):
                    raise ScoringError(
                        f"{address} failed {'once' if tries == 1 else f'{tries} times'}: {error}. "
                        "Check that the server is up; if it is overloaded, lower concurrency= or "
                        f"raise retries= or timeout=. {_RESUME}"
                    ) from None
                pause(max(error.requested_wait, _back_off(tries)))

    def _try(self, method: str, address: str, body: str | None) -> Any:
        self.cap.spend()
        try:
            response = self._open().request(method, address, content=body)
        except httpx2.TimeoutException:
            raise _PassingError(f"no reply within {self._options.timeout:g} seconds") from None
        except httpx2.RequestError as error:
            raise _PassingError(self._quote(f"{type(error).__name__}: {error}")) from None
        if not response.is_success:
            raise self._failure(address, response)
        try:
            reply = response.json()
        except ValueError:
            raise _PassingError(f'the reply is not JSON: "{self._quote(response.text)}"') from None
        # Gateways report an upstream failure this way, having already sent their status.
        if method == "POST" and isinstance(reply, dict) and reply.get("error"):
            raise self._failure(address, response)
        return without_key(reply, self._key)

    def _failure(self, address: str, response: httpx2.Response) -> Exception:
        status = response.status_code
        message, code = _explanation(response)
        refusal = Rejected(status, self._quote(message), code and self._quote(code))
        if response.is_redirect:
            place = self._quote(response.headers.get("location", "another address"))
            return ScoringError(
                f"{address} redirects to {place}. Redirects are not followed, as they could take "
                "your data or key elsewhere: give the final address in the spec."
            )
        if status in (401, 403):
            # What comes with a 401 often quotes a part of the key.
            reason = "HTTP 401" if status == 401 else str(refusal)
            remedy = (
                f"Check the key in {self._key_env}"
                if self._key
                else "No key was sent: put it in an environment variable and add api_key_env=NAME"
            )
            return ScoringError(f"{address} refused access ({reason}). {remedy}. {_RESUME}")
        if code == "insufficient_quota":
            return ScoringError(f"{address} says that your quota is spent. Top it up. {_RESUME}")
        if response.is_success and not refusal.blames_the_input:
            return _PassingError(str(refusal))
        # llama.cpp answers 501 for a route that is off, and 500 to an input larger than its batch.
        lasting = status == 501 or "too large to process" in message or _NO_REWARD in message
        if status in (408, 409, 429) or (status >= 500 and not lasting):
            seconds = _requested_wait(response.headers)
            asked = f" (it asks for a wait of {seconds:.0f} seconds)" if seconds >= 1 else ""
            return _PassingError(f"{refusal}{asked}", seconds)
        return refusal

    def _quote(self, text: str) -> str:
        """What a server said, fit for one line of an error."""
        return " ".join(without_key(text, self._key).split())[:_LONGEST_MESSAGE].rstrip(".")

    def _open(self) -> httpx2.Client:
        with self._opening:
            if self._connections is None:
                headers = {"Content-Type": "application/json"}
                if self._key:
                    headers["Authorization"] = f"Bearer {self._key}"
                self._connections = httpx2.Client(
                    headers=headers,
                    timeout=self._options.timeout,
                    limits=httpx2.Limits(max_connections=self._options.concurrency),
                    follow_redirects=False,
                    verify=_certificates(),
                    # A proxy named in the environment cannot reach this machine's own servers.
                    trust_env=not is_loopback(httpx2.URL(self.url).host),
                )
            return self._connections


def _back_off(tries: int) -> float:
    ceiling = min(FIRST_WAIT_SECONDS * 2.0 ** (tries - 1), _LONGEST_WAIT_SECONDS)
    return ceiling * random.SystemRandom().uniform(0.5, 1)


def _requested_wait(headers: httpx2.Headers) -> float:
    """The seconds that a server asks us to wait; 0 if it does not say."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0.0


def _explanation(response: httpx2.Response) -> tuple[str, str | None]:
    """The message and the code of an error, in the forms of OpenAI, FastAPI and TEI."""
    try:
        body = response.json()
    except ValueError:
        body = None
    if not isinstance(body, dict):
        return response.text or response.reason_phrase, None
    if isinstance(body.get("error"), dict):
        body = body["error"]
    message = body.get("message") or body.get("error") or body.get("detail") or body
    codes = (body.get(name) for name in ("code", "type", "error_type"))
    return str(message), next((code for code in codes if isinstance(code, str)), None)
