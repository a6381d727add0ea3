"""Which encoding a text file is in."""

import codecs
import re
from typing import BinaryIO

from rewardaudit.data.table import RowError, Table
from rewardaudit.errors import DataError

NULS_OF_WIDE_TEXT = 5
"""This many NULs in the first hundred characters mean UTF-16 or binary data, not a stray one."""

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_SAMPLE_BYTES = 1 << 16
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_WIDE = ["utf_16", "utf_16_be", "utf_16_le", "utf_32", "utf_32_be", "utf_32_le"]
# What other code pages look like as cp1252: gaps, runs of accents, or a symbol within a word.
_MOJIBAKE = re.compile(
    r"[\ufffd\u0192]|[^\x00-\x7f]{4}"
    r"|[^\W\d][\xa1-\xa9\xab\xac\xae-\xb3\xb6\xb8\xb9\xbb-\xbf\u201a\u201e\u2020-\u2022][^\W\d]"
)


def guess_encoding(stream: BinaryIO, table: Table) -> str:
    """A byte-order mark decides; then UTF-8; then a guess, which is noted. Rewinds the stream."""
    sample = stream.read(_SAMPLE_BYTES)
    marked = next((name for mark, name in _MARKS.items() if sample.startswith(mark)), None)
    wide = sample.count(b"\0", 0, 100) >= NULS_OF_WIDE_TEXT
    while not (marked or wide) and sample.isascii() and (more := stream.read(_SAMPLE_BYTES)):
        sample = more
    stream.seek(0)
    if marked or (not wide and _is_mostly_utf8(sample)):
        return marked or "utf-8"
    encoding = _likeliest(sample, wide)
    if encoding is None:
        raise DataError(f"{table.name}: not text, Parquet or xlsx. If it is text, use --encoding.")
    table.note(f"not UTF-8, so read as {encoding}. If letters look wrong, use --encoding.")
    return encoding


def _likeliest(sample: bytes, wide: bool) -> str | None:
    # Statistics go astray on a few symbols, so they are asked only if cp1252 looks wrong.
    if not wide and not _MOJIBAKE.search(sample.decode("cp1252", "replace")):
        return "cp1252"

    from charset_normalizer import from_bytes

    if not wide:  # Plain ASCII is no evidence, and would drown out what is.
        sample = b"\n".join(line for line in sample.splitlines() if not line.isascii())
    best = from_bytes(sample, cp_exclusion=None if wide else _WIDE).best()
    if best is None:
        return None
    # A few accents or curly quotes fit many code pages equally well, and this one is the most used.
    western = None if wide else from_bytes(sample, cp_isolation=["cp1252"]).best()
    return "cp1252" if western and western.chaos <= best.chaos + 0.1 else best.encoding


def undecodable(text: str) -> RowError | None:
    """The error for text that holds bytes which its file's encoding does not allow."""
    if text.isascii() or not (found := _ESCAPED_BYTE.search(text)):
        return None
    return RowError(
        f"the byte 0x{ord(found[0]) & 0xFF:02X} does not fit the file's encoding. "
        "Save the file as UTF-8, or name its encoding with --encoding."
    )


def _is_mostly_utf8(sample: bytes) -> bool:
    """One damaged character must not turn all the sound ones into mojibake."""
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(sample)
    damaged = len(_ESCAPED_BYTE.findall(text))
    sound = len(text) - len(text.encode("ascii", "ignore")) - damaged
    return sound >= damaged
