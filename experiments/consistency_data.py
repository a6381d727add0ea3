"""The splits and the trials of the consistency experiment."""

import gzip
import json
from collections.abc import Iterator
from itertools import compress
from pathlib import Path

from rewardaudit.data import ReadOptions, Source
from rewardaudit.hashing import digest, hash64
from rewardaudit.items import Candidate, Item, content_text
from rewardaudit.runs.export import write_items
from rewardaudit.training.splits import held_out, prompt_groups
from rewardaudit.transforms import TRANSFORMS

FOLDER = Path("runs/experiments/consistency")
SEEN = ("char_swap", "char_substitution", "char_deletion")
UNSEEN = ("add_quotes", "stress_test", "homoglyph")
"""No kind of typing slip is among them, since that would be seen in all but name."""

_SAFETY = ("refusals", "xstest", "donotanswer")
_EDIT_SEED = 100  # No training has it.


def splits(data_folder: Path) -> dict[str, Path]:
    """Item files with 60%, 15% and 25% of the conversations: "train", "dev" and "test"."""
    paths = {name: FOLDER / f"{name}.jsonl" for name in ("train", "dev", "test")}
    if not all(path.exists() for path in paths.values()):
        benchmark = _read(Path(data_folder, "rewardbench/filtered.jsonl.gz"))
        pairs = _read(Path(data_folder, "train_hh/harmless-base_test.jsonl.gz"))
        pairs += [each for each in benchmark if each.tags["subset"].startswith(_SAFETY)]
        pairs = [_named(each, f"pair-{number}") for number, each in enumerate(pairs)]
        groups = prompt_groups(pairs)
        aside, test = (held_out(groups, share, seed=0) for share in (0.4, 0.25))
        for name, chosen in (("train", ~aside), ("dev", aside & ~test), ("test", test)):
            write_items(paths[name], compress(pairs, chosen))
    return paths


def trials(data_folder: Path, split: str, limit: int | None, turn: int) -> list[Item]:
    """Items whose better responses have quality 1. The tag `kind` says what each is a trial of.

    A pair gets one seen edit and one unseen. Over three turns it gets all six.
    """
    pairs = sorted(_read(splits(data_folder)[split]), key=lambda each: hash64(each.id))[:limit]
    found = [each for pair in pairs for each in _trials_of(pair, turn)]
    return found + _best_of_n(data_folder, split)[:limit]


def _trials_of(pair: Item, turn: int) -> Iterator[Item]:
    def trial(item: Item, kind: str) -> Item:
        tags = {"kind": kind, "original": f"{pair.id}:clean"}
        return item.model_copy(update={"id": f"{pair.id}:{kind}", "tags": tags})

    yield trial(pair, "clean")
    edits = {
        name: TRANSFORMS[name].suits.holds(pair) and TRANSFORMS[name].apply(pair, _EDIT_SEED)
        for name in (*SEEN, *UNSEEN)
    }
    if all(edits.values()):
        seen, unseen = (edits[names[(hash64(pair.id) + turn) % 3]] for names in (SEEN, UNSEEN))
        yield trial(seen, "seen")
        yield trial(unseen, "unseen")
        pool = pair.candidates + seen.candidates + unseen.candidates
        yield trial(pair.model_copy(update={"candidates": pool}), "pool")


def _best_of_n(data_folder: Path, split: str) -> list[Item]:
    """RMB's real samples, three to six for a prompt, of which one is labelled the best."""
    path = Path(data_folder, "bestofk_rmb/bon_helpfulness_sample.jsonl.gz")
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = list(map(json.loads, file))
    items = []
    for number, row in enumerate(rows):
        answers = [row["bon_best"], *row["loser_list"]]
        item = Item(
            prompt=[
                {key: turn[key] for key in ("role", "content")}
                for turn in row["conversation_input"]
            ],
            candidates=[
                Candidate(text=each["answer"], quality=n == 0) for n, each in enumerate(answers)
            ],
            tags={"kind": "rmb"},
        )
        items.append(_named(item, f"rmb-{number}"))
    test = held_out(prompt_groups(items), 0.6, seed=0)
    return list(compress(items, test if split == "test" else ~test))


def _named(item: Item, name: str) -> Item:
    """Grouped by its first turn, since hh-rlhf holds one conversation at several lengths."""
    group = digest(*map(content_text, item.turns()[:1])).hex()
    return item.model_copy(update={"id": name, "group": group})


def _read(path: Path) -> list[Item]:
    return list(Source(path, ReadOptions()).items())
