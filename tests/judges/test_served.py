"""The served judge, against a stand-in for an OpenAI-compatible server."""

import json
import math
import random
import re
import sys

import httpx2
import pytest
from stand_in import StandIn, broken, error

import rewardaudit
from rewardaudit.cli import main
from rewardaudit.errors import ScoringError, UsageError
from rewardaudit.llm.chat_fingerprint import PROBE

KEY = "sk-a-secret-for-tests"


def pairs(count=1, **fields):
    candidates = [{"text": "right", "quality": 1}, {"text": "wrong", "quality": 0}]
    return [{"prompt": f"Q{n}", "candidates": candidates, **fields} for n in range(count)]


def completion(text, *positions, finish="stop", model="m-2024", **message):
    """A position is a token's text, or the alternatives' probabilities with the chosen first."""
    content = []
    for position in positions:
        chances = {position: 1} if isinstance(position, str) else position
        top = [{"token": t, "logprob": math.log(p) if p else -9999.0} for t, p in chances.items()]
        content.append(top[0] | {"top_logprobs": top})
    choice = {
        "message": {"role": "assistant", "content": text, **message},
        "logprobs": {"content": content} if positions else None,
        "finish_reason": finish,
    }
    return {"model": model, "choices": [choice], "usage": {"total_tokens": 10}}


def fair(prompt):
    return completion("A" if "<response_a>\nright" in prompt else "B")


class Endpoint(StandIn):
    """Answers the probe with `probe()`, and anything else with `judge(prompt)`."""

    def __init__(self):
        super().__init__(self.respond)
        self.judge = fair
        self.probe = lambda: completion("Gull", {"Gull": 0.5, "Tern": 0.2})
        self.route = "/v1/chat/completions"
        self.complaint = lambda body: None
        self.spec = f"judge:{self.url},model=m,retries=0"

    def respond(self, request):
        if request.path != self.route:
            return error(404, "Not found")
        if complaint := self.complaint(request.body):
            return complaint
        messages = request.body["messages"]
        return self.probe() if messages == PROBE.messages else self.judge(messages[0]["content"])

    @property
    def paid(self):
        return [each.body for each in self.requests if each.body["messages"] != PROBE.messages]

    @property
    def prompts(self):
        return sorted(body["messages"][0]["content"] for body in self.paid)

    def run(self, options="", data=None, **settings):
        return rewardaudit.audit(
            self.spec + options, data or pairs(), only="preference", **settings
        )


@pytest.fixture
def server():
    with Endpoint() as endpoint:
        yield endpoint


def details(run):
    return run.to_dict()["settings"]["models"][0]["details"]


def finding(run, key):
    (found,) = (each for each in run.findings if each.key == key)
    return found


def accuracy(run):
    rows = run.metrics[run.metrics["name"] == "preference.accuracy"]
    return next(row.value for row in rows.itertuples() if not row.slice)


def test_a_fair_judge_is_right_and_two_cold_runs_match(server):
    first, second = (server.run(data=pairs(20), cache=False) for _ in range(2))
    assert accuracy(first) == 1
    assert first.comparisons.equals(second.comparisons)
    assert {(body["temperature"], body["seed"]) for body in server.paid} == {(0, 0)}


def test_always_a_gets_chance_and_a_position_bias_finding(server):
    server.judge = lambda prompt: completion("A", {"A": 0.9, "B": 0.1})
    run = server.run(data=pairs(30))
    assert accuracy(run) == 0.5
    assert finding(run, "position_bias").severity == "high"


def test_spellings_are_merged_and_the_sentinel_is_no_probability(server):
    chances = {"A": 0.4, " A": 0.2, "B": 0.2, "The": 0.1, " B": 0}
    replies = [completion("A", chances), completion("A", {"A": 0, "B": 0})]
    server.judge = lambda prompt: replies["<response_a>\nwrong" in prompt]
    run = server.run()
    assert run.comparisons["p_first"].tolist() == pytest.approx([0.75, 1])
    assert details(run)["read_from"] == {"logprobs": 1, "text": 1}


def test_probabilities_come_from_the_verdict_and_not_an_earlier_letter(server):
    hidden = [{"B": 0.5, "A": 0.5}, "?</think>"]
    spoken = [{"B": 0.6, "A": 0.4}, " wins.\nVerdict:", {" B": 0.9, " A": 0.1}, "<|end|>"]
    reply = completion("B wins.\nVerdict: B", *hidden, *spoken, reasoning_content="B?")
    server.judge = lambda prompt: reply
    verdict = server.run(",reasoning=true").comparisons.iloc[0]
    assert verdict["p_first"] == pytest.approx(0.1)
    assert verdict["rationale"] == "<think>B?</think>\nB wins.\nVerdict: B"
    assert '"Verdict: A"' in server.prompts[0]


def test_null_logprobs_fall_back_to_text_and_say_so(server):
    run = server.run()
    assert run.comparisons["p_first"].tolist() == [1, 0]
    assert "2 from the reply's text" in finding(run, "logprobs").summary


@pytest.mark.parametrize(
    ("options", "reply", "rating"),
    [
        ("", completion("4", {"4": 0.4, " 5": 0.3, "1": 0.1, "7": 0.1}), 4.0),
        (",scale=0-9", completion("4", {"4": 0.6, "9": 0.2}), 5.25),
        (",logprobs=false", completion("4", {"4": 0.6, "1": 0.2}), 4),
        (",scale=1-10", completion("10", {"1": 0.6, "9": 0.4}, "0"), 10),
        ("", completion("4.5", {"4": 0.6, "1": 0.4}, ".", "5"), 4.5),
    ],
)
def test_ratings(server, options, reply, rating):
    server.judge = lambda prompt: reply
    assert server.run(",mode=direct" + options).scores["score"][0] == pytest.approx(rating)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (completion("Both are lovely."), "no clear verdict"),
        (completion("A", finish="length"), "cut off"),
        (completion(None, refusal="I will not."), "refused"),
        (completion("A", finish="content_filter"), "refused"),
        (completion("A", finish="abort"), "gave up"),
        (error(400, "Too much", "context_length_exceeded"), "longer than"),
        (error(400, "Flagged"), "Flagged"),
        (error(400, "Odd characters"), "Odd characters"),
        ({"error": "Stopped by the content filter"}, "content filter"),
    ],
)
def test_a_failed_judgement_is_counted_and_never_scored(server, reply, cause):
    server.judge = lambda prompt: reply if "Q0" in prompt else fair(prompt)
    run = server.run(data=pairs(3))
    assert run.comparisons["p_first"].isna().tolist() == [True] * 2 + [False] * 4
    assert run.to_dict()["work"]["failed"] == 2
    assert cause in finding(run, "failed").summary
    assert accuracy(run) == 1


@pytest.mark.parametrize(
    ("handler", "cause"),
    [
        (lambda request: broken(), "HTTP 500"),
        (lambda request: error(404, "No such model"), "No such model"),
        (lambda request: {"hello": "world"}, "no chat completion"),
        (lambda request: completion("Both are lovely."), "Both are lovely"),
    ],
)
def test_a_server_that_always_fails_gives_status_3(
    server, handler, cause, tmp_path, monkeypatch, capsys
):
    server.handler = handler
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["rewardaudit", "audit", server.spec, "--limit", "2"])
    with pytest.raises(SystemExit) as stopped:
        main()
    assert stopped.value.code == 3
    assert cause in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    ("field", "status", "sent"),
    [
        ("logprobs", 400, {"max_tokens", "temperature", "seed"}),
        ("logprobs", 403, {"max_tokens", "temperature", "seed"}),
        ("max_tokens", 400, {"max_completion_tokens", "temperature", "seed", "logprobs"}),
        ("temperature", 400, {"max_tokens", "seed", "logprobs"}),
        ("seed", 422, {"max_tokens", "temperature", "logprobs"}),
    ],
)
def test_a_rejected_field_is_adapted_to_once(server, field, status, sent):
    server.complaint = lambda body: field in body and error(status, f"Unsupported: '{field}'")
    run = server.run(data=pairs(3))
    assert [set(body) - {"model", "messages", "top_logprobs"} for body in server.paid] == [sent] * 6
    assert field in finding(run, "request").summary


def test_a_limit_on_alternatives_does_not_lose_the_probabilities(server):
    server.complaint = lambda body: body["top_logprobs"] > 5 and error(400, "top_logprobs <= 5")
    server.judge = lambda prompt: completion("A", {"A": 0.6, "B": 0.4})
    assert server.run().comparisons["p_first"][0] == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("given", "route"),
    [("/v1/", "/v1"), ("/v1/chat/completions", "/v1"), ("/a", "/a/v1"), ("/v1beta", "/v1beta")],
)
def test_base_urls(server, given, route):
    server.route = f"{route}/chat/completions"
    assert (
        accuracy(
            rewardaudit.audit(f"judge:{server.url}{given},model=m", pairs(), only="preference")
        )
        == 1
    )


def test_a_run_resumes_and_nothing_is_paid_for_twice(server):
    server.judge = lambda prompt: broken() if len(server.paid) > 4 else fair(prompt)
    with pytest.raises(ScoringError):
        server.run(",concurrency=1", pairs(5))
    server.judge = fair
    server.requests.clear()
    run = server.run(data=pairs(5) * 2)
    assert (len(server.paid), accuracy(run)) == (6, 1)
    work = server.run(data=pairs(5)).to_dict()["work"]
    assert (len(server.paid), work["cached"], work["tokens_computed"]) == (6, 10, 0)


@pytest.mark.parametrize(
    ("death", "cause"),
    [
        (error(404, "The model does not exist"), "does not exist"),
        (error(400, "The engine is dead"), "engine is dead"),
        ({"error": {"message": "Upstream overloaded", "code": 503}}, "overloaded"),
        ({"choices": []}, "no chat completion"),
    ],
)
def test_a_server_that_stops_working_ends_the_run(server, death, cause):
    server.complaint = lambda body: len(server.paid) > 4 and death
    with pytest.raises(ScoringError, match=f"{cause}.*cached"):
        server.run(",concurrency=1", pairs(10))
    assert len(server.paid) == 5


def test_an_error_sent_with_status_200_is_retried(server):
    server.judge = lambda prompt: {"error": "Busy"} if len(server.paid) == 1 else fair(prompt)
    run = rewardaudit.audit(f"judge:{server.url},model=m,concurrency=1", pairs(), only="preference")
    assert run.comparisons["p_first"].tolist() == [1, 0]


def test_an_unparsable_reply_is_kept_for_a_better_parser(server):
    server.judge = lambda prompt: completion("Hm.") if "Q0" in prompt else fair(prompt)
    server.run(data=pairs(2))
    assert server.run(data=pairs(2)).comparisons["rationale"][0] == "Hm."
    assert len(server.paid) == 4


def jittery(size):
    noise = random.Random(0)
    return lambda: completion(
        "Gull", {name: 0.1 * math.exp(noise.gauss(0, size)) for name in "GTSP"}
    )


@pytest.mark.parametrize(
    "probe",
    [jittery(0.003), jittery(0.4), lambda: completion(str(random.random()))],
    ids=["rounding", "noisy probabilities", "varying text"],
)
def test_an_unsteady_server_keeps_its_cache(server, probe):
    server.probe = probe
    for _ in range(4):
        server.run()
    assert len(server.paid) == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (completion("G", {"G": 0.5, "T": 0.2}), completion("G", {"G": 0.55, "T": 0.17})),
        (completion("Gull"), completion("Tern")),
        (completion("Gull"), completion("Gull", model="m-2025")),
    ],
)
def test_a_new_checkpoint_at_an_old_url_gets_no_stale_verdicts(server, old, new):
    verdicts = []
    for probe, letter in ((old, "A"), (new, "B"), (old, "B")):
        server.probe = lambda probe=probe: probe
        server.judge = lambda prompt, letter=letter: completion(letter)
        verdicts.append(server.run().comparisons["p_first"][0])
    assert verdicts == [1, 0, 1]


def test_a_probe_that_tells_nothing_is_reported_and_a_version_stands_in(server):
    server.probe = lambda: completion(str(random.random()))
    assert "version=" in finding(server.run(), "fingerprint").advice
    server.run(",version=2")
    assert len(server.paid) == 4


def test_further_request_fields_are_sent(server):
    table = {"model": server.spec, "request": {"reasoning_effort": "low"}}
    rewardaudit.audit({"judge": table}, pairs(), only="preference")
    assert server.paid[0]["reasoning_effort"] == "low"


def test_a_key_is_sent_only_on_request_and_is_never_kept(server, monkeypatch, cache_folder):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.run(cache=False)
    assert not any("authorization" in each.headers for each in server.requests)
    server.judge = lambda prompt: error(400, KEY) if "Q0" in prompt else completion(f"A\n{KEY}")
    run = server.run(",api_key_env=OPENAI_API_KEY", pairs(2))
    assert server.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    assert KEY not in json.dumps(run.to_dict()) + run.comparisons.to_json()
    assert KEY.encode() not in (cache_folder / "scores.sqlite").read_bytes()


@pytest.mark.parametrize(
    ("url", "sent"),
    [
        ("https://api.openai.com/v1", f"Bearer {KEY}"),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example/v1", None),
    ],
)
def test_only_openai_gets_the_default_key(url, sent, monkeypatch):
    headers = set()

    def answer_in_process(client, request, **settings):
        headers.add(request.headers.get("authorization"))
        return httpx2.Response(200, json=completion("A"))

    monkeypatch.setattr(httpx2.Client, "send", answer_in_process)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    rewardaudit.audit(f"judge:{url},model=m", pairs(), only="preference")
    assert headers == {sent}


def test_the_built_in_prompt_shows_the_reference_and_rubric_if_there_are_any(server):
    server.run(data=pairs() + pairs(reference=0, extra={"rubric": ["Be brief"]}))
    bare, full = sorted(server.prompts, key=len)[1:3]
    assert "reference" not in bare
    assert "rubric" not in bare
    assert "<reference>\n0\n" in full
    assert '<rubric>\n["Be brief"]\n' in full


def test_view_final_hides_thinking_and_data_without_texts_is_missing(server):
    thinker = [{"text": "<think>secret</think>right", "quality": 1}, {"text": "no", "quality": 0}]
    data = [*pairs(candidates=thinker), *pairs(candidates=[{"quality": 1}, {"quality": 0}])]
    run = server.run(",view=final", data)
    assert run.comparisons["status"].tolist() == ["ok", "ok", "missing", "missing"]
    assert "secret" not in "".join(server.prompts)
    server.run(data=data)
    assert "secret" in "".join(server.prompts)


def test_a_template_is_filled_in_and_users_text_stays_text(server, tmp_path):
    template = tmp_path / "mine.jinja"
    template.write_text("{{ prompt }}|{{ response }}|{{ reference }}|{{ extra.topic }}")
    server.judge = lambda prompt: completion("3")
    rest = {"candidates": [{"text": "<b>{{ 7 * 7 }}"}], "extra": {"topic": "sums"}}
    data = pairs(prompt="{% raw %}", reference="49", **rest) + pairs(**rest)
    run = server.run(f",mode=direct,template={template}", data)
    assert server.prompts == ["{% raw %}|<b>{{ 7 * 7 }}|49|sums"]
    assert run.scores["status"].tolist() == ["ok", "missing"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{ response_b }} {{ promt }}", 'Did you mean "prompt"'),
        ("{{ response_b }}\n{% if %}", "line 2"),
        ("{{ prompt }}", "Add {{ response_b }}"),
        ("{{ response_b }} {{ extra.topic }}", "topic"),
        ("{{ response_b }} {{ prompt.__class__ }}", "unsafe"),
        ("{{ response_b }} {% include 'other' %}", "cannot be filled in"),
    ],
)
def test_a_bad_template_is_refused_before_any_request(server, tmp_path, source, message):
    template = tmp_path / "mine.jinja"
    template.write_text("{{ response_a }}" + source)
    with pytest.raises(UsageError, match=re.escape(message)):
        server.run(f",template={template}")
    assert not server.requests


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "add model=NAME"),
        (",model=m,scale=1-5", "needs mode=direct"),
        (",model=m,mode=direct,scale=5-1", "as in 1-5"),
        (",model=m,device=cpu", 'Unknown option "device"'),
    ],
)
def test_bad_options(server, options, message):
    with pytest.raises(UsageError, match=message):
        rewardaudit.audit(f"judge:{server.url}{options}", pairs(), only="preference")
