from livecomp.theory.chord import CHORD_TYPES, Chord, format_chord
from livecomp.tui.bitmap_font import LARGE_ROW_COUNT, SMALL_ROW_COUNT, render_chord_name

NAME_WIDTH_AT_80_COLUMNS = 44


def test_every_chord_type_fits_the_small_font_at_80_columns():
    for chord_type in CHORD_TYPES:
        for root in range(12):
            name = format_chord(Chord.from_root(root, chord_type))
            rows = render_chord_name(name, NAME_WIDTH_AT_80_COLUMNS, SMALL_ROW_COUNT)
            assert len(rows) == SMALL_ROW_COUNT
            assert max(map(len, rows)) <= NAME_WIDTH_AT_80_COLUMNS
            plain_text_suffix = rows[-1].strip(" ▀▄█")
            assert plain_text_suffix in ("", "#11"), rows


def test_large_font_is_used_when_it_fits():
    assert len(render_chord_name("Bbm7b5/E", 120, LARGE_ROW_COUNT)) == LARGE_ROW_COUNT
