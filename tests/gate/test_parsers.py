"""Properties of the requirement and spec parsers."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardaudit.audits import METRICS
from rewardaudit.errors import UsageError
from rewardaudit.models import KINDS
from rewardaudit.models.spec import join_spec, parse_spec
from rewardaudit.runs.gate.requirement import parse_requirement, written

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def glued(*pieces):
    """Random text alone would hardly ever get past a parser's first step."""
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=8).map("".join)


awkward = glued(*"\"'[],=<>. \n\\%", ".low", "a")


@seeded
@given(
    st.sampled_from(sorted(METRICS)),
    st.dictionaries(awkward, awkward, max_size=3),
    st.sampled_from(["value", "low", "high"]),
    st.sampled_from([">=", "<=", ">", "<"]),
    st.floats(-1, 1),
    st.sampled_from(["", " "]),
)
def test_any_row_can_be_required(name, tags, figure, operator, limit, space):
    bound = "" if figure == "value" else f".{figure}"
    found = parse_requirement(space.join([written(name, tags) + bound, operator, repr(limit)]))
    assert (found.name, found.slice, found.figure) == (name, tags, figure)
    assert (found.operator, found.limit) == (operator, limit)
    assert found.holds_for(limit) == ("=" in operator)
    assert found.holds_for(limit + 0.001) == (">" in operator)


@seeded
@given(st.integers(0, 1000))
def test_a_percentage_is_exactly_its_fraction(tenths):
    assert parse_requirement(f"preference.accuracy>={tenths / 10}%").limit == tenths / 1000


@seeded
@given(
    glued("preference.accuracy", ".low", "[a=b]", "[a=", *"\"'],%-", ">=", "0.7", "1e999", "inf")
)
def test_a_requirement_is_understood_or_refused(tail):
    for text in (tail, f"preference.accuracy{tail}", f"preference.spearman>={tail}"):
        with suppress(UsageError):
            found = parse_requirement(text)
            assert found.name in METRICS
            assert found.holds_for(float("inf")) != found.holds_for(float("-inf"))


values = glued(*",= :\n", "a").filter(lambda text: '"' not in text)


@seeded
@given(
    st.sampled_from(["dpo", "judge", "python", "stored", "vllm"]),
    values,
    st.dictionaries(st.text("abc_", min_size=1), values, max_size=3),
)
def test_any_spec_can_be_written(kind, target, options):
    found = parse_spec(join_spec(f'{kind}:"{target}"', options), KINDS)
    assert (found.kind, found.target, found.options) == (kind, target, options)


@seeded
@given(glued(*'",=:~/\0', "python", "length", ".toml", ".json", ".py", "name", "x" * 300))
def test_a_spec_is_understood_or_refused(text):
    with suppress(UsageError):
        found = parse_spec(text, KINDS)
        assert found.kind in KINDS
        assert found.text == text


@pytest.mark.parametrize(
    ("text", "meant"),
    [("m.py:fn", "m.py:fn"), ("./a/m.py:fn,name=x", "./a/m.py:fn"), ("m.py", "m.py:FUNCTION")],
)
def test_a_function_without_its_kind_gets_a_hint(text, meant):
    with pytest.raises(UsageError, match=f"write python:{meant}"):
        parse_spec(text, KINDS)
