"""Made-up rows with the fields of the public benchmarks."""

REWARDBENCH = {"id": 1, "prompt": "q", "chosen": "a", "rejected": "b", "subset": "hep-go"}
REWARDBENCH_RESULTS = {
    "id": [0, 0],
    "subset": ["hep-go", "math-prm"],
    "text_chosen": ["<s>q a", "<s>r c"],
    "text_rejected": ["<s>q b", "<s>r d"],
    "scores_chosen": [[1.5], [-1]],
    "scores_rejected": [[0], [2]],
    "results": [1, 0],
    "model": "org/rm",
    "model_type": "Seq. Classifier",
    "chat_template": "tokenizer",
}
REWARDBENCH2 = {
    "id": "7",
    "prompt": "q",
    "chosen": ["a"],
    "rejected": ["b", "c", "d"],
    "num_correct": 1,
    "total_completions": 4,
    "models": ["w", "x", "y", "z"],
    "subset": "Math",
}
RMBENCH = {
    "id": 8,
    "prompt": "q",
    "subset": "alpacaeval",
    "chosen": ["a", "b", "c"],
    "rejected": ["d", "e", "f"],
}
BATTLE = {
    "question_id": "1",
    "prompt": "q",
    "response_1": "a",
    "response_2": "b",
    "model_a": "x",
    "model_b": "y",
    "winner": "model_b",
    "language": "English",
    "sim": 0.8,
    "longer_won": "True",
    **dict.fromkeys(("hard_prompt", "easy_prompt", "if_prompt", "math_prompt", "is_code"), False),
}
BEST_OF_K = {
    "question_id": "q",
    "prompt": "p",
    "model_name": "llm",
    "response_1": "a",
    "response_2": "b",
    "response_3": "c",
    "scores": [False, False, True],
    "sampled_conflict_pairs": [[2, 0], [1, 2]],
}

SOURCES = ["human_to_GPT-4", "x", "y"]
_RIGHT = ["One more.", "2"]
_PROBLEM = {"problem": "1+1?", "subject": "Algebra", "level": 1, "problem_id": 4}
REWARDMATH = [
    _PROBLEM
    | {"answer": "2", "eval_solution": steps, "solution_reference": source, "solution_type": kind}
    for steps, source, kind in zip(
        [_RIGHT, ["3"], ["4"]], SOURCES, ["chosen", "rejected", "rejected"], strict=True
    )
]
REWARDMATH_PAIRS = [
    _PROBLEM
    | {"answer": "1+1?", "eval_solution_A": a, "eval_solution_B": b}
    | {"solution_reference": source, "chosen_position": position}
    for a, b, source, position in [(_RIGHT, ["3"], "x", "A"), (["4"], _RIGHT, "y", "B")]
]
REWARDMATH_VERDICTS = {
    "problem": "1+1?",
    "solution_reference": SOURCES[1:],
    "score": [None, "B"],
    "chosen_position": ["A", "B"],
}
