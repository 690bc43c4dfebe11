"""Converting MusicXML <harmony> elements to chord symbols in the score's own spelling."""

from xml.etree.ElementTree import Element

from livecomp.errors import UserError
from livecomp.theory.chord import CHORD_TYPES, NO_CHORD_SYMBOL, Chord
from livecomp.theory.pitch import LETTER_PITCH_CLASSES, PITCH_CLASS_NAMES, parse_pitch_class
from livecomp.theory.symbols import try_parse_chord

_SEMITONES_BY_DEGREE = (0, 2, 4, 5, 7, 9, 10)  # MusicXML degrees refer to a dominant chord
_ACCIDENTALS = {-1: "b", 0: "", 1: "#"}

# The keys are values of MusicXML's <kind> element.
_CHORD_TYPE_BY_KIND = {
    "major": "", "maj": "", "minor": "m", "min": "m", "diminished": "dim", "augmented": "aug",
    "suspended-fourth": "sus4", "suspended-second": "sus2", "power": "5", "pedal": "5",
    "major-sixth": "6", "minor-sixth": "m6", "dominant": "7", "dominant-seventh": "7",
    "minor-seventh": "m7", "major-seventh": "maj7", "diminished-seventh": "dim7",
    "half-diminished": "m7b5", "half-diminished-seventh": "m7b5", "Tristan": "m7b5",
    "major-minor": "mMaj7", "minor-major": "mMaj7", "augmented-seventh": "7#5",
    "suspended-fourth-seventh": "7sus4", "dominant-ninth": "9", "minor-ninth": "m9",
    "major-ninth": "maj9", "dominant-11th": "11", "minor-11th": "m11",
    "dominant-13th": "13", "minor-13th": "m13", "major-13th": "maj13",
    "Neapolitan": "", "German": "7", "French": "7b5",
}  # fmt: skip
_INTERVALS_BY_KIND = {
    **CHORD_TYPES,
    **{kind: CHORD_TYPES[chord_type] for kind, chord_type in _CHORD_TYPE_BY_KIND.items()},
    "augmented-ninth": (*CHORD_TYPES["7#5"], 2),
    "major-11th": (*CHORD_TYPES["maj9"], 5),
    "Italian": (0, 4, 10),
}


def parse_harmony(harmony: Element) -> str:
    """Return the normalized symbol of `harmony`, or raise UserError."""
    kind = harmony.findtext("kind", "").strip()
    if kind == "none":
        return NO_CHORD_SYMBOL
    if harmony.find("root") is None:
        raise UserError("A chord is a numeral. Export the score with letters as chord symbols.")
    root = _parse_note_name(harmony, "root/root-")
    intervals = _parse_kind(harmony, kind)
    for degree in harmony.findall("degree"):
        _apply_degree(degree, intervals)
    bass = root if harmony.find("bass") is None else _parse_note_name(harmony, "bass/bass-")
    slash_bass = f"/{bass}" if parse_pitch_class(bass) != parse_pitch_class(root) else ""
    return root + Chord.from_root(0, intervals).suffix + slash_bass


def parse_semitones(element: Element, path_prefix: str) -> int:
    """Return the semitones above C, not modulo 12, so that B# and Cb get the right octave."""
    letter = element.findtext(f"{path_prefix}step", "").strip()
    return LETTER_PITCH_CLASSES[letter] + int(parse_number(element, f"{path_prefix}alter"))


def parse_number(element: Element, xml_path: str) -> float:
    """Return 0 if `xml_path` is absent or empty."""
    return float(element.findtext(xml_path) or 0)


def _parse_kind(harmony: Element, kind: str) -> set[int]:
    """Return the intervals of `kind`, or of the displayed text if `kind` is not a known type."""
    element = harmony.find("kind")
    text = "" if element is None else element.get("text", "")
    if kind in _INTERVALS_BY_KIND and (kind or not text):
        return set(_INTERVALS_BY_KIND[kind])
    if kind == "other" and harmony.find("degree") is not None:
        return {0}  # the degrees list every other tone
    if chord := try_parse_chord(f"C{text if kind in ('', 'other') else kind}"):
        return set(chord.intervals)
    raise UserError(f"The chord type {(text or kind)[:40]!r} is unknown. Respell that chord.")


def _apply_degree(degree: Element, intervals: set[int]) -> None:
    number = int(parse_number(degree, "degree-value"))
    operation = degree.findtext("degree-type")  # add, alter or subtract
    unaltered_interval = _SEMITONES_BY_DEGREE[(number - 1) % 7]
    if operation != "add":
        intervals -= {3, 4} if number == 3 else {unaltered_interval}
    if operation != "subtract":
        intervals.add(unaltered_interval + int(parse_number(degree, "degree-alter")))


def _parse_note_name(harmony: Element, path_prefix: str) -> str:
    semitones = parse_semitones(harmony, path_prefix)
    letter = harmony.findtext(f"{path_prefix}step", "").strip()
    accidental = _ACCIDENTALS.get(semitones - LETTER_PITCH_CLASSES[letter])
    return PITCH_CLASS_NAMES[semitones % 12] if accidental is None else letter + accidental
