"""Sends the engine's state to the main process: snapshots to display, checkpoints to restart."""

from msgspec.structs import replace

from livecomp.engine.engine import Engine
from livecomp.engine.snapshot import Snapshot
from livecomp.midi.port_manager import PortManager
from livecomp.runtime.idle_tasks import PeriodicTask
from livecomp.runtime.ipc.engine_messages import EngineCheckpoint, Heartbeat, SnapshotUpdate
from livecomp.runtime.main_client import MainClient
from livecomp.runtime.tune_backup import TuneBackupWriter

REPORT_INTERVAL_S = 0.1
SNAPSHOT_INTERVAL_S = 0.25  # the longest; while playing, one follows each step of the piano roll
DORMANT_INTERVAL_S = 1.0  # of both, and of snapshots without a UI
MIN_SNAPSHOT_INTERVAL_S = 0.01
INPUT_SNAPSHOT_DELAY_S = 0.04  # so that one snapshot shows all the keys of a chord


class StateReporter:
    """Owns two idle tasks, `report_task` and `snapshot_task`. They send only what has changed."""

    def __init__(self, engine: Engine, ports: PortManager, main: MainClient, has_ui: bool) -> None:
        self.report_task = PeriodicTask(self._send_report, REPORT_INTERVAL_S)
        self.snapshot_task = PeriodicTask(self._send_snapshot, SNAPSHOT_INTERVAL_S)
        self._engine = engine
        self._ports = ports
        self._main = main
        self._has_ui = has_ui
        self._sent_snapshot: Snapshot | None = None
        self._sent_checkpoint: EngineCheckpoint | None = None
        self._shown_chord_revision = engine.chord_revision
        self._tune_backup = TuneBackupWriter(engine.tune_bars)

    def set_dormant(self, is_dormant: bool) -> None:
        is_displayed = self._has_ui and not is_dormant
        self.report_task.set_interval(DORMANT_INTERVAL_S if is_dormant else REPORT_INTERVAL_S)
        self.snapshot_task.set_interval(SNAPSHOT_INTERVAL_S if is_displayed else DORMANT_INTERVAL_S)

    def request_snapshot(self, time_s: float) -> None:
        """Display the state at `time_s`, or sooner."""
        if self._has_ui:
            self.snapshot_task.request_run(time_s, MIN_SNAPSHOT_INTERVAL_S)

    def request_snapshot_of_new_chord(self, now_s: float) -> None:
        if self._engine.chord_revision != self._shown_chord_revision:
            self.request_snapshot(now_s)

    def queue_checkpoint(self, now_s: float) -> None:
        engine = self._engine
        state, sent = engine.get_resume_state(now_s), self._sent_checkpoint
        if (
            sent is None
            or sent.device_settings != engine.device_settings
            or sent.resume_state != replace(state, song_clock=sent.resume_state.song_clock)
        ):
            self._sent_checkpoint = EngineCheckpoint(state, engine.device_settings)
            self._main.queue_message(self._sent_checkpoint)
        if not self._main.channel.has_backlog:
            self._main.queue_message(Heartbeat(state.song_clock))

    def _send_report(self, now_s: float) -> None:
        self.queue_checkpoint(now_s)
        if update := self._tune_backup.build_update(self._engine.tune_bars):
            self._main.queue_message(update)
        self._main.queue_releases(self._ports.pending_releases)
        self._main.flush_outbox()

    def _send_snapshot(self, now_s: float) -> None:
        self._shown_chord_revision = self._engine.chord_revision
        self.request_snapshot(self._engine.get_next_display_step_s(now_s))
        if not self._main.channel.has_backlog:  # a stalled UI needs no outdated snapshots
            snapshot = self._engine.get_snapshot(now_s)
            if snapshot != self._sent_snapshot:
                self._sent_snapshot = snapshot
                self._main.channel.send(SnapshotUpdate(snapshot))
