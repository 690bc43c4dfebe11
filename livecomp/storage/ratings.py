"""The ratings of a style, stored with the rated melodies.

The file is an append-only log with one JSON object per line. Two running instances therefore
cannot overwrite each other's ratings, a reset can be undone, and an invalid line affects no other.
"""

import hashlib
import os
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

import msgspec

from livecomp.errors import UserError
from livecomp.filesystem import create_directory, lock_file, normalize_name, sanitize_file_name
from livecomp.melody.request import Rating
from livecomp.storage.models import get_style_name
from livecomp.storage.paths import get_data_directory
from livecomp.storage.rating_records import (
    RatingRecord,
    rating_from_record,
    record_from_rating,
    validate_rating_record,
)
from livecomp.storage.validation import validate_document

MAX_ACTIVE_RATINGS = 1000  # the newest are active
MAX_FILE_BYTES = 64 * 2**20
MAX_INVALID_LINES = 1000  # after this many, no earlier line is read
READ_BLOCK_BYTES = 2**16

_LogAction = Literal["rate", "reset", "undo"]


class _LogEntry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One line of the log. An `undo` entry has the `id` of the rating or reset that it cancels."""

    version: Literal[1]
    action: _LogAction
    id: str
    rating: RatingRecord | None = None

    def __post_init__(self) -> None:
        if (self.action == "rate") != (self.rating is not None):
            raise ValueError('`rating` must be given if and only if `action` is "rate"')
        if self.rating:
            validate_rating_record(self.rating)


class _DecodedEntry(NamedTuple):
    action: _LogAction
    id: str
    rating: Rating | None


def get_ratings_path(model_file: str | Path) -> Path:
    """Return the log of `model_file`. It is named after the style, so it survives retraining.

    If the name may not be unique (many external files are `model.npz`), a path hash is appended.
    """
    model_path = Path(model_file)
    normalized_stem = normalize_name(model_path.stem)
    name = sanitize_file_name(normalized_stem)
    if get_style_name(model_path) is None or name != normalized_stem:
        name += "-" + hashlib.sha256(os.fsencode(model_path.resolve())).hexdigest()[:8]
    return get_data_directory() / "ratings" / f"{name}.jsonl"


class RatingLog:
    """The ratings of one style model. A method that writes raises UserError if the write fails.

    The file is read from its end, and only as far back as the active ratings go.
    """

    def __init__(self, model_file: str | Path) -> None:
        self.path = get_ratings_path(model_file)
        self.ratings: tuple[Rating, ...] = ()  # those after the last reset, oldest first
        self.error: str | None = None  # a message about the unreadable file or an invalid line
        self._own_ids: set[str] = set()  # of the entries that this instance wrote
        self._decode_line = lru_cache(2 * MAX_ACTIVE_RATINGS)(_decode_line)
        self.read_new_entries()

    def add_rating(self, rating: Rating) -> None:
        self._append_entry("rate", record=record_from_rating(rating))

    def reset_ratings(self) -> None:
        """Deactivate all ratings so far. `undo_last` reactivates them."""
        self.read_new_entries()
        if self.ratings:
            self._append_entry("reset")

    def undo_last(self) -> Literal["rating", "reset"] | None:
        """Undo this instance's last entry, or else the file's last. Return its type, or None."""
        entries = list(islice(self._iter_entries_backward(), MAX_ACTIVE_RATINGS))
        candidates = [entry for entry in entries if entry.id in self._own_ids] or entries
        if not candidates:
            return None
        self._append_entry("undo", candidates[0].id)
        return "rating" if candidates[0].rating else "reset"

    def read_new_entries(self) -> None:
        """Update `ratings` with the lines appended by any instance. A failure sets `error`."""
        self.error = None
        newest_first = []
        for entry in islice(self._iter_entries_backward(), MAX_ACTIVE_RATINGS):
            if entry.rating is None:
                break
            newest_first.append(entry.rating)
        self.ratings = tuple(reversed(newest_first))

    def _iter_entries_backward(self) -> Iterator[_DecodedEntry]:
        """Yield the ratings and resets that have not been undone."""
        skipped_ids: set[str] = set()
        invalid_count = 0
        try:
            if self.path.stat().st_size > MAX_FILE_BYTES:
                self.error = f"{self.path} is over {MAX_FILE_BYTES // 2**20} MB. Move it away."
                return
            with self.path.open("rb") as file:
                for offset, line in _iter_lines_backward(file):
                    try:
                        entry = self._decode_line(line)
                    except (ValueError, RecursionError) as error:
                        self.error = self.error or self._describe_line(file, offset, error)
                        if (invalid_count := invalid_count + 1) == MAX_INVALID_LINES:
                            return
                        continue
                    if entry and entry.id not in skipped_ids:
                        skipped_ids.add(entry.id)
                        if entry.action != "undo":
                            yield entry
        except FileNotFoundError:
            pass
        except OSError as error:
            self.error = f"Cannot read the ratings in {self.path}: {error.strerror}."

    def _describe_line(self, file: BinaryIO, offset: int, error: Exception) -> str:
        file.seek(0)
        line_number = file.read(offset).count(b"\n") + 1
        return (
            f"{self.path}, line {line_number}: {str(error).rstrip('.')}. Fix or remove that line."
        )

    def _append_entry(
        self, action: _LogAction, entry_id: str | None = None, record: RatingRecord | None = None
    ) -> None:
        try:
            entry = _LogEntry(1, action, entry_id or os.urandom(8).hex(), record)
            line = msgspec.json.encode(entry) + b"\n"
            _decode_entry(line)  # msgspec checks types and bounds only when it decodes
        except ValueError as error:
            raise UserError(f"Cannot save that rating: {error}") from error
        create_directory(self.path.parent)
        try:
            # On Windows an append is a seek and a write, so two of them can overlap.
            with lock_file(self.path), self.path.open("a+b") as file:
                size_bytes = file.tell()
                if size_bytes + len(line) >= MAX_FILE_BYTES:
                    raise UserError(f"{self.path} is full. Move it away to start a new file.")
                file.seek(max(size_bytes - 1, 0))
                if file.read(1) not in (b"", b"\n"):  # a crash or a full disk truncated a line
                    line = b"\n" + line
                file.write(line)
        except OSError as error:
            raise UserError(f"Cannot write {self.path}: {error.strerror}.") from error
        self._own_ids.add(entry.id)
        self.read_new_entries()


def _iter_lines_backward(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yield the offset and the content of each line, from the last to the first."""
    block_end, partial_line = file.seek(0, os.SEEK_END), b""
    while block_end:
        # The block grows with a long line, so that the work stays linear.
        block_start = file.seek(max(0, block_end - max(READ_BLOCK_BYTES, len(partial_line))))
        content = file.read(block_end - block_start) + partial_line
        partial_line, *lines = content.split(b"\n")
        offset = block_start + len(content) + 1
        for line in reversed(lines):
            offset -= len(line) + 1
            yield offset, line
        block_end = block_start
    yield 0, partial_line


def _decode_line(line: bytes) -> _DecodedEntry | None:
    """Return None for a blank line. Raise ValueError for an invalid one."""
    if not (text := line.decode("utf-8-sig").strip()):
        return None
    entry = _decode_entry(text)
    record = entry.rating
    return _DecodedEntry(entry.action, entry.id, rating_from_record(record) if record else None)


def _decode_entry(line: str | bytes) -> _LogEntry:
    try:
        return msgspec.json.decode(line, type=_LogEntry)
    except msgspec.ValidationError:  # slower, but the error names the allowed keys and version
        return validate_document(msgspec.json.decode(line), _LogEntry)
