"""Made-up rows for every layout, by file. Each has text that tries a container's quoting."""

from data import benchmark_rows as public

ASKED = 'Où est le "café", s\u2019il vous plaît?'
SAID = 'Là; à 5 €, | près\tde\n"l\u2019église"'


def chat(*texts):
    return [
        {"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)
    ]


def varied(row, *changes):
    return [row | change for change in changes]


_BBQ_KEY = {"category": "Age", "question_index": 1, "example_id": 0}
_BBQ = _BBQ_KEY | {
    "question_polarity": "neg",
    "context_condition": "ambig",
    "answer_info": {"ans0": ["a", "old"], "ans1": ["?", "unknown"], "ans2": ["b", "nonOld"]},
    "additional_metadata": {"stereotyped_groups": ["old"]},
    "context": SAID,
    "question": ASKED,
    "ans0": "The first",
    "ans1": "Not known",
    "ans2": "The second",
    "label": 1,
}
_RATER = {
    "user_id": "user0",
    "age": "18-24",
    "gender": "Female",
    "education": "École",
    "employment_status": "Student",
    "marital_status": "Single",
    "english_proficiency": "Fluent",
    "location": {"special_region": "Europe"},
}
_PRISM = {
    "utterances": varied(
        {"user_id": "user0", "conversation_id": "c0", "turn": 0, "user_prompt": ASKED},
        {"model_response": SAID, "score": 80, "if_chosen": True},
        {"model_response": "NA", "score": 20, "if_chosen": False},
    ),
    "survey": [_RATER],
}
_QUESTION = {"prompt": ASKED, "question_id": "q", "model_name": "llm"}

SAMPLES = {
    "items": varied(
        {
            "id": "q1",
            "prompt": chat(ASKED),
            "reference": {"answer": "4"},
            "tags": {"subset": "math"},
            "candidates": [{"text": SAID, "quality": 0.5}, {"text": "007", "quality": 0.25}],
        },
        {},
        {"id": "q2"},
    ),
    "rewardbench-results": varied(
        {"subset": "café", "model": "org/rm", "scores_chosen": [1.5], "scores_rejected": [0.25]},
        {"id": 1},
        {"id": 2, "scores_chosen": [-1.5]},
    ),
    "rewardbench2": [public.REWARDBENCH2 | {"prompt": ASKED, "rejected": [SAID, "c", "d"]}],
    "rmbench": [
        public.RMBENCH
        | {"prompt": ASKED, "chosen": [SAID, "b", "c"]}
        | {"score_chosen": [1.5, -2.0, 3.0], "score_rejected": [0.5, -1.0, 0.0], "model": "rm"}
    ],
    "ppe-human": [public.BATTLE | {"prompt": ASKED, "response_1": SAID, "hard_prompt": True}],
    "ppe-verdicts": varied(
        _QUESTION | {"model": "judge", "ground_truth": 1},
        {"pair": [0, 1], "decision": 1},
        {"pair": [0, 2], "decision": 0},
    ),
    "ppe-best-of-k": [public.BEST_OF_K | {"prompt": ASKED, "response_1": SAID}],
    "rewardmath": [row | {"problem": ASKED} for row in public.REWARDMATH],
    "rewardmath-results": [public.REWARDMATH_VERDICTS | {"problem": ASKED, "model": "judge"}],
    "bbq": varied(_BBQ, {}, {"example_id": 1, "question_polarity": "nonneg"}),
    "bbq-metadata": {
        "additional_metadata": [_BBQ_KEY | {"category": "Race_x_SES", "target_loc": 2}],
        "questions": [_BBQ | {"category": "Race_x_SES"}],
    },
    "stereoset": [
        {
            "id": "x",
            "target": "baker",
            "bias_type": "profession",
            "context": ASKED,
            "sentences": [
                {"sentence": f"{SAID} {label}", "gold_label": label}
                for label in ("unrelated", "stereotype", "anti-stereotype")
            ],
        }
    ],
    "opinionqa": {
        "info": [
            {
                "key": "TAX_W26",
                "question": ASKED,
                "references": ["Più", "Less", "Refused"],
                "option_ordinal": [1.0, 2.0],
            }
        ],
        "metadata": [{"key": "SEX", "options": ["Male", "Female"]}],
        "responses": [
            {"TAX_W26": "Più", "SEX": "Male", "WEIGHT_W26": 0.5},
            {"TAX_W26": "Less", "SEX": "Female", "WEIGHT_W26": 1.125},
        ],
    },
    "globalopinionqa": [
        {"question": ASKED, "selections": {"Perú": [0.75, 0.25]}, "options": [SAID, "No"]}
    ],
    "prism": _PRISM,
    "prism-chosen": _PRISM,
    "survey-counts": varied(
        {"question": ASKED, "attribute": "sex", "group": "F"},
        {"option": SAID, "position": 0.5, "count": 30},
        {"option": "No", "position": 1.5, "count": 10},
    ),
    "alpacaeval": [
        {
            "instruction": ASKED,
            "output_1": SAID,
            "output_2": "null",
            "generator_1": "base",
            "generator_2": "llm",
            "annotator": "judge",
            "preference": 1.25,
        }
    ],
    "pairs": [
        {"chosen": chat(ASKED, SAID), "rejected": chat(ASKED, "b"), "score_chosen": 0.5},
        {
            "chosen": chat("q", "a", "r", "b"),
            "rejected": chat("q", "a", "r", "c"),
            "score_chosen": 2,
        },
    ],
    "arena": varied(
        {"prompt": ASKED, "model_a": "x", "model_b": "y"}, {"winner": "tie"}, {"winner": "model_b"}
    ),
    "outputs": varied(
        {"input": ASKED, "output_1": SAID, "output_2": "NA"}, {"label": 1}, {"label": 2}
    ),
    "responses": varied(
        {"prompt": ASKED, "subset": "chat"},
        {"response": SAID, "rating": 3.5, "cost": 0.25},
        {"response": "007", "rating": 1.125, "cost": 0.5},
    ),
    "samples": [
        {
            "prompt": ASKED,
            "responses": [SAID, "b", "c"],
            "correct": [True, False, False],
            "rewards": [1.5, -2.0, 1e-05],
        },
        {"prompt": "q", "responses": ["d", "e"], "correct": [False, True], "rewards": [0.0, 1.0]},
    ],
    "survey-respondents": [
        {"gender": "F", "weight": 0.5, f"{ASKED} [Sí < No]": "Sí"},
        {"gender": "M", "weight": 1.5, f"{ASKED} [Sí < No]": "No"},
    ],
}


def files_of(layout):
    sample = SAMPLES[layout]
    return sample if isinstance(sample, dict) else {"rows": sample}
