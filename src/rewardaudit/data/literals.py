"""Lists and objects as Python and NumPy print them, which is how pandas writes them into cells."""

import ast
import re
import warnings
from typing import Any

_TOKEN = re.compile(
    r"""(?P<gap>\s*) (?:
        (?P<value> [bu]?'(?:[^'\\]++|\\.)*+' | [bu]?"(?:[^"\\]++|\\.)*+" | None | True | False
                 | [-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)? )
      | (?P<missing> nan | [-+]?inf )
      | np\.(?P<flag> True | False )_
      | (?P<call> array | list | np\.\w+ )\(
      | (?P<dtype> ,\s*dtype=(?:\w+|'[^']*') )
      | (?P<mark> [\[\]{}(),:] )
    )""",
    re.VERBOSE | re.DOTALL,
)
_OPENING, _CLOSING, _SEPARATING = ("[", "{", "("), ("]", "}", ")"), (",", ":")


def parse_printed(text: str) -> tuple[Any, bool]:
    """The value, or None if the text is not one; and whether it held arrays. Nothing is run."""
    source: list[str] = []
    has_arrays, at = False, 0
    while at < len(text):
        if (token := _TOKEN.match(text, at)) is None:
            return None, False
        at = token.end()
        if token["dtype"]:
            continue
        word = (
            token["value"] or token["flag"] or token["mark"] or ("(" if token["call"] else "None")
        )
        # An array has no commas, and Python would join ['a' 'b'] into one text.
        if (
            source
            and source[-1] not in _OPENING + _SEPARATING
            and word not in _CLOSING + _SEPARATING
        ):
            if not token["gap"]:
                return None, False
            source.append(",")
            has_arrays = True
        has_arrays |= token["call"] == "array"
        source.append(word)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval("".join(source)), has_arrays
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None, False
