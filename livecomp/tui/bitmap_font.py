"""A bitmap font seven pixels high, for chord names that are legible from a distance."""

import re
from functools import lru_cache

GLYPH_HEIGHT = 7
LARGE_ROW_COUNT = GLYPH_HEIGHT  # one pixel is two cells wide and one row high
SMALL_ROW_COUNT = 4  # one pixel is one cell wide and half a row high

# Characters -> their glyphs side by side, separated by spaces. `#` is a set pixel.
_GLYPH_SHEETS = {
    "ABCDEFGMN": """
        .###. ####. .###. ####. ##### ##### .###. #...# #...#
        #...# #...# #...# #...# #.... #.... #...# ##.## ##..#
        #...# #...# #.... #...# #.... #.... #.... #.#.# #.#.#
        ##### ####. #.... #...# ####. ####. #.### #.#.# #..##
        #...# #...# #.... #...# #.... #.... #...# #...# #...#
        #...# #...# #...# #...# #.... #.... #...# #...# #...#
        #...# ####. .###. ####. ##### #.... .###. #...# #...#
    """,
    "abdgijlmstu": """
        .... #... ...# .... # ..# # ..... .... ... ....
        .... #... ...# .... . ... # ..... .... .#. ....
        .##. #... .### .### # ..# # ####. .### ### #..#
        ...# ###. #..# #..# # ..# # #.#.# #... .#. #..#
        .### #..# #..# .### # ..# # #.#.# .##. .#. #..#
        #..# #..# #..# ...# # ..# # #.#.# ...# .#. #..#
        .### ###. .### ###. # ##. # #.#.# ###. .## .###
    """,
    "IVvo°ø+": """
        ### #...# ..... .... .#. ..... ...
        .#. #...# ..... .... #.# ..... ...
        .#. #...# #...# .##. .#. .##.# .#.
        .#. #...# #...# #..# ... #..#. ###
        .#. .#.#. .#.#. #..# ... #.#.# .#.
        .#. .#.#. .#.#. #..# ... .#..# ...
        ### ..#.. ..#.. .##. ... #.##. ...
    """,
    "12345679#/.": """
        .#. .##. ###. #..# #### .##. #### .##. .#.#. ..# .
        ##. #..# ...# #..# #... #... ...# #..# .#.#. ..# .
        .#. ...# ...# #..# ###. #... ...# #..# ##### .#. .
        .#. ..#. .##. #### ...# ###. ..#. .### .#.#. .#. .
        .#. .#.. ...# ...# ...# #..# .#.. ...# ##### .#. .
        .#. #... ...# ...# #..# #..# .#.. ...# .#.#. #.. .
        ### #### ###. ...# .##. .##. .#.. .##. .#.#. #.. #
    """,
}
# The upper and the lower pixel of a cell -> its block character.
_HALF_BLOCKS = {"..": " ", "#.": "▀", ".#": "▄", "##": "█"}
# The parts of a chord name to try in the bitmap font, longest first.
_PREFIX_PATTERNS = (
    r".+",  # the whole name
    r"[^(]+",  # without parentheses
    r"[^(/]+",  # and without the bass note
    r".[#b]?[A-Za-z]*\d*",  # and without alterations
    r".[#b]?",  # only the root
)


def _parse_glyph_sheets() -> dict[str, tuple[str, ...]]:
    """Return the pixel rows of each character, from top to bottom."""
    glyphs: dict[str, tuple[str, ...]] = {}
    for characters, sheet in _GLYPH_SHEETS.items():
        rows = [row.split() for row in sheet.strip().splitlines()]
        glyphs.update(zip(characters, zip(*rows, strict=True), strict=True))
    return glyphs


_GLYPHS = _parse_glyph_sheets()


def _rasterize_text(text: str) -> list[str]:
    return [".".join(_GLYPHS[character][y] for character in text) for y in range(GLYPH_HEIGHT)]


def _render_large(text: str) -> list[str]:
    return [row.replace(".", "  ").replace("#", "██") for row in _rasterize_text(text)]


def _render_small(text: str) -> list[str]:
    rows = _rasterize_text(text)
    rows.insert(0, "." * len(rows[0]))  # makes the number of pixel rows even
    return [
        "".join(_HALF_BLOCKS[upper + lower] for upper, lower in zip(top, bottom, strict=True))
        for top, bottom in zip(rows[::2], rows[1::2], strict=True)
    ]


@lru_cache(maxsize=64)
def render_chord_name(name: str, width: int, height: int) -> tuple[str, ...]:
    """Return the rows of `name` in the largest size that fits `width` by `height` cells.

    If only a prefix fits in the bitmap font, the rest follows as ordinary text.
    """
    prefixes = [match[0] for pattern in _PREFIX_PATTERNS if (match := re.match(pattern, name))]
    sizes = ((_render_large, LARGE_ROW_COUNT), (_render_small, SMALL_ROW_COUNT))
    for prefix in prefixes:
        for render_text, row_count in sizes:
            if row_count <= height and set(prefix) <= _GLYPHS.keys():
                rows = render_text(prefix)
                rows[-1] += f" {name[len(prefix) :]}".rstrip()
                if len(rows[-1]) <= width:
                    return tuple(rows)
    return (name,)
