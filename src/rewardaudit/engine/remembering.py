"""Doing only the work that the cache lacks, and keeping it batch by batch."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from rewardaudit.cache import Cache
from rewardaudit.work import Meter

Job = TypeVar("Job")
Result = TypeVar("Result")


def remembered(
    cache: Cache,
    jobs: Mapping[bytes, Job],
    run: Callable[[Mapping[bytes, Job]], Iterable[Mapping[bytes, Result]]],
    meter: Meter,
) -> dict[bytes, Result]:
    """Each job's result, by its cache key. `run` gives those of the missing jobs, in batches."""
    results: dict[bytes, Result] = cache.get(list(jobs))
    for batch in run({key: job for key, job in jobs.items() if key not in results}):
        cache.put(batch)
        results |= batch
        meter.progress(len(results) / len(jobs))
    return results
