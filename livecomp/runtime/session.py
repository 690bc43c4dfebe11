"""A live session in the main process: commands go in, and a `SessionStatus` comes out.

The session thread routes the engine's messages to the status, the recorder and storage, and
restarts a failed engine. Playback continues even if that thread or the UI stalls.
"""

import math
import os
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable

from livecomp.capture.recorder import Recorder
from livecomp.engine.commands.base import Command
from livecomp.engine.commands.types import (
    ExportPhrase,
    RenamePhrase,
    ResetRatings,
    SaveLastBars,
    SaveLeadSheet,
    SaveTake,
    UndoRating,
)
from livecomp.engine.events import Notification, PhraseKept
from livecomp.engine.progression import DEMO_CHART_TEXT
from livecomp.engine.transport import TransportState
from livecomp.errors import UserError
from livecomp.midi.port_manager import PortManager
from livecomp.midi.ports import DRIVER_TIMEOUT_MESSAGE, DRIVER_TIMEOUT_S
from livecomp.runtime.engine_client import EngineClient
from livecomp.runtime.error_log import describe_child_exit, write_crash_log
from livecomp.runtime.idle_tasks import PeriodicTask
from livecomp.runtime.ipc.engine_messages import (
    CaptureMessage,
    DeviceStatus,
    EngineCheckpoint,
    EngineCrash,
    EngineToMain,
    Heartbeat,
    MidiDriverCall,
    PendingReleases,
    RecordingPaths,
    ShutdownComplete,
    ShutdownRequest,
    SnapshotUpdate,
    StartEngine,
    StorageRequest,
    TuneMemoryUpdate,
)
from livecomp.runtime.ipc.messages import GeneratorCrash, WorkerError
from livecomp.runtime.ipc.processes import ChildProcess, Process, ProcessLauncher
from livecomp.runtime.phrase_service import PhraseService
from livecomp.runtime.process_control import install_termination_handler
from livecomp.runtime.session_options import SessionOptions, build_engine_config
from livecomp.runtime.status import SessionStatus, StatusStore
from livecomp.runtime.storage_service import StorageService

POLL_INTERVAL_S = 0.1  # every wait is this short, because Windows handles Ctrl+C only in between
PRESET_POLL_INTERVAL_S = 0.75
SHUTDOWN_TIMEOUT_S = 6.0
UI_EXIT_TIMEOUT_S = 3.0
UNRESPONSIVE_TEXT = "The engine process stopped responding and was killed."


class Session:
    """Connects the engine process, storage, the recorder and the status.

    `send` and `status` are thread-safe and never block. `on_change` is called from other threads.
    `engine_process` is launched by the caller, early, so that it loads its code in parallel. The
    constructor raises UserError for a bad preset or record path.
    """

    def __init__(
        self,
        options: SessionOptions,
        engine_process: Process,
        launch_process: ProcessLauncher = ChildProcess,
        get_time_s: Callable[[], float] = time.monotonic,
        open_ports: Callable[[str | None], PortManager] = PortManager,
    ) -> None:
        self.on_change: Callable[[], None] | None = None
        self.error_message: str | None = None  # why the session ended by itself, or ended badly
        self.last_notification_id_before_shutdown = 0  # the UI may not have shown later ones
        self.is_shutting_down = False
        self._options = options
        self._get_time_s = get_time_s
        self._open_ports = open_ports
        self._has_engine_shut_down = False
        self._played_charts: set[str] = set()  # their texts; "" stands for live chords
        self._store = StatusStore(self._call_on_change)
        self._storage = StorageService(options.preset, self._store.add_notification)
        self._phrases = PhraseService(self._store.add_notification)
        self._recorder = Recorder(self._store.add_notification, options.record_path)
        self._engine = EngineClient(engine_process, launch_process)
        self._ui_storage_requests: deque[StorageRequest] = deque()
        self._preset_poll_task = PeriodicTask(self._poll_presets, PRESET_POLL_INTERVAL_S)
        self._driver_deadline_s = math.inf
        self._ready_or_finished = threading.Event()
        self._thread = threading.Thread(target=self.run, name="session", daemon=True)
        self._store.update_fields(
            preset_entries=self._storage.preset_entries, is_first_run=self._storage.is_first_run
        )
        self._start_engine()

    @property
    def status(self) -> SessionStatus:
        return self._store.status

    def send(self, command: Command) -> None:
        if isinstance(command, UndoRating | ResetRatings):  # these do not involve the engine
            self._ui_storage_requests.append(command)
        else:
            self._engine.send(command)

    def start_thread(self) -> None:
        self._thread.start()

    def wait_until_ready(self) -> None:
        """Raise UserError if the engine cannot start with the given options."""
        while not self._ready_or_finished.wait(POLL_INTERVAL_S):
            pass
        if self.error_message:
            raise UserError(self.error_message)

    def request_shutdown(self) -> None:
        """Make `run` shut down and return. Safe in a signal handler."""
        if not self.is_shutting_down:
            self.last_notification_id_before_shutdown = self._store.last_notification_id
            self.is_shutting_down = True

    def close(self) -> None:
        """Shut down, and wait until the notes are released and the take is written."""
        self.request_shutdown()
        while self._thread.is_alive():
            self._thread.join(POLL_INTERVAL_S)

    def run(self) -> None:
        """The body of the session thread."""
        try:
            while not self.is_shutting_down:
                self.run_iteration(POLL_INTERVAL_S)
        except Exception as error:
            details = write_crash_log(traceback.format_exc())
            self._fail_session(f"Internal error: {type(error).__name__}. {details}")
        finally:
            self._shut_down()

    def run_iteration(self, timeout_s: float) -> None:
        """Handle the messages that arrive within `timeout_s`, and do any periodic work."""
        self._handle_messages(timeout_s)
        if self._get_time_s() > self._driver_deadline_s:
            self._engine.stop_process()
            self._fail_session(DRIVER_TIMEOUT_MESSAGE)
        if not self.is_shutting_down:
            self._supervise_engine_process()
        if self.status.is_ready:
            self._preset_poll_task.run_if_due(self._get_time_s())

    def _call_on_change(self) -> None:
        if on_change := self.on_change:
            on_change()

    # Routing

    def _handle_messages(self, timeout_s: float) -> None:
        for message in self._engine.receive_messages(timeout_s):
            self._route_message(message)
        while self._ui_storage_requests:
            self._handle_storage_request(self._ui_storage_requests.popleft())

    def _route_message(self, message: EngineToMain) -> None:
        match message:
            case CaptureMessage():
                self._recorder.add_event(message.to_event())
            case SaveLastBars():
                self._recorder.save_last_bars()
            case SaveTake():
                self._recorder.save_whole_take()
            case SaveLeadSheet():
                self._recorder.save_lead_sheet()
            case PhraseKept() | RenamePhrase() | ExportPhrase():
                self._phrases.handle_request(message)
                self._publish_storage_state()
            case SnapshotUpdate(snapshot):
                self._store.update_fields(snapshot=snapshot)
            case Notification(text):
                self._store.add_notification(text)
            case MidiDriverCall(is_running):
                timeout_s = DRIVER_TIMEOUT_S if is_running else math.inf
                self._driver_deadline_s = self._get_time_s() + timeout_s
            case Heartbeat() | PendingReleases() | TuneMemoryUpdate():
                self._engine.record_state(message)
            case DeviceStatus():
                self._engine.record_state(message)
                self._publish_device_status(message)
            case EngineCheckpoint():
                self._persist_changes(self._engine.checkpoint, message)
                if message.resume_state.transport_state is TransportState.PLAYING:
                    self._played_charts.add(message.resume_state.chords.progression.text)
                self._engine.record_state(message)
            case GeneratorCrash(traceback_text):
                details = write_crash_log(traceback_text)
                self._store.add_notification(f"Internal error in the phrase generator. {details}")
            case EngineCrash(traceback_text):
                details = write_crash_log(traceback_text)
                self._restart_engine(f"Internal error in the engine. {details}")
            case WorkerError(text):
                self._fail_session(text)
            case ShutdownComplete():
                self._has_engine_shut_down = True
                self.request_shutdown()
            case _:
                self._handle_storage_request(message)

    def _publish_device_status(self, status: DeviceStatus) -> None:
        ports = status.ports
        self._store.update_fields(
            is_ready=True,
            available_inputs=ports.inputs,
            available_outputs=ports.outputs,
            open_inputs=ports.open_inputs,
            open_output=ports.open_output,
            synth_state=status.synth_state,
            device_errors=tuple(filter(None, (ports.error_message, status.synth_error))),
        )
        self._ready_or_finished.set()

    # Storage

    def _handle_storage_request(self, request: StorageRequest) -> None:
        self._engine.send(*self._storage.handle_request(request))
        self._publish_storage_state()

    def _poll_presets(self, _now_s: float) -> None:
        self._engine.send(*self._storage.poll_presets())
        self._phrases.poll_phrases()
        self._publish_storage_state()

    def _persist_changes(
        self, previous: EngineCheckpoint | None, current: EngineCheckpoint
    ) -> None:
        storage, preset_name = self._storage, current.resume_state.preset_name
        should_store = not self._options.is_headless
        if previous and should_store:
            storage.save_changed_settings(previous.device_settings, current.device_settings)
        if preset_name != storage.active_entry.name:
            storage.set_active_preset(preset_name)
            if should_store:
                storage.save_preset_name(preset_name)
        self._publish_storage_state()

    def _publish_storage_state(self) -> None:
        self._store.update_fields(
            preset_entries=self._storage.preset_entries,
            rating_count=self._storage.rating_count,
            kept_phrases=self._phrases.phrases,
        )

    # Life cycle

    def _start_engine(self) -> None:
        self._driver_deadline_s = math.inf
        options, recording_paths = self._options, None
        if options.record_path:
            recording_paths = RecordingPaths(self._recorder.journal_path, options.record_path)
        request = StartEngine(
            build_engine_config(options, self._storage),
            api=options.api,
            synth_mode=options.synth_mode,
            required_ports=tuple(options.device_overrides),
            has_ui=not options.is_headless,
            recording_paths=recording_paths,
        )
        self._engine.start_engine(request, self._get_time_s())

    def _supervise_engine_process(self) -> None:
        engine = self._engine
        if not engine.is_connected:
            cause = describe_child_exit("engine", engine.stop_process())
        elif not engine.check_heartbeat(self._get_time_s()):
            engine.kill_process()
            cause = UNRESPONSIVE_TEXT
        else:
            return
        self._restart_engine(cause, _format_reconnection_hint(engine.unrestorable_directions))

    def _restart_engine(self, cause: str, hint: str = "") -> None:
        if self.is_shutting_down:
            return
        if not self._engine.schedule_restart(self._get_time_s()):
            self._fail_session(f"{cause} That keeps happening, so livecomp stopped.")
            return
        self._store.add_notification(f"{cause} It has been restarted.{hint}")
        if self._engine.checkpoint:
            self._recorder.handle_engine_restart()
        self._start_engine()

    def _fail_session(self, error_message: str) -> None:
        self.error_message = error_message
        self.request_shutdown()

    def _shut_down(self) -> None:
        try:
            self._engine.send(ShutdownRequest())
            deadline_s = self._get_time_s() + SHUTDOWN_TIMEOUT_S
            while self._engine.is_connected and self._get_time_s() < deadline_s:
                self._handle_messages(POLL_INTERVAL_S)
            if self._engine.is_connected and not self._has_engine_shut_down:
                self.error_message = self.error_message or UNRESPONSIVE_TEXT
            self._engine.stop_process()
            if self.error_message != DRIVER_TIMEOUT_MESSAGE:  # or it would block this process too
                self._engine.silence_output(lambda: self._open_ports(self._options.api))
            if self.status.is_ready and not self._options.is_headless:
                self._storage.complete_first_run()
        finally:
            recording_error = self._recorder.close(is_demo=self._played_charts == {DEMO_CHART_TEXT})
            self.error_message = (
                " ".join(filter(None, (self.error_message, recording_error))) or None
            )
            self._ready_or_finished.set()
            self._store.update_fields(is_finished=True)


def _format_reconnection_hint(directions: list[str]) -> str:
    if not directions:
        return ""
    hint = f" Reconnect whatever was connected to the virtual {' and '.join(directions)} livecomp"
    return hint + (", then press esc if a note hangs." if "output" in directions else ".")


def install_signal_handlers(session: Session) -> None:
    """Shut `session` down on a termination signal, whatever the UI does. Main thread only."""

    def exit_if_ui_hangs() -> None:
        session.close()
        time.sleep(UI_EXIT_TIMEOUT_S)  # a UI whose terminal has closed may never return
        os._exit(1 if session.error_message else 0)

    def handle_signal() -> None:
        if not session.is_shutting_down:
            session.request_shutdown()
            threading.Thread(target=exit_if_ui_hangs, daemon=True).start()

    install_termination_handler(handle_signal)
