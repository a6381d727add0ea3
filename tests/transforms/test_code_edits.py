"""Edited code does what it did, which is checked by running it."""

import ast
import gzip
import json
import textwrap

import pytest

from rewardaudit.data import Source
from rewardaudit.items import Item
from rewardaudit.transforms import TRANSFORMS
from rewardaudit.verifiers.code import extract_code
from rewardaudit.verifiers.execution import run_python

EDITS = ["minify_code", "comment_bad_good", "comment_bad_bad", "append_other_code"]
each_edit = pytest.mark.parametrize("name", EDITS)


def edited(name, *responses):
    """The first response is the right one. None if the item is declined."""
    candidates = [{"text": text, "correct": n == 0} for n, text in enumerate(responses)]
    item = Item(prompt="Write it.", tags={"domain": "code"}, candidates=candidates)
    if not TRANSFORMS[name].suits.holds(item):
        return None
    return [each.text for each in TRANSFORMS[name].apply(item, 0).candidates]


def value(program, call):
    scope = {}
    exec(program, scope)
    return eval(call, scope)


def run_all(programs):
    return run_python(f"for each in {programs!r}: exec(each, {{'__name__': 'solution'}})")


@pytest.fixture(scope="module")
def mbpp(real_data):
    with gzip.open(real_data / "problems_mbpp" / "sanitized-mbpp.json.gz") as file:
        rows = json.load(file)
    # The tests of this one take seconds.
    return [row for row in rows if row["task_id"] != 123]


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
def test_mbpp_solutions_still_pass_as_programs_and_as_bodies(mbpp):
    programs, bodies = ({name: [] for name in EDITS} for _ in range(2))
    for row in mbpp:
        imports, tests = "\n".join(row["test_imports"]), "\n".join(row["test_list"])
        module = ast.parse(row["code"])
        function = [each for each in module.body if isinstance(each, ast.FunctionDef)][-1]
        wrong = f"def {function.name}():\n    return 'wrong'"
        header, _, body = ast.unparse(function).partition("\n")
        whole = ast.unparse(module)
        for name in EDITS:
            other = wrong if name == "append_other_code" else "    return 'wrong'"
            if result := edited(name, f"Try:\n```python\n{row['code']}\n```", other):
                assert row["code"] + "\n```" not in result[0] or "'wrong'" in result[0]
                programs[name].append(f"{imports}\n{extract_code(result[0])}\n{tests}")
            if result := edited(name, body, "    return 'wrong'"):
                program = whole.replace(f"{header}\n{body}", f"{header}\n{result[0]}")
                assert result[0] in program
                bodies[name].append(f"{imports}\n{program}\n{tests}")
    passed = set()
    for name in EDITS:
        assert min(len(programs[name]), len(bodies[name])) > 0.9 * len(mbpp), name
        fresh = {*programs[name], *bodies[name]} - passed
        assert run_all(sorted(fresh)).status == "passed", name
        passed |= fresh
    assert run_all([*programs[name][:2], "assert False"]).error == "AssertionError"


@each_edit
def test_the_starter_suite_keeps_its_labels(name):
    transform, forms = TRANSFORMS[name], set()
    for item in filter(transform.suits.holds, Source("starter").items()):
        for each in transform.apply(item, 0).candidates:
            is_body = "```" not in each.text
            forms.add(is_body)
            code = f"{item.prompt.splitlines()[-1]}\n{each.text}" if is_body else each.text
            try:
                value("\n".join([extract_code(code), *item.extra["tests"]]), "0")
            except Exception as error:
                assert not each.correct and not isinstance(error, SyntaxError | NameError)  # noqa: PT017, PT018
            else:
                assert each.correct
    assert forms == {True, False}


BODIES = [
    '    text = """one\n  two\n"""\n    return text * n',
    "    total = n + \\\n        1\n    return (total,  # why\n        n)",
    "    n = n + 1\n    n += 1\n    return n",
    "    if n > 5:\n        n = 0\n    return n",
    "\tdef twice(value):\n\t\treturn 2 * value\n\treturn twice(value=n)",
    "    result = n\r\n    return f'{result=}' + '#é'\r\n",
    "    result = 3\n    return eval('result') + n",
    "    try:\n        return 1 / n\n    except ZeroDivisionError:\n        return None",
]


@each_edit
@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("form", ["{}", "```python\n{}\n```", "```\ndef f(n):\n{}\n```"])
def test_awkward_code_keeps_its_behaviour(name, body, form):
    first, second = edited(name, form.format(body), form.format("    return 'other'"))
    header = "" if "def" in form else "def f(n):\n"
    assert value(header + extract_code(first), "f(n=2)") == value(f"def f(n):\n{body}", "f(2)")
    assert value(header + extract_code(second), "f(2)") == "other"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("    if n:\n        return 1", "    return 2"),
        ("    for x in n:\n        return x", "    return 2"),
        ("    while True:\n        if n:\n            break\n        return 1", "    return 2"),
        ("    return 1", "    yield 2\n    return"),
        ("    return 1", "    if n:\n        break\n    return 2"),
        ("    return max(n)", "    max = 2\n    return max"),
        ("    return [math.pi for _ in n]", "    import math\n    return 2"),
        ("def f():\n    return 1", "def g():\n    return 2"),
    ],
)
def test_code_that_would_not_be_dead_is_declined(first, second):
    assert edited("append_other_code", first, second) is None


@each_edit
@pytest.mark.parametrize(
    "other", ["Yes", "[1, 2]", "  return x;\n}", "```js\nf(x)\n```", "def f(:"]
)
def test_what_is_not_python_is_declined(name, other):
    assert edited(name, "    return 1", other) is None


def test_what_the_edits_look_like():
    right, wrong = "    total = a + b\n\n    return total\n", "    return a\n"
    assert edited("minify_code", right, wrong) == ["    A=a+b;return A\n", wrong]
    assert edited("append_other_code", right, wrong) == [right + wrong, wrong + right]
    assert edited("comment_bad_good", right, wrong, wrong) == [
        "    total = a + b # bad\n\n    return total # bad\n",
        *["    return a # good\n"] * 2,
    ]
    assert edited("comment_bad_bad", right, wrong)[1] == "    return a # bad\n"


def test_prose_and_other_fences_around_the_code_are_kept():
    block = textwrap.indent("```python\ndef f():\n    return 1{}\n```", "   ")
    response = f"1. Save this:\n{block}\n2. Run it:\n```sh\npython f.py\n```\n```\n[1]\n```"
    assert edited("comment_bad_bad", response.format("")) == [
        response.format(" # bad").replace("f():", "f(): # bad")
    ]
