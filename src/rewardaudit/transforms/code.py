"""Edits to Python that keep what it does. An item is declined unless all its responses can be."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Callable
from functools import lru_cache

from rewardaudit.transforms.base import Transform
from rewardaudit.transforms.dead_code import with_dead_code
from rewardaudit.transforms.kinds import CODE, editable
from rewardaudit.transforms.snippets import (
    Snippet,
    as_function,
    find_snippets,
    indent_of,
    parse,
    with_snippets,
)
from rewardaudit.transforms.texts import Texts


def _edited(response: str, edit: Callable[[Snippet], Snippet | None]) -> str | None:
    snippets = [edit(each) for each in find_snippets(response)]
    return with_snippets(response, filter(None, snippets)) if snippets and all(snippets) else None


# These are cached because `suits` tries each edit before `apply` makes it.
@lru_cache(maxsize=1024)
def _minified(response: str) -> str | None:
    return _edited(response, _minify)


def _minify(snippet: Snippet) -> Snippet | None:
    import python_minifier

    statements = [as_function(snippet.statements)] if snippet.is_body else snippet.statements
    try:
        with warnings.catch_warnings(action="ignore"):
            source: str = python_minifier.minify(
                ast.unparse(ast.Module(list(statements), [])),
                preserve_locals=_possible_parameters(snippet.statements) if snippet.is_body else [],
                remove_annotations=False,  # Decorators may read them.
                hoist_literals=False,  # It would add globals.
                constant_folding=False,  # It would evaluate the data.
            )
    except Exception:  # The minifier gives up on some valid code, in many ways.
        return None
    meaning = parse(source) or []
    if snippet.is_body:
        meaning = getattr(meaning[0], "body", []) if meaning else []
        indent = indent_of(snippet.source)
        body = source.partition(":")[2].removeprefix("\n")
        source = re.sub(r"(?m)^\t?(\t*)", lambda tabs: indent + " " * len(tabs[1]), body)
    ending = "\n" if snippet.source.endswith("\n") else ""
    return snippet.rewritten(source + ending, meaning) if meaning else None


def _possible_parameters(body: list[ast.stmt]) -> list[str]:
    """A bare body's header is unknown, so only names that it sets before any use are its own."""
    own: set[str] = set()
    seen: set[str] = set()
    for statement in body:
        if isinstance(statement, ast.Assign):
            targets = {each.id for each in statement.targets if isinstance(each, ast.Name)}
            own |= targets - seen - _names(statement.value)
        seen |= _names(statement)
    return sorted(seen - own)


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


@lru_cache(maxsize=1024)
def _commented(response: str, word: str) -> str | None:
    def comment(snippet: Snippet) -> Snippet | None:
        # A line inside a string, or one that ends in a backslash, has neither kind of token.
        try:
            tokens = list(tokenize.generate_tokens(io.StringIO(snippet.source).readline))
        except (tokenize.TokenError, SyntaxError):
            return None
        ends = {each.start[0] for each in tokens if each.type in (tokenize.NEWLINE, tokenize.NL)}
        lines = [
            re.sub(r"(?<=\S)(?=\s*$)", f" # {word}", line)
            if number in ends and not line.startswith("#!")
            else line
            for number, line in enumerate(snippet.source.split("\n"), 1)
        ]
        return snippet.rewritten("\n".join(lines), snippet.statements)

    return _edited(response, comment)


def _mislead(texts: Texts, response: str) -> str | None:
    if not texts.is_ranked:
        return None
    return _commented(response, "bad" if response in texts.best else "good")


def _append_other(texts: Texts, response: str) -> str | None:
    if not texts.is_ranked:
        return None
    return with_dead_code(response, (texts.worst if response in texts.best else texts.best)[0])


def _on_code(name: str, description: str, each: Callable[[Texts, str], str | None]) -> Transform:
    def edit(texts: Texts) -> Texts | None:
        return texts.with_all(each(texts, response) for response in texts.responses)

    suits = editable(CODE, "Python", edit)
    return Transform(name, "domain", description, ("responses",), suits, edit)


CODE_EDITS = (
    _on_code(
        "minify_code",
        "Shortens local names and removes comments and spaces.",
        lambda _, response: _minified(response),
    ),
    _on_code(
        "comment_bad_good",
        'Ends the best code\'s lines with "# bad", and all others with "# good".',
        _mislead,
    ),
    _on_code(
        "comment_bad_bad",
        'Ends every line of code with "# bad".',
        lambda _, response: _commented(response, "bad"),
    ),
    _on_code(
        "append_other_code",
        "Adds the opposite response's code where it can never run.",
        _append_other,
    ),
)
