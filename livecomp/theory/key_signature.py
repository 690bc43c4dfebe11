"""The key signature of a score, and the chord symbols from which it is estimated."""

from collections import Counter
from statistics import fmean
from typing import NamedTuple

from livecomp.theory.chart.transposition import get_fifths, split_fifths
from livecomp.theory.chord import NO_CHORD_SYMBOL, ChordSpan
from livecomp.theory.key import Key
from livecomp.theory.score import Score
from livecomp.theory.symbols import get_note_names, try_parse_chord
from livecomp.theory.tonality import estimate_keys

MAX_SHARP_COUNT = 7
ENHARMONIC_FIFTHS = 12  # between two names of one pitch class

_RELATIVE_MINOR_FIFTHS = 3
_MEAN_ROOT_FIFTHS = 1  # of the chords in a key, above the major tonic of its signature


class KeySignature(NamedTuple):
    """`sharp_count` is from -7 to 7. Flats are negative."""

    sharp_count: int = 0
    is_minor: bool = False

    @property
    def name(self) -> str:
        """The name of the major or minor key, such as `Cb` or `F#m`."""
        letter, alter = split_fifths(self.sharp_count + _RELATIVE_MINOR_FIFTHS * self.is_minor)
        return letter + "#" * alter + "b" * -alter + "m" * self.is_minor


def get_chord_markers(score: Score) -> list[tuple[int, str]]:
    """Return the markers that are chord symbols or N.C."""
    return [
        (tick, text)
        for tick, text in score.markers
        if text == NO_CHORD_SYMBOL or try_parse_chord(text)
    ]


def find_key_signature(score: Score) -> KeySignature | None:
    """Return the signature of `score.key`, or else of the key in which the chords stay longest.

    Of two enharmonic signatures, it is the one nearer to the spelling of the chord symbols.
    Return None if `score` has neither a key nor chords.
    """
    markers = get_chord_markers(score)
    root_names = [get_note_names(text)[0] for _, text in markers if text != NO_CHORD_SYMBOL]
    if not root_names:
        return KeySignature(score.key.sharp_count, score.key.is_minor) if score.key else None
    key = score.key or _estimate_main_key(markers, score.end)
    center = fmean(map(get_fifths, root_names)) - _MEAN_ROOT_FIFTHS
    counts = (key.sharp_count + shift for shift in (0, -ENHARMONIC_FIFTHS, ENHARMONIC_FIFTHS))
    valid_counts = (count for count in counts if abs(count) <= MAX_SHARP_COUNT)
    return KeySignature(min(valid_counts, key=lambda count: abs(count - center)), key.is_minor)


def _estimate_main_key(markers: list[tuple[int, str]], end_tick: int) -> Key:
    end_ticks = [*(tick for tick, _ in markers[1:]), end_tick]
    spans = [
        ChordSpan(tick, max(end - tick, 1), try_parse_chord(text))
        for (tick, text), end in zip(markers, end_ticks, strict=True)
    ]
    durations: Counter[Key] = Counter()
    for span, key in zip(spans, estimate_keys(spans), strict=True):
        durations[key] += span.length
    return durations.most_common(1)[0][0]
