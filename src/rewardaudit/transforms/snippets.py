"""Finding the Python in a response: fenced blocks, a whole program, or a function's bare body."""

import ast
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

_FENCE = re.compile(
    r"^(?P<margin>[ \t]*)(?P<ticks>`{3,})[ \t]*(?P<language>[^\s`]*)[ \t\r]*\n"
    r"(?P<source>.*?)^[ \t]*(?P=ticks)[ \t\r]*$",
    re.DOTALL | re.MULTILINE,
)
_BARE_FENCE = re.compile(r"^[ \t]*`{3,}[ \t\r]*$", re.MULTILINE)
_PYTHON = ("py", "python", "python3")
_SURELY_CODE = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_HEADER = "def _():\n"


@dataclass(frozen=True)
class Snippet:
    source: str
    statements: list[ast.stmt]
    is_body: bool
    """Whether it belongs under a function header that the response does not hold."""
    span: tuple[int, int]
    margin: str = ""
    """The indent of its fence, which `source` is without."""

    def rewritten(self, source: str, meaning: Iterable[ast.stmt]) -> Self | None:
        """With another source, provided that this parses to exactly the intended statements."""
        statements = parse(source)
        if statements is None or _shape(statements) != _shape(list(meaning)):
            return None
        return replace(self, source=source, statements=statements)


@lru_cache(maxsize=256)
def find_snippets(response: str) -> tuple[Snippet, ...]:
    """Those that parse. Trees are shared between callers, and so must not be changed."""
    # A response that loops may open thousands of blocks, and each would be searched to its end.
    end = max((each.end() for each in _BARE_FENCE.finditer(response)), default=0)
    found = [
        _snippet(response, each.span("source"), each["margin"], bool(each["language"]))
        for each in _FENCE.finditer(response, 0, end)
        if each["language"].lower() in ("", *_PYTHON)
    ]
    whole = _snippet(response, (0, len(response)), "", is_declared=False)
    return (whole,) if whole else tuple(filter(None, found))


def with_snippets(response: str, snippets: Iterable[Snippet]) -> str:
    for each in sorted(snippets, key=lambda each: each.span, reverse=True):
        source = re.sub(r"(?m)^(?=.)", each.margin, each.source)
        response = response[: each.span[0]] + source + response[each.span[1] :]
    return response


def parse(source: str) -> list[ast.stmt] | None:
    """The statements, with their own line numbers, even if all of them are indented."""
    is_indented = bool(indent_of(source))
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(_HEADER + source if is_indented else source)
            _shape(module)  # Trees too deep to compare are declined here.
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    if not is_indented:
        return module.body
    function, *outside = ast.increment_lineno(module, -1).body
    return function.body if isinstance(function, ast.FunctionDef) and not outside else None


def _shape(node: object) -> object:
    """A tree without its lines and columns, as from `ast.dump` but faster."""
    if isinstance(node, ast.AST):
        return [type(node), *[_shape(getattr(node, name, None)) for name in node._fields]]
    return [_shape(each) for each in node] if isinstance(node, list) else repr(node)


def indent_of(source: str) -> str:
    """That of the first line of code."""
    found = re.search(r"(?m)^([ \t]*)[^\s#]", source)
    return found[1] if found else ""


def as_function(statements: list[ast.stmt]) -> ast.FunctionDef:
    function = ast.parse(_HEADER + " pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body = statements
    return function


def _snippet(text: str, span: tuple[int, int], margin: str, is_declared: bool) -> Snippet | None:
    source = re.sub(f"(?m)^{margin}", "", text[slice(*span)])
    statements = parse(source)
    if not statements:
        return None
    returns = any(map(_returns, statements))
    is_body = returns or bool(indent_of(source))
    # A word or a printed list also parses.
    is_code = is_declared or returns or any(isinstance(each, _SURELY_CODE) for each in statements)
    return Snippet(source, statements, is_body, span, margin) if is_code else None


def _returns(node: ast.AST) -> bool:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return False
    return isinstance(node, ast.Return | ast.Yield) or any(
        map(_returns, ast.iter_child_nodes(node))
    )
