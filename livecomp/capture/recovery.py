"""Converts the journals of earlier runs to MIDI files."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from livecomp.capture.journal_format import (
    EMPTY_VERSION,
    JOURNAL_SUFFIX,
    JOURNAL_VERSION,
    JournalDatabase,
    JournalSlice,
    get_journal_directory,
)
from livecomp.capture.take_files import save_take, save_unsaved_take, write_recording
from livecomp.errors import UserError
from livecomp.theory.score import Score

MAX_EMPTY_JOURNAL_AGE_S = 3600  # a newer empty journal may be one that another run is creating
DYING_PROCESS_LOCK_TIMEOUT_S = 1.0


class RecoveredTake(NamedTuple):
    """The take in the journal of a run that has ended."""

    start_timestamp: str  # as in the file name
    has_crashed: bool
    score: Score
    is_damaged: bool  # some rows could not be read


def list_journal_files() -> list[Path]:
    try:
        return sorted(get_journal_directory().glob("*" + JOURNAL_SUFFIX))
    except OSError:
        return []


def recover_takes(notify: Callable[[str], None]) -> None:
    """Save the take of each abandoned journal. A journal is deleted only once its take is saved."""
    for journal_path in list_journal_files():
        try:
            with claim_journal(journal_path) as take:
                if take is None or not take.score.parts:
                    continue
                if take.has_crashed:
                    path = save_take(f"recovered-{take.start_timestamp}", take.score)
                    omission = ", without a damaged part" if take.is_damaged else ""
                    notify(f"Recovered the take of an interrupted run{omission}: {path}")
                else:
                    save_unsaved_take(take.start_timestamp, take.score)
        except UserError as error:
            notify(str(error))


def recover_recording(journal_path: Path, record_path: Path) -> None:
    """Write the `--record` file of a process that has just died.

    Never raises UserError: on a failure the journal remains for the next start.
    """
    with suppress(UserError), claim_journal(journal_path, DYING_PROCESS_LOCK_TIMEOUT_S) as take:
        if take:
            write_recording(record_path, take.score, notify=lambda _: None)


@contextmanager
def claim_journal(path: Path, lock_timeout_s: float = 0.0) -> Iterator[RecoveredTake | None]:
    """Yield the journal's take, or None if the journal is in use or empty.

    The journal is locked during the block and deleted after it, unless the block raises. A journal
    with no readable row raises UserError and is not deleted.
    """
    try:
        age_s = time.time() - path.stat().st_mtime
        database = JournalDatabase(path, lock_timeout_s)
    except (OSError, sqlite3.Error):  # another run has just recovered and deleted it
        yield None
        return
    delete_file = False
    try:
        try:
            version = database.read_version() if database.acquire_lock() else None
            take = _read_take(database, path) if version == JOURNAL_VERSION else None
        except sqlite3.Error as error:
            raise UserError(
                f"The capture journal {path} cannot be read: {error}. Move or delete it."
            ) from error
        if version not in (None, EMPTY_VERSION, JOURNAL_VERSION):
            raise UserError(
                f"The capture journal {path} has version {version}, but this livecomp reads "
                f"version {JOURNAL_VERSION}. Upgrade livecomp."
            )
        yield take
        is_stale = version == EMPTY_VERSION and age_s > MAX_EMPTY_JOURNAL_AGE_S
        delete_file = take is not None or is_stale
    finally:
        database.close(delete_file)


def _read_take(database: JournalDatabase, path: Path) -> RecoveredTake:
    rows, is_damaged = database.salvage_rows()
    if is_damaged and not rows:
        raise sqlite3.DatabaseError("every row is damaged")
    return RecoveredTake(
        start_timestamp=path.stem.rpartition("-")[0],
        has_crashed=is_damaged or not database.has_clean_shutdown(),
        score=JournalSlice(rows, bar_count=None).decode_score(),
        is_damaged=is_damaged,
    )
