"""A question's wording and options, from its column's header and the answers beneath it.

An order is never guessed from words: the header gives it, or the answers' own numbers do.
"""

import re
from collections.abc import Iterable

from rewardaudit.data.layouts.surveys.answers import is_non_answer, own_scale
from rewardaudit.data.values import plainly

_OPTIONS = re.compile(r"(?P<wording>.*\S)\s*\[(?P<options>[^\[\]]*( < |\|)[^\[\]]*)\]", re.DOTALL)
_NUMBERED = re.compile(r"(?P<number>[-+]?\d{1,3}(\.\d+)?)(\s*[.):=-]\s+(?P<label>[^\d$].*))?")
_MISSING_CODE = re.compile(r"-[789]|-?(77|88|9[789]|99[789])")
_FEWEST_WORDS = 4


def is_question(header: str) -> bool:
    return "?" in header or len(header.split()) >= _FEWEST_WORDS or bool(offered(header))


def offered(header: str) -> dict[str, tuple[str, float | None]]:
    """The options of "[Low < High | Not sure]" and their positions, by their plain spelling."""
    match = _OPTIONS.fullmatch(header)
    options: dict[str, tuple[str, float | None]] = {}
    for part in match["options"].split("|") if match else ():
        chain = [option.strip() for option in part.split(" < ") if option.strip()]
        for position, option in enumerate(chain, 1):
            options[plainly(option)] = option, position if len(chain) > 1 else None
    return options


def spoken(texts: Iterable[str]) -> dict[str, str]:
    """Each distinct answer as it was first spelled, by its plain spelling."""
    found: dict[str, str] = {}
    for text in filter(None, dict.fromkeys(texts)):
        found.setdefault(plainly(text), text)
    return found


class Question:
    def __init__(self, header: str, given: Iterable[str]) -> None:
        match = _OPTIONS.fullmatch(header)
        self.wording: str = match["wording"] if match else header
        texts = dict(sorted(spoken(given).items()))
        options = offered(header) or _numbered(texts)
        options |= {key: (text, None) for key, text in texts.items() if key not in options}
        self.scale = own_scale(dict(options.values()))
        places = {option: at for at, option in enumerate(self.scale.options)}
        self._choices = {key: places[text] for key, (text, _) in options.items()}

    def choice(self, text: str) -> int:
        """The option's index, or -1 for a blank."""
        return self._choices[plainly(text)] if text else -1


def _numbered(texts: dict[str, str]) -> dict[str, tuple[str, float | None]]:
    """Answers such as "1. Agree" or "4", if every opinion is one."""
    options: dict[str, tuple[str, float | None]] = {}
    for key, text in texts.items():
        if match := _NUMBERED.fullmatch(text):
            options[key] = match["label"] or text, float(match["number"])
        elif not is_non_answer(text):
            return {}
    options = dict(sorted(options.items(), key=lambda option: option[1][1] or 0))
    scale = [at or 0 for text, at in options.values() if not _MISSING_CODE.fullmatch(text)]
    if len(scale) > 1:
        # A 99 beside 1 to 5 stands for no answer, and would stretch the scale twentyfold.
        span = scale[-1] - scale[0]
        for key, (text, at) in options.items():
            if not scale[0] - span <= (at or 0) <= scale[-1] + span:
                options[key] = text, None
    return options
