"""Import of an unannotated MIDI file: estimates its melody, beat, chords and bar lines.

Chords come from the file's markers, else from a part of block chords, else from the accompaniment.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from livecomp.midi.files import read_midi
from livecomp.theory.bass_extraction import ONSET_TOLERANCE_TICKS
from livecomp.theory.chord import NO_CHORD_SYMBOL, ChordSpan
from livecomp.theory.pitch import Note, is_in_mask
from livecomp.theory.score import Part, Score
from livecomp.theory.symbols import try_parse_chord
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.corpus.accompaniment import BeatChordScores, build_note_table
from livecomp.training.corpus.bar_normalization import BarNormalizer, quantize_length, round_to_step
from livecomp.training.corpus.beat_alignment import align_score, is_freely_timed
from livecomp.training.corpus.block_chords import label_block_chords
from livecomp.training.corpus.downbeat_estimation import (
    estimate_bars,
    estimate_beat_offset,
    get_chord_step_ticks,
)
from livecomp.training.corpus.melody_extraction import extract_melody
from livecomp.training.corpus.piece import Piece, UnusablePieceError, get_group_key

_MAX_QUARTER_NOTES = 10_000
_MAX_MELODY_NOTES_PER_ACCOMPANIMENT_NOTE = 10

_SUBDIVISION_TICKS = (0, 120, 160, 240, 320, 360, 480)  # sixteenths and triplets of a quarter
_SUBDIVISION_TOLERANCE_TICKS = TICKS_PER_QUARTER // 16
_NEAREST_SUBDIVISION = {  # by tick within the quarter note, if one is within the tolerance
    tick: min(_SUBDIVISION_TICKS, key=lambda subdivision: abs(subdivision - tick))
    for tick in range(TICKS_PER_QUARTER)
    if any(abs(other - tick) <= _SUBDIVISION_TOLERANCE_TICKS for other in _SUBDIVISION_TICKS)
}

_MAX_BARS_PER_MARKER = 8
_MAX_BARS_PER_LETTER_MARKER = 3  # sparser single letters are rehearsal marks

# Criteria for a part of block chords.
_MIN_NOTES_PER_ONSET = 2.8
_MIN_FULL_CHORD_FRACTION = 0.95  # of onsets with three or more pitch classes
_MIN_BASS_COVERAGE = 0.8  # of the bass line's duration
_MIN_BASS_ONSET_FRACTION = 0.25  # of chords that start with a bass note
_MIN_BASS_AGREEMENT = 0.9  # of those bass notes that are chord tones
_MAX_CHORD_GAP_TICKS = 8 * TICKS_PER_QUARTER


class ImportedPiece(NamedTuple):
    """A piece, with the mapping from its file's ticks.

    The file's `tick` is `normalizer.normalize_tick(tick - beat_offset_ticks)` in the piece,
    unless the file was played without a click and had to be aligned first.
    """

    piece: Piece
    melody_part: Part
    normalizer: BarNormalizer
    beat_offset_ticks: int


def read_midi_piece(path: Path) -> Piece:
    return import_score(read_midi(path), path.stem).piece


def import_score(score: Score, name: str) -> ImportedPiece:
    """Raise UnusablePieceError if `score` has no melody, no chords or no regular beat."""
    if not score.pitched_parts:
        raise UnusablePieceError("only drums" if score.parts else "no notes")
    if score.end > _MAX_QUARTER_NOTES * TICKS_PER_QUARTER:
        raise UnusablePieceError(f"longer than {_MAX_QUARTER_NOTES:,} quarter notes")
    melody_part, melody_notes, accompaniment = extract_melody(score.pitched_parts)
    if is_freely_timed(score):
        score = align_score(score, accompaniment or score.pitched_parts)
        melody_part, melody_notes, accompaniment = extract_melody(score.pitched_parts)
    melody_table = build_note_table([Part("", 0, tuple(melody_notes))])
    accompaniment_table = build_note_table(accompaniment)
    beat_table = accompaniment_table if len(accompaniment_table) else melody_table
    offset_ticks = estimate_beat_offset(beat_table, score)
    end_tick = score.end - offset_ticks

    spans = _read_marker_chords(score, offset_ticks)
    spans = spans or _read_block_chords(accompaniment, offset_ticks)
    if spans:
        bars = estimate_bars(score, spans, end_tick, offset_ticks)
    elif len(accompaniment_table) * _MAX_MELODY_NOTES_PER_ACCOMPANIMENT_NOTE < len(melody_table):
        raise UnusablePieceError("no chords: there is no accompaniment and no chord markers")
    else:
        shift = (offset_ticks, offset_ticks, 0)  # of start, end and pitch
        chord_scores = BeatChordScores(
            accompaniment_table - shift, melody_table - shift, get_chord_step_ticks(score.meter)
        )
        # The first decoding locates the bar lines, and the second uses them.
        bars = estimate_bars(score, chord_scores.decode_chords(), end_tick, offset_ticks)
        spans = chord_scores.decode_chords([bar.start for bar in bars])

    normalizer = BarNormalizer(bars)
    melody = normalizer.normalize_melody(_quantize_notes(melody_notes, offset_ticks))
    chords = normalizer.normalize_chords(spans, melody)
    piece = Piece(name, "", normalizer.meter, score.bpm, melody, chords, get_group_key(name))
    return ImportedPiece(piece, melody_part, normalizer, offset_ticks)


def _quantize_tick(tick: int) -> int:
    """Round to a nearby sixteenth or triplet position, or else to the fine grid."""
    phase = tick % TICKS_PER_QUARTER
    return tick - phase + _NEAREST_SUBDIVISION.get(phase, round_to_step(phase))


def _quantize_notes(notes: Sequence[Note], offset_ticks: int) -> list[Note]:
    return [
        Note(_quantize_tick(start - offset_ticks), quantize_length(length), pitch, velocity)
        for start, length, pitch, velocity in notes
    ]


def _read_marker_chords(score: Score, offset_ticks: int) -> list[ChordSpan]:
    """Return the chords that the markers name, or [] if they are too sparse to be a chart."""
    markers = [
        (tick, text)
        for tick, text in score.markers
        if text == NO_CHORD_SYMBOL or try_parse_chord(text)
    ]
    has_only_letters = all(len(text) == 1 for _, text in markers)
    max_bars_each = _MAX_BARS_PER_LETTER_MARKER if has_only_letters else _MAX_BARS_PER_MARKER
    if len(markers) < 2 or len(markers) * max_bars_each * score.meter.bar_ticks < score.end:
        return []
    starts = [_quantize_tick(tick - offset_ticks) for tick, _ in markers]
    return [
        ChordSpan(start, end - start, try_parse_chord(text))
        for (start, end), (_, text) in zip(pairwise([*starts, score.end]), markers, strict=True)
    ]


def _read_block_chords(parts: Sequence[Part], offset_ticks: int) -> list[ChordSpan]:
    """Label the chords of a part that has only block chords, including the bass notes under them.

    Return [] if `parts` has no such part.
    """
    for part in sorted(parts, key=lambda part: -len(part.notes)):
        onset_groups = _group_onsets(part.notes)
        if len(part.notes) < _MIN_NOTES_PER_ONSET * len(onset_groups):
            continue
        aligned_notes = [
            note._replace(start=group[len(group) // 2].start)
            for group in onset_groups
            for note in group
        ]
        notes = _quantize_notes(aligned_notes, offset_ticks)
        onsets = {note.start for note in notes}
        spans = label_block_chords(notes)
        full_chord_count = sum(len(span.chord.intervals) > 2 for span in spans if span.chord)
        bass_part = min(parts, key=lambda part: fmean(note.pitch for note in part.notes))
        bass = _quantize_notes(bass_part.notes, offset_ticks)
        if full_chord_count >= _MIN_FULL_CHORD_FRACTION * len(onsets) and _covers_bass(spans, bass):
            # With a length of 1, a bass note changes a chord's label but not its length.
            bass_onsets = [note._replace(length=1) for note in bass if note.start in onsets]
            return _fill_gaps(label_block_chords(sorted(notes + bass_onsets)))
    return []


def _group_onsets(notes: Sequence[Note]) -> list[list[Note]]:
    """Group the notes that each start within ONSET_TOLERANCE_TICKS of the previous one."""
    groups: list[list[Note]] = []
    for note in notes:
        if not groups or note.start - groups[-1][-1].start > ONSET_TOLERANCE_TICKS:
            groups.append([])
        groups[-1].append(note)
    return groups


def _covers_bass(spans: Sequence[ChordSpan], bass: Sequence[Note]) -> bool:
    """Return whether `spans` last as long as `bass` and contain its notes, so none is rootless."""
    covered_ticks = sum(span.length for span in _fill_gaps(spans))
    if covered_ticks < _MIN_BASS_COVERAGE * (bass[-1].start - bass[0].start):
        return False
    masks = {span.start: span.chord.mask for span in spans if span.chord}
    matches = [is_in_mask(note.pitch, masks[note.start]) for note in bass if note.start in masks]
    return (
        len(matches) >= _MIN_BASS_ONSET_FRACTION * len(spans)
        and fmean(matches) >= _MIN_BASS_AGREEMENT
    )


def _fill_gaps(spans: Sequence[ChordSpan]) -> list[ChordSpan]:
    """Extend each span to the next one within _MAX_CHORD_GAP_TICKS, and merge equal chords."""
    filled: list[ChordSpan] = []
    for span in spans:
        if filled and span.start - filled[-1].end <= _MAX_CHORD_GAP_TICKS:
            previous = filled.pop()
            if previous.chord == span.chord:
                span = previous._replace(length=span.end - previous.start)
            else:
                filled.append(previous._replace(length=span.start - previous.start))
        filled.append(span)
    return filled
