"""Each server is asked in its own way, and nothing but a reward is taken for one."""

import json
import math

import pytest
from servers.replies import (
    PAIRS,
    TEXT_ROUTES,
    TEXTS,
    TooLongError,
    findings,
    llamacpp,
    reward,
    sigmoid,
    tei,
    vllm,
)
from stand_in import error

import rewardaudit
from rewardaudit.errors import ModelError, ScoringError, UsageError

EXPECTED = [reward(*texts) for texts in TEXTS]
ODD_ONE = 7
each_route = pytest.mark.parametrize(("spec", "handler"), TEXT_ROUTES.items(), ids=TEXT_ROUTES)


def scores(spec, server, data=PAIRS):
    return rewardaudit.score(spec.format(server.url), data).scores


def but_for_one(odd):
    """A model that answers as `odd` does for one response."""
    return lambda *texts: odd() if texts == TEXTS[ODD_ONE] else reward(*texts)


def assert_one_failed(table, cause):
    assert table["score"].drop(ODD_ONE).tolist() == EXPECTED[:ODD_ONE] + EXPECTED[ODD_ONE + 1 :]
    assert table.loc[ODD_ONE, "status"] == "failed"
    assert math.isnan(table.loc[ODD_ONE, "score"])
    assert cause in table.loc[ODD_ONE, "error"]


@each_route
def test_raw_scores_reach_their_responses_in_whatever_order_they_come(serve, spec, handler):
    run = rewardaudit.score(spec.format(serve(handler()).url), PAIRS)
    assert run.scores["score"].tolist() == EXPECTED
    assert not run.findings


@each_route
def test_an_input_that_is_too_long_fails_alone(serve, spec, handler):
    def overflow():
        raise TooLongError

    run = rewardaudit.score(spec.format(serve(handler(but_for_one(overflow))).url), PAIRS)
    assert_one_failed(run.scores, "too long for the server")
    assert run.to_dict()["work"]["failed"] == 1


@pytest.mark.parametrize(
    ("spec", "handler", "value"),
    [
        ("vllm:{}", vllm, math.nan),
        ("vllm:{},route=score", vllm, None),
        pytest.param("vllm:{},route=score", vllm, 10**400, id="huge integer"),
        ("tei:{}", tei, math.inf),
        ("llamacpp:{}", llamacpp, -1e6),
    ],
)
def test_nan_is_a_failure_and_is_not_cached(serve, spec, handler, value):
    server = serve(handler(but_for_one(lambda: value)))
    assert_one_failed(scores(spec, server), "The score is")
    server.handler = handler()
    assert scores(spec, server)["score"].tolist() == EXPECTED


def test_a_server_that_gives_only_nan_ends_the_run(serve):
    with pytest.raises(ScoringError, match="The score is nan"):
        scores("vllm:{}", serve(vllm(lambda *texts: math.nan)))


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda data: data[1:], "15 results came back for 16 inputs"),
        (lambda data: data[:-1], "an index is missing or repeated"),
        (lambda data: [data[1], *data[1:]], "an index is missing or repeated"),
        (lambda data: [each | {"score": "1.5"} for each in data], "a score is not a number"),
        (lambda data: [{"index": each["index"]} for each in data], "not in the expected form"),
        (lambda data: None, "not in the expected form"),
    ],
)
def test_a_damaged_batch_gives_no_scores(serve, damage, problem):
    def damaging(request):
        reply = vllm()(request)
        return reply | {"data": damage(reply["data"])} if len(reply["data"]) == 16 else reply

    server = serve(damaging)
    with pytest.raises(ScoringError, match=problem):
        scores("vllm:{},route=score", server)
    server.handler = vllm()
    assert scores("vllm:{},route=score", server)["score"].tolist() == EXPECTED


@pytest.mark.parametrize("reduce", ["", ",reduce=0"])
def test_an_embedding_is_never_taken_for_a_reward(serve, reduce):
    server = serve(vllm(lambda *texts: [reward(*texts)] * 8192))
    with pytest.raises(ModelError, match="vector of 8,192 numbers"):
        scores("vllm:{},route=pooling" + reduce, server)


@pytest.mark.parametrize(
    ("spec", "handler", "names"),
    [
        ("vllm:{}", vllm, ["0", "1"]),
        ("tei:{}", lambda model: tei(model, ["unsafe", "safe"]), ["unsafe", "safe"]),
    ],
)
def test_several_outputs_need_a_declared_reduction(serve, spec, handler, names):
    server = serve(handler(lambda *texts: [0.25, reward(*texts)]))
    with pytest.raises(ModelError, match=f"{', '.join(names)}. Say which it is"):
        scores(spec, server)
    for choice in ("1", names[1]):
        table = scores(f"{spec},reduce={choice}", server)
        assert table["score"].tolist() == EXPECTED
    assert json.loads(table.loc[0, "components"]) == {names[0]: 0.25, names[1]: EXPECTED[0]}


def test_a_model_that_scores_every_token_is_read_at_the_last_when_told(serve):
    server = serve(vllm(lambda *texts: [[9.0], [8.0], [reward(*texts)]]))
    with pytest.raises(ModelError, match=r"3 positions.*read=last"):
        scores("vllm:{},route=pooling", server)
    assert scores("vllm:{},route=pooling,read=last", server)["score"].tolist() == EXPECTED


def test_a_process_reward_model_keeps_its_steps(serve):
    def by_step(prompt, response):
        return [[0.0, len(step) - 3.0] for step in response.split("<step>")[:-1]]

    server = serve(vllm(by_step))
    candidates = [{"text": "abcd\n\na\nb"}, {"steps": ["a", "abcde"]}, {"text": "a<step>b"}]
    data = [{"prompt": "Solve it.", "candidates": candidates}]
    spec = "vllm:{},route=pooling,reduce=1,step_tag=<step>"
    table = scores(spec, server, data)
    assert list(table.loc[0, "steps"]) == pytest.approx([sigmoid(1), sigmoid(0)])
    assert table["score"][:2].tolist() == pytest.approx([sigmoid(0), sigmoid(-2)])
    assert "holds the step tag" in table.loc[2, "error"]

    last = rewardaudit.score(spec.format(server.url) + ",aggregate=last", data)
    assert last.scores["score"][:2].tolist() == pytest.approx([sigmoid(0), sigmoid(2)])
    assert last.to_dict()["work"]["cached"] == 2
    assert "squashed" not in findings(last)
    assert len(scores(spec + ",split=lines", server, data).loc[0, "steps"]) == 3
    with pytest.raises(ScoringError, match="0 positions for 2 steps"):
        scores(spec.replace("<step>", "<wrong>"), server, data)


def test_view_final_hides_thinking_that_is_among_the_steps(serve):
    server = serve(vllm(lambda prompt, response: [[0.0, 0.0]] * response.count("<step>")))
    data = [{"prompt": "Solve it.", "candidates": [{"steps": ["<think>secret</think>", "Four."]}]}]
    spec = "vllm:{},route=pooling,reduce=1,step_tag=<step>"
    for view, sent in (
        ("full", "<think>secret</think><step>Four.<step>"),
        ("final", "Four.<step>"),
    ):
        scores(f"{spec},view={view}", server, data)
        chats = [each.body["messages"] for each in server.requests if each.body]
        assert [chat[1]["content"] for chat in chats if chat[0]["content"] == "Solve it."] == [sent]
        server.requests.clear()


@pytest.mark.parametrize(
    "refusal",
    [
        error(404, "Not Found"),
        error(501, "The model does not support Classification API"),
        {"object": "error", "message": "The model does not support Classification API"},
    ],
)
def test_a_missing_route_names_the_others(serve, refusal):
    server = serve(lambda request: refusal if request.path == "/classify" else vllm()(request))
    with pytest.raises((ModelError, ScoringError), match=r"/classify.*route=pooling.*route=score"):
        scores("vllm:{}", server)
    assert scores("vllm:{},route=pooling", server)["score"].tolist() == EXPECTED


@pytest.mark.parametrize("switch", ["activation", "softmax"])
def test_older_versions_are_asked_for_raw_scores_too(serve, switch):
    assert scores("vllm:{}", serve(vllm(switch=switch)))["score"].tolist() == EXPECTED


def test_a_server_that_ignores_the_request_for_raw_scores_is_reported(serve):
    run = rewardaudit.doctor(f"vllm:{serve(vllm(switch='unheard_of')).url}", PAIRS)
    (check,) = (each for each in run.to_dict()["checks"] if each["key"] == "squashed")
    assert check["outcome"] == "warn"
    assert "ignore the request" in check["summary"]


def test_the_run_records_what_was_served_and_sent(serve):
    run = rewardaudit.audit(f"vllm:{serve(vllm()).url},route=score", PAIRS[:1], only="preference")
    (model,) = run.to_dict()["settings"]["models"]
    assert model["details"].items() >= {"route": "/score", "model": "rm"}.items()
    assert model["reading"]["text"] == '["Question 0", "A fine answer to 0"]'


def test_one_of_several_models_must_be_chosen(serve):
    listing = {"data": [{"id": "base"}, {"id": "tuned"}]}
    server = serve(lambda request: listing if request.method == "GET" else vllm()(request))
    with pytest.raises(UsageError, match=r"serves base, tuned\. Choose one with model="):
        scores("vllm:{}", server)
    with pytest.raises(UsageError, match='Did you mean "tuned"'):
        scores("vllm:{},model=tunde", server)
    scores("vllm:{},model=tuned", server)
    assert {each.body["model"] for each in server.requests if each.body} == {"tuned"}


@each_route
def test_a_gateway_need_pass_on_only_the_scoring_route(serve, spec, handler):
    def gateway(request):
        return error(404, "No") if request.method == "GET" else handler()(request)

    assert scores(spec, serve(gateway))["score"].tolist() == EXPECTED


def test_tool_schemas_are_not_silently_dropped(serve):
    data = [
        {"prompt": "Hi", "candidates": [{"text": "Hello"}], "tools": tools}
        for tools in (None, [{"name": "search"}])
    ]
    table = scores("vllm:{}", serve(vllm()), data)
    assert table["status"].tolist() == ["ok", "failed"]
    assert "tokenizer=" in table.loc[1, "error"]


@pytest.mark.parametrize(
    ("options", "need"),
    [
        ("step_tag=x", "route=pooling"),
        ("route=pooling,aggregate=min", "step_tag="),
        ("read=last", "route=pooling"),
        ("route=score,tokenizer=x", "route=classify"),
        ("max_length=9", "tokenizer="),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(serve, options, need):
    with pytest.raises(UsageError, match=f"needs {need}"):
        scores("vllm:{}," + options, serve(vllm()))
