"""Detection of drum parts by their pitches, because a keyboard may also send on channel 10."""

from collections.abc import Iterable
from itertools import islice, takewhile

from livecomp.recognition.onset_grouping import OnsetGroup
from livecomp.recognition.template_matching import match_chord

# The kicks, snares, hi-hats and most common cymbals of General MIDI.
DRUM_KIT_PITCHES = frozenset((35, 36, 37, 38, 39, 40, 42, 44, 46, 49, 51, 54))
KICK_PITCH, SNARE_PITCH, CRASH_PITCH = 35, 40, 57
PATTERN_LENGTH = 8  # the number of earlier onset groups that are examined


def _is_in_drum_range(group: OnsetGroup) -> bool:
    is_chord = group.mask.bit_count() > 2 and group.lowest_pitch > SNARE_PITCH
    return group.lowest_pitch >= KICK_PITCH and group.highest_pitch <= CRASH_PITCH and not is_chord


def _has_only_kit_pitches(group: OnsetGroup) -> bool:
    return all(pitch in DRUM_KIT_PITCHES or pitch == CRASH_PITCH for pitch in group.pitches)


def _is_drum_with_cymbal(group: OnsetGroup) -> bool:
    """Return whether `group` is a kick or a snare together with other kit pitches.

    Pitches that also spell a complete chord in root position count as that chord, unless it has
    no third and its root is `KICK_PITCH`.
    """
    if len(group.pitches) < 2 or group.lowest_pitch > SNARE_PITCH:
        return False
    if not _has_only_kit_pitches(group):
        return False
    chord = match_chord(sorted(group.pitches))
    if not chord or chord.root != chord.bass or chord.mask != group.mask:
        return True
    return group.lowest_pitch == KICK_PITCH and not chord.third


def is_drum_hit(
    group: OnsetGroup, earlier_groups: Iterable[OnsetGroup], require_pattern: bool
) -> bool:
    """Return whether `group` is part of a drum pattern. `earlier_groups` has the latest first.

    With `require_pattern`, `PATTERN_LENGTH` earlier groups must be in the drum range too. Set it
    when a left hand is expected to play low fifths and octaves on the same pitches.
    """
    if not _is_in_drum_range(group):
        return False
    if _is_drum_with_cymbal(group) and not require_pattern:
        return True
    pattern = list(takewhile(_is_in_drum_range, islice(earlier_groups, PATTERN_LENGTH)))
    if require_pattern and len(pattern) < PATTERN_LENGTH:
        return False
    if not any(map(_is_drum_with_cymbal, pattern)):
        return False
    return 2 * sum(map(_has_only_kit_pitches, pattern)) > len(pattern)
