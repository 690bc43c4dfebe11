import pytest

from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.form import ChartForm, sample_bar_chords
from livecomp.timing.meter import COMMON_TIME

A = "C | Am | Dm | G | Em | A7 | Dm G | C"
B = "F | Fm | C | C7 | F | D7 | G | G"
A_IN_D = "D | Bm | Em | A | F#m | B7 | Em A | D"


def build_form(*sections, labels=None):
    spans = parse_chart(" | ".join(sections)).build_spans(COMMON_TIME)
    starts = range(0, spans[-1].end, COMMON_TIME.bar_ticks)
    return ChartForm([sample_bar_chords(spans, COMMON_TIME, tick) for tick in starts], labels or {})


def list_sections(form, bar_count):
    sections = dict.fromkeys(form.get_section(bar) for bar in range(bar_count))
    return " ".join(f"{section.label}{section.bar_count}" for section in sections)


@pytest.mark.parametrize(
    ("sections", "bar_count", "expected"),
    [
        ((A, A, B, A), 40, "A8 A8 B8 A8 A8"),
        ((A, A, A, B), 32, "A8 A8 A8 B8"),
        ((A, B, A_IN_D), 24, "A8 B8 A8"),
        ((A, "Bb | Eb", A, B), 26, "A8 B2 A8 C8"),
        (("F7 | Bb7 | F7 | % | Bb7 | % | F7 | % | C7 | Bb7 | F7 | %",), 24, "A12 A12"),
        (("C | G | Am | F",), 48, "A4 A4 B4 A4 A4 A4 B4 A4 C4 C4 B4 A4"),
        (("E9",), 16, "A4 A4 B4 A4"),
        (("C | F | G",), 24, "A6 A6 B6 A6"),
    ],
)
def test_sections_are_found_from_the_chords(sections, bar_count, expected):
    assert list_sections(build_form(*sections), bar_count) == expected


def test_chorus_is_the_shortest_period_of_a_written_out_chart():
    assert build_form(*(A, A, B, A) * 3).chorus_bars == 32


def test_numbered_labels_share_a_theme_and_other_labels_do_not():
    form = build_form(A, A, A, labels={0: "Verse 1", 8: "Chorus", 16: "verse 2"})
    assert [form.get_section(bar).theme for bar in (0, 8, 16)] == ["verse", "chorus", "verse"]
