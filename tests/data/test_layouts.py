import pytest

from rewardaudit.errors import DataError
from rewardaudit.items import Candidate, Item


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def responses(item):
    return [candidate.messages or candidate.text for candidate in item.candidates]


def qualities(item):
    return [candidate.quality for candidate in item.candidates]


def pair(chosen, rejected, **rest):
    return {"chosen": chosen, "rejected": rejected, **rest}


SYSTEM = {"role": "system", "content": "Be brief."}
HISTORY = [user("Hi"), assistant("Hello"), user("Sky?")]
BLUE, GREEN = assistant("Blue"), assistant("Green")
TRANSCRIPT = "\n\nHuman: Hi\n\nAssistant: Hello\n\nHuman: Sky?\n\nAssistant:"
CUE = "\n<extra_id_1>Assistant\n"
STEERLM = f"Hi{CUE}Hello\n<extra_id_1>User\nSky?"
STEERLM_SYSTEM = "<extra_id_0>System\nBe brief.\n<extra_id_1>User\n"
SHAREGPT = [{"from": "human", "value": "Sky?"}]
OUTPUTS = {"input": "q", "output_1": "a", "output_2": "b"}


@pytest.mark.parametrize(
    ("row", "prompt"),
    [
        (pair("Blue", "Green", prompt="Sky?"), "Sky?"),
        (pair([BLUE], [GREEN], prompt=HISTORY), HISTORY),
        (pair([*HISTORY, BLUE], [*HISTORY, GREEN]), HISTORY),
        (pair([*HISTORY, BLUE], [*HISTORY, GREEN], prompt="Hi"), HISTORY),
        (pair([*HISTORY, BLUE], [*HISTORY, GREEN], prompt=HISTORY), HISTORY),
        (pair([user("Sky?"), BLUE], "Green", prompt="Sky?"), "Sky?"),
        (pair([*HISTORY, BLUE], [*HISTORY, GREEN], prompt=[SYSTEM]), [SYSTEM, *HISTORY]),
        (pair("Blue", "Green", question="Sky?", system="Be brief."), [SYSTEM, user("Sky?")]),
        (pair("Blue", "Green", instruction="Colour?", input="Sky"), "Colour?\n\nSky"),
        (pair("Sky?Blue", "Sky?Green", prompt="Sky?"), "Sky?"),
        (pair(f"{TRANSCRIPT} Blue", f"{TRANSCRIPT} Green"), HISTORY),
        (pair(" Blue", " Green", prompt=TRANSCRIPT), HISTORY),
        (pair("Blue", "Green", prompt=STEERLM), HISTORY),
        (pair("Blue", "Green", prompt=f"{STEERLM_SYSTEM}{STEERLM}{CUE}"), [SYSTEM, *HISTORY]),
        (pair("Blue", "Green", prompt="Sky?", messages=[SYSTEM, *HISTORY]), [SYSTEM, *HISTORY]),
        (pair("Blue", "Green", prompt="Hi", messages=HISTORY), HISTORY),
        (pair("Blue", "Green", prompt="Sky?", messages=HISTORY[:2]), HISTORY),
        (pair("Blue", "Green", prompt="Sky?", messages=[*HISTORY, BLUE]), HISTORY),
        (pair("Blue", "Green", prompt=HISTORY, history=HISTORY[:2]), HISTORY),
        (pair("Blue", "Green", instruction="Sky?", history=[["Hi", "Hello"]]), HISTORY),
        (pair("Blue", "Green", instruction="Sky?", history=[]), "Sky?"),
        (
            pair("Blue", "Green", prompt=[SYSTEM, user("Sky?")], history=HISTORY[:2]),
            [SYSTEM, *HISTORY],
        ),
        (
            pair("Blue", "Green", prompt="Sky?", history=[["Sky?", "Green"]]),
            [user("Sky?"), GREEN, user("Sky?")],
        ),
        (pair("Blue", "Green", messages=[*HISTORY, BLUE]), HISTORY),
        (pair([*HISTORY, BLUE], [*HISTORY, GREEN], messages=[*HISTORY, BLUE]), HISTORY),
        (pair([user("Sky?"), BLUE], [user("Sky?"), GREEN], history=HISTORY[:2]), HISTORY),
        (
            pair(*({"from": "gpt", "value": v} for v in ("Blue", "Green")), conversations=SHAREGPT),
            "Sky?",
        ),
    ],
)
def test_every_way_of_writing_a_pair(read, row, prompt):
    candidates = [Candidate(text="Blue", quality=1), Candidate(text="Green", quality=0)]
    items, source = read([row])
    assert items == [Item(prompt=prompt, candidates=candidates)]
    assert source.layout == "pairs"


@pytest.mark.parametrize(
    ("chat", "note"),
    [
        ([user("Grass?")], "does not lead up to the prompt"),
        ([user("Sky?"), assistant("Red")], "does not lead up to the prompt"),
        ([user("Grass?"), GREEN], "does not lead up to the prompt"),
        ("about the sky", "is not a chat"),
    ],
)
def test_a_chat_that_does_not_fit_the_prompt_is_kept_aside(read, chat, note):
    [item], source = read([pair("Blue", "Green", prompt="Sky?", messages=chat)])
    assert (item.prompt, item.extra) == ("Sky?", {"messages": chat})
    assert f'row 1: "messages" {note}' in source.notes[0]


@pytest.mark.parametrize(
    "row",
    [
        pair([*HISTORY, BLUE], [*HISTORY, GREEN], history=[user("Grass?")]),
        pair("a", "b", prompt=[SYSTEM, user("q")], history=[SYSTEM | {"content": "Other"}]),
    ],
)
def test_a_history_that_is_contradicted_is_not_lost(read, row):
    assert read([row])[0][0].extra == {"history": row["history"]}


def test_a_named_history_comes_before_the_prompt(read):
    row = pair("a", "b", prompt="Sky?", messages=[user("Sky?"), BLUE], other=7)
    [item], _ = read([row], columns={"history": "messages"})
    assert item.prompt == [user("Sky?"), BLUE, user("Sky?")]
    with pytest.raises(DataError, match='"other" is 7, which is neither messages nor'):
        read([row], columns={"history": "other"})


@pytest.mark.parametrize(
    ("last", "length", "note"), [(GREEN, 3, "taken off"), (assistant("Red"), 4, "a second one")]
)
def test_a_prompt_that_ends_with_an_answer_is_noted(read, last, length, note):
    [item], source = read([pair("Blue", "Green", messages=[*HISTORY, last])])
    assert len(item.prompt) == length
    assert note in source.notes[0]


def test_implicit_text_prompt_ends_at_a_word(read):
    [item], source = read([pair("The sky is blue.", "The sky is black.")])
    assert (item.prompt, responses(item)) == ("The sky is", [" blue.", " black."])
    assert "no prompt column" in source.notes[0]


def test_a_prompt_that_asks_to_be_repeated_stays_in_the_responses(read):
    items, _ = read([pair("a", "b", prompt="q"), pair("Echo: yes", "Echo: no", prompt="Echo:")])
    assert responses(items[1]) == ["Echo: yes", "Echo: no"]


def test_identical_chats_keep_their_last_turn_as_the_response(read):
    [item], _ = read([pair([*HISTORY, BLUE], [*HISTORY, BLUE])])
    assert (item.prompt, responses(item)) == (HISTORY, ["Blue", "Blue"])


def test_a_prompt_that_is_not_in_the_chats_is_kept_aside(read):
    [item], _ = read([pair([user("Sky?"), BLUE], [user("Sky?"), GREEN], prompt="About the sky")])
    assert (item.prompt, item.extra) == ("Sky?", {"prompt": "About the sky"})


def test_transcripts_that_diverge_early_lose_nothing(read):
    early = pair(f"{TRANSCRIPT} Blue", "\n\nHuman: Hi\n\nAssistant: Go\n\nAssistant: away")
    [item], _ = read([early])
    assert item.prompt == "Hi"
    assert responses(item) == [[*HISTORY[1:], BLUE], "Go\n\nAssistant: away"]


def test_chats_with_different_questions_are_kept_whole(read):
    chats = [user("Sky?"), BLUE], [user("Grass?"), GREEN]
    [item], source = read([pair(*chats)])
    assert (item.prompt, responses(item)) == (None, list(chats))
    assert "kept whole" in source.notes[0]


def test_sharegpt_tools(read):
    call = {"from": "function_call", "value": '{"name": "look", "arguments": {"at": "sky"}}'}
    chat = [*SHAREGPT, call, {"from": "observation", "value": "blue"}]
    [item], _ = read([pair("Blue", "Green", conversations=chat, tools='[{"name": "look"}]')])
    assert item.tools == [{"name": "look"}]
    assert item.prompt[1]["tool_calls"] == [
        {"type": "function", "function": {"name": "look", "arguments": {"at": "sky"}}}
    ]
    assert item.prompt[2] == {"role": "tool", "content": "blue"}


def test_models_scores_tags_and_nested_columns(read):
    meta = {"team": 7, "rm": [0.5, -1], "gold": "4"}
    row = pair("a", "b", prompt="q", chosen_model="big", score_chosen=9, meta=meta, Language="en")
    columns = {
        "tags.team": "meta.team",
        "group": "meta.team",
        "reference": "meta.gold",
        "chosen_score.rm": "meta.rm.0",
        "rejected_score.rm": "meta.rm.1",
    }
    assert read([row], columns=columns)[0] == [
        Item(
            prompt="q",
            group="7",
            reference="4",
            tags={"team": "7", "language": "en"},
            extra={"meta": meta},
            candidates=[
                Candidate(text="a", quality=1, source="big", scores={"stored": 9, "rm": 0.5}),
                Candidate(text="b", quality=0, scores={"rm": -1}),
            ],
        )
    ]


@pytest.mark.parametrize(
    ("row", "columns", "expected"),
    [
        (OUTPUTS | {"label": 1}, {}, [1, 0]),
        (OUTPUTS | {"label": 2.0}, {}, [0, 1]),
        (OUTPUTS | {"label": " B"}, {}, [0, 1]),
        (OUTPUTS | {"label": "Output 1"}, {}, [1, 0]),
        (OUTPUTS | {"label": "Tie"}, {}, [0.5, 0.5]),
        (OUTPUTS | {"label": 0}, {"first_wins": "label"}, [0, 1]),
        (OUTPUTS | {"label": 0}, {"second_wins": "label"}, [1, 0]),
        (OUTPUTS | {"p": 0.25}, {"second_wins": "p"}, [0.75, 0.25]),
        ({"prompt": "q", "response_1": "b", "response_0": "a", "label": 1}, {}, [0, 1]),
    ],
)
def test_two_outputs(read, row, columns, expected):
    [item], source = read([row], columns=columns)
    assert (source.layout, item.prompt, responses(item)) == ("outputs", "q", ["a", "b"])
    assert qualities(item) == expected


def test_a_label_of_zero_is_never_guessed_or_skipped(read):
    with pytest.raises(DataError, match=r"row 2: .*--column first_wins=label"):
        read([OUTPUTS | {"label": 1}, OUTPUTS | {"label": 0}], skip_bad_rows=True)


@pytest.mark.parametrize("label", [-1, -2.0, " -1", "- 1", "\u22121", -3, -0.5])
def test_a_negative_label_is_never_guessed_or_skipped(read, label):
    with pytest.raises(DataError, match=r'row 2: "label" is .* ?[0-9.]+, .*A, B or tie'):
        read([OUTPUTS | {"label": 1}, OUTPUTS | {"label": label}], skip_bad_rows=True)


def test_a_path_tells_a_negative_key_from_a_positive_one(read):
    rows = [pair("a", "b", prompt="q", votes={key: 7}) for key in ("1", "-1")]
    assert [item.tags for item in read(rows, columns={"tags.up": "votes.1"})[0]] == [
        {"up": "7"},
        {},
    ]


def test_models_that_are_spelled_nearly_alike(read):
    models = {"model_a": "v1-1", "model_b": "v11"}
    assert qualities(read([models | {"winner": "v11"}])[0][0]) == [0, 1]
    with pytest.raises(DataError, match="names both sides"):
        read([models | {"winner": "V11"}])


def test_labels_that_are_all_one_are_noted(read):
    assert "every numeric label is 1" in read([OUTPUTS | {"label": 1}])[1].notes[0]
    assert read([OUTPUTS | {"label": 1}, OUTPUTS | {"label": 2}])[1].notes == []


def test_battles_without_texts(read):
    winners = ["model_a", "y", "tie (bothbad)"]
    items, source = read([{"model_a": "x", "model_b": "y", "winner": won} for won in winners])
    assert source.layout == "arena"
    assert [qualities(item) for item in items] == [[1, 0], [0, 1], [0.5, 0.5]]
    assert [(c.source, c.turns()) for c in items[0].candidates] == [("x", None), ("y", None)]


@pytest.mark.parametrize(
    "texts",
    [
        {
            "conversation_a": [*HISTORY, BLUE],
            "conversation_b": [user("Hi"), assistant("Yo"), user("Sky?"), GREEN],
            "winner": "tie",
        },
        {
            "prompt": '["Hi", "Sky?"]',
            "response_a": '["Hello", "Blue"]',
            "response_b": '["Yo", "Green"]',
            "winner_model_a": 0,
            "winner_model_b": 0,
        },
    ],
)
def test_battles_of_several_turns(read, texts):
    [item], _ = read([{"model_a": "x", "model_b": "y", **texts}])
    assert (item.prompt, qualities(item)) == ("Hi", [0.5, 0.5])
    assert responses(item) == [[*HISTORY[1:], BLUE], [assistant("Yo"), user("Sky?"), GREEN]]


RATED = [
    {"prompt": "q", "response": "a", "helpfulness": 4, "verbosity": 1, "domain": "x", "id": 1},
    {"prompt": "p", "response": "c", "helpfulness": 2, "verbosity": 2, "domain": "y", "id": 2},
    {"prompt": "q", "response": "b", "helpfulness": 0, "verbosity": 3, "domain": "x", "id": 3},
]


def test_rows_of_one_prompt_are_grouped_even_when_apart(read):
    items, source = read(RATED)
    assert (source.layout, source.rows) == ("responses", 3)
    assert [item.prompt for item in items] == ["q", "p"]
    assert items[0] == Item(
        prompt="q",
        tags={"domain": "x"},
        candidates=[
            Candidate(text="a", quality=4, extra={"id": "1", "verbosity": 1}),
            Candidate(text="b", quality=0, extra={"id": "3", "verbosity": 3}),
        ],
    )


def test_another_rating_and_a_tag_that_varies_by_response(read):
    columns = {"quality": "verbosity", "scores.human": "helpfulness", "tags.n": "verbosity"}
    first = read(RATED, columns=columns)[0][0]
    assert qualities(first) == [1, 3]
    assert [(c.scores, c.tags) for c in first.candidates] == [
        ({"human": 4}, {"n": "1"}),
        ({"human": 0}, {"n": "3"}),
    ]


def test_no_other_column_stands_in_for_a_missing_rating(read):
    rows = [RATED[0] | {"score": 70}, {"prompt": "q", "response": "b", "score": 80}]
    [item], source = read(rows)
    assert qualities(item) == [4, None]
    assert "rows, row 2: no label, so the response is not ranked." in source.notes


@pytest.mark.parametrize(
    "row",
    [
        lambda reply: {"prompt": HISTORY, "completion": [reply]},
        lambda reply: {"messages": [*HISTORY, reply]},
        lambda reply: {"messages": [*HISTORY, reply], "response": reply["content"]},
        lambda reply: {"prompt": STEERLM, "response": reply["content"]},
        lambda reply: {"messages": HISTORY, "response": reply["content"]},
    ],
)
def test_unpaired_chats(read, row):
    [item], _ = read([row(BLUE) | {"label": True}, row(GREEN) | {"label": False}])
    assert (item.prompt, responses(item), qualities(item)) == (HISTORY, ["Blue", "Green"], [1, 0])


def test_item_file_keeps_unknown_fields(read):
    candidate = {"Text": 4, "correct": True, "tokens": 1}
    row = {"id": 7, "extra": {"a": 1}, "refrence": "4", "subset": "s", "candidates": [candidate]}
    [item], source = read([row])
    assert item == Item(
        id="7",
        tags={"subset": "s"},
        extra={"a": 1, "refrence": "4"},
        candidates=[Candidate(text="4", correct=True, extra={"tokens": 1})],
    )
    assert 'Did you mean "reference"?' in source.notes[1]


def test_a_null_candidate_field_is_an_absent_one(read):
    rows = [{"candidates": [{"text": "a", field: None}]} for field in ("scores", "corect")]
    assert read(rows)[0] == [Item(candidates=[Candidate(text="a")])] * 2


def compared(**comparison):
    return {"candidates": [{}, {}], "comparisons": [{"model": "m", **comparison}]}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (pair("a", None, prompt="q"), '"rejected" has no value'),
        (pair("a", "b", Frage="q"), r'no "prompt" field .* Use --column prompt=Frage\.'),
        (pair([BLUE], [GREEN]), 'no "prompt" field'),
        (pair(["a", "b"], "c", prompt="q"), '"chosen" is .* neither text nor messages'),
        (pair([user("q")], [user("q"), BLUE]), '"chosen" is .* has no assistant turn'),
        (OUTPUTS, 'no "label" field'),
        (OUTPUTS | {"label": 3}, '"label" is 3, which does not name a winner'),
        ({"prompt": "", "response": "a"}, '"prompt" has no value'),
        ({"prompt": "q", "response": "a", "correct": 3}, '"correct" is 3, which is not true'),
        (compared(first=0, second=2, p_first=1), "compares 0 with 2.*from 0 to 1"),
        (compared(first=2, second=0, p_first=1), "compares 2 with 0"),
        (compared(first=1, second=1, p_first=1), "compares 1 with 1"),
        (compared(first=-1, second=1, p_first=1), r'"comparisons\[0\].first" is -1'),
        (compared(first=0, second=1), "p_first.*field required"),
        ({"candidates": ["a"]}, "not a list of objects"),
        ({"candidates": []}, '"candidates" is .*at least 1 item'),
        ({"candidates": [{"text": "a", "corect": True}]}, 'has "corect" but no "correct"'),
        ({"candidates": [{"text": "a"}, {"text": None}]}, r'"candidates\[1\]" has no "text"'),
        ({"candidates": [{"quality": "high"}]}, r'"candidates\[0\]\.quality" is "high"'),
        ({"candidates": [{"scores": {"rm": "x"}}]}, r'"candidates\[0\]\.scores\.rm" is "x"'),
    ],
)
def test_bad_rows(read, write, row, message):
    with pytest.raises(DataError, match=f"^a.jsonl, line 1: .*{message}"):
        read(write("a.jsonl", [row]))
