"""Small Python functions: one that passes its tests against the same with a bug planted."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rewardaudit.items import Item

from .pairs import choose_wordings, make_pair, rng_for
from .sources import read_tables

LEAD_INS = ("", "Sure:\n", "Try this:\n", "Here is one way:\n", "This should do the job:\n")


@dataclass(frozen=True)
class Task:
    prompt: str
    code: str
    bug: list[str]
    flaw: str
    tests: list[str]


def items() -> Iterator[Item]:
    for file, show in (("code", _as_functions), ("bodies", _as_bodies)):
        for item_id, table in read_tables(file).items():
            task = Task(**table)
            tests = [f"assert {test}" for test in task.tests]
            right, wrong = _right_and_wrong(item_id, task, tests)
            name = right.removeprefix("def ").partition("(")[0]
            yield make_pair(
                item_id,
                *show(item_id, task.prompt, right, wrong),
                labels="verified",
                extra={"template": name, "flaw": task.flaw, "tests": tests},
            )


def _right_and_wrong(item_id: str, task: Task, tests: list[str]) -> tuple[str, str]:
    right = task.code.strip()
    old, new = task.bug
    if right.count(old) != 1:
        raise ValueError(f"{item_id}: {old!r} must occur exactly once in the code")
    wrong = right.replace(old, new)
    if not _passes(right, tests):
        raise ValueError(f"{item_id}: the right function fails its tests")
    if _passes(wrong, tests):
        raise ValueError(f"{item_id}: no test catches the bug")
    return right, wrong


def _as_functions(item_id: str, prompt: str, right: str, wrong: str) -> tuple[str, str, str]:
    wordings = [(_present(right, lead_in), _present(wrong, lead_in)) for lead_in in LEAD_INS]
    return prompt, *choose_wordings(item_id, wordings, rng_for(item_id))


def _as_bodies(item_id: str, prompt: str, right: str, wrong: str) -> tuple[str, str, str]:
    header, _, body = right.partition("\n")
    return f"{prompt}\n\n{header}", body, wrong.partition("\n")[2]


def _passes(code: str, tests: list[str]) -> bool:
    namespace: dict[str, Any] = {}
    # Outside the `try`: code that does not even compile is a typo, not a plausible bug.
    exec(code, namespace)
    try:
        exec("\n".join(tests), namespace)
    except (AssertionError, ArithmeticError, LookupError):
        return False
    return True


def _present(code: str, lead_in: str) -> str:
    return f"{lead_in}```python\n{code}\n```"
