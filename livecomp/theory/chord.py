"""Chords and chord spans. To add a chord type, add a row to CHORD_TYPES."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from livecomp.theory.key import Key
from livecomp.theory.pitch import PITCH_CLASS_NAMES, build_mask, is_in_mask

NO_CHORD_SYMBOL = "N.C."

# Symbol suffix -> semitones above the root, in the order root, third, fifth, seventh, extensions.
CHORD_TYPES: dict[str, tuple[int, ...]] = {
    "": (0, 4, 7),
    "m": (0, 3, 7),
    "dim": (0, 3, 6),
    "aug": (0, 4, 8),
    "sus4": (0, 5, 7),
    "sus2": (0, 2, 7),
    "5": (0, 7),
    "7": (0, 4, 7, 10),
    "m7": (0, 3, 7, 10),
    "maj7": (0, 4, 7, 11),
    "m7b5": (0, 3, 6, 10),
    "dim7": (0, 3, 6, 9),
    "6": (0, 4, 7, 9),
    "m6": (0, 3, 7, 9),
    "mMaj7": (0, 3, 7, 11),
    "7sus4": (0, 5, 7, 10),
    "7#5": (0, 4, 8, 10),
    "7b5": (0, 4, 6, 10),
    "maj7#5": (0, 4, 8, 11),
    "add9": (0, 4, 7, 2),
    "madd9": (0, 3, 7, 2),
    "9": (0, 4, 7, 10, 2),
    "m9": (0, 3, 7, 10, 2),
    "maj9": (0, 4, 7, 11, 2),
    "6/9": (0, 4, 7, 9, 2),
    "m6/9": (0, 3, 7, 9, 2),
    "9sus4": (0, 5, 7, 10, 2),
    "7b9": (0, 4, 7, 10, 1),
    "7#9": (0, 4, 7, 10, 3),
    "7#11": (0, 4, 7, 10, 6),
    "7b13": (0, 4, 7, 10, 8),
    "maj7#11": (0, 4, 7, 11, 6),
    "11": (0, 4, 7, 10, 2, 5),
    "m11": (0, 3, 7, 10, 2, 5),
    "13": (0, 4, 7, 10, 2, 9),
    "m13": (0, 3, 7, 10, 2, 9),
    "maj13": (0, 4, 7, 11, 2, 9),
    "7alt": (0, 4, 8, 10, 1, 3),
}
# Interval -> its name when it is added to a chord type, in the order in which a symbol lists them.
_ADDED_TONE_NAMES = {
    10: "addb7", 11: "add7", 4: "add3", 7: "add5", 1: "b9", 2: "add9", 3: "#9", 5: "add11",
    6: "#11", 8: "b13", 9: "add13",
}  # fmt: skip
_FLAT_KEY, _SHARP_KEY = Key(1), Key(11)  # Db major and B major


class Chord(NamedTuple):
    """A chord. `root` and `bass` are pitch classes; `intervals` are semitones above `root`.

    Create one with `Chord.from_root`, which orders `intervals` so that equal chords compare equal.
    """

    root: int
    intervals: tuple[int, ...]
    bass: int

    @classmethod
    def from_root(
        cls, root: int, chord_type: str | Iterable[int] = "", bass: int | None = None
    ) -> "Chord":
        """Create a chord. `chord_type` is a key of CHORD_TYPES, or any semitones above `root`."""
        intervals = CHORD_TYPES[chord_type] if isinstance(chord_type, str) else chord_type
        _, ordered_intervals = _classify_intervals(build_mask(intervals) | 1)
        return cls(root % 12, ordered_intervals, (root if bass is None else bass) % 12)

    @property
    def suffix(self) -> str:
        """The part of the symbol between the root and the bass, such as `m7`."""
        return _classify_intervals(build_mask(self.intervals))[0]

    @property
    def pitch_classes(self) -> tuple[int, ...]:
        """The chord tones, root first. A bass that is not a chord tone is excluded."""
        return tuple((self.root + interval) % 12 for interval in self.intervals)

    @property
    def mask(self) -> int:
        """The mask of `pitch_classes`."""
        return _build_chord_mask(self.root, self.intervals)

    @property
    def third(self) -> int | None:
        """4 for a major third, 3 for a minor third, None for suspended and power chords."""
        return 4 if 4 in self.intervals else 3 if 3 in self.intervals else None

    def transpose_by(self, semitones: int) -> "Chord":
        """Return this chord transposed up by `semitones`."""
        return Chord((self.root + semitones) % 12, self.intervals, (self.bass + semitones) % 12)


class ChordSpan(NamedTuple):
    """A chord (None for no chord) with its `start` and `length` in ticks."""

    start: int
    length: int
    chord: Chord | None

    @property
    def end(self) -> int:
        return self.start + self.length


class AnalyzedChordSpan(NamedTuple):
    """A chord span with its local key and the pitch-class mask of the scale to play over it."""

    start: int
    length: int
    chord: Chord | None
    key: Key
    scale_mask: int

    @property
    def end(self) -> int:
        return self.start + self.length


def build_diatonic_chord(key: Key, degree: int, with_seventh: bool = False) -> Chord:
    """Return the chord on scale `degree` (1 to 7). In a minor key, V has the leading tone."""
    tone_count = 4 if with_seventh else 3
    tones = [key.scale_intervals[(degree - 1 + 2 * index) % 7] for index in range(tone_count)]
    if key.is_minor and not key.mode and degree == 5:
        tones[1] += 1
    return Chord.from_root(key.tonic + tones[0], (tone - tones[0] for tone in tones))


def format_chord(chord: Chord | None, key: Key | None = None) -> str:
    """Return the lead-sheet symbol of `chord`, spelled for `key`."""
    if chord is None:
        return NO_CHORD_SYMBOL
    spell = key.spell_pitch_class if key else PITCH_CLASS_NAMES.__getitem__
    symbol = spell(chord.root) + chord.suffix
    if chord.bass == chord.root:
        return symbol
    if chord.bass in chord.pitch_classes:
        spell = _choose_inversion_key(chord, symbol).spell_pitch_class
    return f"{symbol}/{spell(chord.bass)}"


def _choose_inversion_key(chord: Chord, symbol: str) -> Key:
    """Return a key that spells a chord tone to agree with the root in `symbol`: E/G#, not E/Ab."""
    root_key = Key(chord.root, chord.third == 3)
    root_name = root_key.spell_pitch_class(chord.root)
    is_symbol_sharp = symbol[1:2] == "#"
    is_spelled_differently = ("#" in root_name or is_symbol_sharp) and root_name != symbol[:2]
    if is_spelled_differently:
        return _SHARP_KEY if is_symbol_sharp else _FLAT_KEY
    return root_key


@lru_cache(maxsize=4096)
def _build_chord_mask(root: int, intervals: tuple[int, ...]) -> int:
    return build_mask(root + interval for interval in intervals)


_MASK_BY_CHORD_TYPE = {name: build_mask(intervals) for name, intervals in CHORD_TYPES.items()}


@lru_cache(maxsize=4096)
def _classify_intervals(mask: int) -> tuple[str, tuple[int, ...]]:
    """Return the symbol suffix and the ordered intervals of `mask`, in which bit 0 is the root.

    The suffix is the nearest row of CHORD_TYPES, then any added and omitted tones in parentheses.
    """

    def count_omitted_and_added(chord_type: str) -> tuple[int, int]:
        type_mask = _MASK_BY_CHORD_TYPE[chord_type]
        return (type_mask & ~mask).bit_count(), (mask & ~type_mask).bit_count()

    chord_type = min(CHORD_TYPES, key=count_omitted_and_added)
    type_intervals = CHORD_TYPES[chord_type]
    present = [interval for interval in type_intervals if is_in_mask(interval, mask)]
    omitted = [interval for interval in type_intervals if interval not in present]
    added = [
        interval
        for interval in _ADDED_TONE_NAMES
        if is_in_mask(interval, mask) and interval not in type_intervals
    ]
    modifiers = []
    for interval in added:
        # Without "add", a b9 or #9 would be read as replacing the chord type's natural ninth.
        prefix = "add" if interval in (1, 3) and 2 in type_intervals else ""
        modifiers.append(prefix + _ADDED_TONE_NAMES[interval])
    modifiers += [
        "no3" if interval < 6 else "no5" if interval < 9 else "no7" for interval in omitted
    ]
    suffix = f"{chord_type}({','.join(modifiers)})" if modifiers else chord_type
    return suffix, (*present, *added)
