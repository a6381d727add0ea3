"""What a server was like when it last answered, which is all that a dry run can know of it."""

from typing import Any

from rewardaudit.cache import Cache
from rewardaudit.hashing import digest

Sighting = dict[str, Any]
"""Has the server's "fingerprint", and whatever else its client needs to word a request."""

_SEEN = (
    "{} was not contacted. Cache hits assume that it holds the model that it held when it last "
    "answered."
)
_UNSEEN = (
    "{} was not contacted, and the cache has no record of it with these options, so nothing "
    "counts as cached."
)


class LastSeen:
    def __init__(self, cache: Cache, settings: str) -> None:
        self._cache, self._settings = cache, settings

    def get(self) -> Sighting | None:
        return self._latest()[0]

    def put(self, sighting: Sighting) -> None:
        latest, free_key = self._latest()
        if latest is None or latest["fingerprint"] != sighting["fingerprint"]:
            self._cache.put({free_key: sighting})

    def _latest(self) -> tuple[Sighting | None, bytes]:
        """The cache never overwrites, so each change takes the next key."""
        latest, number = None, 0
        while found := self._cache.get([key := digest("seen", self._settings, str(number))]):
            latest, number = found[key], number + 1
        return latest, key


def cache_note(url: str, sighting: Sighting | None) -> str:
    return (_SEEN if sighting else _UNSEEN).format(url)
