"""Which files a path, folder or glob stands for."""

import glob
import os
import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from rewardaudit.errors import DataError
from rewardaudit.home import expanded

_DATA_SUFFIXES = {".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".ods"}
_PAPERWORK = re.compile(r"(readme|licen[cs]e)(\..*)?|source\.md", re.IGNORECASE)


def find_files(typed: str, suites: Iterable[str]) -> tuple[list[Path], list[Path]]:
    """The files to read, in a fixed order, and those passed over because they are not data."""
    path = expanded(typed)
    if typed and path.is_file():
        return [path], []
    if typed and path.is_dir():
        files, by_suffix = _files_under(path), True
    elif matches := sorted(map(Path, glob.glob(str(path), recursive=True))):  # noqa: PTH207
        if path in matches:
            raise DataError(f'"{typed}" is not a file or folder. Save the data to a file first.')
        nested = [_files_under(match) if match.is_dir() else [match] for match in matches]
        files = sorted({file for group in nested for file in group})
        by_suffix = not suffix(path)[1:].isalnum()  # "*.txt" asks for text files; "*" does not.
    else:
        raise _not_found(typed, path, suites)
    # Excel keeps a "~$" lock file beside an open workbook.
    files = [file for file in files if not (_is_paperwork(file) or file.name.startswith("~$"))]
    others = [file for file in files if by_suffix and suffix(file) not in _DATA_SUFFIXES]
    if len(others) == len(files):
        raise DataError(
            f"{typed}: no JSONL, JSON, CSV, TSV, Parquet or xlsx files. "
            "To read a file with another extension, name it."
        )
    return sorted(set(files) - set(others)), others


def suffix(path: Path) -> str:
    """The extension under any ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    """The name under any ".gz" and the extension."""
    return Path(path.name.removesuffix(".gz")).stem


def is_data(path: Path) -> bool:
    return suffix(path) in _DATA_SUFFIXES and path.is_file()


def short_names(files: list[Path]) -> list[str]:
    """Each file's name without extensions, with as much of its folder as tells it apart."""
    root = os.path.commonpath([file.absolute().parent for file in files])
    relative = (file.absolute().relative_to(root) for file in files)
    unzipped = (path.with_suffix("") if path.suffix.lower() == ".gz" else path for path in relative)
    return [path.with_suffix("").as_posix() for path in unzipped]


def _is_paperwork(file: Path) -> bool:
    return bool(_PAPERWORK.fullmatch(file.name)) and suffix(file) not in _DATA_SUFFIXES


def _files_under(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob("*"))
        if not path.is_dir()
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]


def _not_found(typed: str, path: Path, suites: Iterable[str]) -> DataError:
    neighbours = {entry.name: str(entry) for entry in path.parent.glob("*")}
    choices = neighbours | {name: name for name in suites}
    if nearest := get_close_matches(path.name, choices, n=1):
        hint = f'Did you mean "{choices[nearest[0]]}"?'
    else:
        hint = "A Hub data set is written hf:org/name; `rewardaudit list suites` names the suites."
    return DataError(f'No file, folder or suite matches "{typed}". {hint}')
