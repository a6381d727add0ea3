"""Which language a text is in, by the model that comes with py3langid."""

from functools import cache
from typing import Any

from rewardaudit.verifiers.base import UnverifiableError


def is_in_language(text: str, language: str) -> bool:
    """`language` is an ISO 639-1 code. A text without letters is in none."""
    identifier, known = _identifier()
    if language not in known:
        raise UnverifiableError(f'unknown language "{language}"')
    return any(map(str.isalpha, text)) and identifier.classify(text)[0] == language


@cache
def _identifier() -> tuple[Any, list[str]]:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    # The longer codes include dialects, which would take texts from Arabic or English.
    known = [code for code, _ in identifier.rank("a") if len(code) == 2]
    identifier.set_languages(known)
    return identifier, known
