"""Writes the capture events of the current run to disk as they happen, in bounded space."""

import os
import sqlite3
from collections import deque
from collections.abc import Hashable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from livecomp.capture.journal_format import (
    JOURNAL_SUFFIX,
    JournalDatabase,
    JournalRow,
    JournalSlice,
    decode_events,
    encode_events,
    get_journal_directory,
)
from livecomp.capture.score_builder import (
    CHANNEL_BY_TRACK,
    RECORDED_CONTROLLERS,
    EventAccumulator,
    build_release_events,
    get_expression_key,
)
from livecomp.capture.take_files import format_current_time
from livecomp.engine.events import CaptureEvent
from livecomp.errors import UserError
from livecomp.midi_protocol import (
    ALL_NOTES_OFF,
    ALL_SOUND_OFF,
    CONTROL_CHANGE,
    MESSAGE_TYPE_MASK,
    NOTE_OFF,
    NOTE_ON,
    PEDAL_DOWN_THRESHOLD,
    PIANO_PEDALS,
    PITCH_BEND,
    RESET_CONTROLLERS,
)
from livecomp.timing.meter import MAX_BAR_TICKS, Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

MAX_JOURNAL_BYTES = 64 * 2**20  # above this, the oldest rows are deleted
MAX_UNWRITTEN_BYTES = 2 * 2**20  # buffered in memory while the disk is full
ROW_OVERHEAD_BYTES = 150  # of the Python objects of a buffered row
ROWS_PER_CHECKPOINT = 100
CONTROL_RESOLUTION_TICKS = TICKS_PER_QUARTER // 8  # of recorded controller and tempo changes
BEND_RESOLUTION_TICKS = TICKS_PER_QUARTER // 48  # coarser steps of pitch are audible
SLICE_MARGIN_BARS = 2  # read in addition, because trimming rounds to bar lines

_RESET_CONTROLLERS = (ALL_SOUND_OFF, RESET_CONTROLLERS, ALL_NOTES_OFF)


def downsample_events(events: Iterable[CaptureEvent]) -> list[CaptureEvent]:
    """Drop the events that are not recorded, and limit the rate of controllers and tempos."""
    event_by_key: dict[Hashable, CaptureEvent] = {}
    for index, event in enumerate(events):
        key = _get_downsampling_key(event, index)
        if key is not None:
            event_by_key.pop(key, None)  # so that the event takes its own position in the order
            event_by_key[key] = event
    return list(event_by_key.values())


def _get_downsampling_key(event: CaptureEvent, index: int) -> Hashable | None:
    """Of the events with one key only the last is kept. None drops the event.

    A pedal has one key for down and one for up, so that a quick pedal change survives.
    """
    time_step, payload = event.tick // CONTROL_RESOLUTION_TICKS, event.payload
    if isinstance(payload, float | int):
        return "tempo", time_step
    if isinstance(payload, Meter | str) or event.track == "Notation":
        return index
    if event.track not in CHANNEL_BY_TRACK:
        return None
    if expression_key := get_expression_key(payload):
        is_bend = expression_key[0] == PITCH_BEND
        time_step = event.tick // BEND_RESOLUTION_TICKS if is_bend else time_step
        return event.track, expression_key, time_step
    if len(payload) != 3:
        return None
    status, number, value = payload
    message_type = status & MESSAGE_TYPE_MASK
    if message_type in (NOTE_ON, NOTE_OFF):
        return index
    if message_type == CONTROL_CHANGE and number in RECORDED_CONTROLLERS:
        is_pedal_down = number in PIANO_PEDALS and value >= PEDAL_DOWN_THRESHOLD
        return event.track, number, time_step, is_pedal_down
    if message_type == CONTROL_CHANGE and number in _RESET_CONTROLLERS:
        return event.track, (status, number), time_step
    return None


def _estimate_row_bytes(row: JournalRow) -> int:
    return len(row.events) + len(row.checkpoint or b"") + ROW_OVERHEAD_BYTES


class Journal:
    """The journal of this run. Calls may block on the disk, and are not thread-safe.

    The file is created with the first event. Rows that cannot be written are buffered in memory.
    """

    def __init__(self) -> None:
        name = f"{format_current_time()}-{os.urandom(4).hex()}{JOURNAL_SUFFIX}"
        self.path: Path = get_journal_directory() / name
        self.note_count = 0
        self.is_complete = True  # False once a size limit has discarded events
        self._database: JournalDatabase | None = None
        self._accumulator = EventAccumulator(keep_history=False)
        self._unwritten_rows: deque[JournalRow] = deque()
        self._unwritten_bytes = 0
        self._row_count = 0
        self._max_tick = 0
        self._last_onset_tick = 0
        self._max_written_tick: int | None = None
        self._has_reported_error = False

    def write(self, events: Iterable[CaptureEvent]) -> str | None:
        """Append a batch. Never raises: return an error message on the first failed write."""
        if batch := downsample_events(events):
            self._buffer_batch(batch)
        try:
            self._write_buffered_rows()
        except (OSError, sqlite3.Error) as error:
            self._limit_buffer()
            if not self._has_reported_error:
                self._has_reported_error = True
                cause = error.strerror if isinstance(error, OSError) else error
                return (
                    f"Cannot write the capture journal in {self.path.parent}: {cause}. Playback "
                    "continues, with the latest events in memory. Free some disk space."
                )
        return None

    def read_slice(self, bar_count: int | None = None) -> JournalSlice:
        """Read the rows that hold the last `bar_count` bars, or all rows."""
        from_tick = None
        if bar_count is not None:
            from_tick = self._last_onset_tick - (bar_count + SLICE_MARGIN_BARS) * MAX_BAR_TICKS
        try:
            written_rows = self._database.read_rows(from_tick) if self._database else []
        except sqlite3.Error as error:
            raise UserError(f"Cannot read the capture journal {self.path}: {error}.") from error
        return JournalSlice([*written_rows, *self._unwritten_rows], bar_count)

    def close(self, take_status: Literal["kept", "unsaved", "failed"]) -> None:
        """Delete the file if the take was `kept` elsewhere. Otherwise the next run converts it:
        silently if it is `unsaved`, and as a recovered take if saving it `failed`."""
        if self._database:
            if take_status == "unsaved":
                with suppress(sqlite3.Error):
                    self._database.mark_clean_shutdown()
            self._database.close(delete_file=take_status == "kept")
            self._database = None

    def _buffer_batch(self, batch: list[CaptureEvent]) -> None:
        checkpoint = None
        if self._row_count % ROWS_PER_CHECKPOINT == 0:
            checkpoint = encode_events(self._accumulator.get_active_events())
        row = JournalRow(self._max_tick, checkpoint, encode_events(batch))
        self._unwritten_rows.append(row)
        self._unwritten_bytes += _estimate_row_bytes(row)
        self._row_count += 1
        for event in batch:
            self._accumulator.add_event(event)
            self._max_tick = max(self._max_tick, event.tick)
            match event.payload:
                case status, _, velocity if status & MESSAGE_TYPE_MASK == NOTE_ON and velocity:
                    self.note_count += 1
                    self._last_onset_tick = event.tick

    def _write_buffered_rows(self) -> None:
        rows = self._unwritten_rows
        if not rows:
            return
        database = self._database = self._database or JournalDatabase.create_file(self.path)
        while rows:
            database.append_row(rows[0])
            row = self._pop_buffered_row()
            self._max_written_tick = rows[0].tick if rows else self._max_tick
            if row.checkpoint:
                self._limit_file_size(database)

    def _pop_buffered_row(self) -> JournalRow:
        row = self._unwritten_rows.popleft()
        self._unwritten_bytes -= _estimate_row_bytes(row)
        return row

    def _limit_file_size(self, database: JournalDatabase) -> None:
        while database.measure_used_bytes() > MAX_JOURNAL_BYTES and database.delete_oldest_rows():
            self.is_complete = False

    def _limit_buffer(self) -> None:
        """Above MAX_UNWRITTEN_BYTES, discard the oldest buffered rows up to a checkpoint."""
        rows = self._unwritten_rows
        if self._unwritten_bytes <= MAX_UNWRITTEN_BYTES:
            return
        self.is_complete = False
        while rows and (self._unwritten_bytes > MAX_UNWRITTEN_BYTES or not rows[0].checkpoint):
            self._pop_buffered_row()
        if not rows:
            self._row_count = 0  # so that the next row has a checkpoint
        elif self._max_written_tick is not None:
            # Release the notes that sounded before the gap, then restore the state after it.
            row = self._pop_buffered_row()
            events = [
                *build_release_events(self._max_written_tick),
                *decode_events(row.checkpoint or b""),
                *decode_events(row.events),
            ]
            rows.appendleft(row._replace(events=encode_events(events)))
            self._unwritten_bytes += _estimate_row_bytes(rows[0])
