"""The real-time loop: moves MIDI between the ports and one engine.

One thread sleeps until the engine's next deadline, the next input poll or a message from another
process. It never blocks on a terminal or a disk. All other work runs as idle tasks between sends.
"""

import math
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from livecomp.engine.commands.types import (
    ExportPhrase,
    ReleaseInput,
    RenamePhrase,
    ResetRatings,
    SaveLastBars,
    SaveLeadSheet,
    SavePreset,
    SaveTake,
    ToggleMute,
    UndoRating,
    UpdateDeviceSettings,
)
from livecomp.engine.engine import Engine
from livecomp.engine.events import (
    CaptureEvent,
    DeviceSettingsChanged,
    EngineEvent,
    GenerationJobList,
    MappingsChanged,
    Notification,
    OutputMessage,
    PhraseKept,
    RatingAdded,
)
from livecomp.errors import UserError
from livecomp.midi.port_manager import PortManager, reject_loopback_routing
from livecomp.midi.ports import TimedMessage
from livecomp.midi_protocol import MIN_SYSTEM_STATUS
from livecomp.runtime.generator_client import GeneratorClient
from livecomp.runtime.idle_tasks import IdleTaskScheduler, PeriodicTask
from livecomp.runtime.ipc.channel import MessageChannel
from livecomp.runtime.ipc.engine_messages import (
    CaptureMessage,
    DeviceStatus,
    SnapshotUpdate,
    StartEngine,
    StorePreset,
)
from livecomp.runtime.main_client import MainClient
from livecomp.runtime.polling import DORMANCY_DELAY_S, get_poll_interval_s
from livecomp.runtime.state_reporter import (
    INPUT_SNAPSHOT_DELAY_S,
    SNAPSHOT_INTERVAL_S,
    StateReporter,
)
from livecomp.runtime.synth_client import SynthClient
from livecomp.runtime.system_services import SystemServices

SEND_LEAD_S = 0.001  # messages are computed this long before they are sent
MIN_SLEEP_S = 0.00002  # every iteration sleeps, so that no bug can spin at real-time priority
# macOS may prolong a sleep by a quarter, so there a deadline is approached in several sleeps.
SLEEP_FRACTION = 0.75 if sys.platform == "darwin" else 1.0
SCAN_INTERVAL_S = 0.25
DORMANT_SCAN_INTERVAL_S = 0.5
WATCHDOG_CPU_LIMIT_S = 3.0
MAX_REPLAYED_INPUT_AGE_S = 0.5  # of a channel message that arrived during a restart


class Clients(NamedTuple):
    """The proxies of the three other processes. They outlive an engine."""

    main: MainClient
    generator: GeneratorClient
    synth: SynthClient


class RealtimeLoop:
    """Drives one engine from its start until shutdown or a crash. Single-threaded."""

    def __init__(
        self,
        engine: Engine,
        ports: PortManager,
        clients: Clients,
        request: StartEngine,
        system: SystemServices,
    ) -> None:
        self._engine = engine
        self._ports = ports
        self._main, self._generator, self._synth = clients
        self._request = request
        self._system = system
        self._get_time_s = system.get_time_s

        self._sent_device_status: DeviceStatus | None = None

        # Copies of what the engine last reported, so that an iteration without work costs little.
        self._next_send_s = self._next_deadline_s = -math.inf
        self._send_lead_s = self._poll_interval_s = 0.0
        self._engine_time_s = -math.inf  # up to SEND_LEAD_S ahead of the clock
        self._dormancy_start_s = -math.inf
        self._is_dormant = False
        self._readable_channels: list[MessageChannel[Any, Any]] = []

        self._reporter = StateReporter(engine, ports, self._main, request.has_ui)
        self._report_task = self._reporter.report_task
        self._scan_task = PeriodicTask(self._scan_devices, SCAN_INTERVAL_S)
        tasks_by_priority = (
            self._execute_next_command,
            self._report_task.run_if_due,
            self._read_channels,
            self._reporter.snapshot_task.run_if_due,
            self._scan_task.run_if_due,
        )
        self._idle_tasks = IdleTaskScheduler(tasks_by_priority, heartbeat=self._report_task)

    def start_engine(self) -> None:
        """Open the ports, restore the state of any previous engine, and report readiness."""
        self._scan_task.run_if_due(self._get_time_s())
        if resume_state := self._request.resume_state:
            self._ports.reconnect_peers(self._request.orphaned_peers)
            self._ports.release_orphaned_notes(self._request.orphaned_releases)
            self._engine.restore_state(now_s := self._get_time_s(), resume_state)
            self._replay_input(now_s)

    def _replay_input(self, now_s: float) -> None:
        """Handle what arrived during the restart: every clock message, and any recent key."""
        for arrival_s, message in self._ports.read_messages():
            if message[0] >= MIN_SYSTEM_STATUS:
                self._engine.handle_midi(arrival_s, message)
            elif now_s - arrival_s < MAX_REPLAYED_INPUT_AGE_S:
                self._engine.handle_midi(now_s, message)

    def run_iteration(self) -> None:
        """Handle input, send what is due, plan, run at most one idle task, and sleep."""
        if messages := self._ports.read_messages():
            self._handle_input(messages)
        now_s = self._get_time_s()
        if now_s >= self._next_wake_s:
            self._advance_engine(now_s)
            now_s = self._get_time_s()
        if self._is_dormant != (now_s >= self._dormancy_start_s):
            self._is_dormant = not self._is_dormant
            self._update_intervals()

        if not self._idle_tasks.has_slack(now_s, self._next_send_s):
            self._system.sleep(self._get_sleep_s(self._next_wake_s - now_s))
        elif self._idle_tasks.run_next_task(now_s):
            self._system.sleep(MIN_SLEEP_S)
        else:
            wake_s = min(self._next_wake_s, self._reporter.snapshot_task.due_s)
            self._readable_channels = self._system.wait_for_channels(
                self._list_open_channels(), self._get_sleep_s(wake_s - now_s)
            )

    @property
    def _next_wake_s(self) -> float:
        return min(self._next_deadline_s, self._next_send_s - self._send_lead_s)

    def _get_sleep_s(self, remaining_s: float) -> float:
        return max(MIN_SLEEP_S, min(remaining_s * SLEEP_FRACTION, self._poll_interval_s))

    def _handle_input(self, messages: list[TimedMessage]) -> None:
        min_arrival_s = self._engine_time_s if self._send_lead_s else -math.inf
        for arrival_s, message in messages:
            self._engine.handle_midi(max(arrival_s, min_arrival_s), message)
        self._send_output(self._engine.drain_output(self._get_time_s()))
        self._record_activity(arrival_s)
        self._reporter.request_snapshot(arrival_s + INPUT_SNAPSHOT_DELAY_S)

    def _record_activity(self, now_s: float) -> None:
        """Note that input or a command has reached the engine, whose deadlines are now unknown."""
        self._dormancy_start_s = now_s + DORMANCY_DELAY_S
        self._next_deadline_s, self._next_send_s = -math.inf, self._engine.next_send_s

    def _advance_engine(self, now_s: float) -> None:
        """Send what is due within the lead, exactly when it is due, and then plan."""
        engine, get_time_s = self._engine, self._get_time_s
        if now_s < self._next_send_s <= now_s + self._send_lead_s:
            now_s = self._next_send_s
        self._engine_time_s = now_s
        outputs = engine.advance_time(now_s)
        while (remaining_s := now_s - get_time_s()) > 0:
            self._system.sleep(max(MIN_SLEEP_S, remaining_s * SLEEP_FRACTION))
        self._send_output(outputs)

        now_s = get_time_s()
        engine.update_plan(now_s)
        for event in engine.drain_events():
            self._route_event(event, now_s)
        self._next_send_s, self._next_deadline_s = engine.next_send_s, engine.next_deadline_s
        if engine.is_running:
            self._dormancy_start_s = now_s + DORMANCY_DELAY_S
        self._reporter.request_snapshot_of_new_chord(now_s)
        self._update_intervals()

    def _update_intervals(self) -> None:
        response, is_dormant = self._engine.input_response, self._is_dormant
        self._poll_interval_s = get_poll_interval_s(response, self._synth.is_enabled, is_dormant)
        # No input is read during the lead, which a bass note or a clock pulse cannot afford.
        self._send_lead_s = 0.0 if response in ("voices", "clock") else SEND_LEAD_S
        self._reporter.set_dormant(is_dormant)
        self._scan_task.set_interval(DORMANT_SCAN_INTERVAL_S if is_dormant else SCAN_INTERVAL_S)

    def _list_open_channels(self) -> list[MessageChannel[Any, Any]]:
        channels = (self._main.channel, self._generator.channel, self._synth.channel)
        return [channel for channel in channels if channel and not channel.is_closed]

    def stop_engine(self) -> None:
        """Release all notes, and queue the engine's last events for the main process."""
        self._send_output(self._engine.release_all_notes(self._get_time_s()))
        now_s = self._get_time_s()
        for event in self._engine.drain_events():
            self._route_event(event, now_s)
        self._reporter.queue_checkpoint(now_s)

    def salvage_capture(self) -> None:
        """Queue the part of the take that a failed engine still holds, if its state allows."""
        with suppress(Exception):
            self._engine.release_all_notes(self._get_time_s())
        for event in self._engine.drain_events():
            if isinstance(event, CaptureEvent):
                self._main.queue_message(CaptureMessage.from_event(event))

    def _send_output(self, outputs: list[OutputMessage]) -> None:
        if not outputs:
            return
        for output in outputs:
            if output.to_port:
                self._ports.send_message(output.message)
        self._synth.play_messages(outputs, self._get_time_s())
        self._main.send_new_releases(self._ports.pending_releases)

    def _route_event(self, event: EngineEvent, now_s: float) -> None:
        match event:
            case CaptureEvent():
                self._main.queue_message(CaptureMessage.from_event(event))
                return  # frequent, so it waits for the periodic report
            case GenerationJobList():
                self._generator.set_jobs(event, now_s)
                return
            case ToggleMute():
                self._toggle_mute(now_s)
            case SavePreset(name):
                self._main.queue_message(StorePreset(name, self._engine.get_current_preset()))
            case DeviceSettingsChanged(settings):
                self._ports.select_ports(settings)
                self._scan_task.request_run(now_s)
            case Notification() | RatingAdded() | MappingsChanged():
                self._main.queue_message(event)
            case PhraseKept() | RenamePhrase() | ExportPhrase():
                self._main.queue_message(event)
            case SaveLastBars() | SaveTake() | SaveLeadSheet() | UndoRating() | ResetRatings():
                self._main.queue_message(event)
            case _:
                raise TypeError(f"no route for engine event {event!r}")
        self._report_task.request_run(now_s)

    def _toggle_mute(self, now_s: float) -> None:
        if self._synth.is_enabled:
            self._synth.toggle_mute()
        else:
            text = "The built-in synth is off. `--sound on` turns it on."
            self._main.queue_message(Notification(text))
        self._scan_task.request_run(now_s)

    # Idle tasks

    def _execute_next_command(self, now_s: float) -> bool:
        """Execute only one command, so that a burst of them delays no note."""
        command = self._main.pop_command()
        if command is None:
            return False
        try:
            if isinstance(command, UpdateDeviceSettings):
                reject_loopback_routing(replace(self._engine.device_settings, **command.changes))
            self._engine.execute_command(now_s, command)
        except UserError as error:
            self._main.queue_message(Notification(str(error)))
        self._record_activity(now_s)
        self._reporter.request_snapshot(now_s)
        return True

    def _read_channels(self, now_s: float) -> bool:
        """Read from one channel that had data at the last wait, the main process's first."""
        if not self._readable_channels:
            return False
        if self._readable_channels.pop(0) is self._main.channel:
            for message in self._main.receive_messages():
                self._generator.reload_model(message)
            return True
        self._synth.receive_status()
        for result in self._generator.receive_results(now_s):
            self._engine.accept_phrase(result.job_id, result.phrase)
            self._next_deadline_s = -math.inf
            self._reporter.request_snapshot(now_s + SNAPSHOT_INTERVAL_S)
        return True

    def _scan_devices(self, now_s: float) -> None:
        """Open and close ports, supervise the children, and report any change of their state."""
        self._system.reset_watchdog(WATCHDOG_CPU_LIMIT_S)
        ports, synth = self._ports, self._synth
        scan = ports.scan_ports()
        if scan.input_was_closed:
            self._engine.execute_command(now_s, ReleaseInput())
            self._record_activity(now_s)
        for text in scan.notifications:
            self._main.queue_message(Notification(text))
        self._generator.supervise_process(now_s)
        synth.supervise_process(self._request.synth_mode, ports.has_selected_output, now_s)

        status = DeviceStatus(ports.port_status, synth.state, synth.error_message)
        if status != self._sent_device_status:
            self._update_intervals()
            self._system.raise_priority()  # a newly opened port has a new driver thread
            if self._sent_device_status is None:  # the UI appears with the first status
                self._main.queue_message(SnapshotUpdate(self._engine.get_snapshot(now_s)))
            self._sent_device_status = status
            self._main.queue_message(status)
            self._report_task.request_run(now_s)
