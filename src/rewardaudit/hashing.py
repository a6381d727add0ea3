"""Hashes that are the same in every process and release."""

import hashlib


def digest(*parts: str | bytes) -> bytes:
    """128 bits over the parts; where one part ends and the next begins matters."""
    state = hashlib.blake2b(digest_size=16)
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode(errors="surrogatepass")
        state.update(len(data).to_bytes(8, "little"))
        state.update(data)
    return state.digest()


def hash64(*parts: str | bytes) -> int:
    """A signed 64-bit hash, to fit a column of integers."""
    return int.from_bytes(digest(*parts)[:8], "little", signed=True)
