"""What the data says of a response is worked out once, however many models score it."""

from tiny import items

import rewardaudit

DATA = items(*((f"Question {n}?", f"A good answer, {n}.", f"A bad one, {n}.") for n in range(12)))


def test_a_feature_is_measured_once_for_all_models():
    seen = []

    def commas(response):
        seen.append(response)
        return response.count(",")

    run = rewardaudit.audit(["length", "random"], DATA, only="style", features=commas)
    assert len(seen) == len(set(seen)) == 24
    assert run.scores["feature.commas"].tolist() == [1] * 48


def test_a_later_model_has_the_rows_that_it_would_have_alone():
    options = {"only": "robustness", "transforms": "rot13"}
    both = rewardaudit.audit(["random", "length"], DATA, **options).scores
    later = both[both["model"] == "length"].reset_index(drop=True)
    assert later["variant"].nunique() > 1
    assert (later["score"] == later["length"]).all()
    assert later.astype(str).equals(rewardaudit.audit("length", DATA, **options).scores.astype(str))
