import pytest

import rewardaudit
from rewardaudit.engine.spread import cluster
from rewardaudit.errors import UsageError
from rewardaudit.runs import inputs

SCORE = "score -d starter --limit 2 -o out.jsonl"


@pytest.fixture
def addresses(monkeypatch, tmp_path):
    """Those that runs were given. A baseline needs no worker, so none is contacted."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cluster, "find_spec", lambda name: True)
    given = []
    monkeypatch.setattr(inputs, "Cluster", lambda each: given.append(each) or cluster.Cluster(each))
    return given


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("length", []),
        ("length --ray", ["local"]),
        ("--ray --no-cache length", ["local"]),
        ("--ray auto length", ["auto"]),
        ("length --ray 127.0.0.1:6379", ["127.0.0.1:6379"]),
        ("length --ray=localhost:6379", ["localhost:6379"]),
    ],
)
def test_the_address_is_optional(run, addresses, words, expected):
    assert run(f"{SCORE} {words}")[0] == 0
    assert addresses == expected


@pytest.mark.parametrize("model", ["random", "org/model", "stored:2024", "auto"])
def test_a_model_is_never_taken_for_the_address(run, addresses, tmp_path, model):
    (tmp_path / "auto").mkdir()
    status, _, errors = run(f"{SCORE} --ray {model} length")
    assert status == 2
    assert "Put --ray after the models" in errors
    assert not addresses


@pytest.mark.parametrize("address", ["", "localhost", "ray://localhost:10001", 4])
def test_a_bad_address_is_refused(address):
    with pytest.raises(UsageError, match="HOST:PORT"):
        rewardaudit.score("length", "starter", ray=address)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"rewardaudit\[ray\]"):
        rewardaudit.score("length", "starter", ray=True)
