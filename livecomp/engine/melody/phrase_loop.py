"""The frozen loop: a melody segment that repeats in place of the planned phrases."""

from collections.abc import Sequence

from livecomp.engine.events import GenerationJob
from livecomp.engine.loop_detection import find_cycle_bars, get_chord_identity
from livecomp.engine.melody.job_publisher import JobPublisher
from livecomp.engine.melody.phrase_history import PhraseHistory
from livecomp.engine.melody.pitch_correction import correct_pitches
from livecomp.engine.melody.pitch_range import get_target_range
from livecomp.engine.melody.segment import MelodySegment, shift_note
from livecomp.engine.melody.window_plan import VARIATION_SIMILARITY, WindowPlan
from livecomp.engine.resume_state import FrozenLoop
from livecomp.engine.state import EngineState
from livecomp.melody.request import Phrase, PhraseRequest
from livecomp.theory.pitch import Note
from livecomp.theory.spans import get_span_at, slice_harmony
from livecomp.timing.ticks import round_up_to_multiple

MAX_FROZEN_BARS = 8


class PhraseLoop:
    """Loops the last bars, a phrase from the history, or an auditioned candidate.

    `segment` is None while nothing is looped. `revision` increases when the looped notes or the
    edit job change.
    """

    def __init__(self, state: EngineState, jobs: JobPublisher, history: PhraseHistory) -> None:
        self.segment: MelodySegment | None = None
        self.history_depth = 0  # of `segment`, or 0 if it is not from the history
        self.audition_index: int | None = None
        self.auditioned_phrase: Phrase | None = None
        self.edit_job: GenerationJob | None = None  # until its result arrives
        self.revision = 0
        self._state = state
        self._jobs = jobs
        self._history = history
        self._origin_tick = 0  # where one iteration begins

    # Playback

    def get_notes(self, start_tick: int, end_tick: int) -> list[Note]:
        """Return the looped notes in a range of engine ticks, corrected to the current chords."""
        assert self.segment is not None
        looped = self.segment.slice_looped(start_tick - self._origin_tick, end_tick - start_tick)
        notes: Sequence[Note] = looped.notes
        if not self.matches_live_chord(start_tick):
            harmony = slice_harmony(self._state.chords.spans, start_tick, end_tick, start_tick)
            notes = correct_pitches(notes, looped.harmony, harmony)
        return [shift_note(note, start_tick) for note in notes]

    def matches_live_chord(self, tick: int) -> bool:
        """Return True if the live chord is the loop's own chord within half a beat of `tick`."""
        segment, chords = self.segment, self._state.chords
        if segment is None or chords.has_progression:
            return False
        live_identity = get_chord_identity(chords.live_chord)
        tolerance_ticks = self._state.transport.meter.beat_ticks // 2
        for shift in (0, -tolerance_ticks, tolerance_ticks):
            offset = (tick + shift - self._origin_tick) % segment.length_ticks
            if get_chord_identity(get_span_at(segment.harmony, offset).chord) == live_identity:
                return True
        return False

    def reset_origin(self) -> None:
        self._origin_tick = 0

    # Freezing

    def get_freeze_range(self, cursor_tick: int) -> tuple[int, int]:
        """Return the start tick and the length of the loop, or of what `freeze_notes` would loop.

        The length is the preset's window, rounded to whole cycles of the chords where possible.
        """
        if self.segment:
            length_ticks = self.segment.length_ticks
            return cursor_tick - (cursor_tick - self._origin_tick) % length_ticks, length_ticks
        bar_ticks = self._state.transport.meter.bar_ticks
        end_bar = round(cursor_tick / bar_ticks)
        cycle_bars = self._find_chord_cycle_bars(end_bar)
        bar_count = self._state.presets.selected.entry.preset.evolution.window_bars
        if cycle_bars <= MAX_FROZEN_BARS:
            bar_count = min(round_up_to_multiple(bar_count, cycle_bars), MAX_FROZEN_BARS)
            bar_count = cycle_bars * max(1, bar_count // cycle_bars)
        return max(0, end_bar - bar_count) * bar_ticks, bar_count * bar_ticks

    def _find_chord_cycle_bars(self, end_bar: int) -> int:
        """Return the period of the chords before `end_bar`, or 1 if they do not repeat."""
        chords, meter = self._state.chords, self._state.transport.meter
        if chords.has_progression:
            bar_count, remainder = divmod(chords.progression.spans[-1].end, meter.bar_ticks)
            if not remainder:
                return bar_count
        oldest_bar = round_up_to_multiple(chords.spans[0].start, meter.bar_ticks) // meter.bar_ticks
        start_bar = max(oldest_bar, end_bar - 2 * MAX_FROZEN_BARS)
        return find_cycle_bars(chords.spans, meter, start_bar, end_bar, MAX_FROZEN_BARS) or 1

    def freeze_notes(self, cursor_tick: int, melody: Sequence[Note]) -> None:
        """Loop the last bars of `melody`, rotated so that bar 1 is the start of a song phrase."""
        self.freeze_range(*self.get_freeze_range(cursor_tick), melody)

    def freeze_range(self, start_tick: int, length_ticks: int, melody: Sequence[Note]) -> None:
        chords, end_tick = self._state.chords, start_tick + length_ticks
        notes = tuple(
            shift_note(note, -start_tick) for note in melody if start_tick <= note.start < end_tick
        )
        harmony = slice_harmony(chords.spans, start_tick, end_tick, start_tick)
        rotation = (chords.origin_tick - start_tick) % length_ticks
        segment = MelodySegment(length_ticks, notes, harmony).slice_looped(rotation, length_ticks)
        self._set_segment(segment)
        self._origin_tick = start_tick + rotation

    def play_segment(self, segment: MelodySegment, origin_tick: int) -> None:
        """Loop `segment`, so that one iteration begins at `origin_tick`."""
        self.release_loop()
        self._set_segment(segment)
        self._origin_tick = origin_tick

    def get_segment_from(self, tick: int) -> MelodySegment:
        """Return the looped segment, rotated so that it starts with what plays at `tick`."""
        assert self.segment is not None
        return self.segment.slice_looped(tick - self._origin_tick, self.segment.length_ticks)

    def release_loop(self) -> None:
        """Stop looping. A frozen or edited segment is added to the history."""
        if self.segment and not self.history_depth and self.audition_index is None:
            self._history.add_segment(self.segment)
        self._set_segment(None)

    def export_loop(self) -> FrozenLoop | None:
        if self.segment is None:
            return None
        return FrozenLoop(self.segment, self._origin_tick - self._state.transport.song_offset_ticks)

    def restore_loop(self, frozen_loop: FrozenLoop) -> None:
        self._set_segment(frozen_loop.segment)
        self._origin_tick = frozen_loop.origin_tick

    def _set_segment(self, segment: MelodySegment | None) -> None:
        """Replace the segment, and clear all state that describes the previous one."""
        self.segment = segment
        self.history_depth = 0
        self.audition_index = self.auditioned_phrase = self.edit_job = None
        self.revision += 1

    def _loop_aligned_to_song(self, segment: MelodySegment, cursor_tick: int) -> None:
        self._set_segment(segment)
        offset = (cursor_tick - self._state.chords.origin_tick) % segment.length_ticks
        self._origin_tick = cursor_tick - offset

    # History and audition

    def step_through_history(self, cursor_tick: int, depth_change: int) -> None:
        """Loop an older (+1) or newer (-1) phrase. After the newest, release the loop."""
        if self.segment and not self.history_depth:  # the loop counts as the newest phrase
            self._history.add_segment(self.segment)
            self.history_depth = min(1, len(self._history))
        depth = min(self.history_depth + depth_change, len(self._history))
        if depth <= 0:
            self.release_loop()
        else:
            self._loop_aligned_to_song(self._history.get_segment(depth), cursor_tick)
            self.history_depth = depth

    def audition_candidate(self, plan: WindowPlan, index: int | None, cursor_tick: int) -> bool:
        """Loop candidate `index`, or the next one, of `plan`. Return False if there are none."""
        phrase = self.auditioned_phrase or plan.complete_phrase or plan.phrase
        if phrase is None or not phrase.candidates:
            return False
        if index is None:
            index = 0 if self.audition_index is None else self.audition_index + 1
        index %= len(phrase.candidates)
        if self.auditioned_phrase is None and self.segment:
            self._history.add_segment(self.segment)
        window = phrase.window
        segment = MelodySegment(window.length_ticks, phrase.candidates[index].notes, window.harmony)
        self._loop_aligned_to_song(segment, cursor_tick)
        self.auditioned_phrase, self.audition_index = phrase, index
        return True

    # Editing

    def request_variation(self) -> None:
        self._request_edit(is_variation=True)

    def request_new_notes(self, bar_index: int | None = None) -> None:
        """Request unrelated notes for one bar, counted from 0, or with None for the whole loop."""
        self._request_edit(is_variation=False, bar_index=bar_index)

    def _request_edit(self, is_variation: bool, bar_index: int | None = None) -> None:
        assert self.segment is not None
        transport, selection = self._state.transport, self._state.presets.selected
        notes, bar_ticks = self.segment.get_clipped_notes(), transport.meter.bar_ticks
        editable_range = None
        if bar_index is not None:
            editable_range = (bar_index * bar_ticks, (bar_index + 1) * bar_ticks)
        min_pitch, max_pitch = get_target_range(self._state, selection, self._jobs.min_pitch)
        request = PhraseRequest(
            self._jobs.allocate_id(),
            self.segment.build_chord_window(transport.meter),
            knobs=selection.knobs,
            bpm=round(transport.bpm),
            existing_notes=() if is_variation else notes,
            editable_range=editable_range,
            motif=notes if is_variation else (),
            motif_similarity=VARIATION_SIMILARITY if is_variation else 0.0,
            force_new=not is_variation,
            min_pitch=min_pitch,
            max_pitch=max_pitch,
        )
        self.edit_job = self._jobs.create_job(selection.entry, request)
        self.revision += 1

    def accept_phrase(self, job_id: int, phrase: Phrase) -> bool:
        """Apply the result of `edit_job`. Return False if `job_id` is any other job."""
        if self.segment is None or self.edit_job is None or self.edit_job.job_id != job_id:
            return False
        notes = phrase.notes
        if editable_range := self.edit_job.request.editable_range:
            start, end = editable_range
            old_notes = [note for note in self.segment.notes if not start <= note.start < end]
            new_notes = [note for note in notes if start <= note.start < end]
            notes = tuple(sorted(old_notes + new_notes))
        self._history.add_segment(self.segment)
        self._set_segment(self.segment._replace(notes=notes))
        return True
