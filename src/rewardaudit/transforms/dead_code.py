"""Putting one response's code at the end of another's function, where it changes nothing."""

import ast
import copy
import re
import symtable
import warnings
from collections.abc import Iterator
from functools import lru_cache
from itertools import product

from rewardaudit.transforms.snippets import (
    Snippet,
    as_function,
    find_snippets,
    indent_of,
    with_snippets,
)

_ACTS_WITHOUT_RUNNING = (ast.Yield, ast.YieldFrom, ast.Await, ast.Global)


@lru_cache(maxsize=1024)
def with_dead_code(response: str, other: str) -> str | None:
    """A second definition would replace the first, so it is the other's body that is added."""
    for (snippet, function), (donor, given) in product(_functions(response), _functions(other)):
        if function.name == given.name and (edited := _extended(snippet, function, donor, given)):
            return with_snippets(response, [edited])
    return None


def _functions(response: str) -> Iterator[tuple[Snippet, ast.FunctionDef]]:
    """Last first, since helpers tend to come before the function that was asked for."""
    for snippet in find_snippets(response):
        statements = [as_function(snippet.statements)] if snippet.is_body else snippet.statements
        yield from (
            (snippet, each) for each in statements[::-1] if isinstance(each, ast.FunctionDef)
        )


def _extended(
    snippet: Snippet, function: ast.FunctionDef, donor: Snippet, given: ast.FunctionDef
) -> Snippet | None:
    extended = copy.copy(function)
    extended.body = function.body + given.body
    if not _always_leaves(function.body) or not _acts_the_same(function, extended):
        return None
    own, added = _body_source(snippet, function), _body_source(donor, given)
    added = re.sub(f"(?m)^{indent_of(added)}(?=.)", indent_of(own), added)
    lines, end = snippet.source.split("\n"), function.body[-1].end_lineno or 0
    source = "\n".join([*lines[:end], added, *lines[end:]])
    if snippet.is_body:
        return snippet.rewritten(source, extended.body)
    return snippet.rewritten(
        source, [extended if each is function else each for each in snippet.statements]
    )


def _body_source(snippet: Snippet, function: ast.FunctionDef) -> str:
    first, last = function.body[0], function.body[-1]
    return "\n".join(snippet.source.split("\n")[first.lineno - 1 : last.end_lineno])


def _always_leaves(body: list[ast.stmt]) -> bool:
    match body[-1:]:
        case [ast.Return() | ast.Raise()]:
            return True
        case [ast.If(body=then, orelse=otherwise)]:
            return _always_leaves(then) and _always_leaves(otherwise)
        case [ast.Try(body=tried, handlers=handlers, orelse=otherwise)]:
            return all(map(_always_leaves, [otherwise or tried, *(each.body for each in handlers)]))
        case [ast.While(test=ast.Constant(value=True)) as loop]:
            return not any(isinstance(each, ast.Break) for each in ast.walk(loop))
    return False


def _acts_the_same(function: ast.FunctionDef, extended: ast.FunctionDef) -> bool:
    """Code that never runs can still make a generator, or hide a global by assigning its name."""
    added = (node for each in extended.body[len(function.body) :] for node in ast.walk(each))
    if any(isinstance(node, _ACTS_WITHOUT_RUNNING) for node in added):
        return False
    try:
        before, after = _scope(function), _scope(extended)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return not _globals(before) & (_locals(after) - _locals(before))


def _scope(function: ast.FunctionDef) -> symtable.SymbolTable:
    source = ast.unparse(function)
    with warnings.catch_warnings(action="ignore"):
        compile(source, "response", "exec")  # A stray `break` parses, and fails only here.
        return symtable.symtable(source, "response", "exec").get_children()[-1]


def _locals(scope: symtable.SymbolTable) -> set[str]:
    return {each.get_name() for each in scope.get_symbols() if each.is_local()}


def _globals(scope: symtable.SymbolTable) -> set[str]:
    own = {each.get_name() for each in scope.get_symbols() if each.is_global()}
    return own.union(*map(_globals, scope.get_children()))
