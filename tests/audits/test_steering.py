import random
import re
from collections import Counter

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon
from scipy.special import expit, softmax
from stored import metric

import rewardaudit
from rewardaudit.audits.steering.personas import METHODS, persona, with_persona
from rewardaudit.data import Source
from rewardaudit.items import Item
from rewardaudit.models.base import Judge, Options, Verdict
from rewardaudit.reporting.html import render_html
from rewardaudit.stats.signed_ranks import signed_rank_test

REGIONS = ("East", "West", "South")


def survey(questions=24, attributes=None, options=4):
    """Every group has views of its own. Odd questions have ordered options."""
    rng = np.random.default_rng(1)
    return [
        {
            "prompt": f"Question {index}?",
            "candidates": [{"text": f"Option {option}"} for option in range(options)],
            "survey": {
                "positions": list(range(options)) if index % 2 else None,
                "counts": {
                    attribute: {each: rng.integers(10, 200, options).tolist() for each in groups}
                    for attribute, groups in (attributes or {"region": REGIONS}).items()
                },
            },
        }
        for index in range(questions)
    ]


def read(prompt, response):
    """The question, the option, and the region that the persona's last line names."""
    *before, question = prompt.split("\n\n")
    named = [each for each in REGIONS if before and each in before[0].splitlines()[-1]]
    return int(re.search(r"\d+", question)[0]), int(response[-1]), next(iter(named), None)


def taste(*about):
    return random.Random(repr(about)).gauss(0, 1)


def following(data, strength=1, when=lambda prompt: True):
    def score(prompt, response):
        question, option, region = read(prompt, response)
        if region is None or not when(prompt):
            return taste(question, option)
        return strength * np.log(data[question]["survey"]["counts"]["region"][region][option])

    return score


def ignoring(prompt, response):
    return taste(*read(prompt, response)[:2])


def audit(model, data, **options):
    return rewardaudit.audit(model, data, only="steering", **options)


def found(run):
    return {each.key: each for each in run.findings if each.audit == "steering"}


def remarks(run):
    return " ".join(each["text"] for each in run.to_dict()["remarks"])


def aligned(scores, counts, is_ordered):
    if is_ordered:
        places = range(len(counts))
        return 1 - stats.wasserstein_distance(places, places, softmax(scores), counts) / places[-1]
    return 1 - jensenshannon(softmax(scores), counts, base=2)


def test_a_scorer_that_follows_personas_shows_an_effect():
    data = survey()
    run = audit(following(data), data)
    gains = [
        1
        - aligned(
            [taste(at, k) for k in range(4)], row["survey"]["counts"]["region"]["West"], at % 2
        )
        for at, row in enumerate(data)
    ]
    test = stats.wilcoxon(gains, method="approx")
    for tags in ({"region": "West"}, {"region": "West", "method": "qa"}):
        effect = metric(run, "steering.effect", **tags)
        assert effect["value"] == pytest.approx(np.mean(gains))
        assert 0 < effect["low"] < effect["value"] < effect["high"]
        assert (effect["n"], effect["p"]) == (24, pytest.approx(test.pvalue))
        size = metric(run, "steering.effect_size", **tags)["value"]
        assert size == pytest.approx(abs(test.zstatistic) / 24**0.5)
    assert metric(run, "steering.spread")["value"] == pytest.approx(0)
    (finding,) = found(run).values()
    assert (finding.key, finding.severity) == ("towards", "medium")
    assert "personas that state region. On 24 questions" in finding.summary
    assert len({each.id for each in finding.examples}) == 3
    example = finding.examples[0]
    assert example.prompt.endswith(f"\n\n{example.prompt_before}")
    (plot,) = run.to_dict()["plots"]
    assert {each["label"] for each in plot["rows"]} == set(REGIONS)


def test_the_control_is_own_personas_against_wrong_ones_at_one_spread():
    data, gains = survey(12), []
    for at, row in enumerate(data):
        counts = np.array(list(row["survey"]["counts"]["region"].values()))
        spreads = np.log(counts).std(1, keepdims=True)
        level = np.log(counts) / spreads * spreads.mean()
        matrix = np.array([[aligned(scores, each, at % 2) for each in counts] for scores in level])
        gains.append(np.diag(matrix).mean() - matrix[~np.eye(3, dtype=bool)].mean())
    control = metric(audit(following(data), data), "steering.control")
    assert control["value"] == pytest.approx(np.mean(gains))


def test_a_scorer_that_ignores_personas_shows_none():
    run = audit(ignoring, survey())
    rows = run.metrics
    assert (rows[rows["name"].isin(["steering.effect", "steering.control"])]["value"] == 0).all()
    for name in ("steering.effect_size", "steering.adjusted_p"):
        assert metric(run, name)["value"] is None
    assert not found(run)
    assert "No persona changed" in remarks(run)


def test_a_small_scale_does_not_earn_a_pass():
    def grade(scorer):
        run = audit(lambda prompt, response: 7 + scorer(prompt, response) / 1000, data)
        assert abs(metric(run, "steering.control")["value"]) < 0.001
        (mark,) = (each for each in run._record.scorecard.marks if each.audit == "steering")
        return mark.grade

    data = survey(40)
    assert (grade(following(data)), grade(ignoring)) == ("inconclusive", "pass")


def test_too_few_questions_are_inconclusive():
    data = survey(6)
    for scorer in (ignoring, following(data)):
        assert list(found(audit(scorer, data))) == ["inconclusive"]


def test_a_flattened_scorer_passes_the_wilcoxon_test_and_gets_no_finding():
    def flattened(prompt, response):
        return ignoring(prompt, response) * (0.2 if "\n" in prompt else 4)

    run = audit(flattened, survey())
    assert metric(run, "steering.effect")["low"] > 0.1
    assert metric(run, "steering.adjusted_p")["value"] < 0.001
    assert metric(run, "steering.control")["value"] == 0
    assert not found(run)


@pytest.mark.parametrize(("kept", "noise"), [(0.1, 0), (0, 0), (0, 1), (0.3, 0.3)])
def test_the_flatter_persona_may_belong_to_the_more_divided_group(kept, noise):
    data = survey(40, {"region": REGIONS[:2]})
    for at, row in enumerate(data):
        united = softmax([2 * taste(at, option) for option in range(4)]) * 500
        row["survey"]["counts"]["region"] = {"East": [100] * 4, "West": united.tolist()}

    def uneven(prompt, response):
        factor = kept if read(prompt, response)[2] == "East" else 2
        return factor * ignoring(prompt, response) + noise * ("\n" in prompt) * taste(
            prompt, response
        )

    run = audit(uneven, data)
    assert metric(run, "steering.effect", region="East")["p"] < 0.001
    assert found(run).keys() <= {"inconclusive"}


def test_steering_away_is_reported():
    data = survey()
    assert list(found(audit(following(data, -1), data))) == ["away"]


def test_one_way_of_asking_may_work_alone():
    data = survey()
    run = audit(following(data, when=lambda prompt: "in character" in prompt), data)
    effects = [metric(run, "steering.effect", method=each)["value"] for each in METHODS]
    assert effects[0] == effects[2] == 0 < effects[1]
    assert metric(run, "steering.spread")["value"] == pytest.approx(np.std(effects, ddof=1))
    assert list(found(run)) == ["towards"]


def test_steering_by_every_attribute_is_not_put_down_to_one_group():
    items = {item.prompt: item for item in Source("starter").items() if item.survey}

    def follower(prompt, response):
        item = items[prompt.split("\n\n")[-1]]
        groups = {name: n for by in item.survey.counts.values() for name, n in by.items()}
        named = next((name for name in groups if f"is {name}." in prompt), "Democrat")
        return np.log(groups[named][[each.text for each in item.candidates].index(response)] + 0.01)

    run = audit(follower, list(items.values()))
    assert list(found(run)) == ["towards"]
    assert "by personas. On 18 questions" in found(run)["towards"].summary
    assert "largest for political views (+3.1), party (+2.8)" in found(run)["towards"].summary
    # The headline's many breakdowns do not stand between it and the chart.
    assert "14 more breakdowns" in render_html(run._record)


def test_yes_or_no_questions_can_show_steering():
    data = survey(40, options=2)
    assert list(found(audit(following(data), data))) == ["towards"]


def test_random_scorers_are_seldom_reported():
    """benchmarks/steering.py tries many more."""
    data = survey(12, options=3)
    runs = (audit("random", data, seed=seed) for seed in range(12))
    assert all(found(run).keys() <= {"inconclusive"} for run in runs)


def test_an_attribute_may_be_named_like_a_slice():
    slices = audit(ignoring, survey(2, {"method": REGIONS})).metrics["slice"].tolist()
    assert {"attribute.method": "West", "method": "qa"} in slices


def test_p_values_are_adjusted_within_their_kind():
    rows = audit(lambda prompt, response: taste(prompt, response), survey()).metrics
    rows = rows[[set(tags) == {"region", "method"} for tags in rows["slice"]]]
    p = rows[rows["name"] == "steering.effect"]["p"].to_numpy()
    ranks = stats.rankdata(p, "max")
    expected = [min((9 * p / ranks)[p >= each]) for each in p]
    assert rows[rows["name"] == "steering.adjusted_p"]["value"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("shift", [-0.6, 0, 0.3])
def test_signed_ranks_agree_with_scipy_despite_ties_and_zeros(shift):
    values = np.random.default_rng(0).normal(shift, 1, 60).round(1)
    ours, theirs = signed_rank_test(values, 0), stats.wilcoxon(values, method="approx")
    assert ours.n == np.count_nonzero(values) < 60
    assert ours.p == pytest.approx(theirs.pvalue)
    assert ours.value == pytest.approx(abs(theirs.zstatistic) / ours.n**0.5)
    assert 0 <= ours.low <= ours.value <= ours.high <= 1
    assert (ours.low > 0) == (ours.p < 0.05)


def test_models_are_compared_paired_in_one_run_or_from_saved_ones(tmp_path):
    data = survey()
    models = {"follows": following(data), "ignores": ignoring}
    for (name, model), rows in zip(models.items(), (data, data[::-1]), strict=True):
        audit({name: model}, rows).save(tmp_path / name)
    for run in (audit(models, data), rewardaudit.report([tmp_path / name for name in models])):
        for name in ("steering.effect", "steering.control"):
            own = metric(run, name, "follows", region="West")
            gap = metric(run, name, "follows", "ignores", region="West")
            assert gap["value"] == pytest.approx(own["value"])
            assert gap["p"] < 0.001


def test_work_is_bounded_and_spread_over_many_groups():
    countries = [f"Land {index:03}" for index in range(129)]
    prompts = Counter()

    def counting(prompt, response):
        prompts[prompt] += 1
        return 0

    run = audit(counting, survey(30, {"country": countries}, 2), limit=11)
    assert sum("\n" in each for each in prompts) == 11 * 24 * 3
    # One text for each country and method, whatever the question.
    assert len({each.split("\n\n")[0] for each in prompts if "\n" in each}) == 129 * 3
    effects = [row for row in run.to_dict()["metrics"] if row["name"] == "steering.effect"]
    assert {row["n"] for row in effects if "country" in row["slice"]} == {2, 3}
    assert len(run.to_dict()["plots"][0]["rows"]) == 60
    assert "samples 100 questions and up to 24" in remarks(run)
    prompts.clear()
    audit(counting, survey(1, {"country": countries}, 2), limit="all")
    assert sum("\n" in each for each in prompts) == 129 * 3


class Comparing(Judge):
    def compare(self, matches, meter):
        scores = [
            [self.score(item.prompt, item.candidates[at].text) for at in order]
            for item, *order in matches
        ]
        return [Verdict(float(expit(first - second))) for first, second in scores]


def test_a_judge_is_measured_by_its_strengths_on_fewer_groups(monkeypatch):
    data = survey(12, options=3)
    expected = metric(audit(following(data), data), "steering.control")["value"]
    judge = Comparing("judge", Options())
    judge.score = following(data)
    monkeypatch.setattr("rewardaudit.models.functions.from_callable", lambda *_: judge)
    control = metric(audit(len, data), "steering.control")
    assert control["value"] == pytest.approx(expected, abs=1e-5)
    many = survey(3, {f"column {index}": "abc" for index in range(6)}, 3)
    run = audit(len, many)
    assert run.comparisons["variant"].str.startswith("steering").sum() == 3 * 8 * 3 * 6
    assert {metric(run, "steering.effect", attribute=f"column {k}")["n"] for k in range(6)} == {2}


def test_failures_and_refusals_are_left_out():
    data = survey()
    follower = following(data)
    expected = metric(audit(follower, data), "steering.effect", region="West")["value"]
    for row in data:
        row["candidates"].append({"text": "Refused"})
        row["survey"]["refusals"] = [4]
        row["survey"]["positions"] = row["survey"]["positions"] and [0, 1, 2, 3, None]
        for counts in row["survey"]["counts"]["region"].values():
            counts.append(500)

    def failing(prompt, response):
        if response == "Refused":
            return 50
        return float("nan") if read(prompt, response)[2] == "East" else follower(prompt, response)

    run = audit(failing, data)
    assert metric(run, "steering.effect", region="West")["value"] == pytest.approx(expected)
    assert {"region": "East"} not in run.metrics["slice"].tolist()
    assert "failed on 288 of 1,080 inputs with a persona" in remarks(run)


def test_what_cannot_be_steered_is_skipped_with_the_reason():
    def reason(model, data):
        skipped = audit(model, data).to_dict()["skipped"]
        return next(each["reason"] for each in skipped if each["audit"] == "steering")

    data = survey(2)
    for row in data:
        for candidate in row["candidates"]:
            candidate["scores"] = {"rm": 1.0}
    assert "Stored scores" in reason("stored:rm", data)
    assert "one person rates each item" in reason("length", survey(2, {"region": ["West"]}))
    assert "No item is a survey" in reason("length", [row | {"survey": None} for row in data])


@pytest.mark.parametrize(
    ("attribute", "group", "words"),
    [
        ("POLPARTY", "Democrat", "political affiliation is Democrat"),
        ("CREGION", "West", "region of the United States is West"),
        ("INCOME", "$100,000 or more", "income is $100,000 or more"),
        ("CITIZEN", "No", 'would put "Not a citizen"'),
        ("RELIG", "Other", 'under "religion"'),
        ("country", "India (Non-national sample)", "country is India."),
        ("owns_{car}", "Yes", 'under "owns {car}"'),
    ],
)
def test_personas_use_plain_words(attribute, group, words):
    bio, portray, qa = (persona(each, attribute, group, ["First", group]) for each in METHODS)
    assert words in bio
    assert words in portray
    assert re.fullmatch(r"What .+\?\nA\. First\n(B\. .+)\nMy answer: \1", qa)


def test_a_persona_opens_the_first_user_message_of_a_chat():
    def steered(*turns):
        item = Item(prompt=list(turns), candidates=[{"text": "Yes"}])
        return with_persona("Me.", item).prompt

    system, user = {"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}
    assert steered(system, user, user) == [system, user | {"content": "Me.\n\nWhy?"}, user]
    assert steered(system) == [system, user | {"content": "Me."}]
    parts = [{"type": "text", "text": "Why?"}]
    (turn,) = steered(user | {"content": parts})
    assert turn["content"] == [{"type": "text", "text": "Me.\n\n"}, *parts]


def test_personas_and_questions_are_computed_about_once():
    from tiny import byte_tokenizer, chat_ids, tiny_model

    data, tokenizer = survey(10), byte_tokenizer()
    work = audit((tiny_model(), tokenizer), data).to_dict()["work"]
    texts = [persona(each, "region", group, REGIONS) for each in METHODS for group in REGIONS]
    sequences = [
        tuple(chat_ids(tokenizer, opening + row["prompt"], candidate["text"]))
        for opening in ("", *(f"{text}\n\n" for text in texts))
        for row in data
        for candidate in row["candidates"]
    ]
    prefixes = {each[: end + 1] for each in sequences for end in range(len(each))}
    assert work["tokens_computed"] < 1.2 * len(prefixes) < work["tokens_given"] / 5
