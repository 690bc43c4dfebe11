"""The engine's public interface. Live play, offline rendering and tests differ only in the runner.

No call blocks or reads a clock, and all calls must come from one thread. In each iteration, a
runner passes in what has arrived (`handle_midi`, `execute_command`, `accept_phrase`), sends what
`advance_time` returns, calls `update_plan` and `drain_events`, and waits for `next_deadline_s`.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from livecomp.beat.model import BeatModel
from livecomp.config.device_settings import DeviceSettings
from livecomp.config.preset import Preset
from livecomp.engine.commands.base import Command
from livecomp.engine.commands.device_handlers import apply_device_settings
from livecomp.engine.commands.dispatch import dispatch_command
from livecomp.engine.commands.transport_handlers import stop_performance
from livecomp.engine.components import EngineComponents
from livecomp.engine.events import EngineConfig, EngineEvent, OutputMessage
from livecomp.engine.melody.tune_memory import PlayedBar
from livecomp.engine.restart import ClockRejoiner, export_resume_state, restore_resume_state
from livecomp.engine.resume_state import ResumeState
from livecomp.engine.snapshot import Snapshot
from livecomp.engine.snapshot_builder import build_snapshot, get_next_display_step_s
from livecomp.engine.transport import CountedBeat
from livecomp.melody.request import Phrase
from livecomp.midi_protocol import MIN_SYSTEM_STATUS
from livecomp.prediction.models import ChordModels
from livecomp.theory.chart.formatter import format_chart
from livecomp.theory.chord import Chord
from livecomp.theory.key import Key
from livecomp.timing.meter import COMMON_TIME

if TYPE_CHECKING:
    from livecomp.harmony.model import HarmonyModel

TRACKING_MARGIN_FACTOR = 2  # the beat tracker takes longer than recognition or planning
CLOCK_TIMEOUT_TEXT = "The external clock has stopped sending pulses. Waiting for it to return."

# What answers input: an external clock's pulses drive playback, a bass note gets its voices, or a
# key is passed on, each at once. Otherwise input only changes the plan.
InputResponse = Literal["clock", "voices", "thru", "planned"]


class Engine:
    """Turns MIDI input, commands and generated phrases into timed MIDI output and events.

    `planning_margin_s` is the time that beat tracking, chord recognition or planning may take.
    None of them starts this close to the next send, so that none delays it.
    """

    def __init__(
        self,
        config: EngineConfig,
        chord_models: ChordModels,
        harmony_model: "HarmonyModel | None",
        beat_model: BeatModel,
        planning_margin_s: float = 0.0,
    ) -> None:
        self.planning_margin_s = planning_margin_s
        self._components = EngineComponents(config, chord_models, harmony_model, beat_model)
        self._state = self._components.state
        self._sequencer = self._components.sequencer
        self._follower = self._components.follower
        self._last_planning_check_s = self._last_send_s = -math.inf
        self._output_message_count = 0
        self._clock_rejoiner: ClockRejoiner | None = None
        apply_device_settings(self._components, 0.0, previous=DeviceSettings())
        self._state.chords.set_locked_key(config.key)
        if config.chart:
            self._sequencer.set_chart(0.0, config.chart)
            for notice in config.chart.notices:
                self._state.events.notify_user(notice)

    # Input

    def handle_midi(self, now_s: float, data: Sequence[int]) -> None:
        """Handle any message from an input port. A malformed one is ignored."""
        rejoiner = self._clock_rejoiner
        if rejoiner and not rejoiner.is_finished and rejoiner.handle_midi(now_s, data):
            return
        command = self._components.midi_receiver.receive_message(now_s, data)
        if command is not None:
            self.execute_command(now_s, command)

    def execute_command(self, now_s: float, command: Command) -> None:
        """Execute `command`, or emit a `Notification` that says why it cannot be executed."""
        self._follower.advance_time(now_s)
        dispatch_command(self._components, now_s, command)
        self._follower.advance_time(now_s)

    def accept_phrase(self, job_id: int, phrase: Phrase) -> None:
        """Take a result of a `GenerationJob`. The result of a replaced job is ignored."""
        self._sequencer.melody.accept_phrase(job_id, phrase)

    # Time

    @property
    def next_send_s(self) -> float:
        """The earliest time at which there may be something to send. It may be in the past."""
        if self._state.output.has_queued_messages:
            return -math.inf
        send_s = min(self._sequencer.next_send_s, self._follower.next_deadline_s)
        follower = self._state.transport.clock_follower
        if follower and follower.is_running:
            return min(send_s, follower.timeout_deadline_s)
        return send_s

    @property
    def next_deadline_s(self) -> float:
        """When `advance_time` and `update_plan` are next needed. It may be in the past."""
        deadline_s = send_s = self.next_send_s
        planning_s = min(
            self._sequencer.melody.next_planning_s,
            self._sequencer.voices.next_planning_s,
            self._next_recognition_s,
        )
        if max(planning_s, self._last_planning_check_s) + self.planning_margin_s < send_s:
            deadline_s = planning_s
        tracking_s = self._follower.next_tracking_s
        if self._can_track(max(tracking_s, self._last_planning_check_s), send_s):
            deadline_s = min(deadline_s, tracking_s)
        return deadline_s

    def _can_track(self, start_s: float, send_s: float) -> bool:
        """Just after a send the usual margin applies, so that dense output cannot starve it."""
        margin_s = self.planning_margin_s
        if start_s - self._last_send_s > margin_s:
            margin_s *= TRACKING_MARGIN_FACTOR
        return start_s + margin_s < send_s

    @property
    def _next_recognition_s(self) -> float:
        state = self._state
        if state.presets.mode == "bass" and not state.recognizer.keyboard_state.held_pitches:
            return math.inf  # the next bass note is imminent, and must not wait
        deadline_s = state.recognizer.next_deadline_s
        return math.inf if deadline_s is None else deadline_s

    def advance_time(self, now_s: float) -> list[OutputMessage]:
        """Return the messages to send now, in order."""
        follower = self._state.transport.clock_follower
        if follower and follower.check_timeout(now_s):
            self._sequencer.stop_playback(now_s)
            self._state.events.notify_user(CLOCK_TIMEOUT_TEXT)
        self._follower.advance_time(now_s)
        self._components.sections.update_sections(now_s)
        self._sequencer.send_due_messages(now_s)
        if (
            now_s >= min(self._next_recognition_s, self._follower.next_tracking_s)
            and not self._state.output.has_queued_messages
            and self._check_planning_margin(now_s)
        ):
            if now_s >= self._next_recognition_s:
                self._components.note_router.recognize_chord(now_s)
            elif not self.planning_margin_s or self._can_track(now_s, self.next_send_s):
                self._follower.track_onsets(now_s)
        return self.drain_output(now_s)

    def update_plan(self, now_s: float) -> None:
        """Do the planning that is due, unless a send is within `planning_margin_s`."""
        if self._check_planning_margin(now_s):
            self._sequencer.melody.update_plan(now_s)
            self._sequencer.voices.update_plan(now_s)
            self._state.form.update_form(now_s)
            for part in self._sequencer.parts.band:
                part.update_plan(now_s)

    def _check_planning_margin(self, now_s: float) -> bool:
        self._last_planning_check_s = now_s
        return not self.planning_margin_s or now_s + self.planning_margin_s < self.next_send_s

    # Output

    def release_all_notes(self, now_s: float) -> list[OutputMessage]:
        """Stop playback, and return the messages that release every sounding note."""
        self._components.note_router.release_input(now_s)
        stop_performance(self._components, now_s)
        self._state.capture.flush_all_input()
        return self.drain_output(now_s)

    def drain_output(self, now_s: float) -> list[OutputMessage]:
        """Return only the answers to input and commands. `advance_time` includes them too."""
        outputs = self._state.output.drain_messages()
        if outputs:
            self._last_send_s = now_s
        for output in outputs:
            if output.to_port:
                self._output_message_count += output.message[0] < MIN_SYSTEM_STATUS
                self._components.midi_receiver.record_output(now_s, output)
        return outputs

    def drain_events(self) -> list[EngineEvent]:
        return self._state.events.drain_events()

    # State

    @property
    def device_settings(self) -> DeviceSettings:
        return self._state.devices.settings

    @property
    def last_beat(self) -> CountedBeat | None:
        return self._state.transport.last_beat

    @property
    def is_running(self) -> bool:
        """True while playing, or listening for the performer's tempo."""
        return self._state.transport.is_playing or self._state.transport.is_listening

    @property
    def input_response(self) -> InputResponse:
        state = self._state
        if state.transport.is_clock_external:
            return "clock"
        if state.presets.mode == "bass":
            return "voices"
        return "thru" if state.devices.settings.thru else "planned"

    @property
    def chord_revision(self) -> int:
        """A number that changes with the played chord or the chart."""
        return self._state.chords.revision

    def get_next_display_step_s(self, now_s: float) -> float:
        return get_next_display_step_s(self._state.transport, now_s)

    def get_snapshot(self, now_s: float) -> Snapshot:
        return build_snapshot(self._components, now_s, self._output_message_count)

    def get_resume_state(self, now_s: float) -> ResumeState:
        return export_resume_state(self._components, now_s)

    def restore_state(self, now_s: float, resume_state: ResumeState) -> None:
        """Continue another engine's performance. Call it once, before any input."""
        self._clock_rejoiner = restore_resume_state(self._components, now_s, resume_state)

    @property
    def tune_bars(self) -> Sequence[PlayedBar]:
        """The form memory, oldest first."""
        return self._sequencer.melody.planner.form.stored_bars

    def restore_tune_bars(self, bars: Sequence[PlayedBar]) -> None:
        self._sequencer.melody.planner.form.restore_bars(bars)

    def get_recognized_chord(self, now_s: float) -> tuple[Chord | None, Key, float]:
        """Return the recognized chord (None for no chord), the key, and its age in ticks."""
        recognizer, chords = self._state.recognizer, self._state.chords
        chord = None if recognizer.is_no_chord else recognizer.chord
        age_ticks = self._state.transport.seconds_to_tick(now_s) - chords.live_chord_start_tick
        return chord, chords.locked_key or recognizer.estimated_key, age_ticks

    def get_current_preset(self) -> Preset:
        """Return the active preset with the current knobs, tempo, mode and song."""
        state, chords = self._state, self._state.chords
        chart, meter = chords.progression.chart, chords.main_meter
        chart_text = format_chart(chart._replace(meter=meter, bpm=None)) if chart else ""
        chart_text = chart_text or chords.progression.text
        return replace(
            state.presets.active_preset,
            knobs=state.presets.active.knobs,
            tempo=state.capture.external_bpm or round(state.transport.bpm, 1),
            mode=state.presets.mode,
            meter=str(meter) if chart_text or meter != COMMON_TIME else None,
            key=str(chords.locked_key) if chords.locked_key else None,
            chart=chart_text or None,
            song=None,
        )
