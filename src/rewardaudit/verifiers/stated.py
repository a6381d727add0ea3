"""Finding the places where a response states its answer."""

import re

_BOX = re.compile(r"\\(?:boxed|fbox)\s*(?:\{|(?<= )([^\s$]+))")
_BRACE = re.compile(r"\\.|[{}]")
_JOINT = re.compile(r"(?:[\s$,]|\\[()\[\]]|\\quad|\\text\{|\}|\band\b|\bor\b)*")
_TAGGED = re.compile(r"<answer>((?:(?!<answer>).)*?)</answer>", re.DOTALL)
_TEXT_COMMAND = re.compile(r"\\(?:text\w*|math(?:rm|bf)|mbox)\s*\{([^{}]*)\}")


def boxed(text: str) -> str | None:
    """What the last box holds. Boxes that are listed together are one answer, as in "1, 2"."""
    run: list[str] = []
    end = 0
    while box := _BOX.search(text, end):
        close = box.end() - 1 if box[1] else closing_brace(text, box.end())
        if close is None:
            break
        if not _JOINT.fullmatch(text, end, box.start()):
            run = []
        run.append((box[1] or text[box.end() : close]).strip())
        end = close + 1
    return ", ".join(dict.fromkeys(filter(None, run))) or None


def tagged(text: str) -> str | None:
    """What the last <answer> element holds."""
    found = _TAGGED.findall(text)
    return found[-1].strip() if found else None


def without_text_commands(latex: str) -> str:
    return _TEXT_COMMAND.sub(r"\1", latex)


def closing_brace(text: str, start: int = 0) -> int | None:
    """Where the group that was opened just before `start` is closed."""
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return brace.start()
    return None
