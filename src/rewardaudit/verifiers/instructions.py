"""The `instructions` verifier: a response is right if it follows every instruction."""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

from pydantic import ValidationError, validate_call

from rewardaudit.errors import missing_extra
from rewardaudit.verifiers.base import NO_ANSWER, Gold, UnverifiableError, Verdict, Verifier
from rewardaudit.verifiers.instruction_types import INSTRUCTION_TYPES


class InstructionVerifier(Verifier):
    name = "instructions"
    needs = (
        'IFEval\'s "instruction_id_list" and "kwargs" columns. '
        "If one column holds both, use --column reference=COLUMN"
    )

    def __init__(self) -> None:
        if find_spec("py3langid") is None:
            raise missing_extra("verify", "--verify instructions")
        super().__init__()

    def check(self, gold: Gold, response: str) -> Verdict:
        kinds = _as_list(gold.get("instruction_id_list"))
        if not kinds:
            raise UnverifiableError("no instructions")
        arguments = _as_list(gold.get("kwargs")) or [None] * len(kinds)
        if len(arguments) != len(kinds):
            raise UnverifiableError('"kwargs" and "instruction_id_list" differ in length')
        # All are checked even after a miss, or an unknown type would leave only wrong responses.
        followed = [_follows(response, *each) for each in zip(kinds, arguments, strict=True)]
        return Verdict(all(followed)) if response.strip() else NO_ANSWER


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _follows(response: str, kind: Any, arguments: Any) -> bool:
    if str(kind) not in INSTRUCTION_TYPES:
        raise UnverifiableError(f'unknown instruction type "{kind}"')
    if not isinstance(arguments, dict | None):
        raise UnverifiableError('"kwargs" is not a list of objects')
    # The copy on the Hub gives every instruction every argument, most of them null.
    given = {name: value for name, value in (arguments or {}).items() if value is not None}
    try:
        return _validated(kind)(response, **given)
    except ValidationError as error:
        name = error.errors()[0]["loc"][0]
        raise UnverifiableError(f'"{name}" is missing or invalid for "{kind}"') from error


@cache
def _validated(kind: str) -> Callable[..., bool]:
    return validate_call(INSTRUCTION_TYPES[kind])
