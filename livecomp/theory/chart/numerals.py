"""Converting Nashville numbers and Roman numerals to chord symbols."""

import re
from collections.abc import Sequence
from functools import lru_cache

from livecomp.errors import UserError
from livecomp.theory.chart.line_classifier import split_label
from livecomp.theory.chart.navigation import MARK_PATTERN
from livecomp.theory.chart.transposition import get_fifths, get_note_name
from livecomp.theory.symbols import try_parse_chord

_ROMAN_NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII")
_DEGREE = r"[b#]?(?:[1-7]|VI{0,2}|IV|I{1,3}|vi{0,2}|iv|i{1,3})"
_NUMERAL_PATTERN = re.compile(rf"(?P<root>{_DEGREE})(?P<suffix>.*?)(?:/(?P<bass>{_DEGREE}))?")
_WORD_PATTERN = re.compile(r"(?:[^\s|,:_()\[\]{}]|(?<=\w)\([b#a-z\d,]{1,20}\))+")
# Ending numbers, repeat counts, time signatures and signs, which are kept as they are.
_NON_CHORD_PATTERN = re.compile(
    r"\d\.|N\d|[xX×]\d+|\d+[xX×]|[34]/4|\d+/(?:8|16)|[-/.%>→]+|(?i:N\.?C\.?)"
)
_SPLIT_BAR_PATTERN = re.compile(r"\([^() ]+ [^()]+\)|\S+")
_MAJOR_SCALE_FIFTHS = (0, 2, 4, -1, 1, 3, 5)
_LOWERED_MINOR_DEGREES = (3, 6, 7)
_FIFTHS_PER_SHARP = 7


def _count_numerals(line: str) -> int:
    """Return the number of numerals in `line`, or 0 if it has any other chord or word."""
    words = _list_chord_words(split_label(line)[1])
    return len(words) if all(_convert_word(word, "C") for word in words) else 0


def has_numerals(lines: Sequence[str]) -> bool:
    """Return whether any of `lines` is a row of numerals, and not merely a number."""
    return any(_count_numerals(line) > ("|" not in line) for line in lines)


def resembles_numerals(line: str) -> bool:
    """Return whether `line` is a row of numerals, even if one is mistyped, and not lyrics."""
    words = _list_chord_words(split_label(line)[1])
    numerals = [word for word in words if _convert_word(word, "C")]
    starts_with_number = bool(numerals) and numerals[0] == words[0] and words[0][0].isdigit()
    return starts_with_number or 2 * len(numerals) > len(words)


def convert_numerals(line: str, key_name: str) -> str:
    """Return `line` with chord symbols for its numerals, or raise UserError."""
    text = split_label(line)[1]
    label_text = line[: len(line) - len(text)]
    words = _list_chord_words(text)
    if not any(_convert_word(word, "C") for word in words):
        if any(map(try_parse_chord, words)):
            raise UserError("The chart mixes numerals and letters. Write all chords in one way.")
        return line
    if not key_name:
        raise UserError("Numerals need a key. Add a line such as Key: G, or give --key.")
    for word in words:
        if not _convert_word(word, key_name):
            raise UserError(f"{word[:40]!r} is not a numeral. Write one like 6m7, b7, 1/3 or V7.")
    if "|" not in text and re.search(r"_|\([^()]+ ", text):  # 1_4 and (1 4) are split bars
        bars = _SPLIT_BAR_PATTERN.findall(text)
        text = "| " + " | ".join(bar[1:-1] if bar[0] == "(" else bar for bar in bars)
    numerals = set(words)
    converted = _WORD_PATTERN.sub(
        lambda word: _convert_word(word[0], key_name) if word[0] in numerals else word[0], text
    )
    return label_text + converted.replace("_", " ")


def _list_chord_words(text: str) -> list[str]:
    words = _WORD_PATTERN.findall(MARK_PATTERN.sub(" ", text))
    return [word for word in words if not _NON_CHORD_PATTERN.fullmatch(word)]


@lru_cache(maxsize=4096)
def _convert_word(word: str, key_name: str) -> str:
    """Convert one numeral, or several joined by dashes. Return "" if `word` is neither."""
    parts = word.split("-")
    if len(parts) > 2 or re.fullmatch(r"[IViv]+-[IViv]+", word):  # 2-7 is a minor seventh
        symbols = [_convert_numeral(part, key_name) for part in parts]
        return " ".join(symbols) if all(symbols) else ""
    return _convert_numeral(word, key_name)


def _convert_numeral(word: str, key_name: str) -> str:
    text = word.rstrip("/")
    if not (numeral := _NUMERAL_PATTERN.fullmatch(text)):
        return ""
    root, suffix, bass = numeral["root"], numeral["suffix"], numeral["bass"]
    is_secondary = bool(bass) and not bass[-1].isdigit()  # V/V is the dominant of the dominant
    if is_secondary:
        key_name = _spell_degree(bass, key_name) + ("m" if bass[-1].islower() else "")
    is_diminished = suffix.startswith(("°", "o", "dim", "ø", "h"))
    if root[-1].islower() and not is_diminished and not re.match(r"m(?!aj)|-", suffix):
        suffix = f"m{suffix}"
    if is_diminished and root in ("7", "vii"):  # on the leading tone, also in a minor key
        key_name = key_name.removesuffix("m")
    if not try_parse_chord(f"C{suffix}") or suffix.startswith(("b", "#")):
        return ""
    slash_bass = f"/{_spell_degree(bass, key_name)}" if bass and not is_secondary else ""
    return _spell_degree(root, key_name) + suffix + slash_bass + word[len(text) :]


def _spell_degree(degree: str, key_name: str) -> str:
    """A plain degree is in the scale of the key; one with an accidental alters the major scale."""
    name = degree.lstrip("b#")
    number = int(name) if name.isdigit() else _ROMAN_NUMERALS.index(name.upper()) + 1
    is_lowered = key_name.endswith("m") and number in _LOWERED_MINOR_DEGREES
    sharp_count = {"b": -1, "#": 1}.get(degree[0], -is_lowered)
    tonic_fifths = get_fifths(key_name.removesuffix("m"))
    return get_note_name(
        tonic_fifths + _MAJOR_SCALE_FIFTHS[number - 1] + _FIFTHS_PER_SHARP * sharp_count
    )
