"""Statistics of four-part writing. They use none of the harmonizer's chord tables or rules."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import combinations, pairwise

from livecomp.theory.pitch import Note
from livecomp.timing.ticks import TICKS_PER_QUARTER

FourVoices = Sequence[Sequence[Note]]  # indexed by BASS to SOPRANO
Sonority = tuple[int, ...]  # four simultaneous pitches, in the same order

BASS, TENOR, ALTO, SOPRANO = range(4)
MINOR_THIRD, MAJOR_THIRD, PERFECT_FOURTH, PERFECT_FIFTH, MINOR_SEVENTH = 3, 4, 5, 7, 10
CHORD_TEMPLATES = (
    *((0, 4, 7), (0, 3, 7), (0, 3, 6), (0, 4, 8)),
    *((0, 4, 7, 10), (0, 3, 7, 10), (0, 4, 7, 11), (0, 3, 6, 10), (0, 3, 6, 9)),
)
UPPER_VOICE_RANGES = {TENOR: range(48, 68), ALTO: range(55, 75), SOPRANO: range(60, 80)}
USUAL_BASS_RANGE = range(36, 65)


def get_sonorities(voices: FourVoices, ticks: Sequence[int]) -> dict[int, Sonority]:
    """Return the sonority at each of `ticks` at which all four voices sound."""
    starts_by_voice = [[note.start for note in voice] for voice in voices]
    sonorities = {}
    for tick in ticks:
        notes = [
            voice[bisect_right(starts, tick) - 1]
            for voice, starts in zip(voices, starts_by_voice, strict=True)
        ]
        if all(note.start <= tick < note.end for note in notes):
            sonorities[tick] = tuple(note.pitch for note in notes)
    return sonorities


def find_root(sonority: Sonority) -> int:
    """Return the root of the template with fewest wrong or missing notes; ties go to the bass."""
    pitch_classes = _get_pitch_classes(sonority)

    def compute_mismatch(root: int) -> tuple[int, bool]:
        error_counts = (
            len(pitch_classes ^ {(root + interval) % 12 for interval in template})
            for template in CHORD_TEMPLATES
        )
        return min(error_counts), root != sonority[BASS] % 12

    return min(sorted(pitch_classes), key=compute_mismatch)


def count_events(
    voices: FourVoices, reference: FourVoices, fermata_ticks: frozenset[int]
) -> Counter[str]:
    """Return the counts that `compute_metrics` needs, for one chorale with `reference` by Bach."""
    bass = voices[BASS]
    chord_ticks = [note.start for note in bass if note.start % TICKS_PER_QUARTER == 0]
    chords = get_sonorities(voices, chord_ticks)
    onset_ticks = sorted({note.start for voice in voices for note in voice})
    at_onsets = list(get_sonorities(voices, onset_ticks).values())
    at_beats = list(get_sonorities(voices, range(0, bass[-1].end, TICKS_PER_QUARTER)).values())
    counts = Counter(
        chords=len(chords),
        parallels=_count_parallels(at_onsets),
        beat_parallels=_count_parallels(at_beats),
        crossed_or_out_of_range=sum(map(_is_crossed_or_out_of_range, at_onsets)),
    )
    counts.update(
        _count_root_matches(chords, get_sonorities(reference, chord_ticks), fermata_ticks)
    )
    counts.update(_count_embellishments(voices))
    for before, after in pairwise(chords.values()):
        counts.update(_count_voice_leading(before, after))
    counts.update(_count_soprano_motion(list(chords.values())))
    return counts


def compute_metrics(counts: Counter[str]) -> dict[str, float]:
    """Return the reported metrics, from the sum of `count_events` over chorales."""

    def get_percent(numerator: str, denominator: str) -> float:
        return 100 * counts[numerator] / counts[denominator]

    return {
        "Bach's root, %": get_percent("same_roots", "reference_chords"),
        "Bach's root under a fermata, %": get_percent("same_fermata_roots", "fermatas"),
        "inversions, %": get_percent("inversions", "reference_chords"),
        "parallels per 100 chords, note to note": get_percent("parallels", "chords"),
        "parallels per 100 chords, beat to beat": get_percent("beat_parallels", "chords"),
        "suspensions per 100 chords": get_percent("suspensions", "chords"),
        "passing notes per 100 chords": get_percent("passing_notes", "chords"),
        "chords crossed or out of range": counts["crossed_or_out_of_range"],
        "a common tone held, % of changes with one": get_percent("held_tones", "common_tones"),
        "third rises where the root falls a fifth, %": get_percent(
            "resolved_leading_tones", "leading_tones"
        ),
        "sevenths fall or stay, %": get_percent("resolved_sevenths", "sevenths"),
        "inner voices leap over a third, %": get_percent("inner_leaps", "inner_intervals"),
        "soprano steps, %": get_percent("soprano_steps", "soprano_intervals"),
        "soprano repeats, %": get_percent("soprano_repeats", "soprano_intervals"),
        "soprano leaps over a fourth, %": get_percent("soprano_leaps", "soprano_intervals"),
        "soprano on two notes for four chords, %": get_percent(
            "soprano_static_runs", "soprano_intervals"
        ),
        "soprano range, semitones": counts["soprano_range"] / counts["chorales"],
        "soprano ends on the bass's note, %": get_percent("final_octaves", "chorales"),
    }


def _get_pitch_classes(sonority: Sonority) -> set[int]:
    return {pitch % 12 for pitch in sonority}


def _count_parallels(sonorities: Sequence[Sonority]) -> int:
    """Count consecutive fifths, octaves and unisons in similar or contrary motion."""
    count = 0
    for before, after in pairwise(sonorities):
        for lower, upper in combinations(range(4), 2):
            interval = (before[upper] - before[lower]) % 12
            is_repeated = interval == (after[upper] - after[lower]) % 12
            both_move = before[lower] != after[lower] and before[upper] != after[upper]
            count += interval in (0, PERFECT_FIFTH) and is_repeated and both_move
    return count


def _count_embellishments(voices: FourVoices) -> Counter[str]:
    """Count in the upper voices.

    A passing note is off the beat, and is reached and left by step in one direction. A suspension
    is held or repeated into a second, fourth or seventh above a new bass note, then falls by step.
    """
    counts: Counter[str] = Counter()
    bass_pitch_by_tick = {note.start: note.pitch for note in voices[BASS]}
    for voice in voices[TENOR:]:
        for before, note, after in zip(voice, voice[1:], voice[2:], strict=False):
            steps = {note.pitch - before.pitch, after.pitch - note.pitch}
            is_scalar = steps <= {1, 2} or steps <= {-1, -2}
            counts["passing_notes"] += is_scalar and note.start % TICKS_PER_QUARTER != 0
            beat_tick = (after.start - 1) // TICKS_PER_QUARTER * TICKS_PER_QUARTER
            bass_pitch = bass_pitch_by_tick.get(beat_tick)
            is_prepared = note.start < beat_tick or before.pitch == note.pitch
            if bass_pitch and is_prepared and note.pitch - after.pitch in (1, 2):
                is_dissonant = (note.pitch - bass_pitch) % 12 in (1, 2, 5, 10, 11)
                counts["suspensions"] += is_dissonant and after.start % TICKS_PER_QUARTER != 0
    return counts


def _is_crossed_or_out_of_range(sonority: Sonority) -> bool:
    """A sonority whose bass is outside USUAL_BASS_RANGE is exempt."""
    is_in_range = all(sonority[voice] in pitches for voice, pitches in UPPER_VOICE_RANGES.items())
    is_crossed = list(sonority) != sorted(sonority)
    return sonority[BASS] in USUAL_BASS_RANGE and (is_crossed or not is_in_range)


def _count_root_matches(
    chords: dict[int, Sonority], reference: dict[int, Sonority], fermata_ticks: frozenset[int]
) -> Counter[str]:
    counts: Counter[str] = Counter()
    for tick, reference_chord in reference.items():
        root = find_root(chords[tick]) if tick in chords else None
        reference_root, bass = find_root(reference_chord), reference_chord[BASS] % 12
        counts.update(
            reference_chords=1,
            same_roots=root == reference_root,
            reference_root_positions=reference_root == bass,
            inversions=root not in (None, bass),
        )
        if tick in fermata_ticks:
            counts.update(fermatas=1, same_fermata_roots=root == reference_root)
    return counts


def _count_voice_leading(before: Sonority, after: Sonority) -> Counter[str]:
    """Count common tones, inner leaps, and resolutions of leading tones and sevenths."""
    root, next_root = find_root(before), find_root(after)
    motions = {voice: after[voice] - before[voice] for voice in (TENOR, ALTO, SOPRANO)}
    inner_leaps = sum(abs(motions[voice]) > MAJOR_THIRD for voice in (TENOR, ALTO))
    counts = Counter(inner_intervals=2, inner_leaps=inner_leaps)
    if root != next_root and _get_pitch_classes(before) & _get_pitch_classes(after):
        counts.update(common_tones=1, held_tones=0 in motions.values())
    are_root_position = before[BASS] % 12 == root and after[BASS] % 12 == next_root
    is_cadential = are_root_position and root == (next_root + PERFECT_FIFTH) % 12
    has_third = any((pitch - root) % 12 in (MINOR_THIRD, MAJOR_THIRD) for pitch in before)
    for voice, motion in motions.items():
        interval_above_root = (before[voice] - root) % 12
        if is_cadential and interval_above_root == MAJOR_THIRD:
            counts.update(leading_tones=1, resolved_leading_tones=motion == 1)
        if has_third and interval_above_root >= MINOR_SEVENTH:
            counts.update(sevenths=1, resolved_sevenths=-2 <= motion <= 0)
    return counts


def _count_soprano_motion(chords: Sequence[Sonority]) -> Counter[str]:
    pitches = [chord[SOPRANO] for chord in chords]
    intervals = [abs(after - before) for before, after in pairwise(pitches)]
    runs_of_four = (pitches[start : start + 4] for start in range(len(pitches) - 3))
    return Counter(
        chorales=1,
        soprano_intervals=len(intervals),
        soprano_repeats=intervals.count(0),
        soprano_steps=sum(1 <= interval <= 2 for interval in intervals),
        soprano_leaps=sum(interval > PERFECT_FOURTH for interval in intervals),
        soprano_static_runs=sum(len(set(run)) <= 2 for run in runs_of_four),
        soprano_range=max(pitches) - min(pitches),
        final_octaves=(pitches[-1] - chords[-1][BASS]) % 12 == 0,
    )
