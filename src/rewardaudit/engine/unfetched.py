"""Weights that stay on the Hub: a dry run needs only their names and shapes."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

Shapes = dict[str, tuple[int, ...]]

_outlines: ContextVar[dict[Path, Shapes] | None] = ContextVar("outlines", default=None)


@contextmanager
def leaving_weights_on_the_hub() -> Iterator[None]:
    """A checkpoint that is opened in this block may not be fit to load."""
    token = _outlines.set({})
    try:
        yield
    finally:
        _outlines.reset(token)


def shapes_in(file: Path) -> Shapes | None:
    """Of the tensors that the file would hold, if it was left on the Hub."""
    return (_outlines.get() or {}).get(file)


def is_left_on_the_hub(repository: str, file: Path) -> bool:
    """Reads the file's header instead, where that will do. `file` is its place in a snapshot."""
    outlines = _outlines.get()
    if outlines is None or file.suffix != ".safetensors":
        return False
    if file not in outlines:
        from huggingface_hub import parse_safetensors_file_metadata

        try:
            header = parse_safetensors_file_metadata(
                repository, file.name, revision=file.parent.name
            )
        except Exception:  # Most often there is no such file. A download explains anything else.
            return False
        outlines[file] = {name: tuple(each.shape) for name, each in header.tensors.items()}
    return True
