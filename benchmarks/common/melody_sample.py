"""A melody with its chords: the unit that the melody benchmarks generate and compare."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from livecomp.theory.chord import ChordSpan
from livecomp.theory.pitch import Note
from livecomp.theory.score import Score
from livecomp.timing.meter import Meter
from livecomp.training.corpus.piece import Piece

DEFAULT_SAMPLE_BARS = 32


class MelodySample(NamedTuple):
    """A melody over chords, both starting at tick 0."""

    notes: Sequence[Note]
    chords: Sequence[ChordSpan]
    meter: Meter

    @property
    def end_tick(self) -> int:
        return self.chords[-1].end

    @property
    def bar_count(self) -> int:
        return self.end_tick // self.meter.bar_ticks

    def slice_bars(self, first_bar: int, bar_count: int) -> "MelodySample":
        """Return the notes that start in those bars, and their chords, shifted to tick 0."""
        start = first_bar * self.meter.bar_ticks
        end = min(start + bar_count * self.meter.bar_ticks, self.end_tick)
        notes = [
            note._replace(start=note.start - start, length=min(note.length, end - note.start))
            for note in self.notes
            if start <= note.start < end
        ]
        chords = []
        for span in self.chords:
            if span.start < end and span.end > start:
                span_start, span_end = max(span.start, start), min(span.end, end)
                chords.append(ChordSpan(span_start - start, span_end - span_start, span.chord))
        return MelodySample(notes, chords, self.meter)


def sample_from_piece(piece: Piece, bar_count: int = DEFAULT_SAMPLE_BARS) -> MelodySample:
    """Return `bar_count` bars, from the bar line nearest to where melody and chords both begin."""
    bar_ticks = piece.meter.bar_ticks
    first_chord_tick = next(span.start for span in piece.chords if span.chord)
    start_tick = max(piece.melody[0].start, first_chord_tick)
    first_bar = min((start_tick + bar_ticks // 2) // bar_ticks, piece.bar_count - 1)
    return MelodySample(piece.melody, piece.chords, piece.meter).slice_bars(first_bar, bar_count)


def get_lead_notes(score: Score) -> tuple[Note, ...]:
    return next((part.notes for part in score.parts if part.name == "Lead"), ())


def count_chord_tone_ticks(sample: MelodySample) -> tuple[int, int]:
    """Return the melody's ticks on a chord tone, and its ticks during any chord."""
    chord_starts = [span.start for span in sample.chords]
    chord_tone_ticks = total_ticks = 0
    for note in sample.notes:
        first = bisect_right(chord_starts, note.start) - 1
        stop = bisect_right(chord_starts, note.end - 1)
        for span in sample.chords[first:stop]:
            if span.chord:
                overlap_ticks = max(min(note.end, span.end) - max(note.start, span.start), 0)
                total_ticks += overlap_ticks
                if note.pitch % 12 in span.chord.pitch_classes:
                    chord_tone_ticks += overlap_ticks
    return chord_tone_ticks, total_ticks


def compute_chord_time(samples: Iterable[MelodySample]) -> float:
    """Return the fraction of the melodies' sounding time that is on chord tones."""
    counts = [count_chord_tone_ticks(sample) for sample in samples]
    return sum(chord_tone for chord_tone, _ in counts) / sum(total for _, total in counts)


def compute_chord_time_ratio(
    generated: Iterable[MelodySample], reference: Iterable[MelodySample]
) -> float:
    return compute_chord_time(generated) / compute_chord_time(reference)
