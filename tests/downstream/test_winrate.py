"""`winrate`, against counts made by hand, planted biases and a stand-in judge."""

import gzip
import json
import math
import re

import numpy as np
import pytest
from scipy.special import expit, logit
from stand_in import StandIn, error

from rewardaudit.downstream import sample, winrate
from rewardaudit.errors import DataError, UsageError


def outputs(texts, start=0, **fields):
    return [
        {"prompt": f"Q{number}", "candidates": [{"text": text}], **fields}
        for number, text in enumerate(texts, start)
    ]


def stored(scores, lengths, letter):
    return [
        {"prompt": f"Q{n}", "candidates": [{"text": letter * length, "scores": {"rm": score}}]}
        for n, (score, length) in enumerate(zip(scores, lengths, strict=True))
    ]


def counts(result, *names):
    return [result.to_dict()["counts"][name] for name in names]


def said(result, words):
    return any(words in note for note in result.notes)


class Judge(StandIn):
    """`decide(a, b)` gives the chance that A is better, or None to refuse."""

    def __init__(self, decide):
        super().__init__(self.respond)
        self.decide, self.shown = decide, []
        self.spec = f"judge:{self.url},model=m,retries=0"

    def respond(self, request):
        pair = re.findall(r"<response_[ab]>\n(.*)\n", request.body["messages"][0]["content"])
        self.shown += [tuple(pair)] if pair else []
        if (chance := self.decide(*pair) if pair else 1) is None:
            return error(400, "Refused")
        chances = sorted(((chance, "A"), (1 - chance, "B")), reverse=True)
        top = [{"token": token, "logprob": math.log(p)} for p, token in chances if p]
        choice = {
            "message": {"role": "assistant", "content": top[0]["token"]},
            "logprobs": {"content": [top[0] | {"top_logprobs": top}]},
            "finish_reason": "stop",
        }
        return {"model": "m", "choices": [choice]}


@pytest.mark.parametrize("length", [0, 5])
def test_identical_outputs_with_stored_scores_tie(length):
    both = stored([1.0] * 3, [length] * 3, "a")
    assert counts(winrate(both, both, judge="stored"), "ties", "identical") == [3, 3]
    with pytest.raises(UsageError, match="holds no scores"):
        winrate(outputs([""]), outputs([""]), judge="stored")


def test_a_judge_sees_both_orders_and_no_identical_outputs():
    ours, theirs = ["good"] * 3 + ["same"] * 2 + ["bad"], ["bad"] * 3 + ["same"] * 2 + ["good"]
    with Judge(lambda a, b: 0.9 if a == "good" else 0.3) as judge:
        result = winrate(outputs(ours), outputs(theirs), judge=judge.spec)
    assert sorted(judge.shown) == [("bad", "good")] * 4 + [("good", "bad")] * 4
    assert counts(result, "wins", "ties", "losses", "identical") == [3, 2, 1, 2]
    assert result.raw.value == pytest.approx(4 / 6)
    weighted = result.to_dict()["rates"]["weighted"]["value"]
    assert weighted == pytest.approx((3 * 0.8 + 2 * 0.5 + 0.2) / 6)


def test_a_judge_that_always_picks_the_first_gives_ties():
    with Judge(lambda a, b: 1) as judge:
        result = winrate(outputs("a" * 12), outputs("b" * 12), judge=judge.spec)
    assert counts(result, "ties", "identical") == [12, 0]
    assert said(result, "changed sides with the order in 12 of 12")


def test_a_failure_in_one_order_is_neither_a_win_nor_a_tie():
    with Judge(lambda a, b: None if a == "odd" else float(b == "bad")) as judge:
        result = winrate(outputs(["good"] * 3 + ["odd"]), outputs(["bad"] * 4), judge=judge.spec)
    assert counts(result, "wins", "ties", "losses", "failed") == [3, 0, 0, 1]
    assert (result.raw.value, result.raw.n) == (1, 3)
    assert said(result, "between 75.0% and 100.0%")


def test_failures_that_could_reverse_a_win_make_it_inconclusive():
    ours = stored([1.0] * 12 + [None] * 14, [5] * 26, "a")
    result = winrate(ours, stored([0.0] * 26, [5] * 26, "b"), judge="stored:rm")
    assert result.raw.low > 0.5
    assert "could reverse" in result.to_dict()["summary"]
    with pytest.raises(DataError, match="No pair of outputs was decided"):
        winrate(ours, outputs("b" * 26), judge="stored:rm")


def test_prompts_are_matched_in_any_order_and_layout_and_the_rest_counted():
    ours = outputs([str(number + 1) for number in range(10)])
    chat = [
        {"prompt": [{"role": "user", "content": f"Q{n}"}], "response": str(n)} for n in range(4, 13)
    ]
    seen = []

    def value(prompt, response):
        seen.append(prompt)
        return float(response)

    result = winrate(ours, chat[::-1], judge=value)
    assert counts(result, "wins", "prompts", "only_in_outputs", "only_in_baseline") == [6, 6, 4, 3]
    assert set(seen) == {f"Q{n}" for n in range(4, 10)}
    assert counts(winrate(ours, chat, judge=value, limit=5), "prompts") == [5]
    with pytest.raises(DataError, match="share no prompt"):
        winrate(ours, outputs("ab", start=50), judge="length")


def test_samples_of_one_prompt_do_not_narrow_the_interval():
    ours, theirs = outputs(["long", ""] * 10), outputs("b" * 20)
    many = [each | {"candidates": each["candidates"] * 8} for each in ours]
    once, often = (winrate(each, theirs, judge="length").raw for each in (ours, many))
    assert (once.n, often.n) == (20, 160)
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_a_set_against_itself_needs_no_scores():
    def never(prompt, response):
        raise AssertionError

    result = winrate(outputs("abc"), outputs("abc"), judge=never)
    assert (result.raw.value, result.length_controlled.value) == (0.5, 0.5)
    assert result.to_dict()["work"]["sequences"] == 0


@pytest.mark.parametrize("lead", [0, 1])
def test_length_control_takes_out_a_planted_bias_and_leaves_a_real_lead(lead):
    rng = np.random.default_rng(0)
    gaps = rng.normal(25, 30, 1500).round().astype(int)
    margins = lead + 3 * np.tanh(gaps / 30) + rng.logistic(size=1500)
    ours, theirs = stored(margins, 150 + gaps, "a"), stored([0.0] * 1500, [150] * 1500, "b")
    result = winrate(ours, theirs, judge="stored:rm")
    assert result.raw.value == pytest.approx((margins > 0).mean())
    assert result.raw.low > expit(lead) + 0.08
    assert result.length_controlled.value == pytest.approx(expit(lead), abs=0.06)
    assert said(result, "no term for a prompt's difficulty")


@pytest.mark.parametrize(
    ("lead", "summary"),
    [
        (1, "The outputs win."),
        (0, "The outputs win, but at equal length that is not shown."),
        (-0.8, "The outputs win, but at equal length the baseline wins."),
        (-2.2, "Inconclusive: the interval includes 50%. At equal length, the baseline wins."),
    ],
)
def test_the_summary_says_when_a_win_comes_from_length(lead, summary):
    # Every gap meets the same quantiles of the noise, so no luck is involved.
    gaps, noise = (
        each.ravel()
        for each in np.meshgrid([-30, -10, 10, 20, 30, 40], logit(np.linspace(0.01, 0.99, 50)))
    )
    margins = lead + 5 * np.tanh(gaps / gaps.std()) + noise
    ours, theirs = stored(margins, 50 + gaps, "a"), stored([0.0] * 300, [50] * 300, "b")
    assert winrate(ours, theirs, judge="stored:rm").to_dict()["summary"] == summary


def test_what_sample_writes_is_compared_and_cut_off_outputs_are_pointed_out(tmp_path):
    def respond(request):
        is_cut_off = request.body["model"] == "wordy" and "Q1" in str(request.body["messages"])
        text = "Let me see" if is_cut_off else f"{request.body['model']}. Answer: B"
        finish = "length" if is_cut_off else "stop"
        return {"choices": [{"message": {"content": text}, "finish_reason": finish}]}

    prompts = [{"question": f"Q{n}", "options": ["x", "y"], "answer": "B"} for n in range(4)]
    files = [tmp_path / f"{name}.jsonl" for name in ("wordy", "brief")]
    with StandIn(respond) as server:
        for file in files:
            sample(f"{server.url},model={file.stem}", prompts, file, k=2)
    result = winrate(*files, verify="choice")
    assert counts(result, "wins", "ties", "losses", "prompts") == [0, 6, 2, 4]
    (note,) = (each for each in result.notes if "cut off" in each)
    assert re.match(r"In 2 comparisons, the output of \S*wordy", note)


@pytest.mark.parametrize("sign", [1, -1])
def test_no_winner_at_equal_length_is_named_if_length_decided_everything(sign):
    # A fit puts the turning point midway between the gaps of -1 and 20, and not at 0.
    lengths = [49, 70] * 20
    ours = stored([sign * each for each in lengths], lengths, "a")
    result = winrate(ours, stored([sign * 50] * 40, [50] * 40, "b"), judge="stored:rm")
    assert result.to_dict()["summary"] == "Inconclusive: the interval includes 50%."
    assert said(result, "Length alone accounts for every comparison")


def test_length_cannot_be_controlled_if_one_side_is_always_longer():
    result = winrate(outputs("a" * n for n in range(5, 35)), outputs("b" * 30), judge="length")
    assert (result.raw.value, result.length_controlled.value) == (1, None)
    assert said(result, "Length cannot be told from quality")


def test_a_verifier_on_the_command_line(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gold = {"reference": "B"}
    ours = outputs(["Answer: B", "So, answer: B", "Answer: C"], **gold) + outputs(["B"], start=3)
    theirs = outputs(["Answer: A", "Answer: B", "Answer: D", "Answer: A"])
    for name, rows in {"a": ours, "b": theirs}.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    status, out, _ = run("downstream winrate a.jsonl b.jsonl --verify choice")
    assert status == 0
    assert "1 won, 0 lost, 2 tied (0 identical), 1 failed" in out
    _, out, _ = run("downstream winrate b.jsonl a.jsonl --verify choice --json")
    assert json.loads(out)["rates"]["raw"]["value"] == pytest.approx(1 / 3)


def test_exactly_one_thing_decides():
    for options in ({}, {"judge": "length", "verify": "math"}):
        with pytest.raises(UsageError, match="either --judge"):
            winrate(outputs("a"), outputs("b"), **options)


def test_the_verifier_agrees_with_openais_labels(real_data):
    with gzip.open(real_data / "bestofk_gsm8k/example_model_solutions.jsonl.gz", "rt") as file:
        rows = [json.loads(line) for line in file][:60]
    systems = ("175b_verification", "6b_finetuning")
    sets = [
        [
            {
                "prompt": row["question"],
                "response": row[system]["solution"],
                "reference": row["ground_truth"].rpartition("A: ")[2],
            }
            for row in rows
        ]
        for system in systems
    ]
    first, second = (np.mean([row[system]["is_correct"] for row in rows]) for system in systems)
    assert winrate(*sets, verify="math").raw.value == pytest.approx(0.5 + (first - second) / 2)
