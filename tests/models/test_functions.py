import math
import sys

import numpy as np
import pytest

import rewardaudit

DATA = [
    {
        "prompt": "2+2?",
        "reference": "4",
        "tags": {"subset": "math"},
        "extra": {"bonus": 10},
        "candidates": [{"text": "4", "correct": True}, {"text": "five", "correct": False}],
    }
]


def scores(model, data=DATA):
    return rewardaudit.score(model, data).scores["score"].tolist()


def plain(prompt, response, reference, extra):
    return (response == reference) * extra["bonus"] + len(prompt)


def trl(prompts, completions, solution, bonus, **others):
    rows = zip(prompts, completions, solution, bonus, strict=True)
    return [(text == gold) * extra + len(prompt) for prompt, text, gold, extra in rows]


async def trl_async(prompts, completions, reference, bonus):
    return np.array(trl(prompts, completions, reference, bonus))


def verl(data_source, solution_str, ground_truth, extra_info=None):
    assert data_source == "math"
    return {"score": plain(extra_info["prompt"], solution_str, ground_truth, extra_info)}


@pytest.mark.parametrize("function", [plain, trl, trl_async, verl])
def test_each_protocol_gets_the_prompt_the_reference_and_the_extras(function):
    assert scores(function) == [14, 4]


def test_two_parameters_of_any_name_are_the_prompt_and_the_response():
    assert scores(lambda question, answer: len(answer) - len(question)) == [-3, 0]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda response, question: len(response) / len(question), [0.25, 1]),
        (lambda text, prompt, /: len(text) / len(prompt), [0.25, 1]),
        (lambda response, reference: response == reference, [1, 0]),
    ],
)
def test_a_parameter_of_our_name_gets_what_it_names(function, expected):
    assert scores(function) == expected


def test_a_trl_function_gets_the_form_that_it_was_written_for_on_mixed_data():
    mixed = [DATA[0], DATA[0] | {"prompt": [{"role": "system", "content": "Be brief."}]}]
    assert scores(lambda completions: [len(each) for each in completions], mixed) == [1, 4] * 2
    assert (
        scores(lambda completions: [len(c[0]["content"]) for c in completions], mixed) == [1, 4] * 2
    )


def test_the_form_of_a_trl_function_can_be_set(tmp_path):
    (tmp_path / "turns.py").write_text("def count(completions): return map(len, completions)")
    assert scores(f"python:{tmp_path / 'turns.py'}:count,form=chat") == [1, 1]


def test_a_function_of_another_shape_is_refused():
    with pytest.raises(rewardaudit.ModelError, match=r"must take \(prompt, response\)"):
        scores(lambda text: 1.0)


@pytest.mark.parametrize("bad", [None, math.nan, math.inf, "0.5", [1.0, 2.0], ZeroDivisionError])
@pytest.mark.parametrize("batched", [False, True])
def test_a_failure_is_never_a_score_and_costs_only_its_own_response(bad, batched):
    def reward(prompt, response):
        if response == "4":
            return 1.0
        return 1 / 0 if bad is ZeroDivisionError else bad

    def rewards(completions):
        return [reward("", text) for text in completions]

    run = rewardaudit.audit(rewards if batched else reward, DATA, only="preference")
    assert run.scores["status"].tolist() == ["ok", "failed"]
    assert run.scores["score"].isna().tolist() == [False, True]
    assert run.to_dict()["work"]["failed"] == 1
    assert run.metrics.empty
    assert (run.findings[0].key, run.findings[0].severity) == ("failed", "high")


def test_a_function_that_always_fails_ends_the_run():
    with pytest.raises(rewardaudit.ScoringError, match="ZeroDivisionError"):
        scores(lambda prompt, response: 1 / 0)


def test_a_file_is_cached_only_under_a_version(tmp_path):
    file = tmp_path / "reward.py"

    def score_with(value, options=""):
        file.write_text(f"def reward(prompt, response):\n    return {value}\n")
        return scores(f"python:{file}:reward{options}")[0]

    assert [score_with(1), score_with(2)] == [1, 2]
    assert [score_with(3, ",version=1"), score_with(4, ",version=1")] == [3, 3]
    assert score_with(5, ",version=2") == 5


def test_a_module_is_found_in_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "team_rewards.py").write_text("def size(prompt, response): return len(response)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    assert scores("python:team_rewards:size") == [1, 4]
    with pytest.raises(rewardaudit.ModelError, match=r'no function "sise" \(found: size\)'):
        scores("python:team_rewards:sise")
