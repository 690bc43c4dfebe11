"""The journal's file format: an SQLite database with one row for each batch of capture events.

After a crash, SQLite leaves each row either complete or absent. The operating system releases its
exclusive lock when a process dies, which distinguishes an abandoned journal from one in use.

Every string in `_SCHEMA` and `StoredTag` is part of the format.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from livecomp.capture.score_builder import CHANNEL_BY_TRACK, build_score
from livecomp.capture.trimming import trim_take
from livecomp.engine.events import CaptureEvent
from livecomp.midi_protocol import CHANNEL_MASK, CHANNEL_PRESSURE, MAX_DATA_VALUE, MESSAGE_TYPE_MASK
from livecomp.storage.paths import get_data_directory
from livecomp.theory.score import Score
from livecomp.timing.meter import Meter

JOURNAL_VERSION = 1
EMPTY_VERSION = 0  # SQLite's default: the journal is being created, or is about to be deleted
JOURNAL_SUFFIX = ".journal"
MIN_FILE_BPM, MAX_FILE_BPM = 4, 10_000  # the tempos that a MIDI file can represent

# A MIDI message is tagged with the name of its track.
StoredTag = Literal[
    "Lead", "Chords", "Soprano", "Alto", "Tenor", "Keys", "Pads", "Click", "Clock",
    "Tempo", "Meter", "Marker", "Notation", "Bass", "Drums",
]  # fmt: skip
_StoredEvent = tuple[int, StoredTag, tuple[int, ...] | float | str]  # tick, tag, payload
_DECODER = msgspec.msgpack.Decoder(list[_StoredEvent])

_SCHEMA = f"""
BEGIN EXCLUSIVE;
CREATE TABLE batches (id INTEGER PRIMARY KEY, tick INTEGER, in_force BLOB, events BLOB);
CREATE INDEX entry_points ON batches (tick) WHERE in_force IS NOT NULL;
CREATE TABLE facts (name TEXT PRIMARY KEY);
PRAGMA user_version = {JOURNAL_VERSION};
COMMIT;
"""


class JournalRow(NamedTuple):
    """One batch of encoded events. A row with a `checkpoint` can be read without earlier rows."""

    tick: int  # the highest tick of all earlier rows
    checkpoint: bytes | None  # the events that are active before this batch: column `in_force`
    events: bytes


class JournalSlice(NamedTuple):
    """Rows read from a journal. Decoding them is slow, and needs no access to the journal."""

    rows: Sequence[JournalRow]
    bar_count: int | None  # None for the whole take

    def decode_score(self) -> Score:
        """Return the take, shifted so that it starts with a bar line at tick 0."""
        batches = [row.checkpoint for row in self.rows[:1] if row.checkpoint]
        batches += [row.events for row in self.rows]
        events = (event for batch in batches for event in decode_events(batch))
        return trim_take(build_score(events), self.bar_count)


def get_journal_directory() -> Path:
    return get_data_directory() / "capture"


def encode_events(events: Iterable[CaptureEvent]) -> bytes:
    return msgspec.msgpack.encode([_to_stored_event(event) for event in events])


def _to_stored_event(event: CaptureEvent) -> _StoredEvent:
    tick, payload = int(event.tick), event.payload
    if isinstance(payload, Meter):
        return tick, "Meter", (payload.numerator, payload.denominator)
    if isinstance(payload, tuple):
        return tick, event.track or "Keys", tuple(map(int, payload))
    if isinstance(payload, str):
        return tick, event.track or "Marker", payload
    return tick, "Tempo", float(payload)


def decode_events(content: bytes) -> Iterator[CaptureEvent]:
    """Yield the events in `content`, skipping any that a MIDI file could not represent."""
    for tick, tag, payload in _DECODER.decode(content):
        match tag, payload:
            case "Meter", (int(numerator), int(denominator)):
                if (meter := Meter(numerator, denominator)).is_playable:
                    yield CaptureEvent(tick, None, meter)
            case ("Tempo", float(bpm)) if MIN_FILE_BPM <= bpm <= MAX_FILE_BPM:
                yield CaptureEvent(tick, None, bpm)
            case "Marker", str(text):
                yield CaptureEvent(tick, None, text)
            case "Notation", (str() | (int(), int())):
                yield CaptureEvent(tick, tag, payload)
            case _, (int(status), int(number), int(value)) if tag in CHANNEL_BY_TRACK:
                message = status, number & MAX_DATA_VALUE, value & MAX_DATA_VALUE
                if status & MESSAGE_TYPE_MASK != CHANNEL_PRESSURE and 0 <= status <= 0xFF:
                    yield CaptureEvent(tick, tag, message)
            case _, (int(status), int(value)) if tag in CHANNEL_BY_TRACK:
                if status & ~CHANNEL_MASK == CHANNEL_PRESSURE:
                    yield CaptureEvent(tick, tag, (status, value & MAX_DATA_VALUE))


def _is_decodable(row: JournalRow) -> bool:
    try:
        _DECODER.decode(row.events)
        if row.checkpoint:
            _DECODER.decode(row.checkpoint)
    except (ValueError, TypeError):  # msgspec's errors are ValueErrors
        return False
    return True


class JournalDatabase:
    """A connection to a journal file that holds its exclusive lock from first use until `close`.

    Every method but `close` may raise `sqlite3.Error`.
    """

    def __init__(self, path: Path, lock_timeout_s: float) -> None:
        self._path = path
        self._connection = sqlite3.connect(
            path, lock_timeout_s, isolation_level=None, check_same_thread=False
        )
        self._connection.execute("PRAGMA locking_mode = EXCLUSIVE")

    @classmethod
    def create_file(cls, path: Path) -> "JournalDatabase":
        path.parent.mkdir(parents=True, exist_ok=True)
        database = cls(path, lock_timeout_s=1)
        try:
            database._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = 64;"
                "PRAGMA wal_autocheckpoint = 128;" + _SCHEMA
            )
        except sqlite3.Error:
            database.close(delete_file=True)
            raise
        return database

    def acquire_lock(self) -> bool:
        """Lock an existing journal. Return False if another connection holds the lock."""
        try:
            self._connection.executescript("BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:  # the primary result code
                return False
            raise
        return True

    def read_version(self) -> int:
        return self._connection.execute("PRAGMA user_version").fetchone()[0]

    def append_row(self, row: JournalRow) -> None:
        self._connection.execute("INSERT INTO batches VALUES (NULL, ?, ?, ?)", row)

    def read_rows(self, from_tick: int | None = None) -> list[JournalRow]:
        """Return the rows from the last checkpoint at or before `from_tick`, or else all rows."""
        query = """SELECT tick, in_force, events FROM batches WHERE id >= coalesce((SELECT id
            FROM batches WHERE in_force IS NOT NULL AND tick <= ? ORDER BY tick DESC LIMIT 1), 0)
            ORDER BY id"""
        return [JournalRow(*row) for row in self._connection.execute(query, (from_tick,))]

    def salvage_rows(self) -> tuple[list[JournalRow], bool]:
        """Return the rows that can be read and decoded, and whether any other was damaged."""
        rows, is_damaged, last_id = [], False, 0
        # One row per query: a cursor reads ahead, and would lose the row before a damaged page.
        query = "SELECT id, tick, in_force, events FROM batches WHERE id > ? ORDER BY id LIMIT 1"
        try:
            while record := self._connection.execute(query, (last_id,)).fetchone():
                last_id, *columns = record
                if _is_decodable(row := JournalRow(*columns)):
                    rows.append(row)
                else:
                    is_damaged = True
        except sqlite3.DatabaseError:
            if not rows:
                raise
            is_damaged = True
        return rows, is_damaged

    def measure_used_bytes(self) -> int:
        query = """SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        return self._connection.execute(query).fetchone()[0]

    def delete_oldest_rows(self) -> bool:
        """Delete the rows before the second checkpoint. Return False if there is none."""
        statement = """DELETE FROM batches WHERE id <
            (SELECT id FROM batches WHERE in_force IS NOT NULL ORDER BY id LIMIT 1 OFFSET 1)"""
        return bool(self._connection.execute(statement).rowcount)

    def mark_clean_shutdown(self) -> None:
        self._connection.execute("INSERT INTO facts VALUES ('closed')")

    def has_clean_shutdown(self) -> bool:
        query = "SELECT 1 FROM facts WHERE name = 'closed'"
        return bool(self._connection.execute(query).fetchone())

    def close(self, delete_file: bool) -> None:
        if delete_file:
            # Windows cannot delete an open file, so mark it as empty while the lock is held.
            with suppress(sqlite3.Error):
                self._connection.execute(f"PRAGMA user_version = {EMPTY_VERSION}")
        self._connection.close()
        if delete_file:
            for path in (self._path, Path(f"{self._path}-wal")):
                with suppress(OSError):
                    path.unlink()
