"""Decides how each window relates to the whole performance.

A window recalls an earlier tune, contrasts with the previous section, or develops a motif, and
its knobs follow the intensity. The preset's `form` and the repetition knob weight these choices.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from statistics import fmean

from msgspec.structs import replace

from livecomp.config.knobs import Knobs
from livecomp.engine.melody.pitch_range import SEMITONES_PER_REGISTER_UNIT, PitchRange
from livecomp.engine.melody.recall import (
    ENDING_RANGE,
    FOURTH,
    RIFF_BARS,
    SECOND_HALF_RANGE,
    VARIATION_RANGES,
    Recall,
    carry_riff,
    choose_varied_range,
    transpose_bars,
)
from livecomp.engine.melody.segment import MelodySegment, join_segments, shift_note
from livecomp.engine.melody.tune_memory import (
    BarIdentity,
    PlayedBar,
    TuneMatch,
    TuneMemory,
    TuneOrigin,
    find_match,
)
from livecomp.engine.melody.window_plan import WindowPlan
from livecomp.engine.state import EngineState
from livecomp.melody.request import Cadence
from livecomp.theory.form import BLUES_BARS, PHRASE_BARS, SECTION_BARS, sample_bar_chords
from livecomp.theory.pitch import Note
from livecomp.theory.spans import slice_harmony, slice_notes
from livecomp.timing.ticks import round_up_to_multiple

# Positions of the repetition knob between which a probability rises from 0 to 1.
SONG_RECALL_RAMP = (0.05, 0.4)
SOLO_RECALL_RAMP = (0.65, 0.95)
RIFF_RAMP = (0.05, 0.65)
MOTIF_RAMP = (0.3, 1.0)
UNCHANGED_RAMP = (0.1, 0.95)
FIXED_TUNE_REPETITION = 0.95
MAX_LONG_VARIATION_REPETITION = 0.3  # below it, a variation rewrites half of the window
MAX_UNCHANGED_RECALLS = 1  # in succession
TRANSPOSED_RIFF_PROBABILITY = 0.4

# A tune is not recalled once one of these knobs has moved further than MAX_KNOB_DISTANCE.
TUNE_KNOB_NAMES = ("density", "register", "range", "tension", "adventure")
MAX_KNOB_DISTANCE = 0.08

# Knob movement for each unit of intensity. It is rounded, so that small changes start no job.
DENSITY_PER_INTENSITY = 0.8
REGISTER_PER_INTENSITY = 0.4
INTENSITY_STEP = 0.05

CONTRAST_SEMITONES = 4.5
MIN_CONTRAST_HEADROOM = 5  # from the mean pitch of a section to either end of its pitch range
# Mean pitches, with the register knob at its center. A verse leaves its chorus a higher register.
VERSE_REGISTER, MAX_CONTRAST_REGISTER = 70, 81
RAISED_THEMES = ("chorus", "refrain", "hook")
MIN_MOTIF_NOTE_COUNT, MAX_MOTIF_NOTE_COUNT = 3, 8


def _compute_probability(repetition: float, ramp: tuple[float, float]) -> float:
    start, end = ramp
    return (repetition - start) / (end - start)


class FormPlanner:
    """Owns the memory of the performance. In the methods, `melody` has all known notes."""

    def __init__(self, state: EngineState) -> None:
        self._state = state
        self._memory = TuneMemory()
        self._min_recall_tick = 0  # the notes of windows that start earlier were discarded
        # The start tick of the latest contrasting section, its register knob and its mean pitch.
        self._contrast: tuple[int, float, float] | None = None

    # Memory

    @property
    def stored_bars(self) -> Sequence[PlayedBar]:
        return self._memory.bars

    def restore_bars(self, bars: Iterable[PlayedBar]) -> None:
        self._memory.add_bars(bars)

    def store_window(self, plan: WindowPlan, melody: Iterable[Note]) -> None:
        self._memory.add_bars(self._build_bars(plan, melody))

    def restart_ticks(self) -> None:
        self._min_recall_tick, self._contrast = 0, None

    def clear_memory(self, min_recall_tick: int = 0) -> None:
        """Discard every tune, including that of a window that starts before `min_recall_tick`."""
        self._memory.clear_bars()
        self._min_recall_tick, self._contrast = min_recall_tick, None

    def list_preceding_bars(
        self, previous_plan: WindowPlan | None, melody: Sequence[Note]
    ) -> list[PlayedBar]:
        """Return the stored bars, followed by those of an unfinished `previous_plan`."""
        pending_bars = self._build_bars(previous_plan, melody) if previous_plan else ()
        return [*self._memory.bars, *pending_bars]

    def _build_bars(self, plan: WindowPlan, melody: Iterable[Note]) -> list[PlayedBar]:
        bar_ticks, spans = self._state.transport.meter.bar_ticks, self._state.chords.spans
        notes = slice_notes(melody, plan.start_tick, plan.end_tick)
        origin = None
        if plan.phrase and plan.start_tick >= self._min_recall_tick:
            phrase = replace(plan.phrase, candidates=())
            origin = TuneOrigin(plan.selection.entry.name, plan.selection.knobs, phrase)
            if recall := plan.recall:
                unchanged_count = 0 if recall.varied_range else recall.origin.unchanged_count + 1
                origin = origin._replace(knobs=recall.origin.knobs, unchanged_count=unchanged_count)
        bars = []
        for start, identity in self._identify_bars(plan).items():
            end = start + bar_ticks
            bar_notes = tuple(
                shift_note(note, -start) for note in notes if start <= note.start < end
            )
            segment = MelodySegment(bar_ticks, bar_notes, slice_harmony(spans, start, end, start))
            bars.append(PlayedBar(identity, segment, origin))
        return bars

    def _identify_bars(self, plan: WindowPlan) -> dict[int, BarIdentity]:
        """Return the identity of each bar of `plan`, by its start tick."""
        state, meter = self._state, self._state.transport.meter
        is_fixed_tune = plan.selection.knobs.repetition >= FIXED_TUNE_REPETITION
        identities = {}
        for tick in range(plan.start_tick, plan.end_tick, meter.bar_ticks):
            position = state.form.get_position(tick)
            identities[tick] = BarIdentity(
                sample_bar_chords(state.chords.spans, meter, tick),
                "" if is_fixed_tune and position.is_loop else position.theme,
                self.get_start_bar(tick) % SECTION_BARS
                if position.is_loop
                else state.chords.get_bar_index(tick)
                - state.chords.get_bar_index(position.start_tick),
            )
        return identities

    # Position

    def get_start_bar(self, tick: int) -> int:
        """Return a bar index for `tick` in which a chart's sections begin eight-bar periods."""
        chords = self._state.chords
        bar = max(0, chords.get_bar_index(tick))
        position = self._state.form.get_position(tick)
        if position.is_loop or not chords.has_progression:
            return bar
        first_bar = chords.get_bar_index(position.start_tick)
        return round_up_to_multiple(first_bar, SECTION_BARS) + bar - first_bar

    def get_cadence(self, plan: WindowPlan) -> Cadence | None:
        """In a song, the two phrases of each period are a question and its answer."""
        if plan.selection.entry.preset.effective_form != "song":
            return None
        last_bar = self.get_start_bar(plan.end_tick - 1)
        if (last_bar + 1) % PHRASE_BARS:
            return None
        return "open" if (last_bar + 1) % SECTION_BARS else "closed"

    # Intensity

    def compute_knobs(self, plan: WindowPlan) -> Knobs:
        """Return the knobs moved by the intensity. A song's planned arc changes only velocity."""
        knobs = plan.selection.knobs
        offset = knobs.intensity - 0.5 + plan.energy_offset
        if plan.selection.entry.preset.effective_form != "song":
            offset += self._state.form.get_planned_offset((plan.start_tick + plan.end_tick) // 2)
        offset = round(offset / INTENSITY_STEP) * INTENSITY_STEP
        return replace(
            knobs,
            density=min(max(knobs.density + DENSITY_PER_INTENSITY * offset, 0.0), 1.0),
            register=min(max(knobs.register + REGISTER_PER_INTENSITY * offset, 0.0), 1.0),
        )

    # Recall

    def find_recall(
        self,
        plan: WindowPlan,
        bars: Sequence[PlayedBar],
        cursor_tick: int,
        pitch_range: PitchRange,
    ) -> Recall | None:
        """Return what `plan` takes from `bars`, which precede it, or None if its tune is new."""
        form, repetition = (
            plan.selection.entry.preset.effective_form,
            plan.selection.knobs.repetition,
        )
        window = list(self._identify_bars(plan).values())
        recall = None
        ramp = SONG_RECALL_RAMP if form == "song" else SOLO_RECALL_RAMP
        if plan.draws.recall < _compute_probability(repetition, ramp):
            known_half_bars = self._count_known_half_bars(plan, cursor_tick)
            match = find_match(bars, window, known_half_bars, partial(_has_similar_controls, plan))
            recall = match and self._build_recall(plan, match, pitch_range)
        allows_riff = plan.draws.recall < _compute_probability(repetition, RIFF_RAMP)
        if not recall and form == "blues" and allows_riff:
            recall = self._find_riff(plan, bars, window, pitch_range)
        if not recall or not _has_similar_controls(plan, recall.origin):
            return None
        return recall.include_anticipation(self._state.transport.meter.beat_ticks)

    def get_recall_inputs(self, plan: WindowPlan, cursor_tick: int) -> Hashable:
        """Return the values, other than earlier bars, on which `find_recall` depends."""
        state = self._state
        return (
            slice_harmony(state.chords.spans, plan.start_tick, plan.end_tick),
            self._count_known_half_bars(plan, cursor_tick),
            state.form.get_position(plan.start_tick),
            plan.selection.knobs,
        )

    def _count_known_half_bars(self, plan: WindowPlan, cursor_tick: int) -> int:
        known_ticks = plan.segment.length_ticks
        if not self._state.chords.has_progression:
            known_ticks = cursor_tick - plan.start_tick
            if self._state.chords.get_chord_probabilities(cursor_tick):  # a change is due
                known_ticks -= self._state.transport.meter.beat_ticks
        return -(-2 * max(0, known_ticks) // self._state.transport.meter.bar_ticks)

    def _build_recall(self, plan: WindowPlan, match: TuneMatch, pitch_range: PitchRange) -> Recall:
        meter, repetition = self._state.transport.meter, plan.selection.knobs.repetition
        segment = transpose_bars(match.bars, match.transposition, pitch_range)
        origin = match.bars[0].origin
        assert origin is not None
        varied_range = None
        if mismatched := match.mismatched_bars:
            varied_range = mismatched[0] * meter.bar_ticks, (mismatched[-1] + 1) * meter.bar_ticks
        elif repetition < FIXED_TUNE_REPETITION and (
            match.is_adjacent
            or origin.unchanged_count >= MAX_UNCHANGED_RECALLS
            or plan.draws.variation > _compute_probability(repetition, UNCHANGED_RAMP)
        ):
            ranges: Sequence[tuple[float, float]] = VARIATION_RANGES
            if repetition < MAX_LONG_VARIATION_REPETITION:
                ranges = (SECOND_HALF_RANGE,)
            elif match.is_adjacent:  # an answer restates its question, and ends differently
                ranges = (ENDING_RANGE,)
            varied_range = choose_varied_range(segment, meter, ranges, plan.draws.option)
        return Recall(segment, origin, varied_range)

    def _find_riff(
        self,
        plan: WindowPlan,
        bars: Sequence[PlayedBar],
        window: Sequence[BarIdentity],
        pitch_range: PitchRange,
    ) -> Recall | None:
        """Return the first line of a blues again, if `window` is its second line."""
        line = bars[-PHRASE_BARS:]
        if not len(line) == len(window) == PHRASE_BARS or not (origin := line[0].origin):
            return None
        meter, chords = self._state.transport.meter, self._state.chords
        tonic = line[0].identity.chords.root
        is_fifth_bar = chords.get_bar_index(plan.start_tick) % BLUES_BARS == PHRASE_BARS
        is_second_line = (
            window[0].chords.root == (tonic + FOURTH) % 12
            and line[RIFF_BARS].identity.chords.root == tonic
            and (is_fifth_bar or window[RIFF_BARS].chords.root == tonic)
        )
        if not is_second_line or not any(bar.segment.notes for bar in line[:RIFF_BARS]):
            return None
        harmony = slice_harmony(chords.spans, plan.start_tick, plan.end_tick, plan.start_tick)
        is_transposed = plan.draws.variation < TRANSPOSED_RIFF_PROBABILITY
        segment = carry_riff(line, harmony, pitch_range, is_transposed)
        ranges = (ENDING_RANGE, SECOND_HALF_RANGE)
        return Recall(
            segment, origin, choose_varied_range(segment, meter, ranges, plan.draws.option)
        )

    # New tunes

    def choose_register(
        self, plan: WindowPlan, bars: Sequence[PlayedBar], pitch_range: PitchRange
    ) -> float | None:
        """Return the mean pitch with which a song's new section contrasts with the previous one."""
        if plan.selection.entry.preset.effective_form != "song":
            return None
        form, register_knob = self._state.form, plan.selection.knobs.register
        position = form.get_position(plan.start_tick)
        knob_shift = SEMITONES_PER_REGISTER_UNIT * (register_knob - 0.5)
        if position.theme == "verse":
            return VERSE_REGISTER + knob_shift
        if self._contrast and self._contrast[0] == position.start_tick:
            return self._contrast[2] if self._contrast[1] == register_knob else None
        previous = form.get_position(plan.start_tick - 1)
        if previous.label == position.label or not bars or not (origin := bars[-1].origin):
            return None
        bar_count = (previous.end_tick - previous.start_tick) // bars[-1].segment.length_ticks
        pitches = [note.pitch for bar in bars[-bar_count:] for note in bar.segment.notes]
        if not pitches or origin.knobs.register != register_knob:
            return None
        # The first bars are the reference, so that successive contrasts do not drift.
        first_pitches = [note.pitch for bar in bars[:SECTION_BARS] for note in bar.segment.notes]
        mean_pitch = fmean(pitches)
        height = mean_pitch - fmean(first_pitches or pitches)
        should_rise = position.theme in RAISED_THEMES or height < CONTRAST_SEMITONES / 2
        higher, lower = mean_pitch + CONTRAST_SEMITONES, mean_pitch - CONTRAST_SEMITONES
        max_register = MAX_CONTRAST_REGISTER + knob_shift
        can_rise = higher <= min(max_register, pitch_range.max_pitch - MIN_CONTRAST_HEADROOM)
        can_fall = lower >= pitch_range.min_pitch + MIN_CONTRAST_HEADROOM
        if not (can_rise or can_fall):
            return None
        register = higher if can_rise and (should_rise or not can_fall) else lower
        self._contrast = position.start_tick, register_knob, register
        return register

    def choose_motif(self, plan: WindowPlan, bars: Sequence[PlayedBar]) -> tuple[Note, ...]:
        """Return the opening of the previous phrase, if this phrase of a solo is to develop it."""
        probability = _compute_probability(plan.selection.knobs.repetition, MOTIF_RAMP)
        if (
            plan.selection.entry.preset.effective_form != "solo"
            or plan.draws.variation >= probability
            or self.get_start_bar(plan.start_tick) % SECTION_BARS != PHRASE_BARS
            or len(bars) < PHRASE_BARS
            or not bars[-PHRASE_BARS].origin
        ):
            return ()
        opening = join_segments([bar.segment for bar in bars[-PHRASE_BARS:-RIFF_BARS]])
        notes = opening.get_clipped_notes()[:MAX_MOTIF_NOTE_COUNT]
        return notes if len(notes) >= MIN_MOTIF_NOTE_COUNT else ()


def _has_similar_controls(plan: WindowPlan, origin: TuneOrigin) -> bool:
    return origin.preset_name == plan.selection.entry.name and all(
        abs(getattr(plan.selection.knobs, name) - getattr(origin.knobs, name)) <= MAX_KNOB_DISTANCE
        for name in TUNE_KNOB_NAMES
    )
