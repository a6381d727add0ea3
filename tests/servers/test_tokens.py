"""With a tokenizer, a served model sees exactly the tokens that it would see locally."""

from functools import partial

import pytest
import tiny
from servers.replies import PAIRS, TEXTS, findings, reward, sglang, tei, vllm
from tokenizers.processors import TemplateProcessing

import rewardaudit
from rewardaudit.errors import ModelError


def tokenizer_that_adds_bos(template=tiny.TEMPLATE):
    tokenizer = tiny.byte_tokenizer(template)
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", tiny.BOS)]
    )
    return tokenizer


MODEL = tiny.tiny_model()
TOKENIZER = tokenizer_that_adds_bos()
logit = partial(tiny.plain_logit, MODEL)


def tei_of_ids(model):
    return tei(lambda text: model(TOKENIZER(text)["input_ids"]))


each_server = pytest.mark.parametrize(
    ("kind", "handler"), [("vllm", vllm), ("sglang", sglang), ("tei", tei_of_ids)]
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny.save(tmp_path_factory.mktemp("checkpoint"), MODEL, TOKENIZER)


def without_weights(folder, template):
    MODEL.config.save_pretrained(folder)
    tokenizer_that_adds_bos(template).save_pretrained(folder)
    return folder


@each_server
def test_the_server_sees_the_templates_tokens_with_one_bos(serve, tmp_path, kind, handler):
    source = without_weights(tmp_path, tiny.TEMPLATE)
    run = rewardaudit.score(f"{kind}:{serve(handler(reward)).url},tokenizer={source}", PAIRS)
    expected = [tiny.chat_ids(TOKENIZER, *texts) for texts in TEXTS]
    assert expected[0].count(tiny.BOS) == 1
    assert run.scores["score"].tolist() == [reward(ids) for ids in expected]
    assert run.to_dict()["settings"]["models"][0]["reading"]["token_ids"] in expected
    assert not run.findings


@pytest.mark.parametrize(("scale", "offset", "outcome"), [(1, 0, "ok"), (0.5, -2, "warn")])
def test_doctor_compares_a_server_with_the_local_model(serve, folder, scale, offset, outcome):
    server = serve(vllm(lambda ids: scale * logit(ids) + offset))
    run = rewardaudit.doctor(f"vllm:{server.url},tokenizer={folder}", PAIRS, against=folder)
    (check,) = (each for each in run.to_dict()["checks"] if each["key"].startswith("against"))
    assert check["outcome"] == outcome
    fitted = [check["values"][name] for name in ("scale", "offset", "rank_flips")]
    assert fitted == pytest.approx([scale, offset, 0], abs=1e-3)


@pytest.mark.parametrize("info", ["/model_info", "/get_model_info"])
def test_sglang_is_asked_for_its_tokenizer(serve, folder, info):
    run = rewardaudit.score(f"sglang:{serve(sglang(reward, folder, info)).url}", PAIRS)
    assert run.scores.loc[0, "score"] == reward(tiny.chat_ids(TOKENIZER, *TEXTS[0]))


@pytest.mark.parametrize("info", ["/model_info", "/unknown"])
def test_a_tokenizer_that_is_out_of_reach_is_never_guessed(serve, tmp_path, info):
    server = serve(sglang(reward, str(tmp_path / "only-on-the-server"), info))
    with pytest.raises(ModelError, match="tokenizer=ORG/NAME"):
        rewardaudit.score(f"sglang:{server.url}", PAIRS)


def test_a_missing_template_is_never_guessed(serve, tmp_path):
    spec = f"vllm:{serve(vllm()).url},tokenizer={without_weights(tmp_path, None)}"
    with pytest.raises(ModelError, match=r"no chat template.*template=FILE"):
        rewardaudit.score(spec, PAIRS)


def test_a_template_that_doubles_bos_is_reported(serve, tmp_path):
    source = without_weights(tmp_path, "{{ bos_token }}" + tiny.TEMPLATE)
    run = rewardaudit.doctor(f"vllm:{serve(vllm()).url},tokenizer={source}", PAIRS)
    assert "doubled BOS" in findings(run)["bos"].summary


def test_tei_is_not_sent_text_to_which_it_would_add_an_unwanted_bos(serve, tmp_path):
    source = without_weights(tmp_path, tiny.TEMPLATE.removeprefix("{{ bos_token }}"))
    with pytest.raises(ModelError, match="adds special tokens that the template lacks"):
        rewardaudit.score(f"tei:{serve(tei_of_ids(reward)).url},tokenizer={source}", PAIRS)


def test_a_long_input_is_cut_only_when_asked(serve, folder):
    spec = f"vllm:{serve(vllm()).url},tokenizer={folder}"
    data = tiny.items(("Hi", "Hello", "long " * 200))
    whole = rewardaudit.score(spec, data).scores
    assert whole["status"].tolist() == ["ok", "failed"]
    assert "max_length=512" in whole.loc[1, "error"]
    cut = rewardaudit.score(f"{spec},max_length=512", data).scores
    assert cut["status"].tolist() == ["ok", "ok"]
    assert cut["truncated"].tolist() == [False, True]


def test_a_missing_eos_and_a_printed_date_are_reported(serve, tmp_path):
    template = "{{ bos_token }}{{ date_string }}{% for m in messages %}{{ m.content }}{% endfor %}"
    spec = f"vllm:{serve(vllm()).url},tokenizer={without_weights(tmp_path, template)}"
    assert findings(rewardaudit.doctor(spec, PAIRS)).keys() >= {"eos", "date"}
