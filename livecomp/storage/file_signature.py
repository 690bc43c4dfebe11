"""Detecting that a file has changed, without reading it."""

import os
from pathlib import Path
from typing import NamedTuple


class FileSignature(NamedTuple):
    """File metadata that changes when the file is edited or replaced."""

    modified_ns: int
    size_bytes: int
    inode: int


def read_file_signature(path: str | Path) -> FileSignature | None:
    """Return the signature of `path`, or None if it is missing or inaccessible."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return FileSignature(status.st_mtime_ns, status.st_size, status.st_ino)
