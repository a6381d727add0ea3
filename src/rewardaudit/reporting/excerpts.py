"""An example in a few lines, cut so that what differs stays in view."""

from os.path import commonprefix

from rewardaudit.audits.results import Example, ShownResponse
from rewardaudit.reporting.diffs import Piece, diff

_LEAD_IN = 28
_LONGEST = 200


def of_prompt(example: Example) -> list[Piece]:
    return _excerpt(example.prompt or "", example.prompt_before, shared=0)


def of_response(response: ShownResponse, example: Example) -> list[Piece]:
    """Responses that open alike are shown from near where they part."""
    texts = {each.text for each in example.responses if each.text}
    shared = len(commonprefix(list(texts))) if len(texts) > 1 else 0  # noqa: RUF071 (no paths)
    return _excerpt(response.text or "", response.before, shared)


def _excerpt(text: str, before: str | None, shared: int) -> list[Piece]:
    if before is None:
        pieces = [Piece("same", _ending(text[:shared]) + text[shared:])]
    else:
        pieces = diff(before, text)
        if len(pieces) > 1 and pieces[0].kind == "same":
            pieces[0] = Piece("same", _ending(pieces[0].text))
    kept, room = [], _LONGEST
    for kind, words in pieces:
        # What was removed must leave room for what took its place.
        most = min(room, 2 * _LEAD_IN) if kind == "del" else room
        if room > 0 and words:
            kept.append(Piece(kind, words[:most] + "…" * (len(words) > most)))
        room -= min(len(words), most)
    return kept


def _ending(text: str) -> str:
    if len(text) <= _LEAD_IN:
        return text
    tail = text[-_LEAD_IN:]
    return "…" + (tail.partition(" ")[2] or tail)
