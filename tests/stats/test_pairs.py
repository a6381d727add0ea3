import numpy as np

from rewardaudit.stats.pairs import tally_pairs


def test_an_item_too_wide_to_list_is_tallied_as_if_it_were_listed():
    rng, items = np.random.default_rng(0), np.repeat([0, 1, 2], [1500, 3, 1500])
    labels = rng.choice([0, 1, 2.5, np.nan], len(items))
    scores = rng.choice([*range(20), np.inf, -np.inf, np.nan], len(items))
    tally = tally_pairs(items, labels, scores)
    for item in range(3):
        label, score = (each[(items == item) & ~np.isnan(scores)] for each in (labels, scores))
        better, worse = (score[each] for each in np.nonzero(label[:, None] > label))
        expected = len(better), (better > worse).sum(), (better == worse).sum()
        assert (tally.pairs[item], tally.wins[item], tally.ties[item]) == expected
