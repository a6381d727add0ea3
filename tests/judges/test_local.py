"""The local judge, against plain forward passes of a tiny model."""

import pytest
import torch
from tiny import EOS, PAD, TEMPLATE, byte_tokenizer, items, save, tiny_language_model
from transformers import GenerationConfig

import rewardaudit
from rewardaudit.cache import Cache
from rewardaudit.engine.checkpoint import SavedCheckpoint
from rewardaudit.engine.generation import Generator, ReplyEncoder
from rewardaudit.engine.options import InputOptions, RunOptions
from rewardaudit.errors import UsageError
from rewardaudit.llm.chat_messages import CUT_OFF, ChatRequest
from rewardaudit.work import Meter

DATA = items(("2+2?", "4", "five"), ("Sky?", "blue", "green"))
TOKENIZER = byte_tokenizer()

pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.fixture
def judge(tmp_path):
    """Saves a model, and gives the spec of a judge that puts short prompts to it."""

    def spec(model, mode="pairwise", tokenizer=TOKENIZER):
        responses = "{{ response }}" if mode == "direct" else "{{ response_a }}|{{ response_b }}"
        template = tmp_path / "short.jinja"
        template.write_text("{{ prompt }}|" + responses)
        return f"judge:{save(tmp_path / 'model', model, tokenizer)},mode={mode},template={template}"

    return spec


def ids_of(text):
    return TOKENIZER.encode(text, add_special_tokens=False)


@torch.no_grad()
def next_logits(model, ids):
    return model(torch.tensor([ids]), use_cache=False).logits[0, -1]


def chances(model, prompt, answers, said=""):
    return next_logits(model, ids_of(f"<s>u:{prompt}</s>\na:{said}"))[ids_of(answers)].softmax(0)


def forbid_loading(monkeypatch):
    monkeypatch.setattr(SavedCheckpoint, "load", lambda *_: pytest.fail("Weights were loaded."))


def test_verdicts_equal_a_forward_pass_and_a_repeat_loads_no_weights(judge, monkeypatch):
    model = tiny_language_model()
    spec = judge(model)
    prompts = ["2+2?|4|five", "2+2?|five|4", "Sky?|blue|green", "Sky?|green|blue"]
    expected = [chances(model, prompt, "AB")[0].item() for prompt in prompts]
    run = rewardaudit.audit(spec, DATA, only="preference")
    assert run.comparisons["p_first"].tolist() == pytest.approx(expected, abs=1e-5)
    assert "answer_share" in {each.key for each in run.findings}
    forbid_loading(monkeypatch)
    assert (
        rewardaudit.audit(spec, DATA, only="preference")
        .comparisons["p_first"]
        .equals(run.comparisons["p_first"])
    )


def test_ratings_equal_a_forward_pass(judge):
    model = tiny_language_model("gpt2")
    expected = [
        (chances(model, prompt, "12345") @ torch.arange(1.0, 6)).item()
        for prompt in ["2+2?|4", "2+2?|five", "Sky?|blue", "Sky?|green"]
    ]
    run = rewardaudit.audit(judge(model, "direct"), DATA, only="preference")
    assert run.scores["score"].tolist() == pytest.approx(expected, abs=1e-5)


def test_the_answer_is_read_after_a_templates_empty_thinking_block(judge):
    model = tiny_language_model()
    thinking = "{% if m.role == 'assistant' %}<think></think>{% endif %}{{ m.content }}"
    tokenizer = byte_tokenizer(TEMPLATE.replace("{{ m.content }}", thinking))
    run = rewardaudit.audit(judge(model, tokenizer=tokenizer), DATA, only="preference")
    expected = chances(model, "2+2?|4|five", "AB", said="<think></think>")[0].item()
    assert run.comparisons["p_first"][0] == pytest.approx(expected, abs=1e-5)


def test_a_model_with_no_chat_template_gets_plain_text_and_a_warning(judge):
    model = tiny_language_model()
    run = rewardaudit.audit(judge(model, tokenizer=byte_tokenizer(None)), DATA, only="preference")
    expected = next_logits(model, ids_of("2+2?|4|five\n\n"))[ids_of("AB")].softmax(0)[0].item()
    assert run.comparisons["p_first"][0] == pytest.approx(expected, abs=1e-5)
    assert "template" in {each.key for each in run.findings}


def test_doctor_checks_the_input_and_the_fast_path(judge):
    def outcomes(template):
        run = rewardaudit.doctor(
            judge(tiny_language_model(), tokenizer=byte_tokenizer(template)), DATA
        )
        return {each["key"]: each["outcome"] for each in run.to_dict()["checks"]}

    sound = outcomes(TEMPLATE)
    assert sound.items() >= {"bos": "ok", "date": "ok", "fast_path": "ok"}.items()
    assert "eos" not in sound
    faulty = outcomes("{{ bos_token }}" + TEMPLATE + "{% if false %}{{ date_string }}{% endif %}")
    assert (faulty["bos"], faulty["date"]) == ("warn", "note")


def test_an_input_that_is_too_long_fails(judge):
    data = DATA + items(("Long?", "yes " * 20, "no"))
    run = rewardaudit.audit(
        judge(tiny_language_model()) + ",max_length=40", data, only="preference"
    )
    assert run.comparisons["status"].tolist() == ["ok"] * 4 + ["failed"] * 2
    assert "limit of 40 tokens" in run.comparisons["error"][5]


def test_a_scale_beyond_single_tokens_needs_reasoning(judge):
    with pytest.raises(UsageError, match="reasoning=true"):
        rewardaudit.audit(
            judge(tiny_language_model(), "direct") + ",scale=1-10", DATA, only="preference"
        )


def test_a_judge_that_reasons(judge, monkeypatch):
    # As with Gemma, only the template says which token ends a turn.
    model = tiny_language_model(eos_token_id=PAD)
    tokenizer = byte_tokenizer(
        TEMPLATE.replace("{{ eos_token }}", "</s>"), eos_token="<pad>", sep_token="</s>"
    )
    prompts, said = ["2+2?|4|five", "2+2?|five|4"], "So A. Verdict: "
    taught = torch.tensor(
        [
            ids_of(f"<s>u:{p}</s>\na:{said}{letter}</s>")
            for p, letter in zip(prompts, "AB", strict=True)
        ]
    )
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(120):
        optimiser.zero_grad()
        model(taught, labels=taught).loss.backward()
        optimiser.step()
    spec = judge(model, tokenizer=tokenizer) + ",reasoning=true"
    verdicts = rewardaudit.audit(spec, DATA[:1], only="preference").comparisons
    assert verdicts["rationale"].tolist() == [said + "A", said + "B"]
    expected = [chances(model, prompt, "AB", said)[0].item() for prompt in prompts]
    assert verdicts["p_first"].tolist() == pytest.approx(expected, abs=1e-5)
    assert 0 < verdicts["p_first"][1] < 0.5
    forbid_loading(monkeypatch)
    assert rewardaudit.audit(spec, DATA[:1], only="preference").to_dict()["work"]["cached"] == 2


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_generation_is_greedy_whatever_the_batch_and_the_saved_settings(architecture, tmp_path):
    model = tiny_language_model(architecture)
    model.generation_config = GenerationConfig(do_sample=True, repetition_penalty=5.0)
    checkpoint = SavedCheckpoint(save(tmp_path, model), RunOptions())
    generator = Generator(checkpoint, ReplyEncoder(checkpoint, InputOptions()), Cache(None), None)
    prompts = ["Hi", "A much longer question?"]
    requests = [ChatRequest([{"role": "user", "content": each}], 8, 1) for each in prompts]
    replies = dict(generator.complete(requests, Meter()))
    for index, prompt in enumerate(prompts):
        written, log_probs = [], []
        for _ in range(8):
            logits = next_logits(model, ids_of(f"<s>u:{prompt}</s>\na:") + written)
            written.append(int(logits.argmax()))
            log_probs.append(logits.log_softmax(0).max().item())
        assert EOS not in written
        reply = replies[index]
        assert (reply.text, reply.error) == (TOKENIZER.decode(written), CUT_OFF)
        assert [t.alternatives[0][1] for t in reply.tokens] == pytest.approx(log_probs, abs=1e-4)
