"""`livecomp beats`: prints the beats that the engine plays with a freely timed MIDI file."""

import json
from pathlib import Path

import click

from livecomp.cli.options import ExpandedPath, print_warning, tempo_option

_LINE_FORMAT = "{time_s:9.3f}  {bar:4}.{beat:<2} {bpm:6.1f} BPM"


@click.command("beats")
@click.argument("input_path", metavar="INPUT.mid", type=ExpandedPath(dir_okay=False))
@click.option("--json", "as_json", is_flag=True, help="Print each beat as a line of JSON.")
@tempo_option
@click.option("--meter", metavar="4/4", help="The time signature.  [default: found from the music]")
def beats_command(input_path: Path, as_json: bool, bpm: float | None, meter: str | None) -> None:
    """Find the beats of a MIDI file that was played without a click.

    There is a line for each beat, at the moment it would have been played live: seconds from the
    start of the file, bar.beat, and the tempo. The file's own tempo map and bar lines are ignored.
    --tempo is the tempo of a count-in.
    """
    from livecomp.api.analysis import track_beats

    for beat in track_beats(input_path, tempo=bpm, meter=meter, on_warning=print_warning):
        click.echo(json.dumps(beat) if as_json else _LINE_FORMAT.format(**beat))
