"""The engine process's proxy of the built-in synth's process."""

from collections.abc import Callable, Sequence
from typing import get_args

from livecomp.engine.events import Notification, OutputMessage, Track
from livecomp.midi_protocol import ALL_SOUND_OFF, CONTROL_CHANGE, RESET_CONTROLLERS
from livecomp.runtime.error_log import describe_child_restart
from livecomp.runtime.ipc.channel import MessageChannel
from livecomp.runtime.ipc.messages import WorkerError
from livecomp.runtime.ipc.processes import SYNTH_MODULE, Process, ProcessLauncher
from livecomp.runtime.ipc.synth_messages import (
    EngineToSynth,
    PlayMidi,
    SetMute,
    SynthReady,
    SynthToEngine,
)
from livecomp.runtime.status import SynthMode, SynthState
from livecomp.runtime.supervisor import ChildSupervisor, RestartPolicy

RESTART_POLICY = RestartPolicy(max_backoff_s=30.0)
EXIT_TIMEOUT_S = 1.0


class SynthClient:
    """Runs the synth process while it is enabled, and sends it MIDI. Only `close` blocks.

    A synth that exits or stops reading is replaced. One that reported an error is not, until
    `toggle_mute` requests another attempt. `process` is one that was launched in advance.
    """

    def __init__(
        self,
        launch_process: ProcessLauncher,
        report: Callable[[Notification], None] = lambda _: None,
        process: Process | None = None,
    ) -> None:
        self.is_enabled = False
        self.error_message: str | None = None
        self._supervisor: ChildSupervisor[EngineToSynth, SynthToEngine] = ChildSupervisor(
            SYNTH_MODULE, SynthToEngine, RESTART_POLICY, launch_process, process
        )
        self._report = report
        self._is_ready = False
        self._is_muted = False

    @property
    def channel(self) -> MessageChannel[EngineToSynth, SynthToEngine] | None:
        return self._supervisor.channel

    @property
    def state(self) -> SynthState:
        if not self._is_ready:
            return "off"
        return "muted" if self._is_muted else "on"

    @property
    def is_starting(self) -> bool:
        return self.is_enabled and not self._is_ready and not self.error_message

    def play_messages(self, outputs: Sequence[OutputMessage], now_s: float) -> None:
        if self._is_ready:
            messages = [(each.track, each.message) for each in outputs if each.track != "Clock"]
            if messages:
                self._supervisor.send(PlayMidi(now_s, messages))

    def release_all_notes(self, now_s: float) -> None:
        """Silence every track without the engine, which knows the sounding notes."""
        outputs = [
            (track, (CONTROL_CHANGE, controller, 0))
            for track in get_args(Track)
            for controller in (RESET_CONTROLLERS, ALL_SOUND_OFF)
            if track != "Clock"
        ]
        self._supervisor.send(PlayMidi(now_s, outputs))

    def set_muted(self, is_muted: bool) -> None:
        self._is_muted = is_muted
        self._supervisor.send(SetMute(is_muted))

    def toggle_mute(self) -> None:
        """Mute or unmute a running synth. Otherwise clear the error, to retry the audio device."""
        if self._is_ready:
            self.set_muted(not self._is_muted)
        else:
            self.error_message = None

    def receive_status(self) -> None:
        for message in self._supervisor.receive_messages():
            self._is_ready = isinstance(message, SynthReady)
            self.error_message = message.text if isinstance(message, WorkerError) else None

    def supervise_process(self, mode: SynthMode, has_selected_output: bool, now_s: float) -> None:
        """Launch, replace or kill the process, as `mode` and the output port require."""
        self.is_enabled = mode == "on" or (mode == "auto" and not has_selected_output)
        if not self.is_enabled:
            self.kill_process()
            self.error_message = None
            return
        if self.channel and (self.channel.is_closed or self.channel.has_backlog):
            self.kill_process()
            self._supervisor.schedule_restart(now_s)
            if not self.error_message:
                self._report(Notification(describe_child_restart("built-in synth")))
        if not self.error_message and self._supervisor.launch_if_due(now_s):
            self._supervisor.send(SetMute(self._is_muted))

    def kill_process(self) -> None:
        self._supervisor.kill_child()
        self._is_ready = False

    def close(self) -> None:
        self._supervisor.stop_child(EXIT_TIMEOUT_S)
