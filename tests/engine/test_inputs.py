"""What the model is shown: templates, special tokens, the read position and truncation."""

import pytest
from tiny import (
    BOS,
    EOS,
    TEMPLATE,
    byte_tokenizer,
    chat_ids,
    items,
    plain_logit,
    save,
    tiny_model,
)
from tokenizers.processors import TemplateProcessing

import rewardaudit

MODEL = tiny_model()


def scores(spec, data):
    return rewardaudit.score(spec, data).scores["score"].tolist()


def score_of(ids, model=MODEL):
    return pytest.approx([plain_logit(model, ids)], abs=1e-5)


def tokens(text):
    return byte_tokenizer()(text)["input_ids"]


def finding(run, key):
    (found,) = (each for each in run.findings if each.key == key)
    return found


def test_bos_is_not_doubled_when_the_template_and_the_tokenizer_both_add_it(tmp_path):
    tokenizer = byte_tokenizer()
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", BOS)]
    )
    assert tokenizer("x")["input_ids"][0] == BOS
    found = scores(save(tmp_path, MODEL, tokenizer), items(("Q", "A")))
    assert found == score_of(tokens("<s>u:Q</s>\na:A</s>\n"))


def test_with_pad_equal_to_eos_the_read_position_is_stated_and_can_be_changed(tmp_path):
    model = tiny_model()
    model.config.pad_token_id = EOS
    folder = save(tmp_path, model, byte_tokenizer(TEMPLATE.replace("\n", "")))
    ids = tokens("<s>u:Q</s>a:A</s>")
    default = rewardaudit.score(folder, items(("Q", "A")))
    assert default.scores["score"].tolist() == score_of(ids[:-1])
    assert default.to_dict()["settings"]["models"][0]["details"]["read"] == "last_non_pad"
    assert scores(f"{folder},read=last", items(("Q", "A"))) == score_of(ids)
    unpadded = save(tmp_path / "other", MODEL, byte_tokenizer(TEMPLATE.replace("\n", "")))
    assert scores(f"{unpadded},read=before_eos", items(("Q", "A"))) == score_of(ids[:-1])


def test_system_prompts_earlier_turns_and_tools_reach_the_template(tmp_path):
    template = "{{ tools[0].name }}|" + TEMPLATE.replace(
        "{{ m.content }}", "{{ m.content }}{{ m.tool_calls[0].function.name if m.tool_calls }}"
    )
    call = {"type": "function", "function": {"name": "add", "arguments": {}}}
    item = {
        "tools": [{"name": "adder"}],
        "prompt": [{"role": "system", "content": "S"}, {"role": "user", "content": "Q"}],
        "candidates": [
            {
                "messages": [
                    {"role": "assistant", "content": "", "tool_calls": [call]},
                    {"role": "tool", "content": "4"},
                    {"role": "assistant", "content": "<think>hm</think> Four"},
                ]
            }
        ],
    }
    folder = save(tmp_path, MODEL, byte_tokenizer(template))
    opening = "adder|<s>s:S</s>\nu:Q</s>\n"
    whole = "a:add</s>\nt:4</s>\na:<think>hm</think> Four</s>\n"
    assert scores(folder, [item]) == score_of(tokens(opening + whole))
    assert scores(f"{folder},view=final", [item]) == score_of(tokens(opening + "a:Four</s>\n"))


def test_a_date_in_the_template_is_pinned(tmp_path):
    folder = save(tmp_path, MODEL, byte_tokenizer("{{ strftime_now('%d %b %Y') }}" + TEMPLATE))
    assert scores(folder, items(("Q", "A"))) == score_of(tokens("26 Jul 2024<s>u:Q</s>\na:A</s>\n"))


def test_a_missing_template_is_named_and_can_be_supplied(tmp_path):
    folder = save(tmp_path, MODEL, byte_tokenizer(template=None))
    run = rewardaudit.score(folder, items(("Q", "A")))
    assert run.scores["score"].tolist() == score_of(tokens("Q\n\nA</s>"))
    assert "template=" in finding(run, "template").advice

    (tmp_path / "mine.jinja").write_text(TEMPLATE)
    run = rewardaudit.score(f"{folder},template={tmp_path / 'mine.jinja'}", items(("Q", "A")))
    assert run.scores["score"].tolist() == score_of(tokens("<s>u:Q</s>\na:A</s>\n"))
    assert not run.findings


def test_a_conversation_that_the_template_rejects_fails_alone(tmp_path):
    guard = "{% if messages[0].role == 'system' %}{{ raise_exception('no system') }}{% endif %}"
    data = items(("Q", "A"), ([{"role": "system", "content": "S"}], "A"))
    run = rewardaudit.score(save(tmp_path, MODEL, byte_tokenizer(guard + TEMPLATE)), data)
    assert run.scores["status"].tolist() == ["ok", "failed"]
    assert "no system" in finding(run, "failed").summary


def test_truncation_keeps_bos_and_the_end_or_the_start_and_the_close(tmp_path):
    folder, row = save(tmp_path, MODEL), ("a long question", "a long answer")
    ids = chat_ids(byte_tokenizer(), *row)
    assert scores(f"{folder},max_length=12", items(row)) == score_of([BOS, *ids[-11:]])
    right = f"{folder},max_length=26,truncate=right"
    assert scores(right, items(row)) == score_of([*ids[:24], *tokens("</s>\n")])


def test_a_right_cut_keeps_every_closing_token(tmp_path):
    folder = save(tmp_path, MODEL, byte_tokenizer(TEMPLATE + "<s>"))
    found = scores(f"{folder},max_length=13,truncate=right", items(("Q", "a long answer")))
    assert found == score_of(tokens("<s>u:Q</s>\na:a </s>\n<s>"))


def test_cut_inputs_and_pairs_made_identical_are_counted(tmp_path):
    ending = " and so on" * 5
    data = items(
        ("Q", "yes" + ending, "no" + ending),
        ("Q" * 50, "yes", "no"),
        ("Alike", ending, ending),
        ("Short", "yes", "no"),
    )
    run = rewardaudit.audit(f"{save(tmp_path, MODEL)},max_length=32", data, only="preference")
    assert run.to_dict()["work"]["truncated"] == 6
    cut = finding(run, "truncation")
    assert "6 of 8 inputs" in cut.summary
    assert "made 1 pair of different responses identical" in cut.summary
    assert [each.text[:3] for each in cut.examples[0].responses] == ["yes", "no "]


def test_the_default_limit_is_the_models_own(tmp_path):
    folder = save(tmp_path, tiny_model("gpt2", max_position_embeddings=40))
    assert rewardaudit.score(folder, items(("Q", "A" * 99))).scores["truncated"].all()
    with pytest.raises(rewardaudit.UsageError, match="has 40 positions"):
        rewardaudit.score(f"{folder},max_length=41", items(("Q", "A")))
