import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rewardaudit.engine.tree import build_pack, pack_size, shared_lengths, tree_order

forests = st.lists(
    st.lists(st.sampled_from([0, 1, 256, 70_000]), min_size=1, max_size=8), min_size=1, max_size=12
)


def in_tree_order(lists):
    sequences = [np.array(each, dtype=np.int32) for each in lists]
    return [sequences[index] for index in tree_order(sequences)]


def next_size(lists, budget):
    sequences = in_tree_order(lists)
    return pack_size(np.array([len(each) for each in sequences]), shared_lengths(sequences), budget)


@given(forests)
def test_a_pack_holds_each_distinct_prefix_once(lists):
    prefixes = {tuple(each[:end]) for each in lists for end in range(1, len(each) + 1)}
    assert len(build_pack(in_tree_order(lists)).ids) == len(prefixes)


@given(forests)
def test_each_token_sees_exactly_its_own_prefix(lists):
    sequences = in_tree_order(lists)
    pack = build_pack(sequences)
    places = np.arange(len(pack.ids))
    for sequence, path in zip(sequences, pack.paths, strict=True):
        assert pack.positions[path].tolist() == list(range(len(sequence)))
        for length, place in enumerate(path, start=1):
            seen = (places <= place) & (place < pack.ends)
            assert pack.ids[seen].tolist() == sequence[:length].tolist()


@given(forests, st.integers(0, 30))
def test_a_pack_exceeds_its_budget_only_by_one_sequence_or_one_shared_prefix(lists, budget):
    sequences = in_tree_order(lists)
    size = next_size(lists, budget)
    assert 1 <= size <= len(sequences)
    if size > 1:
        assert len(build_pack(sequences[:size]).ids) <= budget + shared_lengths(sequences)[1]


def test_a_prompt_longer_than_the_budget_is_still_shared():
    assert next_size([[7] * 100 + [token] * 5 for token in range(4)], budget=20) == 4


def test_a_pack_ends_between_prompts_if_it_can():
    two_prompts = [[prompt] * 10 + [token] * 3 for prompt in (1, 2) for token in (3, 4)]
    assert next_size(two_prompts, budget=20) == 2
