"""Atomic writes, output path checks, and sanitizing of file names and terminal text."""

import os
import re
import time
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from livecomp.errors import UserError

MAX_NAME_BYTES = 100
LOCK_TIMEOUT_S = 5.0

_STDERR_DESCRIPTOR = 2
_PERMISSION_BITS, _WRITE_PERMISSION_BITS = 0o777, 0o222
_WINDOWS_DEVICE_PATTERN = re.compile(r"^(con|prn|aux|nul|(com|lpt)\d) *(?=\.|$)", re.IGNORECASE)


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Replace `path` with `content` in one step, or raise UserError and leave it unchanged.

    An existing file keeps its permissions. If `path` is a symbolic link, its target is replaced.
    """
    check_replaceable(path)
    target_path = Path(os.path.realpath(path))
    temporary_path = target_path.with_name(f".livecomp-{os.urandom(6).hex()}.part")
    try:
        try:
            with temporary_path.open("xb") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
                file.flush()
                os.fsync(file.fileno())
            with suppress(OSError):  # the target is new, or the file system has no permissions
                temporary_path.chmod(target_path.stat().st_mode & _PERMISSION_BITS)
            temporary_path.replace(target_path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror}. "
            "Choose a directory that exists and has free space."
        ) from error


def back_up_file(path: Path, new_content: bytes) -> Path | None:
    """Copy `path` to `replaced/` with a timestamp, unless it is missing or holds `new_content`."""
    try:
        old_content = path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Use another name.") from error
    if old_content in (new_content, b""):
        return None
    backup_directory = path.parent / "replaced"
    create_directory(backup_directory)
    stems = iter_numbered_names(f"{path.stem}-{time.strftime('%Y%m%d-%H%M%S')}")
    candidates = (backup_directory / (stem + path.suffix) for stem in stems)
    backup_path = next(candidate for candidate in candidates if not candidate.exists())
    write_atomically(backup_path, old_content)
    return backup_path


def check_output_path(path: Path) -> None:
    """Raise UserError, before any work is done, if `write_atomically(path, ...)` would fail."""
    check_replaceable(path)
    check_parent_directory(path)


def check_replaceable(path: Path) -> None:
    """Raise UserError if `path` is a special or read-only file, which a rename would destroy."""
    if not os.path.exists(path):
        return
    if not os.path.isfile(path):
        raise UserError(f"Cannot write {path}: it is not a regular file. Choose another name.")
    if not os.stat(path).st_mode & _WRITE_PERMISSION_BITS:
        raise UserError(f"Cannot write {path}: it is read-only. Choose another name.")


def check_parent_directory(path: Path) -> None:
    """Raise UserError unless the directory that will contain `path` exists and is writable."""
    directory = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(directory):
        raise UserError(
            f"Cannot write {path}: there is no directory {path.parent}. "
            "Create it, or choose a directory that exists."
        )
    if not os.access(directory, os.W_OK):
        raise UserError(f"Cannot write {path}: its directory is read-only. Choose another one.")


def is_same_file(first: str | Path, second: str | Path) -> bool:
    """Return whether both paths exist and refer to one file. A leading `~` is expanded."""
    first, second = os.path.expanduser(first), os.path.expanduser(second)
    return os.path.exists(first) and os.path.exists(second) and os.path.samefile(first, second)


def create_directory(directory: Path) -> None:
    """Create one of the user's data or configuration directories, with its parents, if missing."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot create the directory {directory}: {error.strerror}. "
            "Free some space there, or set LIVECOMP_HOME to another directory."
        ) from error


@contextmanager
def lock_file(path: Path) -> Iterator[None]:
    """Exclude other processes that lock `path`, for a read-modify-write or an append.

    The lock is on a hidden file beside `path`, and ends with the process that holds it.
    """
    from filelock import FileLock, Timeout  # slow to import

    lock = FileLock(path.with_name(f".{path.name}.lock"), LOCK_TIMEOUT_S)
    try:
        lock.acquire()
    except Timeout as error:
        raise UserError(f"Cannot write {path}: another livecomp is using it. Try again.") from error
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def suppress_stderr() -> Iterator[None]:
    """Discard output to the standard error descriptor, including that of C libraries."""
    saved_descriptor = os.dup(_STDERR_DESCRIPTOR)
    with open(os.devnull, "wb") as null_device:
        os.dup2(null_device.fileno(), _STDERR_DESCRIPTOR)
    try:
        yield
    finally:
        os.dup2(saved_descriptor, _STDERR_DESCRIPTOR)
        os.close(saved_descriptor)


def replace_control_characters(text: str) -> str:
    """Return `text` with a space for each unprintable character, so that it is safe to print."""
    return "".join(character if character.isprintable() else " " for character in text)


def collapse_whitespace(text: str) -> str:
    """Return `text` as one printable line with single spaces."""
    return " ".join(replace_control_characters(text).split())


def normalize_name(name: str) -> str:
    """Return the comparison key of `name`. File systems differ in case and Unicode handling."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def sanitize_file_name(name: str) -> str:
    """Return `name` as a single path component that is valid on every system. It may be empty."""
    name = replace_control_characters(unicodedata.normalize("NFC", name))
    name = re.sub(r'[<>:"/\\|?*]+', "-", name).lstrip(" .-")
    name = name.encode()[:MAX_NAME_BYTES].decode(errors="ignore").rstrip(" .-")
    return _WINDOWS_DEVICE_PATTERN.sub(r"\1_", name)


def iter_numbered_names(name: str) -> Iterator[str]:
    """Yield `name`, `name-2`, `name-3` and so on."""
    yield name
    yield from (f"{name}-{number}" for number in count(2))
