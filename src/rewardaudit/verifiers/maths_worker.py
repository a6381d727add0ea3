"""A script for `maths_checker`: it answers each line of [expected, given] with a word."""

import json
import sys
from contextlib import suppress

from math_verify import parse, verify

_MEMORY_BYTES = 2 << 30


def _compare(expected: str, given: str) -> str:
    gold = parse(expected, parsing_timeout=None)
    # Beside each expression, `parse` returns the text that it came from.
    if all(isinstance(each, str) for each in gold):
        return "bad reference"
    answer = parse(given, parsing_timeout=None)
    if not answer:
        return "no answer"
    equal = verify(gold, answer, timeout_seconds=None, raise_on_error=True)
    return "equal" if equal else "different"


def _serve() -> None:
    with suppress(ImportError, ValueError):  # Not every system can limit memory.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    replies, sys.stdout = sys.stdout, sys.stderr
    _compare("$1$", "$x$")  # The first call builds the parser, which must not count as time spent.
    print("ready", file=replies, flush=True)
    for line in sys.stdin:
        try:
            reply = _compare(*json.loads(line))
        except Exception:
            reply = "error"
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    _serve()
