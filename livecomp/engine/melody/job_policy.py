"""Decides when a window's search starts, and whether a change of its chords is worth another.

A search over predicted chords is wasted if the prediction changes, so it starts as late as is
safe. After a misprediction, `pitch_correction` already fits the notes to the chords; a revision
only improves the line, and pays off only if several of the corrected notes will be played.
"""

from collections.abc import Sequence

from livecomp.engine.chord_timeline import MIN_LIKELY_CONFIDENCE
from livecomp.engine.melody.pitch_range import get_target_range
from livecomp.engine.melody.window_plan import WindowPlan
from livecomp.engine.state import EngineState
from livecomp.theory.pitch import Note
from livecomp.theory.spans import slice_harmony, slice_notes
from livecomp.timing.ticks import round_up_to_multiple

GENERATION_LATENCY_S = 0.15  # notes that start sooner than this are not regenerated
MIN_SEARCH_LEAD_S = 1.5  # a deferred search starts one bar before its notes, or this long
# A window that starts later than this is not regenerated for each change of the predicted chords.
MAX_CHORD_TRACKING_BARS = 1.5
MIN_EXPECTED_CORRECTIONS = 3.0  # corrected notes, each weighted by the probability of its chord
MAX_IGNORED_SEMITONES = 2  # a correction of the note before a window that starts no revision


class JobPolicy:
    """Stateless rules for `PhrasePlanner`. `cursor_tick` is the first unplayed tick."""

    def __init__(self, state: EngineState) -> None:
        self._state = state

    def get_editable_tick(self, plan: WindowPlan, cursor_tick: int) -> int:
        """Return the first beat of `plan` that a result of a new job can still change."""
        transport = self._state.transport
        if transport.is_playing:
            cursor_tick += transport.duration_to_ticks(GENERATION_LATENCY_S)
        return max(plan.start_tick, round_up_to_multiple(cursor_tick, transport.meter.beat_ticks))

    def should_defer_search(self, start_tick: int, end_tick: int, cursor_tick: int) -> bool:
        """Return True if a range of ticks is still far ahead and has an unlikely chord."""
        transport = self._state.transport
        lead_ticks = max(transport.meter.bar_ticks, transport.duration_to_ticks(MIN_SEARCH_LEAD_S))
        if self._state.chords.has_progression or start_tick - cursor_tick <= lead_ticks:
            return False
        return not transport.is_playing or any(
            self._get_confidence(span.start) < MIN_LIKELY_CONFIDENCE
            for span in slice_harmony(self._state.chords.spans, start_tick, end_tick)
        )

    def find_regeneration_tick(
        self, plan: WindowPlan, cursor_tick: int, melody: Sequence[Note]
    ) -> int | None:
        """Return the tick from which to regenerate `plan`, or None if its job is up to date."""
        meter = self._state.transport.meter
        editable_tick = self.get_editable_tick(plan, cursor_tick)
        if plan.is_new:
            if cursor_tick < plan.start_tick + meter.beat_ticks:
                return plan.start_tick
            return min(editable_tick, plan.end_tick - 1)
        if editable_tick >= plan.end_tick:
            return None
        if plan.job is None or plan.force_new or not plan.matches_controls(plan.job.request):
            return editable_tick
        if plan.start_tick - cursor_tick > MAX_CHORD_TRACKING_BARS * meter.bar_ticks:
            return None
        if self._has_outdated_chords(plan, editable_tick) or (
            editable_tick == plan.start_tick and self._has_outdated_history(plan, melody)
        ):
            return editable_tick
        return None

    def _has_outdated_chords(self, plan: WindowPlan, editable_tick: int) -> bool:
        assert plan.job is not None
        chords, origin = self._state.chords, plan.start_tick
        requested_harmony = slice_harmony(
            plan.job.request.window.harmony, editable_tick - origin, plan.segment.length_ticks
        )
        if requested_harmony == slice_harmony(chords.spans, editable_tick, plan.end_tick, origin):
            return False
        if chords.has_progression or not self._state.transport.is_playing:
            return True
        if plan.is_awaiting_result:
            return False  # its result is reviewed in turn
        corrected_notes = plan.get_corrected_notes(chords.spans, editable_tick)
        pitches = {note.start + origin: note.pitch for note in plan.segment.notes}
        min_pitch, _ = get_target_range(
            self._state, plan.selection, self._state.input.min_melody_pitch
        )
        expected_corrections = sum(  # a note below the performer's chords is certain to need one
            1.0 if note.pitch < min_pitch else self._get_confidence(note.start)
            for note in corrected_notes
            if note.pitch != pitches[note.start] or note.pitch < min_pitch
        )
        return expected_corrections >= MIN_EXPECTED_CORRECTIONS

    def _has_outdated_history(self, plan: WindowPlan, melody: Sequence[Note]) -> bool:
        """Return True if `plan` was generated to follow a note other than the one before it."""
        assert plan.job is not None
        origin, history = plan.start_tick, plan.job.request.history
        bar_ticks = self._state.transport.meter.bar_ticks
        previous_bar = slice_notes(melody, origin - bar_ticks, origin, origin)
        if not previous_bar or not history:
            return bool(previous_bar)
        actual, requested = previous_bar[-1], history[-1]
        distance = abs(actual.pitch - requested.pitch)
        return actual.end != requested.end or distance > MAX_IGNORED_SEMITONES

    def _get_confidence(self, tick: int) -> float:
        probabilities = self._state.chords.get_chord_probabilities(tick)
        return probabilities[0][1] if probabilities else 1.0
