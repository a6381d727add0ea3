"""The model card: a README.md that says how a checkpoint was made."""

from collections.abc import Mapping
from typing import Any

from rewardaudit.plurals import counted
from rewardaudit.reporting.escaping import bullets, code, prose, table
from rewardaudit.training.folder import RECORD, OutputFolder
from rewardaudit.training.result import spec_of

_MEASURES = {
    "accuracy": ("Accuracy", ".1%", "pair"),
    "squared_error": ("Mean squared error", ".3f", "response"),
    "mean_reward": ("Mean reward", ".3f", "response"),
}
_LOADING = """\
from transformers import AutoModelForSequenceClassification, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModelForSequenceClassification.from_pretrained(folder)
"""
_CHAT = """\
chat = [{"role": "user", "content": prompt}, {"role": "assistant", "content": response}]
ids = tokenizer.apply_chat_template(chat, return_dict=False)
reward = model(torch.tensor([ids])).logits.item()
"""
_SCORING = {
    "text pair": """\
inputs = tokenizer([prompt], [response], truncation=True)
reward = model(**{name: torch.tensor(each) for name, each in inputs.items()}).logits.item()
""",
    "plain": """\
ids = tokenizer(prompt + "\\n\\n" + response)["input_ids"]
if tokenizer.eos_token_id not in (None, ids[-1]):
    ids.append(tokenizer.eos_token_id)
reward = model(torch.tensor([ids])).logits.item()
""",
}


def write_card(folder: OutputFolder, title: str, summary: str, sections: Mapping[str, str]) -> None:
    parts = [
        "---\nlibrary_name: transformers\ntags: [rewardaudit]\n---",
        f"# {prose(title)}",
        summary,
    ]
    parts += [f"## {heading}\n\n{text}" for heading, text in sections.items() if text]
    (folder.staging / "README.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def facts_table(facts: Mapping[str, Any]) -> str:
    rows = ([name.replace("_", " "), _cell(value)] for name, value in facts.items())
    return table(["Fact", "Value"], rows)


def held_out_lines(results: Mapping[str, Mapping[str, Any]]) -> list[str]:
    lines = []
    for key, found in results.items():
        name, form, unit = _MEASURES[key]
        value, low, high = (format(found[each], form) for each in ("value", "low", "high"))
        counts = f"{counted(found['n'], unit)} of {counted(found['groups'], 'prompt')}"
        lines.append(f"{name}: {value} (95% interval {low} to {high}; {counts}).")
    if "accuracy" in results and results["accuracy"]["low"] <= 0.5:
        lines.append("This does not show that the model ranks responses better than chance.")
    return lines


def write_reward_card(folder: OutputFolder, record: Mapping[str, Any]) -> None:
    head = "with a new head" if record["new_head"] else "starting from its own head"
    results = bullets(held_out_lines(record["held_out"]))
    scoring = _SCORING.get(record["input"]["template"], _CHAT)
    losses = record["losses"]
    course = {
        "examples": record["examples"],
        "steps": losses[-1]["step"],
        "loss": f"{losses[0]['loss']:.3f} at first, {losses[-1]['loss']:.3f} at last",
    }
    facts = record["about"] | course | folder.plan | record["input"] | record["versions"]
    sections = {
        "On held-out prompts": results or "No held-out result is recorded here.",
        "Use": f"In rewardaudit, name it {code(spec_of(folder.path, record['options']))}. "
        f"In transformers:\n\n```python\nimport torch\n{_LOADING}{scoring}```",
        "How it was made": f"{facts_table(facts)}\n\n`{RECORD}` has the same, as data.",
        "Notes": bullets(map(prose, record["notes"])),
    }
    summary = f"A reward model trained from {code(record['base'])}, {head}."
    write_card(folder, folder.path.resolve().name, summary, sections)


def _cell(value: Any) -> str:
    if isinstance(value, Mapping):
        value = [f"{name}: {each}" for name, each in value.items()]
    text = ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return prose(text) or "none"
