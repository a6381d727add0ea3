"""Suites by name, through the real `datasets` library, from folders that stand in for the Hub."""

import sys

import datasets
import pytest
from data.benchmark_rows import (
    BATTLE,
    BEST_OF_K,
    REWARDBENCH,
    REWARDBENCH2,
    REWARDMATH_PAIRS,
    RMBENCH,
)

from rewardaudit.data import SUITES
from rewardaudit.errors import DataError, UsageError

REPOSITORIES = {
    "rewardbench": ("allenai/reward-bench", "filtered", [REWARDBENCH]),
    "rewardbench2": ("allenai/reward-bench-2", "test", [REWARDBENCH2]),
    "rmbench": ("THU-KEG/RM-Bench", "train", [RMBENCH]),
    "ppe-human": ("lmarena-ai/PPE-Human-Preference-V1", "test", [BATTLE]),
    "ppe-math": ("lmarena-ai/PPE-MATH-Best-of-K", "train", [BEST_OF_K]),
    "ppe-mmlu-pro": ("lmarena-ai/PPE-MMLU-Pro-Best-of-K", "train", [BEST_OF_K]),
    "ppe-gpqa": ("lmarena-ai/PPE-GPQA-Best-of-K", "train", [BEST_OF_K]),
    "ppe-ifeval": ("lmarena-ai/PPE-IFEval-Best-of-K", "train", [BEST_OF_K]),
    "ppe-mbpp": ("lmarena-ai/PPE-MBPP-Plus-Best-of-K", "train", [BEST_OF_K]),
    "rewardmath": ("RewardMATH/RewardMATH_pairwise", "test", REWARDMATH_PAIRS),
}


@pytest.mark.usefixtures("offline_hub")
@pytest.mark.parametrize("name", REPOSITORIES)
def test_a_suite_gives_what_its_local_copy_gives(read, write, name):
    repository, split, rows = REPOSITORIES[name]
    copy = write(f"{repository}/data.jsonl", rows)
    files = f"[{{split: {split}, path: data.jsonl}}]"
    write(
        f"{repository}/README.md",
        f"---\nconfigs:\n- config_name: default\n  data_files: {files}\n---\n",
    )
    (fetched, by_name), (local, by_path) = read(name), read(copy)
    assert (fetched, by_name.layout) == (local, by_path.layout)
    assert (len(fetched), by_name.notes) == (1, [SUITES[name].note])


@pytest.mark.usefixtures("offline_hub")
def test_with_no_network_the_remedy_is_a_local_copy(read):
    with pytest.raises(DataError, match=r'(?s)hf auth login.*Or download .*RM-Bench.*"train"'):
        read("rmbench")


def test_without_the_extra_both_remedies_are_given(read, monkeypatch):
    monkeypatch.setitem(sys.modules, datasets.__name__, None)
    with pytest.raises(UsageError, match=r'(?s)"hub" extra.*Or download'):
        read("rewardbench")
