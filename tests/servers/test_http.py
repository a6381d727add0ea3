import logging
import signal
import threading
import time
import traceback
from email.utils import formatdate

import pytest
from stand_in import HANG_UP, SLOW, Reply, broken, busy, error, malformed

from rewardaudit.errors import ScoringError, UsageError
from rewardaudit.llm import http
from rewardaudit.llm.http import Client, HttpOptions, Rejected

KEY = "sk-test/0123456789abcdef"
PATIENCE = 20
"""Seconds. Only a failing test waits this long."""


def echo(request):
    return request.body


def client_of(server, **options):
    return Client(server.url, HttpOptions(**options))


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the client chose to wait, none of which it does."""
    recorded = []
    monkeypatch.setattr(http, "pause", recorded.append)
    return recorded


@pytest.mark.parametrize(
    "fault",
    [busy(), broken(), malformed(), HANG_UP, *(error(each, "Later") for each in (408, 409, 503))],
)
def test_a_passing_fault_is_retried_until_retries_run_out(serve, fault):
    server = serve(echo)
    server.script(fault, fault)
    assert client_of(server, retries=2).post("/", [1]) == [1]
    server.script(fault, fault, fault)
    with pytest.raises(ScoringError, match=r"failed 3 times.*Scores so far are cached"):
        client_of(server, retries=2).post("/", [1])
    assert len(server.requests) == 6


def test_a_slow_reply_times_out_and_is_retried(serve):
    with pytest.raises(ScoringError, match=r"failed 2 times: no reply within 0\.05 seconds"):
        client_of(serve(lambda request: SLOW), timeout=0.05, retries=1).get("/")


def test_waits_grow_unless_the_server_asks_for_longer(serve, waits, monkeypatch):
    monkeypatch.setattr(http, "FIRST_WAIT_SECONDS", 1)
    server = serve(echo)
    date = formatdate(time.time() + 500, usegmt=True)
    precise = error(429, "Busy", retry_after="90", retry_after_ms="45500")
    server.script(broken(), busy("soon"), broken(), busy("70"), precise, busy(date))
    client_of(server).post("/", 1)
    assert 0.5 <= waits[0] <= 1 <= waits[1] <= 2 <= waits[2] <= 4
    assert waits[3:5] == [70, 45.5]
    assert 100 < waits[5] <= 500


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (error(429, "Pay up", "insufficient_quota"), "quota is spent"),
        (busy("86400"), "asks for a wait of 86400 seconds"),
        (error(401, "Who?"), "api_key_env=NAME"),
        (error(403, "Not in your region"), "Not in your region"),
    ],
)
def test_what_waiting_cannot_mend_ends_the_run_at_once(serve, reply, remedy):
    server = serve(lambda request: reply)
    with pytest.raises(ScoringError, match=remedy):
        client_of(server).get("/")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "message", "code", "too_long"),
    [
        (
            error(400, "Shorten it", "context_length_exceeded"),
            "Shorten it",
            "context_length_exceeded",
            True,
        ),
        (Reply({"detail": "Not Found"}, 404), "Not Found", None, False),
        (Reply({"error": "NaN", "error_type": "Backend"}, 424), "NaN", "Backend", False),
        (Reply({"message": "No", "code": 400, "type": "Bad"}, 400), "No", "Bad", False),
        (Reply(b"<h1>\nHuge</h1>", 413), "<h1> Huge</h1>", None, True),
    ],
)
def test_a_refusal_is_left_to_the_caller(serve, reply, message, code, too_long):
    with pytest.raises(Rejected) as raised:
        client_of(serve(lambda request: reply)).get("/")
    refusal = raised.value
    assert (refusal.status, refusal.message, refusal.code) == (reply.status, message, code)
    assert refusal.too_long == too_long


@pytest.mark.parametrize("status", [200, 400, 401, 403, 500])
@pytest.mark.parametrize("as_json", [True, False])
def test_a_key_that_the_server_echoes_goes_no_further(serve, monkeypatch, caplog, status, as_json):
    def echo_key(request):
        # The padding puts the key where a long message is cut.
        said = "." * 380 + request.headers["authorization"]
        return Reply({"error": said} if as_json else said.encode(), status)

    monkeypatch.setenv("RM_KEY", KEY + "\n")
    caplog.set_level(logging.DEBUG)
    server = serve(echo_key)
    try:
        seen = str(client_of(server, api_key_env="RM_KEY", retries=0).get("/"))
    except (Rejected, ScoringError) as problem:
        seen = "".join(traceback.format_exception(problem))
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert KEY[:10] not in seen + caplog.text


def test_a_redirect_is_not_followed(serve):
    elsewhere = serve(echo)
    server = serve(lambda request: Reply(None, 307, {"Location": elsewhere.url}))
    with pytest.raises(ScoringError, match=f"redirects to {elsewhere.url}"):
        client_of(server).post("/", 1)
    assert not elsewhere.requests


def test_the_default_key_is_optional_but_a_named_one_is_not(serve, monkeypatch):
    server = serve(echo)
    monkeypatch.delenv("RM_KEY", raising=False)
    Client(server.url, HttpOptions(), default_key_env="RM_KEY").get("/")
    assert "authorization" not in server.requests[0].headers
    with pytest.raises(UsageError, match="RM_KEY is not set"):
        client_of(server, api_key_env="RM_KEY")


def test_a_key_given_in_place_of_its_name_is_not_repeated(serve):
    with pytest.raises(UsageError, match="is not set") as raised:
        client_of(serve(echo), api_key_env=KEY)
    assert KEY not in str(raised.value)


def test_as_many_jobs_run_at_once_as_allowed_and_no_more(serve):
    together = threading.Barrier(3, timeout=PATIENCE)

    def in_threes(request):
        together.wait()
        return request.body * 2

    server = serve(in_threes)
    client = client_of(server, concurrency=3, retries=0)
    results = dict(client.each(lambda job: client.post("/", job), range(30)))
    assert results == {job: job * 2 for job in range(30)}
    assert server.peak_concurrency == 3


def test_an_error_ends_waits_and_starts_nothing_but_keeps_what_is_in_flight(serve):
    all_started, wait_ended = threading.Barrier(3, timeout=PATIENCE), threading.Event()
    started, finished = [], []

    def told_to_wait(request):
        all_started.wait()
        return busy(str(2 * PATIENCE))

    def job(name):
        started.append(name)
        if name == "waiting":
            try:
                client.get("/")
            finally:
                wait_ended.set()
        all_started.wait()
        if name == "failing":
            raise ScoringError("The first error")
        return wait_ended.wait(PATIENCE)

    client = client_of(serve(told_to_wait), concurrency=3)
    jobs = ["failing", "in flight", "waiting"]
    with pytest.raises(ScoringError, match="The first error"):
        finished.extend(client.each(job, [*jobs, *["late"] * 10]))
    assert finished == [("in flight", True)]
    assert sorted(started) == jobs


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize(("interrupts", "kept"), [(1, ["quick", "slow"]), (2, [])])
def test_ctrl_c_while_a_result_is_stored_loses_nothing_unless_repeated(serve, interrupts, kept):
    both_started, interrupted = threading.Barrier(2, timeout=PATIENCE), threading.Event()
    stored = []

    def job(name):
        both_started.wait()
        return name == "quick" or interrupted.wait(PATIENCE)

    def store_all():
        for name, _ in client_of(serve(echo), concurrency=2).each(job, ["quick", "slow"]):
            for _ in range(interrupts if name == "quick" else 0):
                signal.raise_signal(signal.SIGINT)
                interrupted.set()
            stored.append(name)

    with pytest.raises(KeyboardInterrupt):
        store_all()
    assert stored == kept


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_is_handed_back(serve):
    assert list(client_of(serve(echo)).each(abs, [-1])) == [(-1, 1)]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
