"""Records a live session: keeps the journal up to date and saves takes on request."""

import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from livecomp.capture.journal import Journal
from livecomp.capture.recovery import recover_takes
from livecomp.capture.score_builder import MIN_UNRELEASED_NOTE_TICKS, build_release_events
from livecomp.capture.take_files import (
    format_current_time,
    save_take,
    save_unsaved_take,
    write_recording,
)
from livecomp.engine.events import CaptureEvent
from livecomp.errors import UserError
from livecomp.filesystem import check_parent_directory
from livecomp.timing.meter import COMMON_TIME, Meter, MeterMap

FLUSH_INTERVAL_S = 0.25
SAVED_BAR_COUNT = 8
INPUT_TRACKS = ("Keys", "Pads")
MAX_NOTES_SAVED_ON_EXIT = 10_000  # a longer unsaved take is left to the next start, to exit quickly
MAX_QUEUED_EVENTS = 100_000  # bounds memory if the disk hangs


def check_record_path(path: Path) -> None:
    """Raise UserError, before the session starts, if `path` cannot hold a recording."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise UserError(f"Cannot write {path}: it is not a file. Give a name such as take.mid.")
    check_parent_directory(path)


class Recorder:
    """Journals capture events on one background thread and saves takes on another.

    Only `close` blocks, and only the constructor raises (UserError, for a bad `record_path`). Both
    threads report to the user through `notify`. The journals of earlier runs are recovered at
    once. Saving holds the GIL for a while, so this class must not run in the engine process.
    """

    def __init__(self, notify: Callable[[str], None], record_path: Path | None = None) -> None:
        if record_path:
            check_record_path(record_path)
        self._notify = notify
        self._record_path = record_path
        self._journal = Journal()
        self._journal_lock = threading.Lock()
        self._queued_events: deque[CaptureEvent] = deque(maxlen=MAX_QUEUED_EVENTS)
        self._tick_offset = 0  # from the current engine's capture ticks to the journal's
        self._max_tick = 0
        self._last_meter_change = 0, COMMON_TIME
        self._saved_note_count = 0
        self._has_input = False
        self._pending_saves: set[tuple[int | None, str]] = set()  # arguments of `_save_slice`
        self._closing = threading.Event()
        self._save_executor = ThreadPoolExecutor(1, "takes")
        self._save_executor.submit(recover_takes, notify)
        self._flush_thread = threading.Thread(
            target=self._flush_periodically, name="capture", daemon=True
        )
        self._flush_thread.start()

    @property
    def journal_path(self) -> Path:
        return self._journal.path

    def add_event(self, event: CaptureEvent) -> None:
        tick = event.tick + self._tick_offset
        self._max_tick = max(self._max_tick, tick)
        if isinstance(event.payload, Meter):
            self._last_meter_change = tick, event.payload
        self._has_input = self._has_input or event.track in INPUT_TRACKS
        self._queued_events.append(event._replace(tick=tick))

    def handle_engine_restart(self) -> None:
        """Release the old engine's notes, and map the new engine's tick 0 to the next bar line."""
        self._max_tick += MIN_UNRELEASED_NOTE_TICKS  # or the last notes would have no length
        self._queued_events += build_release_events(self._max_tick)
        self._tick_offset = MeterMap([self._last_meter_change]).round_up_to_bar_line(self._max_tick)

    def save_last_bars(self) -> None:
        self._request_save(SAVED_BAR_COUNT)

    def save_whole_take(self) -> None:
        self._request_save(None)

    def save_lead_sheet(self) -> None:
        self._request_save(None, ".musicxml")

    def close(self, is_demo: bool = False) -> str | None:
        """Finish the requested saves, then write `record_path` or keep the unsaved take.

        With `is_demo`, an unsaved take is kept only if the performer played in it. Return an error
        message if the take could not be written where it belongs.
        """
        if self._closing.is_set():
            return None
        self._closing.set()
        self._flush_thread.join()
        self._save_executor.shutdown()
        self._flush_events()
        journal = self._journal
        has_new_notes = journal.note_count > self._saved_note_count
        is_unsaved = not self._record_path and has_new_notes and (self._has_input or not is_demo)
        is_deferred = is_unsaved and journal.note_count > MAX_NOTES_SAVED_ON_EXIT
        error_message = None
        try:
            if self._record_path:
                error_message = self._write_recording(self._record_path)
            elif is_unsaved and not is_deferred:
                save_unsaved_take(format_current_time(), journal.read_slice().decode_score())
        except UserError as error:
            has_journal = os.path.exists(journal.path)
            journal.close("failed")
            if has_journal:
                return f"{error} The next start will recover what reached the disk."
            return f"{error} The take is lost."
        journal.close("unsaved" if is_deferred else "kept")
        return error_message

    def _write_recording(self, record_path: Path) -> str | None:
        score = self._journal.read_slice().decode_score()
        path = write_recording(record_path, score, self._notify)
        if path:
            self._notify(self._format_saved_message(path))
        if path not in (None, record_path):
            return f"{record_path} was not written. The take is in {path}."
        return None

    def _flush_periodically(self) -> None:
        while not self._closing.wait(FLUSH_INTERVAL_S):
            self._flush_events()

    def _flush_events(self) -> None:
        with self._journal_lock:
            events = [self._queued_events.popleft() for _ in range(len(self._queued_events))]
            error_message = self._journal.write(events)
        if error_message:
            self._notify(error_message)

    def _request_save(self, bar_count: int | None, suffix: str = ".mid") -> None:
        # Equal requests are merged, so that an auto-repeating key queues only one.
        if (bar_count, suffix) not in self._pending_saves and not self._closing.is_set():
            self._pending_saves.add((bar_count, suffix))
            self._save_executor.submit(self._save_slice, bar_count, suffix)

    def _save_slice(self, bar_count: int | None, suffix: str) -> None:
        """Save the last `bar_count` bars, or with None the whole take."""
        self._pending_saves.discard((bar_count, suffix))
        self._flush_events()
        try:
            with self._journal_lock:
                journal_slice = self._journal.read_slice(bar_count)
                note_count = self._journal.note_count
            score = journal_slice.decode_score()
            if not score.parts:
                self._notify("Nothing has been played yet, so there is nothing to save.")
                return
            prefix = "take" if bar_count is None else "bars"
            path = save_take(f"{prefix}-{format_current_time()}", score, suffix)
        except UserError as error:
            self._notify(str(error))
            return
        if suffix != ".mid":  # a lead sheet omits the performance, so the take is still unsaved
            self._notify(f"Saved the lead sheet as {path}")
        elif bar_count is None:
            self._saved_note_count = note_count
            self._notify(self._format_saved_message(path))
        else:
            self._notify(f"Saved the last bars as {path}")

    def _format_saved_message(self, path: Path) -> str:
        if self._journal.is_complete:
            return f"Saved the take as {path}"
        return f"Saved the take, without a part that exceeded the available space, as {path}"
