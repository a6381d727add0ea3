"""What is written here to spare the import of scipy.stats gives what that would."""

import numpy as np
import pytest
from scipy.stats import false_discovery_control, rankdata

from rewardaudit.stats.discoveries import adjusted_p_values
from rewardaudit.stats.rank_agreement import ranks


@pytest.mark.parametrize("size", [1, 2, 200])
def test_adjusted_p_values(size):
    p_values = (np.random.default_rng(size).random(size) ** 3).round(2).tolist()
    assert adjusted_p_values(p_values) == false_discovery_control(p_values).tolist()


@pytest.mark.parametrize("shape", [(7,), (5, 7), (2, 5, 7), (5, 0)])
def test_ranks_with_ties_and_gaps(shape):
    values = np.random.default_rng(0).choice([*range(12), np.inf, np.nan], shape)
    np.testing.assert_array_equal(ranks(values), rankdata(-values, axis=-1))
