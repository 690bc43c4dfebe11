"""Transposing a chart along the line of fifths, so that its spelling stays consistent."""

import re
from functools import lru_cache

from livecomp.theory.chart.model import Bar, Chart
from livecomp.theory.chord import NO_CHORD_SYMBOL
from livecomp.theory.key import Key
from livecomp.theory.symbols import parse_chord

_LETTERS_BY_FIFTHS = "FCGDAEB"
_MIN_FIFTHS, _MAX_FIFTHS = -6, 10  # Gb and A#; a name beyond them is respelled
_ENHARMONIC_FIFTHS = 12
_NOTE_NAME_PATTERN = re.compile(r"(?:^|(?<=/))[A-G][b#]?")


def get_fifths(note_name: str) -> int:
    """Return the position of `note_name` on the line of fifths. C is 0, G is 1 and Bb is -2."""
    accidentals = note_name[1:].count("#") - note_name[1:].count("b")
    return _LETTERS_BY_FIFTHS.index(note_name[0]) - 1 + 7 * accidentals


def split_fifths(fifths: int) -> tuple[str, int]:
    """Return the letter at `fifths` on the line of fifths, and its alteration in semitones."""
    accidentals, letter_index = divmod(fifths + 1, 7)
    return _LETTERS_BY_FIFTHS[letter_index], accidentals


def get_note_name(fifths: int) -> str:
    """Return the name at `fifths` on the line of fifths, avoiding names such as E# and Bbb."""
    if fifths < _MIN_FIFTHS:
        fifths = _MIN_FIFTHS + (fifths - _MIN_FIFTHS) % _ENHARMONIC_FIFTHS
    elif fifths > _MAX_FIFTHS:
        fifths = _MAX_FIFTHS - (_MAX_FIFTHS - fifths) % _ENHARMONIC_FIFTHS
    letter, accidentals = split_fifths(fifths)
    return letter + ("#" * accidentals or "b" * -accidentals)


def transpose_chart(chart: Chart, semitones: int) -> Chart:
    """Return `chart` raised by `semitones`, spelled in the usual name of the new key.

    If the chart states no key, its first chord is taken as the tonic.
    """
    symbols = (symbol for bar in chart.bars for symbol in bar.symbols if symbol != NO_CHORD_SYMBOL)
    tonic_symbol = chart.key_name or next(symbols, None)
    if semitones % 12 == 0 or tonic_symbol is None:
        return chart
    tonic_chord = parse_chord(tonic_symbol)
    new_key = Key((tonic_chord.root + semitones) % 12, tonic_chord.third == 3)
    old_tonic_name = _NOTE_NAME_PATTERN.findall(tonic_symbol)[0]
    shift = get_fifths(new_key.spell_pitch_class(new_key.tonic)) - get_fifths(old_tonic_name)
    bars = tuple(_shift_bar(bar, shift) for bar in chart.bars)
    return chart._replace(bars=bars, key_name=_shift_symbol(chart.key_name, shift))


@lru_cache(maxsize=1024)
def _shift_bar(bar: Bar, shift: int) -> Bar:
    shifted = Bar.from_symbols([_shift_symbol(symbol, shift) for symbol in bar.symbols])
    return bar._replace(chords=shifted.chords, symbols=shifted.symbols)


def _shift_symbol(symbol: str, shift: int) -> str:
    return _NOTE_NAME_PATTERN.sub(lambda name: get_note_name(get_fifths(name[0]) + shift), symbol)
