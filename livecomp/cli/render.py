"""`livecomp render`: writes a melody over a chart or a MIDI file."""

from pathlib import Path

import click

from livecomp.api.arguments import MAX_TAKES
from livecomp.cli.options import (
    SEED,
    follow_option,
    key_option,
    output_option,
    print_warning,
    print_written_path,
    song_option,
    tempo_option,
)
from livecomp.config.melody import MAX_GENERATIONS
from livecomp.theory.chart.model import MAX_BARS


@click.command("render")
@click.argument("source", metavar="INPUT")
@output_option
@song_option
@click.option("--preset", default="pop", metavar="NAME|FILE", show_default=True, help="The style.")
@click.option(
    "--live", "is_live", is_flag=True, help="Play as if live: no note depends on later chords."
)
@follow_option
@click.option("--band/--no-band", default=False, help="Add drums, bass and comping.")
@click.option(
    "--bars",
    "bar_count",
    type=click.IntRange(1, MAX_BARS),
    metavar="N",
    help="How many bars to play. A chart loops to fill them.  [default: the input's]",
)
@tempo_option
@click.option("--meter", metavar="4/4", help="The meter of a chart. A MIDI file has its own.")
@key_option
@click.option("--seed", type=SEED, default=0, metavar="N", help="Another seed gives another take.")
@click.option(
    "--takes",
    "take_count",
    type=click.IntRange(1, MAX_TAKES),
    metavar="N",
    help="Write N different takes, numbered OUT-1, OUT-2 and so on.",
)
@click.option(
    "--generations",
    type=click.IntRange(0, MAX_GENERATIONS),
    metavar="N",
    help="Generations for each window.  [default: the preset's]",
)
@click.option(
    "--ratings", "use_ratings", is_flag=True, help="Use your stored ratings of this style."
)
def render_command(
    source: str,
    output_path: Path,
    song: str | None,
    preset: str,
    is_live: bool,
    follow: bool,
    band: bool,
    bar_count: int | None,
    bpm: float | None,
    meter: str | None,
    key: str | None,
    seed: int,
    take_count: int | None,
    generations: int | None,
    use_ratings: bool,
) -> None:
    """Write a melody over chords as MIDI, WAV or a lead sheet.

    INPUT is a chart in quotes, such as "Dm7 G7 | Cmaj7 | %", an iReal Pro link, a chart file
    (text, ChordPro, iReal Pro or MusicXML), or a MIDI file of someone playing chords. The same
    input and seed give the same file.
    """
    from livecomp.api.rendering import RenderKeywords, render_melody

    keywords = RenderKeywords(
        output=output_path,
        song=song,
        preset=preset,
        live=is_live,
        follow=follow,
        band=band,
        bars=bar_count,
        tempo=bpm,
        meter=meter,
        key=key,
        seed=seed,
        generations=generations,
        ratings=use_ratings,
        on_warning=print_warning,
    )
    if take_count is None:
        render_melody(source, **keywords)
        print_written_path(output_path)
        return
    for take in render_melody(source, takes=take_count, **keywords):
        click.echo(f"Wrote {click.format_filename(str(take.path))} (seed {take.seed})")
