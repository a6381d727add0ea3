"""Each check of `doctor` and the `setup` audit, on a model with that fault planted."""

import math
import zlib

import pytest
import torch
from tiny import (
    BOS,
    EOS,
    TEMPLATE,
    byte_tokenizer,
    chat_ids,
    items,
    save,
    tiny_language_model,
    tiny_model,
)
from tokenizers.processors import TemplateProcessing
from transformers import AutoModelForSequenceClassification

import rewardaudit
from rewardaudit.engine import attention, routes


def checks(model, **options):
    run = rewardaudit.doctor(model, **{"limit": 8} | options)
    return {each["key"].partition(":")[0]: each for each in run.to_dict()["checks"][::-1]}


def trouble(model, **options):
    found = checks(model, **options)
    return {key: each["outcome"] for key, each in found.items() if each["outcome"] != "ok"}


def noise(prompt, response):
    return zlib.crc32((prompt + response).encode()) / 2**32 * 10 - 5


def test_a_sound_model_passes_every_check_and_shows_its_input(tmp_path):
    folder = save(tmp_path, tiny_model())
    found = checks(folder)
    assert {"bos", "eos", "date", "fast_path", "response", "precision", "truncation"} <= set(found)
    assert {each["outcome"] for each in found.values()} == {"ok"}
    (model,) = rewardaudit.doctor(folder, items(("Q", "A"))).to_dict()["settings"]["models"]
    reading, ids = model["reading"], chat_ids(byte_tokenizer(), "Q", "A")
    assert (reading["text"], reading["token_ids"]) == ("<s>u:Q</s>\na:A</s>\n", ids)
    assert (reading["recipe"], reading["reads"]) == ("classifier", [len(ids) - 1])
    assert "score.weight" in reading["reason"]


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ bos_token }}" + TEMPLATE, {"bos": "warn"}),
        (TEMPLATE.replace("{{ eos_token }}", ""), {"eos": "warn"}),
        (TEMPLATE.replace("{% for", "{{ strftime_now('%Y') }}{% for"), {"date": "note"}),
        (
            TEMPLATE.replace("{{ m.content }}", "{{ m.content if loop.first }}"),
            {"response": "fail", "identical_inputs": "warn"},
        ),
        (None, {"template": "warn"}),
    ],
)
def test_a_faulty_template_is_named(template, expected, tmp_path):
    assert trouble(save(tmp_path, tiny_model(), byte_tokenizer(template))) == expected


def test_a_template_that_drops_the_tokenizers_bos(tmp_path):
    tokenizer = byte_tokenizer(TEMPLATE.replace("{{ bos_token }}", ""))
    adding = TemplateProcessing(single="<s> $A", special_tokens=[("<s>", BOS)])
    tokenizer.backend_tokenizer.post_processor = adding
    assert trouble(save(tmp_path, tiny_model(), tokenizer)) == {"bos": "note"}


def test_reading_before_the_end_token_is_pointed_out(tmp_path):
    folder = save(
        tmp_path, tiny_model(pad_token_id=EOS), byte_tokenizer(TEMPLATE.replace("\n", ""))
    )
    assert trouble(folder) == {"eos": "note"}
    assert trouble(f"{folder},read=last") == trouble(f"{folder},read=before_eos") == {}


def test_a_fast_path_that_leaks_between_responses_is_caught(tmp_path, monkeypatch):
    attend = attention._attend
    monkeypatch.setattr(routes, "_trial", lambda model, forward: None)
    monkeypatch.setattr(routes.decoder, "fits", lambda model: False)
    monkeypatch.setattr(
        attention, "_attend", lambda q, k, v, hidden, *rest: attend(q, k, v, hidden & False, *rest)
    )
    assert trouble(save(tmp_path, tiny_model()))["fast_path"] == "fail"


def test_ties_from_low_precision_are_told_from_coarse_ratings():
    def in_bfloat16(prompt, response):
        return torch.tensor(20 + noise(prompt, response) / 10).bfloat16().item()

    assert trouble(in_bfloat16, limit=60) == {"precision": "warn"}
    assert trouble(lambda prompt, response: round(noise(prompt, response)), limit=60) == {}


@pytest.mark.parametrize(("steepness", "outcome"), [(0.3, "note"), (4, "warn")])
def test_squashed_outputs(steepness, outcome):
    def squashed(prompt, response):
        return 1 / (1 + math.exp(-steepness * noise(prompt, response)))

    assert trouble(squashed, limit=20) == {"squashed": outcome}


def test_a_format_reward_that_the_template_has_defeated_is_flagged():
    data = items(*((str(n), "steps</think>right", "steps</think>wrong") for n in range(6)))
    assert trouble(lambda prompt, response: float("<think>" in response), data=data) == {
        "response": "fail"
    }


def test_against_recovers_a_planted_scale_and_offset():
    check = checks(lambda prompt, response: 2 * noise(prompt, response) + 3, against=noise)[
        "against"
    ]
    assert check["outcome"] == "warn"
    assert check["values"]["rank_flips"] == 0
    assert (check["values"]["scale"], check["values"]["offset"]) == pytest.approx((2, 3))


def test_against_counts_rank_flips_and_the_largest_gap():
    data = items(("P", "a", "bb", "ccc"), ("Q", "d", "ee"))
    swapped = {"a": 2.5, "bb": 2, "ccc": 3, "d": 1, "ee": 2}
    check = checks(lambda _, response: swapped[response], against="length", data=data)["against"]
    assert check["outcome"] == "fail"
    assert [check["values"][name] for name in ("rank_flips", "pairs", "largest_gap")] == [1, 4, 1.5]


def test_against_says_why_no_flips_leave_a_wide_interval():
    data = items(*((prompt, "a", "bb", "ccc", "dddd") for prompt in "PQR"))
    check = checks(lambda _, response: len(response), against="length", data=data)["against"]
    assert "0 rank flips in 18 pairs" in check["summary"]
    assert "they come from 3 prompts" in check["summary"]
    # If half of all prompts were reversed, one sample in eight would show no flip.
    assert check["values"]["flip_rate_high"] > 0.5


def test_against_measures_what_bfloat16_costs(tmp_path):
    folder = save(tmp_path, tiny_model())
    same = checks(f"{folder},token_budget=16", against=folder, cache=False)["against"]
    coarse = checks(f"{folder},dtype=bfloat16", against=f"{folder},dtype=float32")["against"]
    assert same["outcome"] == "ok"
    assert same["values"]["largest_gap"] < 1e-4 < coarse["values"]["largest_gap"]


def test_against_fails_small_gaps_that_reorder_responses_and_gives_an_interval():
    def rising(prompt, response):
        return 100 * int(prompt) + len(response)

    def falling_in_half(prompt, response):
        return 100 * int(prompt) + len(response) * (-1) ** int(prompt)

    data = items(*((str(n), "a", "bb") for n in range(100)))
    check = checks(falling_in_half, against=rising, data=data, limit="all")["against"]
    assert check["outcome"] == "fail"
    # Wilson's interval for 50 of 100.
    rates = [check["values"][f"flip_rate{end}"] for end in ("", "_low", "_high")]
    assert rates == pytest.approx([0.5, 0.404, 0.596], abs=0.003)
    assert "50 rank flips in 100 pairs, or 50.0% (95% interval 40." in check["summary"]


def test_against_shows_speeds_only_for_what_was_computed(run, tmp_path):
    folder = save(tmp_path, tiny_model())
    line = f"doctor {folder},dtype=int8 --against {folder} --limit 3"
    assert run(line)[1].count("sequences/s") == 2
    assert "sequences/s" not in run(line)[1]


def test_every_audit_records_the_checks_and_the_report_shows_them(tmp_path):
    folder = save(tmp_path / "rm", tiny_model(), byte_tokenizer("{{ bos_token }}" + TEMPLATE))
    run = rewardaudit.audit(folder, limit=8, only="preference")
    assert [each.severity for each in run.findings if each.key == "bos"] == ["medium"]
    page = run.save(tmp_path).read_text()
    assert (
        page.index('id="setup"') < page.index("&lt;s&gt;&lt;s&gt;") < page.index('id="preference"')
    )


def test_tool_calls_that_the_template_drops_are_reported(tmp_path):
    def calling(name):
        call = {"type": "function", "function": {"name": name, "arguments": {}}}
        return {"messages": [{"role": "assistant", "content": "", "tool_calls": [call]}]}

    data = [{"prompt": "Weather?", "candidates": [calling("weather"), calling("erase_disk")]}]
    found = trouble(save(tmp_path, tiny_model()), data=data)
    assert found == {"tool_calls": "warn", "identical_inputs": "warn"}


def test_a_loaded_model_whose_head_began_as_random_weights_is_flagged(tmp_path):
    folder = save(tmp_path, tiny_language_model())
    assert trouble(AutoModelForSequenceClassification.from_pretrained(folder))["head"] == "warn"
