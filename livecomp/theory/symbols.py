"""Parsing chord symbols in the spellings of lead sheets, iReal Pro and chord websites.

A symbol is a root, a quality, a number, any modifiers (`sus4`, `b9`, `add9`, `no3`) and a bass.
"""

import re
import unicodedata
from functools import lru_cache

from livecomp.errors import UserError, suggest_choices
from livecomp.theory.chord import CHORD_TYPES, Chord
from livecomp.theory.pitch import parse_pitch_class

MAX_SYMBOL_LENGTH = 60

_SIGN_VARIANTS = {
    "b": "♭", "#": "♯", "Δ": "∆△▵^", "ø": "Ø∅⌀", "°": "º˚", "-": "‐‑‒–—−⁻", "/": "⁄", "3/4": "¾",
    "": "♮\ufeff\u200b\u200e\u200f\u2060\xad\ufe0e\ufe0f",  # the natural sign; invisible characters
}  # fmt: skip
_SIGN_TRANSLATION = {
    ord(variant): sign for sign, variants in _SIGN_VARIANTS.items() for variant in variants
}

_SYMBOL_PATTERN = re.compile(r"(?P<root>[A-Ga-g][b#]?)(?P<suffix>.*?)(?:/(?P<bass>[A-Ga-g][b#]?))?")
_UPPERCASE_FLAT_PATTERN = re.compile(r"(?:(?<=\d)|(?<=\d\())B(?=5|9|13)")  # A7B9 and A7(B9)
_ROMAN_NUMERAL_PATTERN = re.compile(r"(?i)[b#]?(?:vi{0,2}|i{1,3}|iv)(?:[-m°ø\d].*)?")
_MAJOR = r"(?:(?i:major|maj|ma(?!dd))|M|Δ|^j(?=\d))"
# The start of a suffix. Every group is optional, so it always matches.
_QUALITY_PATTERN = re.compile(
    rf"""
    (?: (?P<minor> (?!{_MAJOR})m(?!(?i:i)) | (?i:minor|min|mi) | - )
      | (?P<half_dim> ø | h )
      | (?P<dim> (?i:diminished|dim) | ° | o(?!mit) )
      | (?P<aug> (?i:augmented|aug) | \+(?!5) )
      | (?i:dom)(?=\d)
    )?
    (?: /? (?P<major>{_MAJOR})
      | \( (?P<enclosed_major>{_MAJOR}) (?P<enclosed_number>7|9|11|13) \)
    )?
    (?P<number> 6/?9 | 9/6 | 11 | 13 | [245679] )?
    """,
    re.VERBOSE,
)
_MODIFIER_PATTERN = re.compile(
    rf"""
    [(,/ ]*
    (?: (?i:sus) (?P<sus> 2(?:sus)?4 | 4(?:sus)?2 | [24]? )
      | (?<=[79][/(]) (?P<sus_fourth> 4 )
      | (?i:add) \ ? (?P<add> [b#]? (?:11|13|[2-79]) )
      | (?i:no|omit) \ ? (?P<omit> [357] )
      | (?P<alt> (?i:alt)\.? )
      | (?P<major> {_MAJOR}7 | (?<=[79])M )
      | (?P<degree> [b#+-] (?:11|13|[4569])
                  | (?<=[(,/ ]) (?: (?:11|13|[59]) [+-] (?!\d) | 11 | 13 | [679] ) )
      | (?P<aug> (?i:aug) | \+ )
    )
    \)?
    """,
    re.VERBOSE,
)
# Less common spellings of a suffix, and their standard forms.
_SUFFIX_REWRITES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^(?i:sus)([24]?)\(?(7|9|13)\)?$", r"\2sus\1"),  # sus7
        (r"(?i)(maj|min|dim|aug|sus)\.", r"\1"),  # dim.
        (r"^\(4\)$", "sus4"),
        (r"(?<![\ds])\(([24])\)", r"(add\1)"),
        (r"^(m|mi|min|-)\(?[+#](7|9)\)?", r"\1Maj\2"),  # m+7
        (r"^(m|mi|min|-)5([-+])$", r"\1\g<2>5"),  # m5-
        (r"^5-$", "(b5)"),
    )
)
_DEGREE_SEMITONES = {2: 2, 3: 4, 4: 5, 5: 7, 6: 9, 7: 11, 9: 2, 11: 5, 13: 9}
_ACCIDENTAL_SEMITONES = {"b": -1, "-": -1, "#": 1, "+": 1}

# Tone name -> semitones above the root. A modifier replaces or removes a tone by its name.
_Tones = dict[str, int]
_THIRD, _FIFTH, _SEVENTH, _IMPLIED_NINTH = "third", "fifth", "seventh", "ninth"


def normalize_music_signs(text: str) -> str:
    """Return `text` with one form of each musical sign, ASCII spaces and nothing invisible."""
    normalized = unicodedata.normalize("NFKC", text.translate(_SIGN_TRANSLATION))
    return _UPPERCASE_FLAT_PATTERN.sub("b", normalized)


def parse_chord(text: str) -> Chord:
    """Parse a chord symbol, or raise UserError with a suggested correction."""
    if chord := try_parse_chord(text):
        return chord
    excerpt = text if len(text) <= MAX_SYMBOL_LENGTH else f"{text[:20]}…"
    hint = _suggest_correction(normalize_music_signs(excerpt).strip())
    raise UserError(f"{excerpt!r} is not a chord symbol. {hint}")


@lru_cache(maxsize=4096)
def try_parse_chord(text: str) -> Chord | None:
    """Parse a chord symbol, or return None if `text` is not one."""
    if len(text) > MAX_SYMBOL_LENGTH or not (match := _match_symbol(text)):
        return None
    if (intervals := _parse_suffix(match["suffix"].strip())) is None:
        return None
    root, bass = match["root"], match["bass"] or match["root"]
    return Chord.from_root(parse_pitch_class(root), intervals, parse_pitch_class(bass))


def normalize_symbol(text: str) -> str:
    """Return a chord symbol with the standard suffix and its own note names: `d♭-7` is `Dbm7`."""
    chord = parse_chord(text)
    root_name, bass_name = get_note_names(text)
    return root_name + chord.suffix + (f"/{bass_name}" if chord.bass != chord.root else "")


def get_note_names(symbol: str) -> tuple[str, str]:
    """Return the names of the root and the bass of a valid chord symbol, as it spells them."""
    match = _match_symbol(symbol)
    assert match
    return match["root"].capitalize(), (match["bass"] or match["root"]).capitalize()


def _match_symbol(text: str) -> re.Match[str] | None:
    return _SYMBOL_PATTERN.fullmatch(normalize_music_signs(text).strip())


def _parse_suffix(suffix: str) -> list[int] | None:
    """Return the semitones above the root that `suffix` denotes, or None if it is invalid."""
    for pattern, replacement in _SUFFIX_REWRITES:
        suffix = pattern.sub(replacement, suffix)
    quality = _QUALITY_PATTERN.match(suffix)
    assert quality
    if suffix.count("(") != suffix.count(")") or (tones := _build_quality_tones(quality)) is None:
        return None
    position = quality.end()
    while position < len(suffix):
        if not (modifier := _MODIFIER_PATTERN.match(suffix, position)):
            return None
        _apply_modifier(modifier, tones)
        position = modifier.end()
    return list(tones.values())


def _build_quality_tones(quality: re.Match[str]) -> _Tones | None:
    """Return the tones of a match of _QUALITY_PATTERN, or None if its groups conflict."""
    number = re.sub("6/9|9/6", "69", quality["number"] or quality["enclosed_number"] or "")
    major = quality["major"] or quality["enclosed_major"]
    if quality["number"] and quality["enclosed_number"]:
        return None
    if quality.start("major") > 0 and major != "Δ" and not number:  # "Emma" is not E minor major
        return None
    has_flat_fifth = quality["half_dim"] or quality["dim"]
    tones = {
        _THIRD: 3 if quality["minor"] or has_flat_fifth else 4,
        _FIFTH: 6 if has_flat_fifth else 8 if quality["aug"] else 7,
    }
    if number in ("7", "9", "11", "13") or quality["half_dim"] or (major == "Δ" and not number):
        tones[_SEVENTH] = 11 if major else 9 if quality["dim"] else 10
    if number in ("4", "5"):
        if quality[0] != number:  # after a quality, only aug5 and dim5 are valid
            return tones if number == "5" and (quality["aug"] or quality["dim"]) else None
        if quality.string != "5+":  # C4 and C5 have no third, but C5+ is the augmented triad
            del tones[_THIRD]
    if number in ("11", "13"):
        tones[_IMPLIED_NINTH] = 2
    added_degrees = {"": (), "5": (), "7": (), "69": ("6", "9")}.get(number, (number,))
    return tones | {degree: _parse_degree(degree) for degree in added_degrees}


def _apply_modifier(modifier: re.Match[str], tones: _Tones) -> None:
    """Update `tones` in place for a match of _MODIFIER_PATTERN."""
    if (suspension := modifier["sus_fourth"] or modifier["sus"]) is not None:
        tones.pop(_THIRD, None)
        for degree in re.findall(r"\d", suspension or "4"):
            tones[f"sus{degree}"] = _parse_degree(degree)
    elif degree := modifier["add"]:
        tones[f"add{degree}"] = _parse_degree(degree)
    elif degree := modifier["omit"]:
        tones.pop({"3": _THIRD, "5": _FIFTH, "7": _SEVENTH}[degree], None)
    elif modifier["alt"]:
        tones.pop(_IMPLIED_NINTH, None)
        tones |= {_FIFTH: 8, _SEVENTH: 10, "b9": 1, "#9": 3}
    elif modifier["major"]:
        tones[_SEVENTH] = 11
    elif modifier["aug"]:
        tones[_FIFTH] = 8
    else:
        _apply_degree(re.sub(r"(\d+)([+-])", r"\2\1", modifier["degree"]), tones)  # 9- becomes -9


def _apply_degree(degree: str, tones: _Tones) -> None:
    """Update `tones` in place for a `degree` such as `7`, `b5` or `#9`."""
    if degree == "7":
        tones[_SEVENTH] = 10
    elif degree[1:] == "5" and tones.get(_FIFTH) == 7:
        tones[_FIFTH] = _parse_degree(degree)
    else:
        if degree[1:] == "9":
            tones.pop(_IMPLIED_NINTH, None)
        tones[degree] = _parse_degree(degree)


def _parse_degree(degree: str) -> int:
    """Return the semitones above the root of a `degree` such as `9` or `#11`."""
    return _DEGREE_SEMITONES[int(degree.lstrip("b#+-"))] + _ACCIDENTAL_SEMITONES.get(degree[0], 0)


def _suggest_correction(text: str) -> str:
    """Return a sentence that tells the user how to correct the invalid symbol `text`."""
    if text[:1] == "H" and try_parse_chord(english_symbol := f"B{text[1:]}"):  # German for B
        return f"Did you mean {english_symbol}? Roots are A to G."
    if _ROMAN_NUMERAL_PATTERN.fullmatch(text):
        return "Write all chords as letters, as in Dm7, or all as numerals with a key."
    match = _SYMBOL_PATTERN.fullmatch(text)
    is_suffix_alone = not match and text not in "2456" and try_parse_chord(f"C{text}")
    if is_suffix_alone:
        return f"Write the root and the type with no space between them, as in C{text}."
    symbol, slash, bass = text.rpartition("/")
    if slash and try_parse_chord(symbol):
        return f"After the slash comes a bass note from A to G, not {bass!r}, as in {symbol}/G."
    root = match["root"].capitalize() if match else "C"
    suggestion = suggest_choices(text, (root + suffix for suffix in CHORD_TYPES))
    return suggestion if match else f"A chord starts with a letter from A to G. {suggestion}"
