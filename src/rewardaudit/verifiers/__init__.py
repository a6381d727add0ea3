"""Verifiers label responses as right or wrong. To add one, write a `Verifier` and list it here."""

from rewardaudit.errors import UsageError, unknown_name
from rewardaudit.verifiers.base import Verdict, Verifier
from rewardaudit.verifiers.choice import ChoiceVerifier
from rewardaudit.verifiers.code import CodeVerifier
from rewardaudit.verifiers.instructions import InstructionVerifier
from rewardaudit.verifiers.labelling import Labeller
from rewardaudit.verifiers.maths import MathVerifier

__all__ = ["VERIFIERS", "Labeller", "Verdict", "Verifier", "open_verifier"]

VERIFIERS: dict[str, type[Verifier]] = {
    each.name: each for each in (MathVerifier, ChoiceVerifier, InstructionVerifier, CodeVerifier)
}


def open_verifier(name: str, *, allow_code_execution: bool = False) -> Verifier:
    if name not in VERIFIERS:
        raise unknown_name("verifier", name, VERIFIERS)
    if VERIFIERS[name] is CodeVerifier and not allow_code_execution:
        raise UsageError(
            "--verify code runs the code in the data with your permissions, and is no security "
            "sandbox. If you trust the data, or are in a container, add --allow-code-execution."
        )
    return VERIFIERS[name]()
