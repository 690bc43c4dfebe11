"""`livecomp chords`: prints the chord changes of a chart or a MIDI file."""

import json

import click

from livecomp.cli.options import follow_option, key_option, print_warning, song_option


@click.command("chords")
@click.argument("source", metavar="INPUT")
@click.option("--json", "as_json", is_flag=True, help="Print each change as a line of JSON.")
@key_option
@song_option
@follow_option
def chords_command(
    source: str, as_json: bool, key: str | None, song: str | None, follow: bool
) -> None:
    """Name the chords in a MIDI file or a chart.

    There is a line for each change, at the moment it would have been recognized in live play.
    Beats are quarter notes from the start of the file.
    """
    from livecomp.api.analysis import recognize_chords

    for change in recognize_chords(
        source, song=song, key=key, follow=follow, on_warning=print_warning
    ):
        click.echo(json.dumps(change) if as_json else f"{change['beat']:9.2f}  {change['symbol']}")
