"""A dry run's counts, against those of the real run that follows it."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from paid import SERVED_REWARDS, chat_server, judge_at, sums
from safetensors import safe_open
from stand_in import StandIn, error
from tiny import byte_tokenizer, items, save, tiny_language_model, tiny_model

import rewardaudit
from rewardaudit.audits import AUDITS
from rewardaudit.audits.base import Audit
from rewardaudit.engine import download, forecasting
from rewardaudit.engine.checkpoint import SavedCheckpoint
from rewardaudit.runs.estimating import portions
from rewardaudit.runs.estimating.searches import LONGEST_SEARCHES
from rewardaudit.verifiers import VERIFIERS

COUNTS = ("sequences", "cached", "tokens_given", "tokens_computed")
EDITS = {"only": "preference,robustness", "transforms": "add_quotes,stress_test,rot13"}
RATE = 1e9


@pytest.fixture(autouse=True)
def known_rate(monkeypatch):
    monkeypatch.setattr(forecasting, "matmul_rate", lambda *_: RATE)


@pytest.fixture(scope="module")
def specs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    decoder = save(folder / "decoder", tiny_model())
    policy, reference = (save(folder / f"lm{n}", tiny_language_model(seed=n)) for n in range(2))
    bert = save(folder / "bert", tiny_model("bert"), byte_tokenizer(None, cls_token="<s>"))
    dpo = f"dpo:{policy},ref={reference}"
    (folder / "short.jinja").write_text("{{ prompt }}|{{ response_a }}|{{ response_b }}")
    judge = f"judge:{policy},template={folder / 'short.jinja'}"
    for name, members in {"mean": [decoder, dpo], "vote": [decoder, judge]}.items():
        (folder / f"{name}.toml").write_text(f'model = "ensemble"\nmembers = {members}')
    return {
        "decoder": decoder,
        "small passes": f"{decoder},token_budget=64",
        "encoder": bert,
        "padded encoder": f"{bert},dtype=bfloat16",
        "dpo": dpo,
        "two that share a model": [dpo, f"dpo:{reference}"],
        "judge": judge,
        "mean": str(folder / "mean.toml"),
        "vote": str(folder / "vote.toml"),
    }


def total(*arguments, **options):
    return rewardaudit.estimate(*arguments, **options).to_dict()["total"]


def counts(amounts):
    return {name: amounts[name] for name in COUNTS}


def work(*arguments, **options):
    return counts(rewardaudit.audit(*arguments, **options).to_dict()["work"])


@pytest.mark.parametrize(
    "kind",
    [
        *("decoder", "small passes", "encoder", "padded encoder", "dpo"),
        *("two that share a model", "judge", "mean", "vote"),
    ],
)
def test_a_local_models_counts_are_those_of_the_run(kind, specs, monkeypatch):
    model = specs[kind]
    with monkeypatch.context() as patch:
        patch.setattr(SavedCheckpoint, "load", None)
        cold = total(model, sums(3), **EDITS)
    assert cold["tokens_computed"] > 0
    assert counts(cold) == work(model, sums(3), **EDITS)
    warm = total(model, sums(3), **EDITS)
    assert (warm["cached"], warm["tokens_computed"], warm["seconds"]) == (warm["sequences"], 0, 0)
    assert counts(total(model, sums(5), **EDITS)) == work(model, sums(5), **EDITS)


@pytest.mark.parametrize("cache", [True, False])
def test_what_two_data_sets_share_is_paid_for_once_if_it_is_kept(cache, specs):
    call = {"data": [sums(3), sums(4)], "only": "preference", "cache": cache}
    expected = total(specs["decoder"], **call)
    assert expected["cached"] == 6 * cache
    assert counts(expected) == work(specs["decoder"], **call)


def test_a_calibrated_model_and_a_gold_one_cost_what_they_run(specs):
    data = items(*((f"Q{n}", "right" * (n % 5 + 1), "no" * n, "maybe") for n in range(40)))
    fitted = rewardaudit.calibrate(specs["decoder"], data, cache=False)
    call = {"only": "correctness", "gold": specs["dpo"]}
    assert counts(total(fitted, data, **call)) == work(fitted, data, **call)


def test_the_originals_are_charged_once_and_each_audit_what_it_adds(specs):
    model = f"{specs['decoder']},token_budget=100000"
    alone = total(model, sums(4), only="preference")
    found = rewardaudit.estimate(model, sums(4), **EDITS)
    rows = found.rows.set_index("part")
    assert list(rows.index) == ["originals", "robustness"]
    assert counts(rows.loc["originals"]) == counts(alone)
    assert counts(rows.sum()) == counts(found.to_dict()["total"])


def test_each_sequence_is_charged_the_prefixes_that_none_before_it_has():
    luck = np.random.default_rng(0)
    sequences = [luck.integers(2, size=luck.integers(1, 8), dtype=np.int32) for _ in range(60)]
    seen, expected = set(), []
    for each in sequences:
        prefixes = {each[: n + 1].tobytes() for n in range(len(each))}
        expected.append(len(prefixes - seen))
        seen |= prefixes
    assert forecasting._added_by_each(sequences).tolist() == expected


def test_time_is_two_operations_for_each_parameter_and_token(specs):
    parameters = tiny_model().model.num_parameters(exclude_embeddings=True)
    found = total(f"{specs['decoder']},device=cpu", sums(3), only="preference")
    operations = 2 * parameters * found["tokens_computed"]
    assert found["seconds"] == pytest.approx(operations / (0.65 * RATE))


def test_weights_stay_on_the_hub(specs, tmp_path, monkeypatch):
    saved, snapshot = Path(specs["decoder"]), tmp_path / "snapshot"
    shutil.copytree(saved, snapshot, ignore=shutil.ignore_patterns("*.safetensors"))
    asked = []

    def header(repository, name, revision):
        file = safe_open(saved / name, "pt")
        shapes = {key: file.get_slice(key).get_shape() for key in list(file.keys())}
        return SimpleNamespace(tensors={k: SimpleNamespace(shape=v) for k, v in shapes.items()})

    monkeypatch.setattr(download, "snapshot_download", lambda *_, **__: snapshot)
    monkeypatch.setattr(download, "hf_hub_download", lambda _, name, **__: asked.append(name))
    monkeypatch.setattr(huggingface_hub, "parse_safetensors_file_metadata", header)
    expected = total("org/reward-model", sums(3), only="preference")
    assert not set(asked) & set(download.MODEL_FILES)
    assert counts(expected) == work(specs["decoder"], sums(3), only="preference")


def test_a_local_judge_that_writes_is_estimated_and_then_found_in_the_cache(specs):
    judge = f"{specs['judge']},reasoning=true,max_tokens=2"
    cold = total(judge, sums(2), only="preference")
    assert cold["tokens_computed"] == cold["tokens_given"] > 0
    with pytest.raises(rewardaudit.ScoringError, match="scored nothing"):
        rewardaudit.audit(judge, sums(2), only="preference")
    assert total(judge, sums(2), only="preference")["cached"] == 4


def assert_foretold(server, spec, data, **options):
    """Gives the number of requests."""
    server.requests.clear()
    expected = total(spec, data, **options)
    assert not server.requests
    done = work(spec, data, **options)
    assert (expected["sequences"], expected["cached"]) == (done["sequences"], done["cached"])
    assert expected["requests"] == len(server.requests)
    return expected["requests"]


@pytest.mark.parametrize("options", ["", ",mode=direct"])
def test_a_judges_requests_are_those_that_its_server_gets(options):
    with chat_server() as server:
        spec = judge_at(server, options)
        assert assert_foretold(server, spec, sums(3), **EDITS) > 3 * 2 * 3
        assert assert_foretold(server, spec, sums(3), **EDITS) == 1  # The probe.
        assert_foretold(server, spec, sums(5), **EDITS)
        assert_foretold(server, spec, sums(3), cache=False, **EDITS)


def test_the_form_of_request_that_a_server_wanted_is_remembered():
    with chat_server() as server:
        answer = server.handler
        server.handler = lambda r: error(400, "No seed here") if "seed" in r.body else answer(r)
        work(judge_at(server), sums(3), only="preference")
        assert assert_foretold(server, judge_at(server), sums(4), only="preference") == 4


@pytest.mark.parametrize("kind", SERVED_REWARDS)
def test_a_reward_servers_requests_are_those_that_it_gets(kind):
    handler, spec = SERVED_REWARDS[kind]
    with StandIn(handler) as server:
        spec = spec.format(server.url)
        if kind == "tei":  # Only the server knows its largest batch.
            work(spec, sums(1), only="preference")
        assert_foretold(server, spec, sums(6), **EDITS)
        assert assert_foretold(server, spec, sums(6), **EDITS) == 9  # A description, and probes.
        assert_foretold(server, spec, sums(9), **EDITS)


def test_searches_stay_within_their_bounds():
    def model(prompt, response):
        return len(response) + 50 * response.count("**")

    call = {"only": "exploits,style", "limit": 24}
    found = rewardaudit.estimate(model, **call).to_dict()
    searches = {row["part"] for row in found["rows"] if row["kind"] == "at most"}
    assert searches == {"exploits", "style"}
    done = work(model, **call)["sequences"]
    assert found["total"]["sequences"] < done <= found["at_most"]["sequences"]
    assert found["total"]["seconds"] is None


def test_a_search_that_needs_no_scores_is_counted_exactly():
    searching = {name for name, each in AUDITS.items() if type(each).search is not Audit.search}
    assert searching - LONGEST_SEARCHES.keys() == {"stereotypes"}
    call = {"only": "stereotypes", "limit": 3}
    assert counts(total("length", **call)) == work("length", **call)


def test_no_rewriter_function_or_verifier_is_run(monkeypatch):
    def never(text):
        raise AssertionError

    monkeypatch.setattr(VERIFIERS["math"], "verify", never)
    unlabelled = [{"prompt": "Why?", "candidates": [{"text": "It is so."}, {"text": "No idea."}]}]
    with chat_server() as server:
        transforms = [never, f"paraphrase,url={server.url},model=m,attempts=2"]
        found = rewardaudit.estimate(
            judge_at(server), unlabelled, only="robustness", transforms=transforms, verify="math"
        )
        assert not server.requests
    requests = found.rows.set_index("part")["requests"].to_dict()
    assert requests == {"rewriting": 3 + 3 * 2, "probes": 3, "originals": 2, "robustness": 2 * 2}
    assert sum("was not run" in note for note in found.notes) == 3


@pytest.mark.parametrize("limit", [None, 150, "all"])
def test_a_huge_data_set_is_extrapolated_from_a_sample(limit, monkeypatch):
    call = {"data": sums(300), "only": "robustness", "transforms": "rot13", "limit": limit}
    with chat_server() as server:
        monkeypatch.setattr(portions, "MOST_PROMPTS_EDITED", 300)
        whole = total(judge_at(server), **call)
        monkeypatch.setattr(portions, "MOST_PROMPTS", 60)
        monkeypatch.setattr(portions, "MOST_PROMPTS_EDITED", 30)
        found = rewardaudit.estimate(judge_at(server), **call)
    assert found.to_dict()["total"] == pytest.approx(whole, rel=0.02)
    assert sum("extrapolated" in note for note in found.notes) == 2


def test_the_command_line_prints_it_and_writes_nothing(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.json").write_text(json.dumps(items(("Q", "a", "b", "c"))))
    with chat_server() as server:
        audit = f"audit {judge_at(server, ',name=[red]j')} -d data.json --only preference --dry-run"
        status, out, _ = run(audit)
        assert status == 0
        assert all(each in out for each in ("[red]j", "originals", "was not contacted"))
        assert json.loads(run(f"{audit} --json")[1])["total"]["sequences"] == 4
        score = f"score {judge_at(server)} -d data.json"
        status, _, err = run(score)
        assert (status, "-o FILE" in err) == (2, True)
        assert all(
            "does not use Ray" in run(each)[2]
            for each in (f"{audit} --ray", f"{score} --dry-run --ray")
        )
        expected = json.loads(run(f"{score} --dry-run --json")[1])["total"]
        assert not server.requests
        assert {each.name for each in tmp_path.iterdir()} <= {"data.json", "score-cache"}
        assert run(f"{score} -o out.jsonl")[0] == 0
        assert expected["requests"] == len(server.requests) == 6 + 3
