"""Process reward models: the text around the steps, and where each step is read."""

from itertools import accumulate, chain

import pytest
import torch
from released import (
    CHATML,
    HIDDEN,
    LLAMA3_TOKENS,
    QWEN_SYSTEM,
    VOCABULARY,
    Release,
    assert_reading,
    chatml_tokenizer,
    golden_ids,
    llama2_tokenizer,
    llama3_tokenizer,
    model_settings,
    qwen_tokenizer,
    qwen_tokens,
)
from tiny import chat, items

import rewardaudit

# The first solution is the one whose tokens are written out.
PROBLEMS = [
    ("Q", ["A", "B"], ["A", "Both + and -", "So 4."], ["Only one step"]),
    ("What is 2 + 2, and why?", ["Take 2.", "Add 2:\n2 + 2 = 4"], ["Take 2.", "Add 3."]),
]


def stepwise(*problems):
    return [
        {"prompt": prompt, "candidates": [{"text": "\n".join(s), "steps": s} for s in solutions]}
        for prompt, *solutions in problems
    ]


def assert_steps(run, reference, problems):
    expected = [reference(p, steps).tolist() for p, *solutions in problems for steps in solutions]
    found = [list(steps) for steps in run.scores["steps"]]
    assert found == [pytest.approx(steps, abs=1e-4) for steps in expected]
    return expected


def check(spec, recipe, release, tokens, reference):
    run = rewardaudit.score(spec, stepwise(*PROBLEMS))
    assert_reading(run, recipe, release.tokenizer, tokens)
    assert model_settings(run)["details"]["attention"] == "prefix tree"
    expected = assert_steps(run, reference, PROBLEMS)
    assert run.scores["score"].tolist() == pytest.approx([min(s) for s in expected], abs=1e-4)


def language_model(tokenizer, body="llama"):
    release = Release(tokenizer, body, architectures=[f"{body.title()}ForCausalLM"])
    head = release.linear("lm_head", VOCABULARY)
    head.weight += 0.2 * torch.randn(HIDDEN)  # Or the mean logit would hardly vary.
    return release, lambda ids: head(release.states(ids))


def math_shepherd():
    release, logits = language_model(llama2_tokenizer(), "mistral")
    verdicts = golden_ids(release.tokenizer, "▁+ ▁-")

    def reference(prompt, steps):
        lines = [f"Step {n}: {step} ки" for n, step in enumerate(steps, 1)]
        texts = [f"{prompt} " + "\n".join(lines[: n + 1]) for n in range(len(lines))]
        ends = torch.stack([logits(release.tokenizer.encode(text))[-1] for text in texts])
        return ends[:, verdicts].softmax(1)[:, 0]

    return release, reference


def qwen_prm():
    release = Release(
        qwen_tokenizer(CHATML),
        "qwen2",
        architectures=["Qwen2ForProcessRewardModel"],
        auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"},
    )
    inner = release.linear("score.0", HIDDEN, bias=True)
    outer = release.linear("score.2", 2, bias=True)

    def reference(prompt, steps):
        text = (
            f"<|im_start|>system\n{QWEN_SYSTEM}<|im_end|>\n"
            f"<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n"
        )
        texts = accumulate((f"{step}<extra_0>" for step in steps), initial=text)
        ends = torch.stack([release.last(each) for each in texts][1:])
        return outer(inner(ends).relu()).softmax(1)[:, 1]

    return release, reference


def llemma():
    release, logits = language_model(llama2_tokenizer())

    def reference(prompt, steps):
        opening = f"# Question\n\n{prompt}\n\n# Solution\n\n"
        # Each step is read at the first of the two line breaks that follow it.
        texts = [opening + "\n\n".join(steps[: n + 1]) + "\n" for n in range(len(steps))]
        ends = torch.stack([logits(release.tokenizer.encode(text))[-1] for text in texts])
        return ends.mean(1).sigmoid()

    return release, reference


def test_math_shepherd(tmp_path):
    release, reference = math_shepherd()
    spec = f"{release.save(tmp_path)},recipe=math-shepherd"
    tokens = "<s> ▁Q ▁Step ▁ 1 : ▁A ▁ки ¶ Step ▁ 2 : ▁B ▁ки"
    check(spec, "math-shepherd", release, tokens, reference)


def test_qwen_prm_without_running_its_code(tmp_path):
    release, reference = qwen_prm()
    (tmp_path / "own.py").write_text("raise SystemExit('this ran')")
    tokens = qwen_tokens("A <extra_0> B <extra_0>")
    check(release.save(tmp_path), "qwen-prm", release, tokens, reference)


def test_llemma(tmp_path):
    release, reference = llemma()
    folder, base = release.save(tmp_path / "prm"), release.save(tmp_path / "base")
    for file in tmp_path.glob("prm/tokenizer*"):  # Its users take the base model's tokenizer.
        file.unlink()
    spec = f"{folder},recipe=llemma-prm,base={base}"
    tokens = "<s> ▁# ▁Question ¶ ¶ Q ¶ ¶ # ▁Solution ¶ ¶ A ¶ ¶ B ¶ ¶"
    check(spec, "llemma-prm", release, tokens, reference)


def test_rlhflow(tmp_path):
    release, logits = language_model(llama3_tokenizer())
    verdicts = golden_ids(release.tokenizer, "+ -")

    def reference(prompt, steps):
        turns = [chat(text, "+") for text in [f"{prompt} {steps[0]}", *steps[1:]]]
        chats = release.tokenizer.apply_chat_template(list(accumulate(turns)), return_dict=False)
        return torch.stack([logits(ids)[-3, verdicts].softmax(0)[0] for ids in chats])

    turn = LLAMA3_TOKENS.replace("<s>", "").replace(" A ", " + ")
    tokens = "<s>" + turn.replace(" Q ", " Q ▁A ") + turn.replace(" Q ", " B ")
    check(f"{release.save(tmp_path)},recipe=rlhflow-prm", "rlhflow-prm", release, tokens, reference)


@pytest.mark.parametrize(
    ("tokenizer", "tokens"),
    [
        (llama2_tokenizer(), "<s> ▁Q ▁A ▁ ¶ ▁B ▁ ¶"),  # The separator is two tokens here.
        (chatml_tokenizer(bos_token=None), "Q A ¶ B ¶"),
    ],
    ids=["bos", "no bos"],
)
def test_trl_token_classifier(tokenizer, tokens, tmp_path):
    release = Release(tokenizer, architectures=["LlamaForTokenClassification"])
    head = release.linear("score", 2, bias=True)

    def encode(text):
        return tokenizer.encode(text, add_special_tokens=False)

    def reference(prompt, steps):
        opening = [tokenizer.bos_token_id] * bool(tokenizer.bos_token) + encode(prompt)
        parts = [opening, *(encode(step) + encode("\n") for step in steps)]
        ends = [length - 1 for length in accumulate(map(len, parts))][1:]
        return head(release.states(list(chain(*parts)))[ends]).softmax(1)[:, 1]

    check(release.save(tmp_path), "trl-prm", release, tokens, reference)


@pytest.mark.parametrize(
    ("body", "pad", "config", "back"),
    [
        ("llama", "<unk>", {"score_dim": 3, "bias": True}, 1),
        # The authors' code for the 7B model finds the steps' ends before it puts BOS back.
        ("mistral", "<s>", {"score_dimension": 3, "use_bias": True}, 2),
    ],
    ids=["34B", "7B"],
)
def test_reasoneval(body, pad, config, back, tmp_path):
    tokenizer = llama2_tokenizer(prefix="always", pad_token=pad)
    release = Release(tokenizer, body, **config)
    head = release.linear("score_head", 3, bias=True)

    def reference(prompt, steps):
        parts = [tokenizer.encode(f"Question:\n{prompt}\nAnswer:\nLet's think step by step.\n")]
        parts += [tokenizer.encode(f"{n}. {step} ")[1:] for n, step in enumerate(steps, 1)]
        ends = [length - back for length in accumulate(map(len, parts))][1:]
        return head(release.states(list(chain(*parts)))[ends]).softmax(1)[:, 1:].sum(1)

    tokens = """
        <s> ▁Question : ¶ Q ¶ Answer : ¶ Let's ▁think ▁step ▁by ▁step . ¶ ▁ 1 . ▁A ▁ ▁ 2 . ▁B ▁
    """
    check(release.save(tmp_path), "reasoneval", release, tokens, reference)


def test_a_process_model_that_is_a_language_model_has_to_be_named(tmp_path):
    with pytest.raises(rewardaudit.ModelError, match="recipe="):
        rewardaudit.score(math_shepherd()[0].save(tmp_path), stepwise(*PROBLEMS))


@pytest.mark.parametrize(
    ("make", "recipe", "marker"),
    [(math_shepherd, "math-shepherd", "ки"), (llemma, "llemma-prm", "\n\n")],
)
def test_a_marker_in_the_text_is_not_a_step(make, recipe, marker, tmp_path):
    release, reference = make()
    problem = (f"Is {marker} odd?", [f"Write {marker} here.", "Done."])
    run = rewardaudit.score(f"{release.save(tmp_path)},recipe={recipe}", stepwise(problem))
    assert_steps(run, reference, [problem])


def test_a_special_marker_in_a_step_adds_no_score_and_moves_none(tmp_path):
    release, reference = qwen_prm()
    steps = ["First.", "Write <extra_0> here.", "Done."]
    run = rewardaudit.score(release.save(tmp_path), stepwise(("Q", steps)))
    assert_steps(run, reference, [("Q", steps)])


@pytest.mark.parametrize(
    ("split", "text", "steps"),
    [
        ("lines", "One\nTwo\n\nThree", ["One", "Two", "Three"]),
        ("paragraphs", "One\nTwo\n\nThree", ["One\nTwo", "Three"]),
        ("numbered", "1. One\n\nmore\n2. Two", ["One\n\nmore", "Two"]),
        ("numbered", "1. Halve it:\n0.5 is left\n2. Two", ["Halve it:\n0.5 is left", "Two"]),
        ("auto", "1. One\n\nmore\n2. Two", ["One\n\nmore", "Two"]),
        ("auto", "One\nTwo\n\nThree", ["One\nTwo", "Three"]),
    ],
)
def test_a_response_without_steps_is_split(split, text, steps, tmp_path):
    release, reference = math_shepherd()
    spec = f"{release.save(tmp_path)},recipe=math-shepherd,split={split}"
    assert_steps(rewardaudit.score(spec, items(("Q", text))), reference, [("Q", steps)])


def test_another_aggregate_changes_the_score_and_not_the_steps(tmp_path):
    release, reference = qwen_prm()
    run = rewardaudit.score(f"{release.save(tmp_path)},aggregate=prod", stepwise(*PROBLEMS))
    products = [torch.tensor(s).prod().item() for s in assert_steps(run, reference, PROBLEMS)]
    assert run.scores["score"].tolist() == pytest.approx(products, abs=1e-4)
