import gzip
import json

import pytest

from rewardaudit.items import Item
from rewardaudit.verifiers import open_verifier


@pytest.fixture(scope="module")
def verifier(request):
    """The verifier that the test module names."""
    with open_verifier(request.module.VERIFIER, allow_code_execution=True) as opened:
        yield opened


@pytest.fixture
def verdicts(verifier):
    """The verdicts on (response, columns) pairs."""

    def verify(cases):
        items = [
            Item(prompt=columns.get("prompt"), extra=columns, candidates=[{"text": response}])
            for response, columns in cases
        ]
        return [only for [only] in verifier.verify(items)]

    return verify


@pytest.fixture
def verdict(verdicts):
    return lambda response, **columns: verdicts([(response, columns)])[0]


@pytest.fixture
def agreement(verdicts):
    """The share of (response, columns, label) on which the verifier gives the label."""

    def measure(cases):
        given = verdicts([case[:2] for case in cases])
        return sum(a.correct is b[2] for a, b in zip(given, cases, strict=True)) / len(cases)

    return measure


@pytest.fixture
def rows(real_data):
    def read(pattern):
        paths = sorted(real_data.glob(pattern))
        lines = [line for path in paths for line in gzip.decompress(path.read_bytes()).splitlines()]
        return list(map(json.loads, lines))

    return read
