import pytest

from livecomp.errors import UserError
from livecomp.theory.chord import CHORD_TYPES, Chord, format_chord
from livecomp.theory.symbols import normalize_symbol, parse_chord
from livecomp.theory.tonality import KEY_STATES

# Chord type -> space-separated symbols of that type on the root C.
SPELLINGS = {
    "": "C Cmaj CM Cmajor c",
    "m": "Cm C- Cmi Cmin Cminor CMI C– cm",
    "maj7": "CΔ C∆ C△7 CM7 Cma7 CMA7 CMaj7 CMAJ7 C^ C^7 Cj7 C7M C(maj7) Cmaj⁷",
    "m7": "C-7 Cmi7 Cmin7 CMIN7 C−7",
    "7": "C7 Cdom7 C⁷",
    "m7b5": "Cø Cø7 CØ7 Ch Ch7 Cm7(b5) C-7b5 Cm7-5 Cmi7♭5 Cm7(♭5) Cm7(5-) Cm7/5-",
    "dim": "C° Cº Co Cdim Cm(b5)",
    "dim7": "C°7 Co7 Cdim7 C˚7",
    "aug": "C+ Caug C+5 C5+ C(#5)",
    "7#5": "C+7 C7+ C7+5 Caug7 C7aug C7(♯5)",
    "mMaj7": "CmM7 Cm(maj7) C-^7 C-Δ Cm/maj7 Cminmaj7 Cm(M7)",
    "6/9": "C6/9 C69 C9/6 C6add9 C6(9)",
    "m6/9": "C-69 Cm6/9",
    "7alt": "Calt C7alt C7(alt) C7alt.",
    "sus4": "Csus C4 Csus4",
    "7sus4": "C7sus C7(sus4) C7/4 C7(4) C4/7",
    "add9": "Cadd9 Cadd2 C2 C(add9) CMadd9",
    "madd9": "Cmadd9 Cm(add9) C-add9",
    "7b9": "C7-9 C7(b9) C7♭9 C7(9-) C7/9-",
    "7#9": "C7+9 C7(9+) C7/9+",
    "9": "C9 C7(9) C7/9",
    "maj9": "CΔ9 CM9 Cmaj7(9)",
    "5": "C5 C(no3) Comit3",
}


@pytest.mark.parametrize("chord_type", SPELLINGS)
def test_parse_chord_accepts_common_spellings(chord_type):
    for text in SPELLINGS[chord_type].split():
        assert parse_chord(text) == Chord.from_root(0, chord_type), text


@pytest.mark.parametrize(
    ("text", "root", "intervals", "bass"),
    [
        ("B♭", 10, {0, 4, 7}, 10),
        ("bb7", 10, {0, 4, 7, 10}, 10),
        ("F♯m7/C♯", 6, {0, 3, 7, 10}, 1),
        ("Cb", 11, {0, 4, 7}, 11),
        ("C6/9/E", 0, {0, 4, 7, 9, 2}, 4),
        ("G13b9", 7, {0, 4, 7, 10, 1, 9}, 7),
        ("G13sus", 7, {0, 5, 7, 10, 2, 9}, 7),
        ("G7b9sus", 7, {0, 5, 7, 10, 1}, 7),
        ("G7(b9, #11)", 7, {0, 4, 7, 10, 1, 6}, 7),
        ("Co^7", 0, {0, 3, 6, 11}, 0),
    ],
)
def test_parse_chord_returns_root_intervals_and_bass(text, root, intervals, bass):
    chord = parse_chord(text)
    assert (chord.root, set(chord.intervals), chord.bass) == (root, intervals, bass)


def test_symbol_of_every_interval_set_round_trips():
    for bits in range(2**11):
        intervals = [bit + 1 for bit in range(11) if (bits >> bit) & 1]
        chord = Chord.from_root(bits % 12, intervals)
        assert parse_chord(format_chord(chord)) == chord, format_chord(chord)


def test_symbol_round_trips_for_every_type_root_and_bass():
    for type_index, chord_type in enumerate(CHORD_TYPES):
        for root in range(12):
            for bass in range(12):
                chord = Chord.from_root(root, chord_type, bass)
                key = KEY_STATES[(type_index + root + bass) % 24]
                assert parse_chord(format_chord(chord, key)) == chord


def test_normalize_symbol_preserves_enharmonic_spelling():
    assert normalize_symbol("g♭-7/d♭") == "Gbm7/Db"


@pytest.mark.parametrize(
    ("text", "expected_hint"),
    [
        ("Cmja7", "Cmaj7"),
        ("F#mm7", "F#m7"),
        ("H7", "B7"),
        ("Cmj7", "Cmaj7"),
        ("Xm7", "A to G"),
        ("C/X", "bass note"),
        ("Cmaj8", "Cmaj7"),
        ("C7(b9", "C7b9"),
        ("", "A to G"),
        ("m7", "no space"),
        ("ii7", "numerals"),
    ],
)
def test_invalid_symbol_error_quotes_symbol_and_suggests_correction(text, expected_hint):
    with pytest.raises(UserError) as raised:
        parse_chord(text)
    assert repr(text) in str(raised.value)
    assert expected_hint in str(raised.value)
