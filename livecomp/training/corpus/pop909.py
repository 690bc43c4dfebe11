"""Reader for POP909: each song's melody and piano part, with the corrected chords of POP909-CL.

The bar lines of both files are unreliable, so they are estimated from the chord changes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import median_low

from livecomp.midi.files import read_midi
from livecomp.theory.chord import ChordSpan
from livecomp.theory.score import Part, Score
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.corpus.bar_normalization import (
    BarNormalizer,
    SourceBar,
    quantize_length,
    round_to_step,
)
from livecomp.training.corpus.block_chords import label_block_chords
from livecomp.training.corpus.downbeat_estimation import (
    build_bars,
    find_best_bar_lines,
    has_meter_changes,
)
from livecomp.training.corpus.piece import Piece, UnusablePieceError

_MISALIGNED_SONGS = ("518", "620")  # according to POP909-CL
_PHASE_STEP_TICKS = TICKS_PER_QUARTER // 24
_SHIFT_TOLERANCE_TICKS = TICKS_PER_QUARTER / 20
_MIN_ALIGNED_FRACTION = 0.9
_BEAT_TOLERANCE_TICKS = TICKS_PER_QUARTER / 10
_MIN_ON_BEAT_FRACTION = 0.7

# Scores of a beat as a bar line, relative to 1 for a chord change.
_FULL_BAR_CHORD_BONUS = 0.5
_FIRST_CHORD_BONUS = 1
_FIRST_BEAT_BONUS = 0.5
_SHORT_BAR_COST = 6.0


def get_corrected_path(song_path: Path) -> Path:
    """Map `POP909-Dataset/POP909/001/001.mid` to the file with its corrected chords."""
    root = song_path.parent.parent.parent.parent
    return root / "POP909-CL-Dataset" / "POP909_processed" / song_path.name


def read_pop909(path: Path) -> Piece:
    piece, _, _ = align_song(path)
    return piece


def align_song(path: Path) -> tuple[Piece, BarNormalizer, int]:
    """Return the piece, its normalizer, and a shift in ticks.

    The song file's `tick` is `normalizer.normalize_tick(tick + shift)` in the piece.
    """
    if path.stem in _MISALIGNED_SONGS:
        raise UnusablePieceError("marked as misaligned by POP909-CL")
    song, corrected = read_midi(path), read_midi(get_corrected_path(path))
    parts_by_name = {part.name: part for part in song.parts}
    if not {"MELODY", "PIANO"} <= parts_by_name.keys():
        raise UnusablePieceError("no MELODY or no PIANO track")
    spans, beat_phase = _read_corrected_chords(corrected)
    shift = _estimate_shift(song.parts, corrected.parts[:-1]) - beat_phase
    notes = [
        note._replace(start=round_to_step(note.start + shift), length=quantize_length(note.length))
        for note in parts_by_name["MELODY"].notes
    ]
    normalizer = BarNormalizer(_estimate_bars(corrected, spans, max(spans[-1].end, notes[-1].end)))
    melody = normalizer.normalize_melody(notes)
    piece = Piece(
        id=f"pop909/{path.stem}",
        style="pop",
        meter=normalizer.meter,
        bpm=song.bpm,
        melody=melody,
        chords=normalizer.normalize_chords(spans, melody),
        group=path.stem,
        piano=normalizer.normalize_part(_shift_part(parts_by_name["PIANO"], shift)),
    )
    return piece, normalizer, shift


def _read_corrected_chords(corrected: Score) -> tuple[list[ChordSpan], int]:
    """Return the chords of the last part, moved onto the beat, and the ticks subtracted."""
    spans = label_block_chords(corrected.parts[-1].notes) if len(corrected.parts) >= 2 else []
    if not spans:
        raise UnusablePieceError("no corrected chords")
    phases = (round_to_step(span.start, _PHASE_STEP_TICKS) % TICKS_PER_QUARTER for span in spans)
    beat_phase, _ = Counter(phases).most_common(1)[0]
    aligned_spans = [
        ChordSpan(round_to_step(span.start - beat_phase), round_to_step(span.length), span.chord)
        for span in spans
    ]
    return aligned_spans, beat_phase


def _estimate_shift(song_parts: Iterable[Part], corrected_parts: Iterable[Part]) -> int:
    """Return the constant delay, in ticks, of the corrected file's notes after the song's."""
    song_onsets, corrected_onsets = _index_onsets(song_parts), _index_onsets(corrected_parts)
    delays = [
        corrected_tick - song_tick
        for pitch, ticks in song_onsets.items()
        if len(ticks) == len(corrected_onsets[pitch])
        for song_tick, corrected_tick in zip(
            sorted(ticks), sorted(corrected_onsets[pitch]), strict=True
        )
    ]
    shift = median_low(delays or [0])
    aligned_count = sum(abs(delay - shift) < _SHIFT_TOLERANCE_TICKS for delay in delays)
    if not delays or aligned_count < _MIN_ALIGNED_FRACTION * len(delays):
        raise UnusablePieceError("the corrected file is not aligned with the song")
    return shift


def _index_onsets(parts: Iterable[Part]) -> defaultdict[int, set[int]]:
    """Return the start ticks of each pitch."""
    onsets_by_pitch = defaultdict(set)
    for part in parts:
        for note in part.notes:
            onsets_by_pitch[note.pitch].add(note.start)
    return onsets_by_pitch


def _shift_part(part: Part, shift: int) -> Part:
    return part._replace(
        notes=tuple(note._replace(start=note.start + shift) for note in part.notes),
        controls=tuple((tick + shift, number, value) for tick, number, value in part.controls),
    )


def _estimate_bars(corrected: Score, spans: list[ChordSpan], end_tick: int) -> list[SourceBar]:
    meter = corrected.meter
    beats_per_bar, remainder = divmod(meter.bar_ticks, TICKS_PER_QUARTER)
    if has_meter_changes(corrected) or remainder:
        raise UnusablePieceError("the meter changes, or is not a whole number of quarter notes")
    on_beat_spans = [
        span
        for span in spans
        if abs(span.start - round_to_step(span.start, TICKS_PER_QUARTER)) < _BEAT_TOLERANCE_TICKS
    ]
    if len(on_beat_spans) < _MIN_ON_BEAT_FRACTION * len(spans):
        raise UnusablePieceError("the chords drift off the beat")
    beat_scores = defaultdict(float)
    for span in on_beat_spans:
        fills_bar = span.length > meter.bar_ticks - TICKS_PER_QUARTER / 2
        beat_scores[round(span.start / TICKS_PER_QUARTER)] = 1 + _FULL_BAR_CHORD_BONUS * fills_bar
    beat_scores[round(spans[0].start / TICKS_PER_QUARTER)] += _FIRST_CHORD_BONUS
    beat_scores[0] += _FIRST_BEAT_BONUS
    end_beat = -(-end_tick // TICKS_PER_QUARTER)  # rounded up
    bar_lines = find_best_bar_lines(beat_scores, beats_per_bar, end_beat, _SHORT_BAR_COST)
    return build_bars(bar_lines, TICKS_PER_QUARTER, meter)
