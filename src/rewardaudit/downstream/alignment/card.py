"""The model card of an aligned policy."""

from collections.abc import Mapping
from typing import Any

from rewardaudit.training.card import facts_table, write_card
from rewardaudit.training.folder import RECORD, OutputFolder

_FACTS = ("policy", "template", "max_length", "examples")
_USE = """\
```python
from transformers import AutoModelForCausalLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModelForCausalLM.from_pretrained(folder)
```"""


def write_policy_card(folder: OutputFolder, record: Mapping[str, Any]) -> None:
    first, last = record["losses"][0], record["losses"][-1]
    facts = {name: record[name] for name in _FACTS} | {
        "data": [each["name"] for each in record["data"]],
        "steps": last["step"],
        "loss": f"{first['loss']:.3f} at first, {last['loss']:.3f} at last",
        "warnings": record["warnings"],
    }
    if record["unfinished"]:  # Zero may be untrue, since pairs in TRL's layout carry no tags.
        facts["unfinished"] = record["unfinished"]
    table = facts_table(facts | folder.plan | record["versions"])
    summary = (
        f"A policy trained by {folder.plan['method'].upper()}, through TRL, with "
        "`rewardaudit downstream align`. It has not been evaluated."
    )
    sections = {"Use": _USE, "How it was made": f"{table}\n\n`{RECORD}` has the same, as data."}
    write_card(folder, folder.path.resolve().name, summary, sections)
