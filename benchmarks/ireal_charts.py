"""iReal Pro playlists: how many songs are read, and a sample against the converter ireal-musicxml.

Needs Node.js, with `npm install ireal-musicxml` run in NODE_DIRECTORY.
"""

import json
import subprocess
from collections import Counter
from itertools import groupby
from pathlib import Path

import click

from benchmarks.common.options import corpus_argument
from livecomp.errors import UserError
from livecomp.storage.charts import read_chart, read_songs
from livecomp.theory.chart.model import Bar, Chart
from livecomp.theory.chart.song import ChartOptions
from livecomp.timing.meter import COMMON_TIME

CONVERTER_TIMEOUT_S = 600
CONVERTER_SCRIPT = """
const {Playlist, MusicXML} = require("ireal-musicxml");
console.log = console.warn = console.error = () => {};
const [path, step] = process.argv.slice(1);
const link = decodeURIComponent(require("fs").readFileSync(path, "utf8"));
const songs = link.split("://")[1].split("===").slice(0, -1).map(encodeURIComponent);
const convert = song => MusicXML.convert(new Playlist(`irealb://${song}`).songs[0]);
process.stdout.write(JSON.stringify(songs.filter((_, index) => index % step == 0).map(convert)));
"""


def convert_to_musicxml(playlist: Path, step: int, node_directory: Path) -> list[str]:
    command = ["node", "-e", CONVERTER_SCRIPT, str(playlist.resolve()), str(step)]
    return json.loads(
        subprocess.check_output(command, cwd=node_directory, timeout=CONVERTER_TIMEOUT_S)
    )


def list_triads(bar: Bar) -> list[object]:
    """Return the root, bass and third of each chord of `bar`."""
    triads = (chord and (chord.root, chord.bass, chord.third) for chord in bar.chords)
    return [triad for triad, _ in groupby(triads)]


def describe_difference(chart: Chart, reference: Chart) -> tuple[str, str]:
    """Return the kind of the difference, and its first instance."""
    if len(chart.bars) != len(reference.bars):
        kind = "bar count, with a coda left out" if chart.notices else "bar count"
        return kind, f"{len(chart.bars)} against {len(reference.bars)}"

    def list_starts(source: Chart, bar: Bar) -> list[int]:
        spans = Chart((bar,)).build_spans(source.meter or COMMON_TIME)
        return [span.start for span in spans]

    def list_chords(bar: Bar) -> list[object]:
        return [chord for chord, _ in groupby(bar.chords)]

    def list_aspects(source: Chart, bar: Bar) -> tuple[object, ...]:
        return list_triads(bar), list_starts(source, bar), list_chords(bar)

    for index, kind in enumerate(("root, bass or third", "beats", "other chord tones")):
        for own, other in zip(chart.bars, reference.bars, strict=True):
            if list_aspects(chart, own)[index] != list_aspects(reference, other)[index]:
                return kind, f"{own.text} against {other.text}"
    return "none", ""


@click.command(help=__doc__)
@corpus_argument
@click.argument("node_directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--step", default=10, show_default=True, help="Compare every STEP-th song.")
def main(corpus: Path, node_directory: Path, step: int) -> None:
    song_count = rejected_count = 0
    differences: Counter[str] = Counter()
    for path in sorted((corpus / "ireal").glob("*.txt")):
        scores = convert_to_musicxml(path, step, node_directory)
        for index, song in enumerate(read_songs(path, ChartOptions())):
            song_count += 1
            try:
                chart = song.parse()
            except UserError as error:
                rejected_count += 1
                click.echo(f"Rejected: {error}")
                continue
            if index % step == 0:
                kind, instance = describe_difference(chart, read_chart(scores[index // step]))
                differences[kind] += 1
                if instance:
                    click.echo(f"{kind}: {song.title}: {instance}")
    click.echo(f"Read {song_count - rejected_count:,} of {song_count:,} songs.")
    click.echo(f"Differences in {differences.total()} songs: {dict(differences.most_common())}")


if __name__ == "__main__":
    main()
