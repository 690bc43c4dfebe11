"""The state that a session publishes to its user interface."""

import threading
from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from livecomp.config.preset import PresetEntry
from livecomp.engine.melody.kept_phrase import KeptPhrase
from livecomp.engine.snapshot import Snapshot

MAX_NOTIFICATIONS = 20

SynthMode = Literal["auto", "on", "off"]  # with "auto" it runs unless an output port is selected
SynthState = Literal["on", "muted", "off"]


class SessionStatus(Struct, frozen=True):
    """Everything that the user interface displays, as one immutable value."""

    snapshot: Snapshot = Snapshot()
    is_ready: bool = False  # the ports are open and the engine is running
    preset_entries: tuple[PresetEntry, ...] = ()
    available_inputs: tuple[str, ...] = ()
    available_outputs: tuple[str, ...] = ()
    open_inputs: tuple[str, ...] = ()
    open_output: str | None = None
    synth_state: SynthState = "off"
    device_errors: tuple[str, ...] = ()  # such as a missing sound card; each says how to fix it
    notifications: tuple[tuple[int, str], ...] = ()  # the latest (id, text); ids increase from 1
    kept_phrases: tuple[KeptPhrase, ...] = ()  # newest first
    rating_count: int = 0  # of the active style
    is_first_run: bool = False
    is_finished: bool = False  # the session has ended, and the user interface should exit


class StatusStore:
    """Holds the current `SessionStatus`. Thread-safe.

    `on_change` is called after each change, on the thread that made it and outside the lock.
    """

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.status = SessionStatus()
        self.last_notification_id = 0
        self._on_change = on_change
        self._lock = threading.Lock()

    def update_fields(self, **fields: Any) -> None:
        with self._lock:
            previous = self.status
            self.status = status = replace(previous, **fields)
        if status != previous:
            self._on_change()

    def add_notification(self, text: str) -> None:
        with self._lock:
            self.last_notification_id += 1
            notifications = (*self.status.notifications, (self.last_notification_id, text))
            self.status = replace(self.status, notifications=notifications[-MAX_NOTIFICATIONS:])
        self._on_change()
