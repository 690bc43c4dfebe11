"""The main process's proxy of the engine process."""

import threading
from collections import deque
from collections.abc import Callable

from msgspec.structs import replace

from livecomp.engine.commands.types import TogglePlayback
from livecomp.midi.port_manager import PortManager, PortStatus
from livecomp.midi.port_names import VIRTUAL_PORT_NAME
from livecomp.midi_protocol import ReleaseMessage
from livecomp.runtime.ipc.engine_messages import (
    MAX_BACKED_UP_BARS,
    DeviceStatus,
    EngineCheckpoint,
    EngineToMain,
    Heartbeat,
    MainToEngine,
    PendingReleases,
    StartEngine,
    TuneMemoryUpdate,
)
from livecomp.runtime.ipc.processes import ENGINE_MODULE, Process, ProcessLauncher
from livecomp.runtime.orphaned_notes import release_orphaned_notes
from livecomp.runtime.supervisor import ChildSupervisor, RestartPolicy

RESTART_POLICY = RestartPolicy(max_restarts=3, window_s=20.0)
EXIT_TIMEOUT_S = 1.0
HEARTBEAT_TIMEOUT_S = 5.0
MAX_POLL_DURATION_S = 0.25  # a longer poll means that this process was itself suspended


class EngineClient:
    """Starts and restarts the engine, and keeps what the engine last reported for a restart.

    `send` is thread-safe and never blocks. Call the other methods from one thread.
    """

    def __init__(self, process: Process, launch_process: ProcessLauncher) -> None:
        self.checkpoint: EngineCheckpoint | None = None
        self._supervisor: ChildSupervisor[MainToEngine, EngineToMain] = ChildSupervisor(
            ENGINE_MODULE, EngineToMain, RESTART_POLICY, launch_process, process
        )
        self._send_lock = threading.Lock()
        self._pending_releases: frozenset[ReleaseMessage] = frozenset()
        self._tune_bars: deque[bytes] = deque(maxlen=MAX_BACKED_UP_BARS)
        self._has_restored_tunes = False  # and no engine has added a bar since
        self._is_muted = False
        self._port_status = PortStatus()
        self._silence_s: float | None = None  # since the last heartbeat of the running engine
        self._last_poll_s = 0.0

    @property
    def is_connected(self) -> bool:
        return self._supervisor.is_connected

    @property
    def unrestorable_directions(self) -> list[str]:
        """Which of "input" and "output" are virtual ports whose connections cannot be restored."""
        status = self._port_status
        if status.virtual_peers is not None:
            return []
        names_by_direction = {"input": status.open_inputs, "output": (status.open_output,)}
        return [key for key, names in names_by_direction.items() if VIRTUAL_PORT_NAME in names]

    def check_heartbeat(self, now_s: float) -> bool:
        """Return False if a running engine has been silent too long. Call it after each poll."""
        elapsed_s, self._last_poll_s = now_s - self._last_poll_s, now_s
        if self._silence_s is None:
            return True
        self._silence_s += min(elapsed_s, MAX_POLL_DURATION_S)
        return self._silence_s < HEARTBEAT_TIMEOUT_S

    def send(self, *messages: MainToEngine) -> None:
        with self._send_lock:
            for message in messages:
                self._supervisor.send(message)

    def receive_messages(self, timeout_s: float) -> list[EngineToMain]:
        with self._send_lock:
            self._supervisor.flush()
        return self._supervisor.receive_messages(timeout_s)

    def record_state(
        self,
        message: EngineCheckpoint | Heartbeat | PendingReleases | TuneMemoryUpdate | DeviceStatus,
    ) -> None:
        match message:
            case EngineCheckpoint():
                self.checkpoint = message
            case Heartbeat(song_clock) if self.checkpoint:
                self._silence_s = 0.0
                resume_state = replace(self.checkpoint.resume_state, song_clock=song_clock)
                self.checkpoint = replace(self.checkpoint, resume_state=resume_state)
            case PendingReleases(releases):
                self._pending_releases = releases
            case TuneMemoryUpdate(bars, replaces_all):
                if replaces_all:
                    self._tune_bars.clear()
                self._tune_bars += bars
                self._has_restored_tunes = False
            case DeviceStatus():
                self._is_muted = message.synth_state == "muted"
                self._port_status = message.ports

    def schedule_restart(self, now_s: float) -> bool:
        """Record a failure. Return False if there have been too many to restart again."""
        return self._supervisor.schedule_restart(now_s)

    def start_engine(self, request: StartEngine, now_s: float) -> None:
        """Send `request`, to a new process if there is none. Resume from any checkpoint."""
        self._supervisor.launch_if_due(now_s)
        self._silence_s = None
        config = request.config
        if checkpoint := self.checkpoint:
            resume_request = replace(
                request,
                config=config._replace(device_settings=checkpoint.device_settings),
                required_ports=(),  # a port that is unplugged now must not end the session
                resume_state=checkpoint.resume_state,
                is_muted=self._is_muted,
                orphaned_releases=self._pending_releases,
                orphaned_peers=self._port_status.virtual_peers or (),
                tune_bars=self._pop_tune_bars(),
            )
            self.send(resume_request)
        elif config.chart and not request.has_ui and config.device_settings.clock == "internal":
            self.send(request, TogglePlayback())
        else:
            self.send(request)

    def _pop_tune_bars(self) -> tuple[bytes, ...]:
        """Return the bars for a new engine, or none if they may be what makes engines fail."""
        if self._has_restored_tunes:
            self._tune_bars.clear()
        self._has_restored_tunes = True
        return tuple(self._tune_bars)

    def stop_process(self) -> int | None:
        """Wait briefly for the process to exit, then kill it. Return its exit code."""
        return self._supervisor.stop_child(EXIT_TIMEOUT_S)

    def kill_process(self) -> None:
        self._supervisor.stop_child(timeout_s=0)

    def silence_output(self, open_ports: Callable[[], PortManager]) -> None:
        """Release whatever the stopped process left sounding."""
        if self.checkpoint and self._pending_releases:
            settings = self.checkpoint.device_settings
            peers = self._port_status.virtual_peers or ()
            release_orphaned_notes(open_ports, settings, peers, self._pending_releases)
