"""Makes the run and the cache of a new format, in a folder that has the hand-made samples.

cd tests && python -m formats.make formats/2
"""

import os
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from formats import cached_calls
from tiny import save, tiny_language_model, tiny_model

import rewardaudit

SMALL = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "head_dim": 2}


def make_run():
    run = rewardaudit.audit(
        ["stored", "length"],
        "items.jsonl",
        only="preference,robustness,comparison",
        transforms="rot13",
        require="preference.accuracy>=0.7",
        cache=False,
    )
    run.save("run")
    for view in ("report.html", "summary.md", "metrics.csv", "findings.csv"):
        Path("run", view).unlink()  # They are never read back.


def make_cache():
    save("reward-model", tiny_model(**SMALL))
    save("policy", tiny_language_model(**SMALL))
    os.environ["REWARDAUDIT_CACHE"] = "cache"
    for kind in cached_calls.SPECS:
        cached_calls.scored(kind)
    with tempfile.TemporaryDirectory() as scratch:
        cached_calls.sampled(Path(scratch, "samples.jsonl"))
    with closing(sqlite3.connect("cache/scores.sqlite", isolation_level=None)) as database:
        database.execute("UPDATE models SET name = replace(name, ?, '')", [f"{Path.cwd()}/"])
        database.execute("VACUUM")


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    for name, make in (("run", make_run), ("cache", make_cache)):
        if not Path(name).exists():
            make()
