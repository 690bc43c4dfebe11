"""Suspensions and passing notes for the `bach` rule set. Neither may cause a new parallel.

A sonority is four pitches in the order soprano, alto, tenor, bass.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import combinations, pairwise

from livecomp.harmony.metric_position import MeterChanges, get_pulse_ticks
from livecomp.harmony.result import Harmonization, HarmonizedNote
from livecomp.theory.pitch import Note, is_in_mask
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER

SOPRANO_INDEX, ALTO_INDEX, TENOR_INDEX = range(3)
INNER_VOICE_INDICES = (ALTO_INDEX, TENOR_INDEX)
# (suspended interval, its resolution), in semitones above the bass: 4-3 and 7-6.
_SUSPENSIONS = {(5, 4), (10, 9), (11, 9), (10, 8)}
MIN_SUSPENSION_SPACING_BEATS = 15.5  # gives about the rate of the chorales
FIRST_SUSPENSION_BEAT = 3.5  # the earliest, from the start of the line


def get_embellishment_ticks(meter: Meter) -> int:
    """Return the length of a passing note or suspension: an eighth, or half a shorter beat."""
    return min(get_pulse_ticks(meter) // 2, TICKS_PER_EIGHTH)


def find_suspension(before: HarmonizedNote, after: HarmonizedNote) -> tuple[int, int, int] | None:
    """Return the upper pitches of `after` with one inner voice held from `before`, if any can be.

    The held pitch is a dissonance above the new bass, and resolves down by step.
    """
    if (before.bass - after.bass) % 12 == 0:
        return None
    for index in INNER_VOICE_INDICES:
        held, resolution = before.upper_pitches[index], after.upper_pitches[index]
        intervals = (held - after.bass) % 12, (resolution - after.bass) % 12
        if held - resolution not in (1, 2) or intervals not in _SUSPENSIONS:
            continue
        others = [pitch for other, pitch in enumerate(after.upper_pitches) if other != index]
        is_anticipated = any((pitch - resolution) % 12 == 0 for pitch in others)
        is_dissonant = not is_in_mask(held, after.chord.mask)
        is_uncrossed = held < after.upper_pitches[index - 1]
        if is_dissonant and is_uncrossed and not is_anticipated:
            soprano, alto, tenor = after.upper_pitches
            return (soprano, held, tenor) if index == ALTO_INDEX else (soprano, alto, held)
    return None


def count_parallels(sonorities: Sequence[Sequence[int]]) -> int:
    """Count consecutive fifths, octaves and unisons, in similar or contrary motion."""
    return sum(
        (before[upper] - before[lower]) % 12 in (0, 7)
        and (before[upper] - before[lower] - after[upper] + after[lower]) % 12 == 0
        and before[upper] != after[upper]
        and before[lower] != after[lower]
        for before, after in pairwise(sonorities)
        for upper, lower in combinations(range(4), 2)
    )


def add_embellishments(
    harmonization: Harmonization, line: Sequence[Note], meters: MeterChanges
) -> Harmonization:
    """Return `harmonization` of the monophonic `line` with suspensions and passing notes."""
    texture = _Texture([*(list(voice) for voice in harmonization.voices), list(line)])
    meter_ticks = [tick for tick, _ in meters]
    min_suspension_tick = line[0].start + FIRST_SUSPENSION_BEAT * get_pulse_ticks(meters[0][1])
    for (before_tick, before), (tick, after) in pairwise(harmonization.chords):
        _, meter = meters[max(bisect_right(meter_ticks, tick) - 1, 0)]
        length, pulse_ticks = get_embellishment_ticks(meter), get_pulse_ticks(meter)
        is_spaced = tick >= min_suspension_tick
        is_last = tick == harmonization.chords[-1][0]
        pitches = find_suspension(before, after) if is_spaced and not is_last else None
        if pitches and texture.add_suspension(tick, length, pitches, after.upper_pitches):
            min_suspension_tick = tick + MIN_SUSPENSION_SPACING_BEATS * pulse_ticks
        if tick - before_tick <= 2 * pulse_ticks:  # a longer chord ends a phrase
            for index in range(3):
                texture.add_passing_note(index, tick, length, before, after)
    soprano, alto, tenor, _ = texture.voices
    return Harmonization(soprano, alto, tenor, harmonization.chords)


def _find_passing_pitch(before: HarmonizedNote, after: HarmonizedNote, index: int) -> int | None:
    """Return the scale tone inside a third. The tones of both chords override the key's."""
    low, high = sorted((before.upper_pitches[index], after.upper_pitches[index]))
    steps = [pitch for pitch in range(low + 1, high) if pitch - low <= 2 and high - pitch <= 2]
    if high - low not in (3, 4):
        return None
    for mask in (before.chord.mask, after.chord.mask, before.key.mask):
        if pitches := [pitch for pitch in steps if is_in_mask(pitch, mask)]:
            return pitches[0]
    return None


class _Texture:
    """Four voices, which accept an edit only if it adds no parallel, crossing or semitone clash."""

    def __init__(self, voices: list[list[Note]]) -> None:
        self.voices = voices

    def add_suspension(
        self, tick: int, length: int, suspended: Sequence[int], resolved: Sequence[int]
    ) -> bool:
        """Delay the voice in which `suspended` differs from `resolved`. Return whether it did."""
        index = next(index for index in INNER_VOICE_INDICES if suspended[index] != resolved[index])
        position, notes = self._find_connection(index, tick, length)
        if not notes or min(note.length for note in notes) < 3 * length // 2:
            return False
        held, resolution = notes
        replacement = [
            held._replace(length=tick + length - held.start),
            resolution._replace(start=tick + length, length=resolution.length - length),
        ]
        return self._replace_notes(index, position, replacement, tick)

    def add_passing_note(
        self, index: int, tick: int, length: int, before: HarmonizedNote, after: HarmonizedNote
    ) -> None:
        """Fill a third in the voice `index` just before `tick`, if that is possible."""
        pitch, start = _find_passing_pitch(before, after, index), tick - length
        position, notes = self._find_connection(index, tick, length)
        if (
            pitch is None
            or not notes
            or notes[0].end > tick
            or start - notes[0].start < length * 3 // 4
        ):
            return
        others = self._get_sonority(start)
        if others is None or any(
            abs(pitch - other) == 1 for other in others[:index] + others[index + 1 :]
        ):
            return
        first, second = notes
        passing = first._replace(start=start, length=first.end - start, pitch=pitch)
        replacement = [first._replace(length=start - first.start), passing, second]
        self._replace_notes(index, position, replacement, start)

    def _find_connection(self, index: int, tick: int, length: int) -> tuple[int, list[Note]]:
        """Return a note's position and the two notes that meet at `tick`; none after a rest."""
        voice = self.voices[index]
        position = bisect_left(voice, tick, key=_get_start) - 1
        notes = voice[max(position, 0) : position + 2]
        is_connected = len(notes) == 2 and tick - notes[0].end < length // 2
        return position, notes if is_connected else []

    def _replace_notes(self, index: int, position: int, notes: list[Note], tick: int) -> bool:
        """Replace two notes from `position` with `notes`, which differ from them at `tick`."""
        voice = self.voices[index]
        original, parallel_counts = voice[position : position + 2], self._count_parallels(tick)
        voice[position : position + 2] = notes
        pitches = self._get_sonority(tick) or []
        is_valid = all(upper > lower for upper, lower in pairwise(pitches[:3]))
        is_valid &= pitches == sorted(pitches, reverse=True)
        pairs = zip(self._count_parallels(tick), parallel_counts, strict=True)
        if is_valid and all(count <= original_count for count, original_count in pairs):
            return True
        voice[position : position + len(notes)] = original
        return False

    def _count_parallels(self, tick: int) -> tuple[int, int]:
        """Count near `tick`: from onset to onset, and from quarter note to quarter note."""
        radius = 2 * TICKS_PER_QUARTER
        start, end = tick - radius, tick + radius
        onsets = {start}
        for voice in self.voices:
            first, last = (bisect_right(voice, bound, key=_get_start) for bound in (start, end))
            onsets.update(note.start for note in voice[max(first - 1, 0) : last + 1])
        beats = range(start - start % TICKS_PER_QUARTER, end + 1, TICKS_PER_QUARTER)
        by_onset, by_beat = (
            count_parallels(list(filter(None, map(self._get_sonority, ticks))))
            for ticks in (sorted(onsets), beats)
        )
        return by_onset, by_beat

    def _get_sonority(self, tick: int) -> list[int] | None:
        """Return the latest pitch of each voice at `tick`, or None before they all have begun."""
        positions = [bisect_right(voice, tick, key=_get_start) for voice in self.voices]
        if not all(positions):
            return None
        return [voice[end - 1].pitch for voice, end in zip(self.voices, positions, strict=True)]


def _get_start(note: Note) -> int:
    return note.start
