"""The melody part: connects the classes of `engine.melody` to the sequencer and the output."""

import math

from livecomp.engine.input.solo_line import is_solo_active
from livecomp.engine.melody.job_publisher import JobPublisher
from livecomp.engine.melody.melody_scheduler import MelodyScheduler
from livecomp.engine.melody.phrase_history import PhraseHistory
from livecomp.engine.melody.phrase_loop import PhraseLoop
from livecomp.engine.melody.phrase_planner import PhrasePlanner
from livecomp.engine.melody.segment import shift_note
from livecomp.engine.melody.trading import TradingSchedule
from livecomp.engine.output.midi_output import Route
from livecomp.engine.parts.part import Part, PlaybackStep
from livecomp.engine.state import EngineState
from livecomp.engine.transport import TransportState
from livecomp.melody.request import Phrase

MIN_LIFT_S = 0.25  # a shorter silence in the input is only a change of chord


class MelodyPart(Part):
    """Plays the melody in melody mode, and keeps the phrase generator supplied with jobs."""

    tracks = ("Lead",)

    def __init__(self, state: EngineState, seed: int, is_available: bool) -> None:
        super().__init__(state)
        self._is_available = is_available
        self._jobs = JobPublisher(state)
        self.trading = TradingSchedule(state.transport)
        self.history = PhraseHistory()
        self.planner = PhrasePlanner(state, self._jobs, self.trading, seed)
        self.loop = PhraseLoop(state, self._jobs, self.history)
        self.scheduler = MelodyScheduler(state, self.planner, self.loop, self.history, self.trading)

    @property
    def is_enabled(self) -> bool:
        return self._is_available and self._state.presets.mode == "melody"

    # Planning

    @property
    def next_planning_s(self) -> float:
        """When `update_plan` next has work to do."""
        if not self._is_planning:
            return math.inf
        return min(self.scheduler.next_refresh_s, self._jobs.next_review_s)

    @property
    def _is_planning(self) -> bool:
        return self.is_enabled and self._state.transport.state is not TransportState.PAUSED

    def update_plan(self, now_s: float) -> None:
        """Refresh the upcoming notes, and replace outdated generation jobs."""
        if not self._is_planning:
            return
        self.refresh_notes(now_s)
        if now_s < self._jobs.next_review_s:
            return
        self._jobs.begin_review(now_s)
        if self.loop.segment:
            self._jobs.publish_jobs([self.loop.edit_job])
        else:
            self.planner.update_jobs(self.scheduler.cursor_tick, self.scheduler.get_all_notes())
            self._jobs.publish_jobs([plan.job for plan in self.planner.plans])

    def refresh_notes(self, now_s: float) -> None:
        """Bring the chord timeline, the plans and the upcoming notes up to date."""
        if self.scheduler.refresh_notes(now_s):
            self._jobs.schedule_review(now_s)

    def accept_phrase(self, job_id: int, phrase: Phrase) -> None:
        if not self.loop.accept_phrase(job_id, phrase):
            self.planner.accept_phrase(job_id, phrase, self.scheduler.cursor_tick)

    def plan_preset_switch(self, now_s: float) -> None:
        """Plan with the newly selected preset from the next bar line on."""
        transport = self._state.transport
        if not transport.is_playing:
            self.planner.clear_plans()
        elif self.is_enabled:
            self.refresh_notes(now_s)
            self.planner.start_window_at(transport.next_bar_tick)

    def apply_knobs(self) -> None:
        self._jobs.schedule_throttled_review()
        self.scheduler.update_next_note()

    # Part hooks

    @property
    def next_tick(self) -> float:
        return self.scheduler.next_note_tick if self.is_enabled else math.inf

    def send_due_messages(self, step: PlaybackStep) -> None:
        if not self.is_enabled:
            return
        state, scheduler = self._state, self.scheduler
        # Notes must not come from an outdated plan. A periodic refresh waits until they are sent.
        if scheduler.is_outdated:
            self.refresh_notes(step.now_s)
        while (tick := scheduler.next_note_tick) <= step.output_tick:
            is_skipped = tick < step.min_note_tick or self._should_rest(step.now_s, int(tick))
            written_note = scheduler.upcoming_notes[0]
            note = scheduler.pop_next_note(is_skipped)
            if not is_skipped:
                route = Route("Lead", state.devices.output_channel)
                state.output.start_note(route, note.start, note.pitch, note.velocity, note.end)
                written_timing = note.start - written_note.start, written_note.length
                state.capture.add_event(note.start, "Notation", written_timing)
        scheduler.advance_cursor(step.output_tick)
        if step.beat_tick is not None and step.beat_tick >= max(state.chords.origin_tick, 0):
            self._capture_section_label(step.beat_tick)

    def _capture_section_label(self, tick: int) -> None:
        chords = self._state.chords
        for start_tick, label in chords.progression.labels:
            if start_tick == chords.get_progression_offset(tick):
                self._state.capture.add_event(tick, "Notation", label)

    def _should_rest(self, now_s: float, tick: int) -> bool:
        state, settings = self._state, self._state.devices.settings
        chord, _ = state.chords.get_chord_and_key(tick)
        if chord is None:
            return True
        lift_s = state.input.lift_s
        has_lifted = lift_s is not None and now_s - lift_s > MIN_LIFT_S
        if settings.rest_on_lift and has_lifted and state.chords.source == "hands":
            return True
        return settings.make_room and is_solo_active(
            state.input.get_recent_notes(tick), tick, settings.split
        )

    def handle_start(self, tick: int) -> None:
        self.scheduler.reset_cursor(tick)
        self.trading.reset_origin()

    def handle_stop(self) -> None:
        if not self._state.transport.is_clock_external:  # a DAW may stop and replay the same song
            self.planner.form.clear_memory()

    def handle_seek(self, tick: int, is_continuous: bool) -> None:
        self.scheduler.handle_seek(tick, is_continuous)

    def handle_rewind(self) -> None:
        self.planner.clear_plans()
        self.planner.form.restart_ticks()
        self.loop.reset_origin()
        self.scheduler.clear_performance()

    def handle_realignment(self, tick: int, shift_ticks: int) -> None:
        """After a correction, keep the played notes, a frozen phrase and the trading turns."""
        played_notes = [shift_note(note, shift_ticks) for note in self.scheduler.played_notes]
        frozen_loop, turns = self.loop.export_loop(), self.trading.export_turns()
        super().handle_realignment(tick, shift_ticks)
        if shift_ticks:
            self.scheduler.restore_played_notes(played_notes)
        if shift_ticks and frozen_loop:
            self.loop.restore_loop(frozen_loop)
        if shift_ticks and turns:
            self.trading.set_turn_bars(*turns)

    def handle_meter_change(self, previous_tick: int) -> None:
        """Discard everything that is measured in bars of the previous meter."""
        self.loop.release_loop()
        self.history.clear_segments()
        self.trading.set_turn_bars(0)

    def handle_mode_change(self, tick: int) -> None:
        self._jobs.publish_jobs([])
        self.planner.clear_plans()
        self.scheduler.handle_mode_change(tick)

    def handle_chord_change(self, now_s: float, output_tick: int) -> None:
        if self.is_enabled:
            self.refresh_notes(now_s)
            self.scheduler.resolve_held_clash()
