"""Draw piano rolls. Without CORPUS, write docs/examples: seed 0 of each preset, with no selection.

With CORPUS, draw generated melodies beside human ones over the same unseen chords. Those images
contain other people's tunes, so keep them out of the repository.
"""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import click
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.common.melody_sample import MelodySample, get_lead_notes
from benchmarks.common.options import split_option
from benchmarks.common.rendering import STYLES_BY_PRESET, PresetRenderer, load_reference_samples
from livecomp.midi.files import read_midi
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.chord import format_chord
from livecomp.theory.pitch import format_pitch, is_in_mask
from livecomp.theory.tonality import estimate_keys
from livecomp.timing.meter import COMMON_TIME

CHART_BY_PRESET = {
    "pop": "C | G | Am | F | C | G | Am | F | Dm | Em | F | G | C | Am | F G | C",
    "ballad": "Fmaj7 | Dm7 | Gm7 | C7 | Am7 | D7 | Gm7 | C7 | "
    "Fmaj7 | Dm7 | Gm7 | C7 | Am7 D7 | Gm7 C7 | F6 | %",
    "jazz": "Dm7 | G7 | Cmaj7 | Fmaj7 | Bm7b5 | E7 | Am7 | A7 | Dm7 | G7 | Em7 | A7 | "
    "Dm7 | G7 | Cmaj7 | %",
    "blues": "F7 | Bb7 | F7 | % | Bb7 | % | F7 | % | C7 | Bb7 | F7 | %",
    "folk": "G | % | C | G | G | Em | Am | D | G | % | C | G | Em | C | D | G",
    "ambient": "Am | % | Fmaj7 | % | C | % | Em7 | % | Am | % | Fmaj7 | % | G | % | Am | %",
}
_A_SECTION = "Fmaj7 | Dm7 | Gm7 | C7 | Am7 | D7 | Gm7 C7"
_VERSE_AND_CHORUS = (
    "[Verse]\nAm | F | C | G | Am | F | C | G\n[Chorus]\nF | G | C | Am | F | G | C | %"
)
# Preset -> the chart of a whole take, and the title of each of its equally long rows.
FORM_EXAMPLES = {
    "ballad": (
        f"{_A_SECTION} | Am7 D7 | {_A_SECTION} | F6 | "
        f"Cm7 | F7 | Bbmaj7 | % | Bbm7 | Eb7 | Gm7 | C7 | {_A_SECTION} | F6",
        ("A", "A", "B", "A"),
    ),
    "pop": (f"{_VERSE_AND_CHORUS}\n{_VERSE_AND_CHORUS}", ("verse", "chorus") * 2),
    "blues": (
        " | ".join([CHART_BY_PRESET["blues"]] * 4),
        tuple(f"chorus {n}" for n in range(1, 5)),
    ),
}
CHORD_TONE_COLOR, NON_CHORD_TONE_COLOR = "#1f6fb2", "#e07b1a"


def draw_piano_roll(axes: Axes, title: str, sample: MelodySample) -> None:
    notes, chords, meter = sample
    pitches = [note.pitch for note in notes]
    center_pitch = (min(pitches) + max(pitches)) // 2
    half_range = max(12, max(pitches) - center_pitch + 3)
    bottom, top = center_pitch - half_range, center_pitch + half_range
    for note in notes:
        chord = next(span.chord for span in chords if note.start < span.end)
        is_chord_tone = chord and is_in_mask(note.pitch, chord.mask)
        color = CHORD_TONE_COLOR if is_chord_tone else NON_CHORD_TONE_COLOR
        axes.barh(note.pitch, note.length, 1, note.start, color=color, ec="white", lw=0.4)
    for span, key in zip(chords, estimate_keys(chords), strict=True):
        axes.text(span.start + 40, top - 2, format_chord(span.chord, key), size=8)
    for bar, tick in enumerate(range(0, sample.end_tick, meter.bar_ticks)):
        axes.axvline(tick, color="0.85" if bar % 4 else "0.5", zorder=0)
    octave_pitches = range(0, 128, 12)
    axes.set_yticks(octave_pitches, map(format_pitch, octave_pitches))
    axes.set(xlim=(0, sample.end_tick), ylim=(bottom, top), xticks=())
    axes.set_ylabel(title)


def save_piano_rolls(titled_samples: Sequence[tuple[str, MelodySample]], path: Path) -> None:
    figure = Figure(figsize=(14, 1.9 * len(titled_samples)), layout="constrained")
    rows = figure.subplots(len(titled_samples))
    for axes, (title, sample) in zip(rows, titled_samples, strict=True):
        draw_piano_roll(axes, title, sample)
    figure.savefig(path, dpi=100)


def render_example(preset: str, chart: str, path: Path) -> MelodySample:
    """Write `path` with `livecomp render`, and return its melody."""
    arguments = [chart, "--preset", preset, "--seed", "0", "-o", str(path)]
    subprocess.run([sys.executable, "-m", "livecomp", "render", *arguments], check=True)
    chords = parse_chart(chart).build_spans(COMMON_TIME)
    return MelodySample(get_lead_notes(read_midi(path)), chords, COMMON_TIME)


def write_manual_examples(output_directory: Path) -> None:
    examples = [
        (preset, render_example(preset, chart, output_directory / f"{preset}.mid"))
        for preset, chart in CHART_BY_PRESET.items()
    ]
    save_piano_rolls(examples, output_directory / "rolls.png")
    for preset, (chart, titles) in FORM_EXAMPLES.items():
        take = render_example(preset, chart, output_directory / f"{preset}-form.mid")
        row_bars = take.bar_count // len(titles)
        rows = [
            (title, take.slice_bars(row * row_bars, row_bars)) for row, title in enumerate(titles)
        ]
        save_piano_rolls(rows, output_directory / f"{preset}-form.png")


@click.command(help=__doc__)
@click.argument("corpus", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("-o", "output_directory", required=True, type=click.Path(exists=True, path_type=Path))
@split_option
def main(corpus: Path | None, output_directory: Path, split: str) -> None:
    if corpus is None:
        write_manual_examples(output_directory)
        return
    for preset in STYLES_BY_PRESET:
        references = load_reference_samples(corpus, preset, split, max_count=3, bar_count=16)
        generated, examples = PresetRenderer(preset).render_samples(references), []
        for reference, sample in zip(references, generated, strict=True):
            examples += [("human", reference), (preset, sample)]
        save_piano_rolls(examples, output_directory / f"{preset}.png")


if __name__ == "__main__":
    main()
