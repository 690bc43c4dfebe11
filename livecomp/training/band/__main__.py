"""Rebuild the band's drum patterns from the Groove MIDI Dataset, without the test drummers."""

from pathlib import Path

import click
import msgspec

from livecomp.command_runner import run_command
from livecomp.config.band import BandStyle
from livecomp.errors import UserError
from livecomp.filesystem import create_directory, write_atomically
from livecomp.storage.toml_files import encode_toml
from livecomp.training.band.patterns import learn_fills, learn_grooves, learn_timing
from livecomp.training.band.recordings import STYLE_FILTERS, TEST_DRUMMERS, read_recordings

CREDIT = (
    "Learned from the Groove MIDI Dataset by Jon Gillick, Adam Roberts, Jesse Engel, "
    "Douglas Eck and David Bamman (ICML 2019), CC BY 4.0."
)


def learn_style(directory: Path, name: str) -> BandStyle:
    style_filter = STYLE_FILTERS[name]
    recordings = [
        recording
        for recording in read_recordings(directory, style_filter)
        if recording.drummer not in TEST_DRUMMERS
    ]
    beats = [recording for recording in recordings if not recording.is_fill]
    fields = {
        "description": CREDIT,
        "meter": str(style_filter.meter),
        "timing": learn_timing(beats, style_filter.is_swung),
        "grooves": learn_grooves(beats, style_filter),
        "fills": learn_fills(recordings),
    }
    return msgspec.convert(fields, BandStyle)


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path))
def main(corpus: Path, output: Path) -> None:
    try:
        create_directory(output)
        for name in STYLE_FILTERS:
            style = learn_style(corpus / "groove", name)
            write_atomically(output / f"{name}.toml", encode_toml(style))
            click.echo(f"{name}: {len(style.grooves)} grooves, {len(style.fills)} fills")
    except UserError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    run_command(main)
