"""Data sets on the Hugging Face Hub."""

import re

from rewardaudit.data.containers.objects import read_object
from rewardaudit.data.table import Table
from rewardaudit.errors import DataError, UsageError, missing_extra

_SPEC = re.compile(r"hf:(?P<repo>[\w.-]+(/[\w.-]+)?)(:(?P<config>[^@]+))?(@(?P<split>.+))?")


def read_hub(spec: str) -> Table:
    """`hf:org/name[:config][@split]`. `datasets` caches it on disk and maps it into memory."""
    parts = _SPEC.fullmatch(spec)
    if parts is None:
        raise UsageError(f'Cannot read "{spec}". Write it as hf:org/name[:config][@split].')
    try:
        import datasets
    except ImportError:
        raise missing_extra("hub", "Reading a data set from the Hub") from None
    try:
        loaded = datasets.load_dataset(parts["repo"], parts["config"], split=parts["split"])
    except Exception as error:  # It raises its own errors, the Hub client's and built-in ones.
        raise DataError(
            f"{spec}: cannot be loaded ({error}). Check hf:org/name[:config][@split] and the "
            'network; a private or gated data set needs "hf auth login".'
        ) from error
    if isinstance(loaded, datasets.DatasetDict):
        splits = [str(split) for split in loaded]
        if len(splits) > 1:
            raise DataError(
                f"{spec}: there are several splits ({', '.join(splits)}). "
                f"Choose one, as in {spec}@{splits[-1]}."
            )
        loaded = loaded[splits[0]]
    return read_object(loaded, spec)
