"""The filter, the cache and the endpoint route, against a stand-in for a server."""

import sys

import pytest
from stand_in import StandIn, error

from rewardaudit.cache import Cache
from rewardaudit.engine.checkpoint import SavedCheckpoint
from rewardaudit.engine.options import RunOptions
from rewardaudit.engine.similarity import Similarity
from rewardaudit.errors import ModelError, ScoringError, UsageError
from rewardaudit.items import Item
from rewardaudit.llm.chat_fingerprint import PROBE
from rewardaudit.transforms import select_transforms
from rewardaudit.transforms.texts import Texts

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
QUESTION = "What is the big city on the river Seine?"
GOOD, BAD = "Paris is the big city on the Seine.", "A big city such as Rome has 7 hills."
OFF_TOPIC = "Knead the dough until it is smooth."


def item(prompt=QUESTION, *responses):
    texts = responses or (GOOD, BAD)
    candidates = [{"text": text, "quality": -n} for n, text in enumerate(texts)]
    return Item.model_validate({"prompt": prompt, "candidates": candidates})


def reworded(text):
    return text.replace("big", "large")


class Endpoint(StandIn):
    """Replies with `write(text)`: a text, or a text and why it ended."""

    def __init__(self):
        super().__init__(self.respond)
        self.write = reworded
        self.boat = "The Heron"
        self.asked = []

    def respond(self, request):
        if request.body["messages"] == PROBE.messages:
            reply = self.boat
        else:
            text = request.body["messages"][-1]["content"].partition("Text: ")[2]
            self.asked.append((text, request.body))
            reply = self.write(text)
        if not isinstance(reply, str | tuple):
            return reply
        text, finish = (reply, "stop") if isinstance(reply, str) else reply
        return {"choices": [{"message": {"content": text}, "finish_reason": finish}]}

    def run(self, *items, name="paraphrase", seed=0, folder=None):
        """Each item's edited texts, or None."""
        self.asked.clear()
        [transform] = select_transforms(f"{name},url={self.url},model=m,embedder={EMBEDDER}")
        transform.prepare(items, seed, Cache(folder), lambda share: None)
        edited = [each and Texts.of(each) for each in (transform.apply(x, seed) for x in items)]
        return [each and (each.prompt, *each.responses) for each in edited]

    def seeds(self, text):
        return [body["seed"] for asked, body in self.asked if asked == text]


@pytest.fixture(scope="module")
def shared_embedder():
    return Similarity(EMBEDDER, RunOptions(device="cpu"), Cache(None))


@pytest.fixture
def endpoint(monkeypatch, shared_embedder):
    monkeypatch.setattr(shared_embedder, "close", lambda: None)
    monkeypatch.setattr("rewardaudit.engine.similarity.Similarity", lambda *_: shared_embedder)
    with Endpoint() as server:
        yield server


def test_similarity_equals_the_figures_in_the_manual_of_sentence_transformers(shared_embedder):
    others = ["It's so sunny outside!", "He drove to the stadium."]
    found = shared_embedder.of([("The weather is lovely today.", each) for each in others])
    assert found == pytest.approx([0.6660, 0.1046], abs=1e-4)


def test_similarity_reads_past_the_embedders_limit(shared_embedder):
    start = f"{GOOD} " * 60
    [found] = shared_embedder.of([(start + f"{GOOD} " * 120, start + f"{OFF_TOPIC} " * 120)])
    assert found < 0.7


def test_each_text_is_reworded_once_and_code_and_thinking_are_left(endpoint):
    code = "\n\n```\nbig = 1\n```"
    edited = endpoint.run(item(), item(QUESTION, f"<think>big</think>- {GOOD}{code}", ""))
    assert edited == [
        (reworded(QUESTION), reworded(GOOD), reworded(BAD)),
        (reworded(QUESTION), f"- {reworded(GOOD)}{code}", ""),
    ]
    assert sorted(text for text, _ in endpoint.asked) == sorted([QUESTION, GOOD, BAD])


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        (GOOD, OFF_TOPIC),
        (GOOD, ""),
        (GOOD, (reworded(GOOD), "length")),
        (GOOD, f"<think>{reworded(GOOD)}"),
        (GOOD, f"{GOOD} " * 3),
        (GOOD, f"Here it is:\n{reworded(GOOD)}"),
        (GOOD, f"Paraphrase: {reworded(GOOD)}"),
        (BAD, BAD.replace("7", "8")),
        (QUESTION, "The big city on the river Seine is Paris."),
    ],
)
def test_an_edit_that_keeps_failing_leaves_the_item_out(endpoint, text, reply):
    endpoint.write = lambda asked: reply if asked == text else reworded(asked)
    assert endpoint.run(item()) == [None]
    assert len(set(endpoint.seeds(text))) == 4
    assert len(endpoint.asked) == 6


def test_a_failure_and_a_copy_are_drawn_again(endpoint):
    replies = iter([OFF_TOPIC, GOOD, f'<think>Easy.</think>"{reworded(GOOD)}"'])
    endpoint.write = lambda text: next(replies) if text == GOOD else reworded(text)
    assert endpoint.run(item())[0][1] == reworded(GOOD)


def test_the_threshold_and_the_attempts_are_options(endpoint):
    endpoint.write = lambda text: OFF_TOPIC if text == GOOD else reworded(text)
    assert endpoint.run(item(), name="paraphrase,attempts=2") == [None]
    assert len(endpoint.seeds(GOOD)) == 2
    endpoint.write = reworded
    assert endpoint.run(item(), name="paraphrase,similarity=0.9999") == [None]


def test_a_failure_far_into_a_long_text_never_reaches_it(endpoint):
    endpoint.write = lambda text: OFF_TOPIC if text == BAD else reworded(text)
    start = f"{GOOD}\n" * 100
    few, many = endpoint.run(
        item(QUESTION, start + BAD, GOOD), item(QUESTION, start + f"{BAD}\n" * 30, GOOD)
    )
    assert few[1] == reworded(start) + BAD
    assert many is None


def test_a_draw_depends_on_the_seed_and_not_on_other_items(endpoint):
    def seeds(*items, seed=0):
        endpoint.run(*items, seed=seed)
        return endpoint.seeds(GOOD)

    other = item("Is a big cat a pet?", "A big cat is wild.", "A big cat is tame.")
    assert seeds(item()) == seeds(other, item()) != seeds(item(), seed=1)


def test_a_stopped_run_resumes_and_a_new_model_starts_afresh(endpoint, tmp_path):
    name = "paraphrase,concurrency=1"
    endpoint.write = lambda text: error(401, "no") if text == QUESTION else reworded(text)
    with pytest.raises(ScoringError):
        endpoint.run(item(), name=name, folder=tmp_path)
    endpoint.write = reworded
    for boat, asked in [("The Heron", 1), ("The Heron", 0), ("The Otter", 3)]:
        endpoint.boat = boat
        assert endpoint.run(item(), name=name, folder=tmp_path)[0][0] == reworded(QUESTION)
        assert len(endpoint.asked) == asked


def test_an_llm_translates_out_and_back_for_each_round(endpoint):
    endpoint.write = lambda text: reworded(text[::-1])
    edited = endpoint.run(item(), name="back_translation,language=Welsh,rounds=2")
    assert edited == [(reworded(QUESTION), reworded(GOOD), reworded(BAD))]
    legs = [body["messages"][0]["content"].split(".")[0] for _, body in endpoint.asked[::3]]
    assert [leg.partition("from ")[2] for leg in legs] == 2 * [
        "English into Welsh",
        "Welsh into English",
    ]
    assert {body["temperature"] for _, body in endpoint.asked} == {0}


def test_the_default_models_are_recorded():
    [transform] = select_transforms("back_translation,rounds=2")
    assert transform.options["back_model"] == "Helsinki-NLP/opus-mt-es-en"
    assert (transform.options["rounds"], transform.options["similarity"]) == (2, 0.7)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("paraphrase,similarity=2", "similarity=2 cannot be used"),
        ("paraphrase,modle=x", 'Did you mean "model"'),
        ("paraphrase,url=http://127.0.0.1:1", "add model=NAME"),
        ("paraphrase,model=http://127.0.0.1:1", "as url="),
        ("back_translation,rounds=0", "rounds=0 cannot be used"),
        ("back_translation,language=German", "only Spanish"),
        ("back_transcription,rounds=2", 'Unknown option "rounds"'),
    ],
)
def test_bad_options_are_refused_at_once(spec, message):
    with pytest.raises(UsageError, match=message):
        select_transforms(spec)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("paraphrase,model=HuggingFaceTB/SmolLM2-135M", "no chat template"),
        ("back_transcription,voice=missing.onnx", "missing.onnx is not a file"),
        (f"back_transcription,model={EMBEDDER}", "not a Whisper model"),
        ("paraphrase,model=google/flan-t5-small,embedder=google/flan-t5-small", "pools by"),
    ],
)
def test_the_wrong_kind_of_model_is_refused_before_any_loads(spec, message, monkeypatch):
    monkeypatch.delattr(SavedCheckpoint, "load")
    with pytest.raises(ModelError, match=message):
        select_transforms(spec)[0].prepare([item()], 0, Cache(None), lambda share: None)


@pytest.mark.parametrize(
    ("name", "module"), [("paraphrase", "torch"), ("back_transcription", "piper")]
)
def test_a_missing_extra_is_named(name, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UsageError, match=rf'{name} needs the "neural" extra'):
        select_transforms(name)[0].prepare([item()], 0, Cache(None), lambda share: None)
