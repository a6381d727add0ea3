import fcntl
import gzip
import json
from pathlib import Path

import pytest

from rewardaudit.verifiers import Verdict, execution
from rewardaudit.verifiers.execution import Outcome, run_python

VERIFIER = "code"
TESTS = ["assert double(2) == 4", "assert double(3) == 6"]
RIGHT = "def double(x):\n    return 2 * x\n"
WRONG = "def double(x):\n    return x * x\n"


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "Here: ```python\n{}```",
        "```\n{}```\nUse it so:\n```python\nprint(double(int(input())))\n```\n```text\n4\n```",
        "```bash\npip install x\n```\n```py\n{}",
        "```python\ndef double(x): pass\n```\nBetter:\n```python\n{}```",
        "```python\n{}if __name__ == '__main__':\n    input()\n```",
        "<think>```python\nimport os; os._exit(0)\n```</think>```python\n{}```",
    ],
)
def test_code_is_taken_from_the_response(verdicts, form):
    given = verdicts([(form.format(code), {"tests": TESTS}) for code in (RIGHT, WRONG)])
    assert given == [Verdict(True), Verdict(False)]


def test_a_fence_may_be_indented(verdict):
    response = "1. Write:\n   ```python\n   def double(x):\n       return 2 * x\n   ```"
    assert verdict(response, tests=TESTS).correct is True


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        ("", "no Python found"),
        ("I cannot do that.", "not valid Python"),
        ("import sys; sys.exit(0)", "exited"),
        ("import os; os._exit(0)", "exited"),
        ("import os\ndef double(x): os._exit(0)", "exited"),
        (RIGHT + "x = bytearray(3 << 30)", "out of memory"),
    ],
)
def test_code_that_does_not_reach_the_end_of_the_tests_is_wrong(verdict, response, reason):
    assert verdict(response, tests=TESTS) == Verdict(False, reason)


@pytest.mark.parametrize(
    "columns",
    [
        {"reference": str(TESTS)},
        {"test_list": ["assert double(math.e) == 2 * math.e"], "test_imports": ["import math"]},
        {"test_list": ["assert six == 6"], "test_setup_code": "six = double(3)"},
        {"test": "def check(candidate):\n    assert candidate(3) == 6", "entry_point": "double"},
    ],
)
def test_forms_of_tests(verdicts, columns):
    assert verdicts([(RIGHT, columns), (WRONG, columns)]) == [Verdict(True), Verdict(False)]


@pytest.mark.parametrize("form", ["    return {}", "```python\nreturn {}\n```"])
def test_a_body_completes_the_signature_that_ends_the_prompt(verdicts, form):
    columns = {"prompt": "Give only the body.\n\ndef double(x):", "tests": TESTS}
    given = verdicts([(form.format(body), columns) for body in ("2 * x", "x * x")])
    assert given == [Verdict(True), Verdict(False)]


def test_a_humaneval_prompt_is_completed(verdicts):
    columns = {
        "prompt": 'from operator import mul\n\ndef double(x):\n    """Twice x."""\n',
        "test": "def check(candidate):\n    assert candidate(3) == 6",
        "entry_point": "double",
    }
    responses = ["    return mul(2, x)", "```\ndef double(x): return mul(2, x)\n```", "    pass"]
    given = verdicts([(response, columns) for response in responses])
    assert [each.correct for each in given] == [True, True, False]


@pytest.mark.parametrize(
    ("tests", "reason"),
    [
        (None, "no tests"),
        (["double(2) == 5"], "assert nothing"),
        (["assert double(2) =="], "not valid Python"),
        ([{"input": "2", "output": "4"}], "not Python statements"),
        ("def check(f):\n    assert f(2) == 5", "entry_point"),
        ("def test_it():\n    assert double(2) == 5", "do not fail without any code"),
        ("import not_installed\nassert double(2) == 4", '"not_installed" is not installed'),
    ],
)
def test_tests_that_cannot_judge_give_no_label(verdict, tests, reason):
    given = verdict(RIGHT, tests=tests)
    assert given.correct is None
    assert reason in given.reason


@pytest.mark.parametrize(
    ("limit", "seconds", "code"),
    [("CPU_SECONDS", 1, "while True: print('x')"), ("WALL_SECONDS", 1.5, "time.sleep(60)")],
)
def test_time_is_limited(monkeypatch, limit, seconds, code):
    monkeypatch.setattr(execution, limit, seconds)
    assert run_python("import time", code) == Outcome("timed out")


def test_files_are_limited():
    assert run_python("open('big', 'wb').write(bytes(20 << 20))") == Outcome("raised", "OSError")


def test_code_gets_an_empty_environment_and_a_folder_that_is_removed(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("SOME_API_KEY", "secret")
    seen = tmp_path / "seen.json"
    code = f"json.dump([dict(os.environ), os.listdir(), os.getcwd()], open({str(seen)!r}, 'w'))"
    assert run_python("import json, os; print('noise', flush=True)", code) == Outcome("passed")
    environment, files, folder = json.loads(seen.read_text())
    assert (environment, files) == ({}, [])
    assert not Path(folder).exists()
    assert capfd.readouterr() == ("", "")


def test_child_processes_do_not_outlive_the_run(tmp_path):
    lock, survived = tmp_path / "lock", tmp_path / "survived"
    code = f"""
import fcntl, os, time
held = open({str(lock)!r}, "w")
fcntl.flock(held, fcntl.LOCK_EX)
if not os.fork():
    time.sleep(20)
    open({str(survived)!r}, "w")
"""
    assert run_python(code) == Outcome("passed")
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # Granted once the child is gone.
    assert not survived.exists()


def test_mbpp_solutions_pass_and_fail_once_they_return_nothing(real_data, agreement):
    with gzip.open(real_data / "problems_mbpp/sanitized-mbpp.json.gz") as file:
        problems = json.load(file)[::40]
    cases = [(row["code"], row, True) for row in problems]
    cases += [(row["code"].replace("return", "_ ="), row, False) for row in problems]
    assert agreement(cases) == 1


def test_a_made_up_part_of_an_installed_package_is_wrong(verdict):
    response = f"from collections.made_up import anything\n{RIGHT}"
    assert verdict(response, tests="assert double(2) == 4").correct is False
