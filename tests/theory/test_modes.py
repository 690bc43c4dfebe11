import pytest

from livecomp.theory.chart.formatter import format_chart
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.chart.transposition import transpose_chart
from livecomp.theory.key import C_MAJOR, Key
from livecomp.theory.scale import analyze_spans
from livecomp.timing.meter import COMMON_TIME


@pytest.mark.parametrize(
    "name", ["D dorian", "E phrygian", "F lydian", "G mixolydian", "A aeolian", "B locrian"]
)
def test_each_white_key_mode_has_the_scale_and_signature_of_c_major(name):
    key = Key.parse(name)
    assert (str(key), key.mask, key.sharp_count) == (name, C_MAJOR.mask, 0)
    assert key.parent_key.mask == key.mask


def test_mode_names_may_be_capitalized_or_abbreviated():
    assert Key.parse("B flat Mix") == Key.parse("Bb mixolydian")
    assert Key.parse("C Ionian") == C_MAJOR


def test_chart_keeps_its_mode_through_formatting_and_transposition():
    chart = parse_chart("Key: D Dorian\nDm | C | G | Dm")
    assert parse_chart(format_chart(chart)).modal_key == Key.parse("D dorian")
    assert transpose_chart(chart, 2).modal_key == Key.parse("E dorian")
    assert parse_chart("Key: Dm\nDm | C").modal_key is None


@pytest.mark.parametrize(
    ("chart_text", "expected"),
    [
        ("E9", "E mixolydian"),
        ("Dm7 | % | % | % | % | % | % | % | Ebm7 | %", "D dorian"),
        ("Dm7 | % | G7 | Cmaj7", "C major"),
        ("Dm", "D minor"),
    ],
)
def test_long_seventh_chord_is_the_tonic_of_a_mode(chart_text, expected):
    span = analyze_spans(parse_chart(chart_text).build_spans(COMMON_TIME))[0]
    assert (str(span.key), span.scale_mask) == (expected, Key.parse(expected).mask)
