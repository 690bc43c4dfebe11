"""Measure the band: drums against unseen drummers, the bass at chord changes, and variety."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from random import Random

import click
import numpy as np
from matplotlib.figure import Figure

from benchmarks.common.options import corpus_argument
from harness.engine_driver import EngineDriver, build_block_chord
from livecomp.config.knobs import Knobs
from livecomp.config.preset import Preset, PresetEntry
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.chord import format_chord
from livecomp.theory.pitch import Note
from livecomp.theory.spans import slice_notes
from livecomp.timing.tempo import Tempo
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_SIXTEENTH
from livecomp.training.band.patterns import MIN_VELOCITY, merge_drum_groups
from livecomp.training.band.recordings import (
    STYLE_FILTERS,
    TEST_DRUMMERS,
    Recording,
    quantize_notes,
    read_recordings,
)

A_SECTION = "Cmaj7 | Am7 | Dm7 G7 | Em7 A7 | Dm7 | G7/B | C F7 | C"
B_SECTION = "Gm7 C7 | Fmaj7 | Fm6 | Bb7 | Em7b5 | A7b9 | D7/F# | Dm7 G7"
CHART_TEXT = f"[A]\n{A_SECTION}\n[A]\n{A_SECTION}\n[B]\n{B_SECTION}\n[A]\n{A_SECTION}"
BAR_COUNT = 32
SEEDS = range(3)
INTENSITIES = (0.3, 0.5, 0.7)  # one for each seed
BPM_AND_SWING = {
    "pop": (110, 0), "ballad": (76, 0), "swing": (140, 0.55), "shuffle": (104, 0.75),
    "waltz": (132, 0.55), "six-eight": (80, 0), "bossa": (126, 0), "funk": (100, 0),
}  # fmt: skip
MEASURES = ("onsets", "velocity", "timing", "change")
MIN_DRUMMER_BARS = 24
MIN_STEP_PROBABILITY = 0.1  # for the velocity and timing of a step to count
PERFORMER_DEVIATION_S = 0.015
TRACK_COLORS = {"Chords": "tab:green", "Bass": "tab:blue", "Drums": "tab:red"}


def build_driver(style: str, seed: int, chart_text: str | None, intensity: float) -> EngineDriver:
    bpm, swing = BPM_AND_SWING[style]
    preset = Preset(tempo=bpm, band=style, knobs=Knobs(swing=swing, intensity=intensity))
    entry = PresetEntry(style, 0, preset, "one")
    config = {"preset_entry": entry, "meter": STYLE_FILTERS[style].meter, "seed": seed}
    return EngineDriver(chart_text, config=config, band=True)


def play_chart(style: str, seed: int, intensity: float) -> dict[str, tuple[Note, ...]]:
    driver = build_driver(style, seed, CHART_TEXT, intensity)
    driver.send_action("play")
    end_tick = BAR_COUNT * STYLE_FILTERS[style].meter.bar_ticks
    driver.run_for(Tempo(BPM_AND_SWING[style][0]).tick_to_seconds(end_tick - 1))
    driver.release_all_notes()
    return {track: driver.get_captured_notes(track) for track in TRACK_COLORS}


def measure_chart_bass(style: str, notes: Sequence[Note]) -> float:
    """Return the fraction of changes at which the root or written bass starts."""
    spans = parse_chart(CHART_TEXT).build_spans(STYLE_FILTERS[style].meter)
    matches = []
    for span in spans:
        onsets = [note for note in notes if 0 <= note.start - span.start < TICKS_PER_SIXTEENTH]
        matches.append(bool(onsets) and onsets[0].pitch % 12 == span.chord.bass)
    return float(np.mean(matches))


def measure_live_bass(style: str) -> tuple[float, float]:
    """Play the chart's chords on the keys. Return how often the latest bass note, an eighth after
    a change, is the root or written bass, and how often it is a chord tone."""
    driver, rng = build_driver(style, 0, None, 0.5), Random(0)
    tempo, results = Tempo(BPM_AND_SWING[style][0]), []
    for span in parse_chart(CHART_TEXT).build_spans(STYLE_FILTERS[style].meter):
        start_s = tempo.tick_to_seconds(span.start)
        error_s = rng.gauss(0, PERFORMER_DEVIATION_S) if span.start else 0
        driver.run_until(start_s + error_s)
        driver.press_keys(*build_block_chord(format_chord(span.chord)))
        driver.run_until(tempo.tick_to_seconds(span.start + TICKS_PER_EIGHTH - 1))
        pitch_class = driver.get_note_ons("Bass")[-1][1] % 12
        is_root = pitch_class in (span.chord.bass, span.chord.root)
        results.append((is_root, is_root or pitch_class in span.chord.pitch_classes))
    root_fraction, tone_fraction = np.mean(results, axis=0)
    return root_fraction, tone_fraction


def count_bar_rhythms(style: str, notes: Sequence[Note]) -> int:
    """Count the bars' distinct sets of onset steps, whichever drum or pitch plays."""
    bar_ticks, rhythms = STYLE_FILTERS[style].meter.bar_ticks, defaultdict(set)
    for note in notes:
        step = (note.start + TICKS_PER_SIXTEENTH // 4) // TICKS_PER_SIXTEENTH
        bar, offset = divmod(step * TICKS_PER_SIXTEENTH, bar_ticks)
        rhythms[bar].add(offset)
    return len(set(map(frozenset, rhythms.values())))


def compute_profile(recordings: Sequence[Recording]) -> dict[str, np.ndarray]:
    """Return each of MEASURES for kick, snare and cymbal. A rarely played step is NaN."""
    groups = [merge_drum_groups(recording.velocities) for recording in recordings]
    changes = np.concatenate([np.diff(each >= MIN_VELOCITY, axis=0) for each in groups])
    velocities = np.concatenate(groups)
    is_onset = velocities >= MIN_VELOCITY
    probabilities = is_onset.mean(axis=0)
    mean_velocities = (velocities * is_onset).sum(axis=0) / np.maximum(is_onset.sum(axis=0), 1)
    is_stroke = np.concatenate([each.velocities for each in recordings]) >= MIN_VELOCITY
    offsets = np.concatenate([each.offsets for each in recordings]) * is_stroke
    mean_offsets = offsets.sum(axis=(0, 1)) / np.maximum(is_stroke.sum(axis=(0, 1)), 1)
    is_common = probabilities >= MIN_STEP_PROBABILITY
    return {
        "onsets": probabilities,
        "velocity": np.where(is_common, mean_velocities, np.nan),
        "timing": np.where(is_common.any(axis=0), mean_offsets, np.nan),
        "change": changes.mean(axis=(0, 2)),
    }


def print_drum_distances(corpus: Path, style: str, takes: Sequence[Sequence[Note]]) -> None:
    by_drummer = defaultdict(list)
    for recording in read_recordings(corpus / "groove", STYLE_FILTERS[style]):
        if not recording.is_fill:
            by_drummer[recording.drummer].append(recording)
    profiles = {
        drummer: compute_profile(recordings)
        for drummer, recordings in by_drummer.items()
        if sum(len(recording.velocities) for recording in recordings) >= MIN_DRUMMER_BARS
    }
    unseen = [profile for drummer, profile in profiles.items() if drummer in TEST_DRUMMERS]
    if not unseen:
        print("  no unseen drummer")
        return
    band = compute_profile(
        [Recording("band", False, *quantize_notes(notes, STYLE_FILTERS[style])) for notes in takes]
    )
    print(f"  {len(unseen)} unseen of {len(profiles)} drummers")
    for measure in MEASURES:
        distance = np.mean([np.nanmean(abs(band[measure] - each[measure])) for each in unseen])
        spread = [
            np.nanmean(abs(first[measure] - second[measure]))
            for first, second in combinations(profiles.values(), 2)
        ]
        print(
            f"  {measure:9} band {distance:.3g}; between drummers {min(spread):.3g} to "
            f"{max(spread):.3g}, mean {np.mean(spread):.3g}"
        )


def draw_piano_rolls(takes: dict[str, dict[str, tuple[Note, ...]]], path: Path) -> None:
    """Draw bars 5 to 10 of each style, with the drums moved below the bass."""
    figure = Figure(figsize=(20, 16), layout="constrained")
    for axes, (style, take) in zip(figure.subplots(4, 2).flat, takes.items(), strict=True):
        bar_ticks = STYLE_FILTERS[style].meter.bar_ticks
        for track, notes in take.items():
            starts, lengths, pitches, _ = np.array(
                slice_notes(notes, 4 * bar_ticks, 10 * bar_ticks)
            ).T
            pitches -= 26 * (track == "Drums")
            color = TRACK_COLORS[track]
            axes.barh(pitches, lengths / bar_ticks, 0.9, starts / bar_ticks, color=color, ec="w")
        axes.set(title=style, xlim=(4, 10), ylim=(8, 66))
        axes.grid(axis="x")
    figure.savefig(path, dpi=90)


@click.command(help=__doc__)
@corpus_argument
@click.option("-o", "image_path", type=click.Path(path_type=Path), help="A PNG of piano rolls.")
def main(corpus: Path, image_path: Path | None) -> None:
    drawn_takes = {}
    for style in STYLE_FILTERS:
        takes = [play_chart(style, *pair) for pair in zip(SEEDS, INTENSITIES, strict=True)]
        drawn_takes[style] = takes[1]
        chart_fraction = np.mean([measure_chart_bass(style, take["Bass"]) for take in takes])
        root_fraction, tone_fraction = measure_live_bass(style)
        drum_count, comping_count = (
            min(count_bar_rhythms(style, take[track]) for take in takes)
            for track in ("Drums", "Chords")
        )
        print(
            f"{style}: bass from a chart {chart_fraction:.0%}; live, root {root_fraction:.0%}, "
            f"chord tone {tone_fraction:.0%}; fewest rhythms, drums {drum_count}, "
            f"comping {comping_count}",
            flush=True,
        )
        print_drum_distances(corpus, style, [take["Drums"] for take in takes])
    if image_path:
        draw_piano_rolls(drawn_takes, image_path)


if __name__ == "__main__":
    main()
