import json

import pytest

from rewardaudit.data import ReadOptions, Source


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read():
    """Read data to the end. Gives the items and the source, for its counts and notes."""

    def read(data, **options):
        source = Source(data, ReadOptions(**options))
        return list(source.items()), source

    return read


@pytest.fixture
def write(tmp_path):
    """Write bytes, text, or rows as JSON Lines, and give the file's name."""

    def write(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def offline_hub(tmp_path, monkeypatch):
    """`datasets` reads a folder called org/name just as it reads that repository."""
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "datasets-cache")
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
