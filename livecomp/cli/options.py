"""Parameter types, options and messages that several commands share."""

import os
from pathlib import Path
from typing import Any

import click

from livecomp.api.arguments import MAX_SEED
from livecomp.timing.tempo import MAX_BPM, MIN_BPM

SEED = click.IntRange(0, MAX_SEED)


class ExpandedPath(click.Path):
    """A path with `~` expanded, which the shell does not do in quotes or on Windows."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        return Path(os.fsdecode(super().convert(os.path.expanduser(value), param, ctx)))


def _validate_tempo(_context: object, _option: object, bpm: float | None) -> float | None:
    if bpm is not None and not MIN_BPM <= bpm <= MAX_BPM:  # `click.FloatRange` would accept NaN
        raise click.BadParameter(f"{bpm:g} is not from {MIN_BPM:g} to {MAX_BPM:g} BPM.")
    return bpm


api_option = click.option(
    "--api", metavar="alsa|jack|...", help="The MIDI system. By default, the first that works."
)
follow_option = click.option(
    "--follow", is_flag=True, help="Read a MIDI file in seconds, and find its beats as if live."
)
key_option = click.option(
    "--key",
    metavar="KEY",
    help='Such as "F# minor" or "D dorian".  [default: found from the music]',
)
output_option = click.option(
    "-o",
    "--output",
    "output_path",
    required=True,
    type=ExpandedPath(dir_okay=False),
    metavar="OUT.mid|.wav|.musicxml",
    help="The file to write. One that exists is replaced.",
)
song_option = click.option(
    "--song", metavar="TITLE", help="The song of a playlist: its title, or a unique part of it."
)
tempo_option = click.option(
    "--tempo",
    "bpm",
    type=float,
    callback=_validate_tempo,
    metavar="BPM",
    help="Quarter notes per minute.",
)


def print_warning(text: str) -> None:
    click.echo(f"livecomp: {click.format_filename(text)}", err=True)  # `text` may name a file


def print_written_path(path: Path) -> None:
    click.echo(f"Wrote {click.format_filename(path)}")
