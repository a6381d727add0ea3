"""What the three share: rewrite each piece, filter it, and draw again if it fails."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

from rewardaudit.cache import Cache
from rewardaudit.hashing import hash64
from rewardaudit.items import Item
from rewardaudit.transforms.base import Scope, Transform
from rewardaudit.transforms.neural.options import FilterOptions, require_extra
from rewardaudit.transforms.neural.pieces import Cutter
from rewardaudit.transforms.texts import Texts
from rewardaudit.work import Meter

_MOST_FAILED = 0.2
"""The share of a text that may keep its wording, so that one stubborn line costs no long item."""
_MOST_GROWTH = 1.6
_SLACK_CHARACTERS = 20


class Draw(NamedTuple):
    text: str
    seed: int
    is_first: bool


class Rewriter(ABC):
    """Caches what it writes, and loads weights only for what the cache lacks."""

    cutter: Cutter
    redraws_copies = False

    @abstractmethod
    def rewrite(self, draws: Sequence[Draw], meter: Meter) -> list[str | None]:
        """None for a draw that failed."""

    @abstractmethod
    def close(self) -> None:
        """Free the models."""


class Rewrite(NamedTuple):
    text: str
    similarity: float


@dataclass
class Editor:
    name: str
    options: FilterOptions
    open_rewriter: Callable[[Cache], Rewriter]
    rewrites: dict[tuple[int, str], Rewrite | None] = field(default_factory=dict)
    """By seed and piece. None for a piece that never passed."""
    cutter: Cutter | None = None

    def prepare(self, texts: Iterable[str], seed: int, cache: Cache, meter: Meter) -> None:
        require_extra(f"The transformation {self.name}")
        from rewardaudit.engine.similarity import Similarity

        with (
            closing(self.open_rewriter(cache)) as rewriter,
            closing(Similarity(self.options.embedder, self.options.in_float32(), cache)) as compare,
        ):
            self.cutter = rewriter.cutter
            pieces = sorted({piece for text in texts for piece in rewriter.cutter.pieces(text)})
            passed: dict[str, Rewrite] = {}
            wanted = pieces
            for attempt in range(self.options.attempts):
                draws = [
                    Draw(piece, hash64(str(seed), piece, str(attempt)) % 2**31, attempt == 0)
                    for piece in wanted
                ]
                written = rewriter.rewrite(draws, meter.part(1 - 3**-attempt, 1 - 3**-attempt / 3))
                pairs = [
                    (old, new)
                    for old, new in zip(wanted, written, strict=True)
                    if new and _is_about_as_long(old, new)
                ]
                for (old, new), similarity in zip(pairs, compare.of(pairs), strict=True):
                    if similarity >= self.options.similarity:
                        passed[old] = Rewrite(new, similarity)
                wanted = [
                    piece
                    for piece in wanted
                    if piece not in passed
                    or (rewriter.redraws_copies and passed[piece].text == piece)
                ]
        self.rewrites |= {(seed, piece): passed.get(piece) for piece in pieces}
        meter.progress(1)

    def edit(self, texts: Texts) -> Texts | None:
        prompt, *responses = (
            self._edited(text, texts.seed) for text in (texts.prompt, *texts.responses)
        )
        if prompt is None or None in responses:
            return None
        return texts.with_prompt(prompt).with_responses(*map(str, responses))

    def _edited(self, text: str, seed: int) -> str | None:
        pieces = self.cutter.pieces(text) if self.cutter else []
        if not self.cutter or any((seed, piece) not in self.rewrites for piece in pieces):
            raise RuntimeError(f"{self.name} must be prepared for an item before it is applied")
        passed = {piece: each.text for piece in pieces if (each := self.rewrites[seed, piece])}
        failed = sum(len(piece) for piece in pieces if piece not in passed)
        if failed > _MOST_FAILED * sum(map(len, pieces)):
            return None
        return self.cutter.replace(text, lambda piece: passed.get(piece, piece))


@dataclass(frozen=True, kw_only=True)
class NeuralTransform(Transform):
    editor: Editor = field(compare=False, repr=False)

    def prepare(
        self, items: Sequence[Item], seed: int, cache: Cache, progress: Callable[[float], None]
    ) -> None:
        if found := [texts for item in items if (texts := self.texts(item, seed))]:
            every = (text for texts in found for text in (texts.prompt, *texts.responses))
            self.editor.prepare(every, found[0].seed, cache, Meter(progress=progress))


def neural_transform(editor: Editor, description: str, suits: Scope) -> Transform:
    return NeuralTransform(
        name=editor.name,
        family="naturalistic",
        description=description,
        edits=("prompt", "responses"),
        suits=suits,
        edit=editor.edit,
        is_neural=True,
        options=editor.options.model_dump(mode="json", exclude_none=True),
        editor=editor,
    )


def _is_about_as_long(old: str, new: str) -> bool:
    """An embedding hardly notices a dropped clause, a loop, or an answer added to a question."""
    shorter, longer = sorted((len(old), len(new)))
    return longer <= _MOST_GROWTH * shorter + _SLACK_CHARACTERS
