"""Major, minor and modal keys, their scales, and the spelling of pitch classes in them."""

import re
from typing import NamedTuple

from livecomp.errors import UserError
from livecomp.theory.pitch import build_mask, parse_pitch_class

# Semitones above the tonic.
MAJOR_SCALE = (0, 2, 4, 5, 7, 9, 11)
NATURAL_MINOR_SCALE = (0, 2, 3, 5, 7, 8, 10)

# Each mode is the major scale from one of its degrees.
MODES = ("ionian", "dorian", "phrygian", "lydian", "mixolydian", "aeolian", "locrian")
MODE_PATTERN = "(?i:" + "|".join(f"{mode}|{mode[:3]}" for mode in MODES) + ")"

_KEY_PATTERN = re.compile(
    rf"(?P<tonic>[A-Ga-g](?:#|b)?)\s*(?P<mode>|M|m|-|(?i:maj|major|min|minor)|{MODE_PATTERN})"
)
_LINE_OF_FIFTHS = "Gb Db Ab Eb Bb F C G D A E B F# C# G# D# A#".split()  # noqa: SIM905
# For each pitch class, the indices of its enharmonic names in _LINE_OF_FIFTHS.
_SPELLING_INDICES = [
    [index for index, name in enumerate(_LINE_OF_FIFTHS) if parse_pitch_class(name) == pitch_class]
    for pitch_class in range(12)
]
# The center of a key's spellings, in fifths above the major tonic of its key signature.
_MAJOR_CENTER_OFFSET = 0.6
_MINOR_CENTER_OFFSET = 2.6


class Key(NamedTuple):
    """A key. `tonic` is a pitch class. `is_minor` is True if the third degree is minor."""

    tonic: int = 0
    is_minor: bool = False
    mode: str = ""  # one of MODES; empty for a major or minor key

    @classmethod
    def from_mode(cls, tonic: int, mode_name: str) -> "Key":
        """Create a modal key. `mode_name` is one of MODES, or its first three letters."""
        mode = next(mode for mode in MODES if mode.startswith(mode_name.lower()))
        key = cls(tonic, False, "" if mode == "ionian" else mode)
        return key._replace(is_minor=3 in key.scale_intervals)

    @classmethod
    def parse(cls, text: str) -> "Key":
        """Parse a name such as `C`, `F#m`, `B flat major` or `D dorian`, or raise UserError."""
        normalized = re.sub(r"(?i)[\s-]*flat|♭", "b", text.strip())
        normalized = re.sub(r"(?i)[\s-]*sharp|♯", "#", normalized)
        if not (match := _KEY_PATTERN.fullmatch(normalized)):
            raise UserError(
                f'{text!r} is not a key. Write one like C, "Bb major", "F# minor" or "D dorian".'
            )
        if re.fullmatch(MODE_PATTERN, match["mode"]):
            return cls.from_mode(parse_pitch_class(match["tonic"]), match["mode"])
        is_minor = match["mode"] in ("m", "-") or match["mode"].lower().startswith("min")
        return cls(parse_pitch_class(match["tonic"]), is_minor)

    @property
    def scale_intervals(self) -> tuple[int, ...]:
        """The seven scale degrees, in semitones above the tonic."""
        if self.mode:
            offset = MAJOR_SCALE[MODES.index(self.mode)]
            return tuple(sorted((interval - offset) % 12 for interval in MAJOR_SCALE))
        return NATURAL_MINOR_SCALE if self.is_minor else MAJOR_SCALE

    @property
    def parent_key(self) -> "Key":
        """The major or minor key with the same scale: C major for D dorian."""
        if self.mode in ("", "aeolian"):
            return Key(self.tonic, self.is_minor)
        return Key((self.tonic - MAJOR_SCALE[MODES.index(self.mode)]) % 12)

    @property
    def mask(self) -> int:
        """The pitch-class mask of the scale."""
        return build_mask(self.tonic + interval for interval in self.scale_intervals)

    @property
    def sharp_count(self) -> int:
        """The number of sharps in the key signature. Flats are negative."""
        if self.mode:
            return self.parent_key.sharp_count
        major_tonic = self.tonic + 3 if self.is_minor else self.tonic
        count = (major_tonic * 7 + 5) % 12 - 5  # fifths above C, from -5 to 6
        return -6 if count == 6 and self.is_minor else count  # Eb minor, not D# minor

    def spell_pitch_class(self, pitch_class: int) -> str:
        """Return the name of `pitch_class` that is nearest to this key on the line of fifths."""
        offset = _MINOR_CENTER_OFFSET if self.is_minor else _MAJOR_CENTER_OFFSET
        center = _LINE_OF_FIFTHS.index("C") + self.sharp_count + offset
        indices = _SPELLING_INDICES[pitch_class % 12]
        return _LINE_OF_FIFTHS[min(indices, key=lambda index: abs(index - center))]

    def __str__(self) -> str:
        mode = self.mode or ("minor" if self.is_minor else "major")
        return f"{self.spell_pitch_class(self.tonic)} {mode}"


C_MAJOR = Key(0, False)
