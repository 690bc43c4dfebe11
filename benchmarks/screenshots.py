"""Write the manual's screenshots, from the app playing through JACK.

Needs `jackd` and the DejaVu fonts.
"""

import itertools
import string
import tempfile
from pathlib import Path

import click
import pyte
from PIL import Image, ImageDraw, ImageFont

from harness.jack import MidiRecorder, MidiSender, run_jack_server
from harness.terminal import EmulatedTerminal

FLAGS = (
    "--api",
    "jack",
    "--in",
    "keys",
    "--out",
    "synth",
    "--tempo",
    "160",
    "--follow",
    "--seed",
    "0",
)
BAR_S = 1.5
BAR_COUNT = 10  # the screenshot is taken in the middle of the last
VOICINGS = ((45, 55, 60, 64), (38, 53, 57, 60), (43, 53, 59, 62), (36, 55, 59, 64))
# File name: columns, rows, and the keys that select the view.
SCREENSHOTS = {"livecomp": (150, 40, "\t"), "playing": (80, 24, ""), "evolution": (80, 24, "\t")}

FONT_FILES = ("DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf")
FONT_SIZE = 20
CELL_WIDTH, CELL_HEIGHT, MARGIN = 12, 24, 12  # pixels

Box = tuple[int, int, int, int]  # left, top, right, bottom
CELL_UNITS = 24
FULL_CELL = (0, 0, CELL_UNITS, CELL_UNITS)
# Terminals draw these characters as rectangles that reach the cell's edges. In CELL_UNITS.
BLOCK_CHARACTERS: dict[str, Box] = {
    **{character: (0, 21 - 3 * level, 24, 24) for level, character in enumerate("▁▂▃▄▅▆▇█")},
    "▀": (0, 0, 24, 12),
    "▘": (0, 0, 12, 12),
    "▖": (0, 12, 12, 24),
    "━": (0, 10, 24, 14),
    "─": (0, 11, 24, 13),
    "│": (10, 0, 14, 24),
    "┃": (8, 0, 16, 24),
}


def convert_box_to_pixels(x: int, y: int, box: Box) -> Box:
    """Convert `box`, in the cell whose top left pixel is (x, y), to inclusive pixel bounds."""
    left, top, right, bottom = box
    return (
        x + left * CELL_WIDTH // CELL_UNITS,
        y + top * CELL_HEIGHT // CELL_UNITS,
        x + right * CELL_WIDTH // CELL_UNITS - 1,
        y + bottom * CELL_HEIGHT // CELL_UNITS - 1,
    )


def convert_color(name: str, default: str) -> str:
    """Convert a pyte color name to a Pillow color name."""
    if name == "default":
        return default
    is_hex = set(name) <= set(string.hexdigits)
    return f"#{name}" if is_hex else name.removeprefix("bright").replace("brown", "gold")


def save_screenshot(screen: pyte.Screen, path: Path) -> None:
    fonts = [ImageFont.truetype(name, FONT_SIZE) for name in FONT_FILES]
    size = (screen.columns * CELL_WIDTH + 2 * MARGIN, screen.lines * CELL_HEIGHT + 2 * MARGIN)
    last_cell = screen.buffer[screen.lines - 1][screen.columns - 1]
    image = Image.new("RGB", size, convert_color(last_cell.bg, "black"))
    canvas = ImageDraw.Draw(image)
    for row, column in itertools.product(range(screen.lines), range(screen.columns)):
        cell = screen.buffer[row][column]
        x, y = MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
        foreground, background = (
            convert_color(cell.fg, "lightgrey"),
            convert_color(cell.bg, "black"),
        )
        if cell.reverse:
            foreground, background = background, foreground
        canvas.rectangle(convert_box_to_pixels(x, y, FULL_CELL), background)
        if cell.data in BLOCK_CHARACTERS:
            canvas.rectangle(convert_box_to_pixels(x, y, BLOCK_CHARACTERS[cell.data]), foreground)
        else:
            canvas.text((x, y), cell.data, foreground, fonts[cell.bold])
    image.quantize(128).save(path, optimize=True)


@click.command(help=__doc__)
@click.argument("output_directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(output_directory: Path) -> None:
    with run_jack_server(), MidiSender("keys") as keyboard, MidiRecorder("synth"):
        for name, (columns, rows, keys) in SCREENSHOTS.items():
            with (
                tempfile.TemporaryDirectory() as home_directory,
                EmulatedTerminal.start_livecomp(FLAGS, columns, rows, home_directory) as terminal,
            ):
                terminal.send_keys(keys)
                for bar in range(BAR_COUNT):
                    keyboard.hold_keys(VOICINGS[bar % len(VOICINGS)])
                    terminal.read_output(BAR_S if bar < BAR_COUNT - 1 else BAR_S / 2)
                terminal.render_all_chunks()
                save_screenshot(terminal.screen, output_directory / f"{name}.png")
            keyboard.hold_keys([])


if __name__ == "__main__":
    main()
