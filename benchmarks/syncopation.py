"""Anticipation, syncopation and riffs in the melodies of `bossa` and `funk`, against `pop`."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import click
import matplotlib.pyplot as plt

import livecomp
from livecomp.theory.pitch import Note
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH

PRESETS = ("pop", "ballad", "bossa", "funk")
CHARTS = (
    "Fmaj7 | % | G7 | % | Gm7 | C7 | Fmaj7 | C7",
    "Em7 | % | A7 | %",
    "Am | F | C | G",
    "Cm7 | % | Fm7 | % | Dm7b5 | G7 | Cm7 | %",
)
BAR_COUNT, PIANO_ROLL_BAR_COUNT = 16, 8
BAR_TICKS = COMMON_TIME.bar_ticks
RIFF_LAGS_BARS = (1, 2, 4)
MIN_RIFF_NOTE_COUNT = 3


def measure_anticipation(notes: Sequence[Note]) -> float:
    """Return the fraction of the attacks of beats 1 and 3 that come an eighth early."""
    onsets = {note.start for note in notes}
    beats = range(BAR_TICKS // 2, BAR_COUNT * BAR_TICKS, BAR_TICKS // 2)
    early_count = sum(
        beat - TICKS_PER_EIGHTH in onsets and not onsets & {beat - TICKS_PER_SIXTEENTH, beat}
        for beat in beats
    )
    return early_count / max(early_count + len(onsets.intersection(beats)), 1)


def measure_syncopation(notes: Sequence[Note], step_ticks: int) -> float:
    """Return the fraction of notes on an odd multiple of `step_ticks` with none on the next one."""
    return fmean(
        note.start % (2 * step_ticks) == step_ticks and following.start > note.start + step_ticks
        for note, following in pairwise(notes)
    )


def measure_riffs(notes: Sequence[Note]) -> float:
    """Return the fraction of bars that repeat the rhythm of a bar `RIFF_LAGS_BARS` earlier."""
    rhythms = [
        [note.start % BAR_TICKS for note in notes if note.start // BAR_TICKS == bar]
        for bar in range(BAR_COUNT)
    ]
    return fmean(
        len(rhythms[bar]) >= MIN_RIFF_NOTE_COUNT
        and any(rhythms[bar] == rhythms[bar - lag] for lag in RIFF_LAGS_BARS if lag <= bar)
        for bar in range(1, BAR_COUNT)
    )


def report_preset(preset: str, melodies: Sequence[Sequence[Note]]) -> None:
    rates = {
        "anticipated beats": map(measure_anticipation, melodies),
        "syncopated eighths": (measure_syncopation(each, TICKS_PER_EIGHTH) for each in melodies),
        "sixteenths": (measure_syncopation(each, TICKS_PER_SIXTEENTH) for each in melodies),
        "repeated bars": map(measure_riffs, melodies),
    }
    summary = ", ".join(f"{name} {fmean(values):.0%}" for name, values in rates.items())
    print(f"{preset}: {summary}, {fmean(map(len, melodies)) / BAR_COUNT:.1f} notes a bar")


def save_piano_rolls(melodies: dict[str, Sequence[Note]], path: Path) -> None:
    """Draw the first bars of each of `melodies`, by title, with a grid line on each beat."""
    figure, rows = plt.subplots(len(melodies), figsize=(18, 1.7 * len(melodies)), layout="tight")
    end_tick = PIANO_ROLL_BAR_COUNT * BAR_TICKS
    for axes, (title, notes) in zip(rows, melodies.items(), strict=True):
        starts, lengths, pitches, _ = zip(*(n for n in notes if n.start < end_tick), strict=True)
        axes.barh(pitches, lengths, left=starts, edgecolor="black")
        for tick in range(0, end_tick, TICKS_PER_QUARTER):
            axes.axvline(tick, color="gray", linewidth=0.4 if tick % BAR_TICKS else 1.5)
        axes.set(title=title, xlim=(0, end_tick), xticks=[])
    figure.savefig(path, dpi=90)


@click.command(help=__doc__)
@click.option("--preset", "presets", multiple=True, default=PRESETS, show_default=True)
@click.option("--first-seed", default=100, show_default=True)
@click.option("--seeds", "seed_count", default=4, show_default=True, help="For each chart.")
@click.option("-o", "image_path", type=click.Path(path_type=Path), help="Write piano rolls.")
def main(presets: Sequence[str], first_seed: int, seed_count: int, image_path: Path | None) -> None:
    examples: dict[str, Sequence[Note]] = {}
    for preset in presets:
        melodies = []
        for index, chart in enumerate(CHARTS * seed_count):
            score = livecomp.render_melody(
                chart, preset=preset, bars=BAR_COUNT, seed=first_seed + index
            )
            melodies.append(score.notes["Lead"])
            examples.setdefault(f"{preset}: {chart}", melodies[-1])
        report_preset(preset, melodies)
    if image_path:
        save_piano_rolls(examples, image_path)


if __name__ == "__main__":
    main()
