"""The `code` verifier: a response is right if its Python passes the item's tests."""

import ast
import os
import re
import textwrap
import warnings
from concurrent.futures import Future
from functools import lru_cache
from typing import Any

from rewardaudit.errors import UsageError
from rewardaudit.verifiers.base import Gold, UnverifiableError, Verdict, Verifier
from rewardaudit.verifiers.execution import Outcome, run_python

# The last fence may be left open by a response that was cut short.
_FENCE = re.compile(
    r"(?:^([ \t]*))?(?<!`)(`{3,}+)[ \t]*+([\w+#-]*)[ \t\r]*\n(.*?)(?:\2[ \t\r]*$|\Z)",
    re.DOTALL | re.MULTILINE,
)
_DEFINES = re.compile(r"^(?:def|async def|class|import|from) |^\w+ *= *lambda\b", re.MULTILINE)
_ASSERTS = re.compile(r"assert|\braise\b")


class CodeVerifier(Verifier):
    name = "code"
    needs = (
        'assertions in "tests" or "test_list", or a "test" that defines check() and an '
        '"entry_point". For another column of assertions, use --column reference=COLUMN'
    )

    def __init__(self) -> None:
        if os.name != "posix":
            raise UsageError("--verify code needs Linux or macOS to limit the code. Use WSL.")
        super().__init__()
        self._without_code = lru_cache(maxsize=256)(self._submit_without_code)

    def check(self, gold: Gold, response: str) -> Future[Verdict]:
        imports, tests = _lines(gold.get("test_imports")), _tests(gold)
        code = _completed(gold, extract_code(response))
        return self._pool.submit(_judge, imports, code, tests, self._without_code(imports, tests))

    def _submit_without_code(self, imports: str, tests: str) -> Future[Outcome]:
        return self._pool.submit(run_python, imports, tests)


def extract_code(response: str) -> str:
    """The fenced blocks that define something, without those that only show it in use.

    A response with no fence is taken to be code.
    """
    fences = _FENCE.findall(response)
    blocks = [
        re.sub(rf"(?m)^{indent}", "", body)
        for indent, _, language, body in fences
        if language.lower() in ("", "py", "python", "python3")
    ]
    definitions = [each for each in blocks if _DEFINES.search(each) and _is_python(each)]
    if definitions:
        return "\n".join(definitions)
    return next(iter(blocks), "") if fences else response


def _judge(imports: str, code: str, tests: str, without_code: Future[Outcome]) -> Verdict:
    """The tests are first run alone: unless they then fail, they are testing nothing."""
    alone = without_code.result()
    if alone.status != "raised":
        return Verdict(None, "the tests do not fail without any code")
    if not code.strip():
        return Verdict(False, "no Python found")
    outcome = alone if alone.module else run_python(imports, code, tests)
    # A dotted name means that the package is there, and the response made up a part of it.
    if outcome.module and (outcome is alone or "." not in outcome.module):
        return Verdict(None, f'the module "{outcome.module}" is not installed')
    if outcome.status in ("exited", "timed out"):
        return Verdict(False, outcome.status)
    remarks = {"MemoryError": "out of memory", "SyntaxError": "not valid Python"}
    return Verdict(outcome.status == "passed", remarks.get(outcome.error, ""))


def _tests(gold: Gold) -> str:
    # A reference may also be a model solution.
    own = ["reference"] if "assert" in str(gold.peek("reference")) else []
    tests = _lines(gold.get("tests", "test_list", "test", *own))
    if not _ASSERTS.search(tests):
        raise UnverifiableError("the tests assert nothing" if tests else "no tests")
    if re.search(r"(?m)^def check\(", tests) and not re.search(r"(?m)^(?:assert )?check\(", tests):
        if (entry_point := gold.get("entry_point")) is None:
            raise UnverifiableError('the tests define check(), but there is no "entry_point"')
        tests += f"\ncheck({entry_point})"
    tests = f"{_lines(gold.get('test_setup_code'))}\n{tests}"
    if not _is_python(tests):
        raise UnverifiableError("the tests are not valid Python")
    return tests


def _lines(value: Any) -> str:
    """Source given as one text or as a list of statements, which a CSV cell holds as text."""
    if isinstance(value, str) and value.startswith("[") and (tree := _parse(value)):
        listed = getattr(getattr(tree.body[0], "value", None), "elts", [])
        value = [getattr(each, "value", None) for each in listed]
    statements = value if isinstance(value, list) else [] if value is None else [value]
    if not all(isinstance(each, str) for each in statements):
        raise UnverifiableError("the tests are not Python statements")
    return "\n".join(map(textwrap.dedent, statements))


def _completed(gold: Gold, code: str) -> str:
    """A prompt may end with the start of the program: imports, helpers and a signature."""
    prompt = gold.item.prompt_text().rstrip().removesuffix("```").rstrip()
    alone = textwrap.dedent(code).strip()
    awaits_body = prompt.endswith((":", '"""', "'''"))
    is_body = awaits_body and not re.search(r"(?m)^(?:async def|def|class) ", alone)
    if alone and (is_body or f"def {gold.peek('entry_point')}(" in prompt):
        for start in _DEFINES.finditer(prompt):
            for ending in (code, textwrap.indent(code, "    ")):
                if _is_python(program := f"{prompt[start.start() :]}\n{ending}"):
                    return program
    return code if _is_python(code) else alone


def _is_python(source: str) -> bool:
    return _parse(source) is not None


def _parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
