"""Turns the plans or the frozen loop into a queue of notes that fit the latest chords."""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from livecomp.engine.melody.fallback import DEFAULT_PITCH
from livecomp.engine.melody.phrase_history import PhraseHistory
from livecomp.engine.melody.phrase_loop import PhraseLoop
from livecomp.engine.melody.phrase_planner import PhrasePlanner
from livecomp.engine.melody.pitch_correction import (
    choose_closing_pitch,
    choose_robust_pitch,
    is_clashing,
    raise_to_mask,
    snap_to_mask,
)
from livecomp.engine.melody.pitch_range import get_pitch_limits, get_target_range
from livecomp.engine.melody.segment import MelodySegment
from livecomp.engine.melody.trading import TradingSchedule
from livecomp.engine.melody.window_plan import WindowPlan
from livecomp.engine.state import EngineState
from livecomp.melody.expression import apply_expression
from livecomp.theory.chord import AnalyzedChordSpan
from livecomp.theory.pitch import Note
from livecomp.theory.spans import get_span_at, slice_harmony, slice_notes
from livecomp.timing.ticks import TICKS_PER_EIGHTH, round_up_to_multiple

CHORD_ARRIVAL_DELAY_S = 0.11  # a chord played on a beat has been recognized by this long after it
MAX_PLAYED_NOTES = 768
CLOSING_NOTE_BEATS = 2


class _Cadence(NamedTuple):
    """A closing note at `tick`, then a rest until `resume_tick`, which is infinite in an ending."""

    tick: int
    resume_tick: float


class MelodyScheduler:
    """Keeps `upcoming_notes` consistent with the chords, the plans, the loop and trading.

    It compares the `revision` counters of those inputs with the values at its last refresh, so
    their owners do not have to notify it. Queued notes lie on the straight grid; swing,
    articulation and dynamics are applied only to the next one.
    """

    def __init__(
        self,
        state: EngineState,
        planner: PhrasePlanner,
        loop: PhraseLoop,
        history: PhraseHistory,
        trading: TradingSchedule,
    ) -> None:
        self.cursor_tick = 0  # notes that start before it have been played or skipped
        self.played_notes: deque[Note] = deque(maxlen=MAX_PLAYED_NOTES)
        self.upcoming_notes: deque[Note] = deque()
        self._state = state
        self._planner = planner
        self._loop = loop
        self._history = history
        self._trading = trading
        self._next_note: Note | None = None  # the first upcoming note, with expression applied
        self._cadence: _Cadence | None = None
        self._clash_resolution: Note | None = None
        self._next_periodic_refresh_tick = 0
        # The input revisions at the last refresh. None forces that part of the next refresh.
        self._seen_chord_revision: int | None = None
        self._seen_note_revision: int | None = None

    def get_all_notes(self) -> list[Note]:
        return [*self.played_notes, *self.upcoming_notes]

    def get_window_segment(self, plan: WindowPlan) -> MelodySegment:
        """Return the notes and chords of `plan`'s window, as played or as now expected."""
        start, end = plan.start_tick, plan.end_tick
        notes = slice_notes(self.get_all_notes(), start, end, start)
        harmony = slice_harmony(self._state.chords.spans, start, end, start)
        return MelodySegment(end - start, notes, harmony)

    # Position

    def reset_cursor(self, tick: int) -> None:
        self.cursor_tick = max(tick, 0)

    def handle_seek(self, tick: int, is_continuous: bool) -> None:
        if not is_continuous:
            self.cursor_tick = max(self.cursor_tick, tick)
        self._seen_note_revision = None

    def clear_performance(self) -> None:
        self.played_notes.clear()
        self.cursor_tick, self._cadence, self._clash_resolution = 0, None, None
        self._seen_note_revision = None

    def restore_played_notes(self, notes: Iterable[Note]) -> None:
        """Record `notes` as played, and as released by the cursor at the latest."""
        self.played_notes.extend(
            note._replace(length=min(note.length, self.cursor_tick - note.start))
            for note in notes
            if 0 <= note.start < self.cursor_tick
        )

    def handle_mode_change(self, tick: int) -> None:
        if self._state.transport.is_playing:
            self.cursor_tick = max(self.cursor_tick, tick)
        self._seen_chord_revision = None

    def advance_cursor(self, output_tick: int) -> None:
        """Move the cursor past `output_tick`, but not past a swung note that is still to sound."""
        new_cursor_tick = output_tick + 1
        if self.upcoming_notes:
            new_cursor_tick = min(new_cursor_tick, self.upcoming_notes[0].start)
        self.cursor_tick = max(self.cursor_tick, new_cursor_tick)

    # Refreshing

    @property
    def is_outdated(self) -> bool:
        return (
            self._seen_chord_revision != self._state.chords.revision
            or self._seen_note_revision != self._get_note_revision()
        )

    @property
    def next_refresh_s(self) -> float:
        if self.is_outdated:
            return -math.inf
        transport = self._state.transport
        if not transport.is_playing:
            return math.inf
        return transport.get_send_time_s(self._next_periodic_refresh_tick)

    def _get_note_revision(self) -> int:
        """Return a value that increases whenever any input of the upcoming notes changes."""
        return (
            self._state.chords.progression_revision
            + self._state.presets.revision
            + self._planner.revision
            + self._loop.revision
            + self._trading.revision
        )

    def refresh_notes(self, now_s: float) -> bool:
        """Refresh if an input has changed or a periodic refresh is due. Return True if it did."""
        transport, chords, planner = self._state.transport, self._state.chords, self._planner
        tick = transport.get_output_tick(now_s) if transport.is_playing else self.cursor_tick
        is_periodic = transport.is_playing and tick >= self._next_periodic_refresh_tick
        if not (is_periodic or self.is_outdated):
            return False

        meter, previous_spans = transport.meter, chords.spans
        self.cursor_tick = max(self.cursor_tick, tick - meter.beat_ticks)  # skip over a stall
        next_bar_tick = round_up_to_multiple(max(tick, 0) + 1, meter.bar_ticks)
        end_tick = next_bar_tick + planner.look_ahead_bars * meter.bar_ticks
        if is_periodic or self._seen_chord_revision != chords.revision:
            self._update_chord_timeline(tick, end_tick)

        previous_plan = planner.plans[0] if planner.plans else None
        if previous_plan and previous_plan.end_tick <= self.cursor_tick:
            planner.form.store_window(previous_plan, self.played_notes)
            if not self._loop.segment:
                self._history.add_segment(self.get_window_segment(previous_plan))
        planner.ensure_plans(self.cursor_tick)

        note_revision = self._get_note_revision()
        if (
            self._seen_note_revision != note_revision
            or previous_plan is not planner.plans[0]
            or self._loop.segment
            or self._have_planned_chords_changed(previous_spans)
        ):
            self._rebuild_upcoming_notes(end_tick)
        self._seen_note_revision = note_revision
        return True

    def _have_planned_chords_changed(self, previous_spans: list[AnalyzedChordSpan]) -> bool:
        spans = self._state.chords.spans
        tick_range = self.cursor_tick, self._planner.plans[-1].end_tick
        return slice_harmony(spans, *tick_range) != slice_harmony(previous_spans, *tick_range)

    def begin_edit(self) -> int:
        """Return the cursor for a phrase command, whose effect the next refresh then applies."""
        self._seen_note_revision = None
        return self.cursor_tick

    def _update_chord_timeline(self, tick: int, end_tick: int) -> None:
        """Update the timeline, and schedule the next periodic refresh.

        That is shortly after the next beat, or when a predicted chord change expires.
        """
        transport, chords = self._state.transport, self._state.chords
        beat_ticks = transport.meter.beat_ticks
        max_delay_ticks = beat_ticks // 2 - 1
        delay_ticks = min(transport.duration_to_ticks(CHORD_ARRIVAL_DELAY_S), max_delay_ticks)
        chords.update_spans(max(tick, 0), end_tick, timeout_ticks=delay_ticks)
        self._seen_chord_revision = chords.revision

        refresh_tick = round_up_to_multiple(tick - delay_ticks + 1, beat_ticks) + delay_ticks
        predicted_tick = chords.next_predicted_tick
        if predicted_tick is not None and tick < predicted_tick + max_delay_ticks:
            refresh_tick = min(refresh_tick, predicted_tick + max_delay_ticks)
        self._next_periodic_refresh_tick = refresh_tick

    def _rebuild_upcoming_notes(self, end_tick: int) -> None:
        cursor_tick, timeline = self.cursor_tick, self._state.chords.spans
        if self._loop.segment:
            notes = self._loop.get_notes(cursor_tick, end_tick)
        else:
            notes = []
            for plan in self._planner.plans:
                notes += plan.get_corrected_notes(timeline, cursor_tick)
        if self._trading.turn_bars:
            notes = [note for note in notes if not self._trading.is_performer_turn(note.start)]
        if self._planner.stop_tick is not None:
            notes = list(slice_notes(notes, cursor_tick, self._planner.stop_tick))
        if self._cadence:
            notes = self._apply_cadence(notes, self._cadence)
        resolution = self._clash_resolution
        if resolution and resolution.start >= cursor_tick:
            notes = [resolution, *(note for note in notes if note.start > resolution.start)]
        self.upcoming_notes = deque(notes)
        self.update_next_note()

    # Cadences and clashes

    def schedule_cadence(self, tick: int, resume_tick: float = math.inf) -> None:
        """Play a closing note at `tick`, then rest until `resume_tick`."""
        self._cadence = _Cadence(tick, resume_tick)
        self._seen_note_revision = None

    def cancel_cadence(self) -> None:
        self._cadence = self._seen_note_revision = None

    def _apply_cadence(self, notes: list[Note], cadence: _Cadence) -> list[Note]:
        meter = self._state.transport.meter
        result = list(slice_notes(notes, self.cursor_tick, cadence.tick))
        if cadence.tick >= self.cursor_tick:
            preceding_notes = result or self.played_notes
            previous_pitch = preceding_notes[-1].pitch if preceding_notes else DEFAULT_PITCH
            chord = get_span_at(self._state.chords.spans, cadence.tick).chord
            is_ending = math.isinf(cadence.resume_tick)
            length = meter.bar_ticks if is_ending else CLOSING_NOTE_BEATS * meter.beat_ticks
            result.append(Note(cadence.tick, length, choose_closing_pitch(previous_pitch, chord)))
        return result + [note for note in notes if note.start >= cadence.resume_tick]

    def resolve_held_clash(self) -> None:
        """If the sounding note would clash with a new chord for long, step to a chord tone."""
        if not self.played_notes or self._loop.matches_live_chord(self.cursor_tick):
            return
        held_note = self.played_notes[-1]
        span = get_span_at(self._state.chords.spans, self.cursor_tick)
        earliest_tick = max(self.cursor_tick, held_note.start + TICKS_PER_EIGHTH)
        start_tick = round_up_to_multiple(earliest_tick, TICKS_PER_EIGHTH)
        end_tick = held_note.end
        if self.upcoming_notes:
            end_tick = min(end_tick, self.upcoming_notes[0].start)
        length = end_tick - start_tick
        if span.chord and length >= TICKS_PER_EIGHTH and is_clashing(held_note.pitch, span):
            pitch = snap_to_mask(held_note.pitch, span.chord.mask)
            self._clash_resolution = Note(start_tick, length, pitch)
            self.played_notes[-1] = held_note._replace(length=start_tick - held_note.start)
            self.upcoming_notes.appendleft(self._clash_resolution)
            self.update_next_note()

    # The next note

    @property
    def next_note_tick(self) -> float:
        return self._next_note.start if self._next_note else math.inf

    def update_next_note(self) -> None:
        """Apply the active preset's expression and knobs to the first upcoming note."""
        if not self.upcoming_notes:
            self._next_note = None
            return
        transport, presets = self._state.transport, self._state.presets
        previous_note = self.played_notes[-1] if self.played_notes else None
        following_note = self.upcoming_notes[1] if len(self.upcoming_notes) > 1 else None
        knobs = presets.active.knobs
        if not self._loop.segment:  # a frozen loop repeats exactly
            offset = self._state.form.get_planned_offset(self.upcoming_notes[0].start)
            knobs = replace(knobs, intensity=knobs.intensity + offset)
        self._next_note = apply_expression(
            self.upcoming_notes[0],
            previous_note,
            following_note,
            transport.meter,
            transport.bpm,
            presets.active_preset.expression,
            knobs,
        )

    def pop_next_note(self, is_skipped: bool) -> Note:
        """Dequeue the next note and return it as it should sound. A skipped note is not kept."""
        assert self._next_note is not None
        grid_note, expressive_note = self.upcoming_notes.popleft(), self._next_note
        if not self._loop.matches_live_chord(grid_note.start):
            chord_probabilities = self._state.chords.get_chord_probabilities(grid_note.start)
            if chord_probabilities:
                grid_note = choose_robust_pitch(grid_note, chord_probabilities)
        grid_note = self._raise_fallback_note(grid_note)
        limits = get_pitch_limits(self._state, self._state.presets.active_preset)
        grid_note = grid_note._replace(pitch=limits.fold_pitch(grid_note.pitch))
        if not is_skipped:
            self.played_notes.append(grid_note)
        self.cursor_tick = max(self.cursor_tick, grid_note.start + 1)
        self.update_next_note()
        velocity = round(expressive_note.velocity * self._state.input.velocity_scale)
        return Note(expressive_note.start, expressive_note.length, grid_note.pitch, velocity)

    def _raise_fallback_note(self, note: Note) -> Note:
        """Move a note of a fallback melody above the performer's chord, if it is not."""
        state, plans = self._state, self._planner.plans
        if self._loop.segment or state.chords.source != "hands" or not plans or plans[0].phrase:
            return note
        min_pitch, _ = get_target_range(state, state.presets.active, state.input.min_clear_pitch)
        chord, _ = state.chords.get_chord_and_key(note.start)
        if chord is None or note.pitch >= min_pitch:
            return note
        return note._replace(pitch=raise_to_mask(min_pitch, chord.mask))
