"""Builds a window's notes from earlier bars, and chooses the range in which they are varied."""

from collections.abc import Sequence
from typing import NamedTuple

from livecomp.engine.melody.pitch_range import PitchRange
from livecomp.engine.melody.segment import MelodySegment, join_segments
from livecomp.engine.melody.tune_memory import PlayedBar, TuneOrigin
from livecomp.theory.chord import AnalyzedChordSpan
from livecomp.theory.pitch import Note, is_in_mask
from livecomp.theory.spans import get_span_at
from livecomp.timing.meter import Meter

# (start, end) as fractions of the window. Singers vary the end of a line and keep its opening.
ENDING_RANGE = (0.75, 1.0)
VARIATION_RANGES = (
    ENDING_RANGE, ENDING_RANGE, (0.875, 1.0), (0.875, 1.0), (0.375, 0.5), (0.25, 0.5), (0.5, 0.75),
)  # fmt: skip
SECOND_HALF_RANGE = (0.5, 1.0)
FOURTH = 5  # semitones
RIFF_BARS = 2


class Recall(NamedTuple):
    """The notes that a window takes from earlier bars. The generator rewrites `varied_range`."""

    segment: MelodySegment
    origin: TuneOrigin
    varied_range: tuple[int, int] | None  # in ticks

    def include_anticipation(self, beat_ticks: int) -> "Recall":
        """Return this recall with a varied range that includes a note tied into it."""
        if self.varied_range is None:
            return self
        start, end = self.varied_range
        tied_starts = (
            note.start
            for note in self.segment.notes
            if start - beat_ticks <= note.start < start < note.end - beat_ticks // 2
        )
        return self._replace(varied_range=(next(tied_starts, start), end))

    def vary_last_bar(self, bar_ticks: int) -> "Recall":
        """Return this recall with a varied range that includes its last bar."""
        end = self.segment.length_ticks
        start = self.varied_range[0] if self.varied_range else end
        return self._replace(varied_range=(min(start, end - bar_ticks), end))


def transpose_bars(
    bars: Sequence[PlayedBar], semitones: int, pitch_range: PitchRange
) -> MelodySegment:
    """Join `bars`, raised by `semitones` (0 to 11) or lowered to the octave below that.

    The direction is the one with fewer notes outside `pitch_range`, or else the nearer one.
    """
    segment = join_segments([bar.segment for bar in bars])
    if not semitones:
        return segment

    def count_outliers_and_distance(shift: int) -> tuple[int, int]:
        low, high = pitch_range
        return sum(not low <= note.pitch + shift <= high for note in segment.notes), abs(shift)

    return segment.transpose_by(min(semitones, semitones - 12, key=count_outliers_and_distance))


def choose_varied_range(
    segment: MelodySegment, meter: Meter, ranges: Sequence[tuple[float, float]], draw: float
) -> tuple[int, int]:
    """Return one of `ranges` in ticks, on beats, selected by `draw` (0 to 1).

    A range with no onset would vary nothing; if all are such, the second half is returned.
    """
    beat_count = segment.length_ticks // meter.beat_ticks

    def convert_to_ticks(fractions: tuple[float, float]) -> tuple[int, int]:
        start, end = (int(beat_count * fraction) * meter.beat_ticks for fraction in fractions)
        return start, end

    candidates = [
        (start, end)
        for start, end in map(convert_to_ticks, ranges)
        if any(start <= note.start < end for note in segment.notes)
    ] or [convert_to_ticks(SECOND_HALF_RANGE)]
    return candidates[int(draw * len(candidates))]


def carry_riff(
    bars: Sequence[PlayedBar],
    harmony: tuple[AnalyzedChordSpan, ...],
    pitch_range: PitchRange,
    is_transposed: bool,
) -> MelodySegment:
    """Return the first line of a blues as its second line, whose chords are `harmony`.

    Over the IV chord, the riff either moves by a fourth or keeps its pitches, except that the
    key's major third is lowered to the chord's seventh.
    """
    tonic = bars[0].identity.chords.root
    riff_bars, answer_bars = bars[:RIFF_BARS], bars[RIFF_BARS:]
    if is_transposed and all(bar.identity.chords == bars[0].identity.chords for bar in riff_bars):
        riff = transpose_bars(riff_bars, FOURTH, pitch_range)
    else:
        riff = join_segments([bar.segment for bar in riff_bars])
        notes = tuple(_lower_major_third(note, tonic, harmony) for note in riff.notes)
        riff_harmony = MelodySegment(harmony[-1].end, (), harmony).slice_looped(
            0, riff.length_ticks
        )
        riff = riff_harmony._replace(notes=notes)
    return join_segments([riff, *(bar.segment for bar in answer_bars)])


def _lower_major_third(note: Note, tonic: int, harmony: Sequence[AnalyzedChordSpan]) -> Note:
    is_major_third = (note.pitch - tonic) % 12 == 4
    chord = get_span_at(harmony, note.start).chord
    if is_major_third and chord and not is_in_mask(note.pitch, chord.mask):
        return note._replace(pitch=note.pitch - 1)
    return note
