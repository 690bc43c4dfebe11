"""Identification of the melody in an arrangement.

A descriptive track name decides. Otherwise the melody is the part that most resembles a vocal
line: monophonic, stepwise, in vocal range, and present for much of the piece.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from math import log
from statistics import fmean
from typing import NamedTuple

from livecomp.theory.bass_extraction import ONSET_TOLERANCE_TICKS
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.corpus.piece import UnusablePieceError

_MIN_NOTES = 8
_MIN_MEAN_PITCH = 50  # a lower line is a bass line
_MAX_INNER_NOTE_FRACTION = 0.35  # a part with more notes below its top voice also accompanies
_MAX_WIDE_LEAP_FRACTION = 0.03  # more leaps beyond an octave indicate two hands
_SEGMENT_TICKS = 4 * TICKS_PER_QUARTER

_DECISIVE_SCORE = 10.0
_NAME_SCORES = (  # the first pattern that matches the track name applies
    (r"backing|harmony|counter", -_DECISIVE_SCORE),
    (r"m[eé]lod|\bmel\b|vocal|\bvox\b|\btune\b|soprano|^(lead|solo|voice)\W*\d*$", _DECISIVE_SCORE),
    (r"chord|accomp|comping|\bpad|\barp|\bbass\b|\bleft\b|\blh\b", -_DECISIVE_SCORE),
    (r"\b(lead|solo|voice|theme|right|rh)\b", 1.0),
)

_OUTLIER_RADIUS_NOTES = 12
_MAX_DEPTH_SEMITONES = 9  # below the upper quartile of the surrounding pitches


class ExtractedMelody(NamedTuple):
    """An arrangement, separated into melody and accompaniment."""

    part: Part  # the part that contains the melody
    notes: list[Note]
    accompaniment: list[Part]  # includes the other notes of `part`, if it also accompanies


def extract_melody(parts: Sequence[Part]) -> ExtractedMelody:
    """Raise UnusablePieceError if none of `parts` has a melody."""
    part, voice = _select_melody_part(parts)
    other_parts = [other for other in parts if other is not part]
    is_mostly_monophonic = len(voice) >= (1 - _MAX_INNER_NOTE_FRACTION) * len(part.notes)
    if is_mostly_monophonic and (other_parts or _is_one_hand(voice)):
        return ExtractedMelody(part, voice, other_parts)
    voice = _remove_low_outliers(voice)
    melody_notes = set(voice)
    other_notes = tuple(note for note in part.notes if note not in melody_notes)
    if _score_name(part.name) < _DECISIVE_SCORE and not _is_distinct_melody(voice, other_notes):
        raise UnusablePieceError("no clear melody: move it to a separate track or channel")
    if other_notes:
        other_parts.append(part._replace(notes=other_notes))
    return ExtractedMelody(part, voice, other_parts)


def _select_melody_part(parts: Sequence[Part]) -> tuple[Part, list[Note]]:
    """Return the part with the highest score, and its top voice."""
    end_tick = max(note.end for part in parts for note in part.notes)
    candidates = []
    for part in parts:
        name_score = _score_name(part.name)
        voice = _extract_top_voice(part.notes)
        if len(voice) < _MIN_NOTES or (name_score < 0 and len(parts) > 1):
            continue
        if name_score == _DECISIVE_SCORE or fmean(note.pitch for note in voice) >= _MIN_MEAN_PITCH:
            score = name_score + _score_voice(voice, len(part.notes), end_tick)
            candidates.append((score, part, voice))
    if not candidates:
        raise UnusablePieceError(
            f"no melody: no part above the bass has a line of {_MIN_NOTES} notes"
        )
    _, part, voice = max(candidates, key=lambda candidate: candidate[0])
    return part, voice


def _score_name(track_name: str) -> float:
    name = track_name.casefold().replace("_", " ")
    return next((score for pattern, score in _NAME_SCORES if re.search(pattern, name)), 0.0)


def _extract_top_voice(notes: Sequence[Note]) -> list[Note]:
    """Return the highest note of each onset group, unless a higher note is sustained over it."""
    voice = list(notes[:1])
    for note in notes[1:]:
        previous = voice[-1]
        is_simultaneous = note.start - previous.start < min(
            ONSET_TOLERANCE_TICKS, previous.length / 2
        )
        is_masked = (
            note.pitch <= previous.pitch - 3 and previous.end >= note.start + 0.6 * note.length
        )
        if is_simultaneous:
            voice[-1] = note if note.pitch > previous.pitch else previous
        elif not is_masked:
            voice.append(note)
    return voice


def _score_voice(voice: Sequence[Note], part_note_count: int, end_tick: int) -> float:
    """Return a weighted sum of cues that `voice` is a melody."""
    pitches = sorted(note.pitch for note in voice)
    low_pitch, median_pitch, high_pitch = (
        pitches[len(pitches) * decile // 10] for decile in (1, 5, 9)
    )
    intervals = _list_interval_sizes(voice)
    note_value_counts = Counter(
        round((second.start - first.start) * 6 / TICKS_PER_QUARTER)
        for first, second in pairwise(voice)
    )
    commonest_value_fraction = max(note_value_counts.values()) / len(intervals)
    active_segment_count = len({note.start // _SEGMENT_TICKS for note in voice})
    return (
        6.0 * len(voice) / part_note_count  # monophonic
        + 1.2 * log(active_segment_count * _SEGMENT_TICKS / end_tick)  # present throughout
        + 1.0 * log(min(len(voice) / active_segment_count, 5))  # denser than a pad
        + 2.0 * fmean(interval <= 2 for interval in intervals)  # steps
        - 4.0 * fmean(interval > 7 for interval in intervals)  # leaps
        + 0.02 * fmean(note.velocity for note in voice)  # loud
        - 0.15 * max(60 - median_pitch, 0)  # too low
        - 0.05 * (max(median_pitch - 72, 0) + max(high_pitch - low_pitch - 14, 0))  # high or wide
        - 6.0 * max(commonest_value_fraction - 0.7, 0)  # uniform, like an arpeggiator
        - 1.5 * max(5 - len(set(pitches)), 0)  # a drone
    )


def _list_interval_sizes(voice: Sequence[Note]) -> list[int]:
    return [abs(second.pitch - first.pitch) for first, second in pairwise(voice)]


def _is_one_hand(voice: Sequence[Note]) -> bool:
    return fmean(size > 12 for size in _list_interval_sizes(voice)) < _MAX_WIDE_LEAP_FRACTION


def _remove_low_outliers(voice: Sequence[Note]) -> list[Note]:
    """Remove the accompaniment notes that enter the top voice while the melody rests."""
    retained: list[Note] = []
    for index, note in enumerate(voice):
        window = voice[max(index - _OUTLIER_RADIUS_NOTES, 0) : index + _OUTLIER_RADIUS_NOTES + 1]
        upper_quartile = sorted(other.pitch for other in window)[len(window) * 3 // 4]
        continues_line = retained and abs(note.pitch - retained[-1].pitch) <= 3
        if continues_line or note.pitch >= upper_quartile - _MAX_DEPTH_SEMITONES:
            retained.append(note)
    return retained


def _is_distinct_melody(voice: Sequence[Note], other_notes: Sequence[Note]) -> bool:
    """Return whether `voice` moves by steps, above `other_notes` and in an independent rhythm."""
    if len(voice) < _MIN_NOTES:
        return False
    onset_counts = Counter(note.start // ONSET_TOLERANCE_TICKS for note in other_notes)
    chordal_fraction = fmean(
        onset_counts[note.start // ONSET_TOLERANCE_TICKS] > 1 for note in voice
    )
    lower_quartile = sorted(note.pitch for note in voice)[len(voice) // 4]
    overlap_ratio = sum(note.pitch >= lower_quartile for note in other_notes) / len(voice)
    intervals = _list_interval_sizes(voice)
    step_fraction = fmean(1 <= interval <= 2 for interval in intervals)
    leap_fraction = fmean(interval > 5 for interval in intervals)
    return (
        chordal_fraction < 0.7
        and overlap_ratio < 0.1
        and step_fraction > 0.25
        and leap_fraction < 0.25
    )
