"""The quality of `livecomp harmonize` with no key given, measured on the files that it writes."""

import random
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
from click.testing import CliRunner

from benchmarks.common.chorales import VOICE_NAMES, load_unseen_chorales
from benchmarks.common.options import corpus_argument
from benchmarks.common.part_writing import FourVoices, compute_metrics, count_events
from livecomp.cli.harmonize import harmonize_command
from livecomp.config.harmony import HarmonySettings
from livecomp.harmony.online import OnlineHarmonizer
from livecomp.loading.model_loader import load_harmony_model
from livecomp.midi.files import read_midi, write_midi
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.harmony.kern import Chorale, read_chorales


class PerformerTiming(NamedTuple):
    """A simulated performer's tempo, and the standard deviation of the onset errors."""

    bpm: float
    jitter_s: float


BPM = 72.0  # the harmonizer's tempo setting
FLAGS_BY_METHOD = {
    "Look-ahead": [],
    "Live": ["--live"],
    "classic": ["--rules", "classic"],
    "classic, live": ["--rules", "classic", "--live"],
}
TARGET_BY_METRIC = {
    "Bach's root, %": "80; live 75",
    "inversions, %": "near Bach's, at least 20",
    "parallels per 100 chords, note to note": "0.1; live 0.5",
    "parallels per 100 chords, beat to beat": "0.1; live 0.5",
    "chords crossed or out of range": "0",
}
PERFORMERS = {
    "In time, 30 ms of jitter": PerformerTiming(BPM, 0.03),
    "In time, 60 ms of jitter": PerformerTiming(BPM, 0.06),
    "At 100 BPM": PerformerTiming(100, 0.02),
    "At 55 BPM": PerformerTiming(55, 0.02),
}


def harmonize_with_command(chorale: Chorale, flags: Sequence[str]) -> FourVoices:
    with tempfile.TemporaryDirectory() as directory:
        input_path, output_path = Path(directory, "bass.mid"), Path(directory, "out.mid")
        write_midi(input_path, Score((Part("", 0, chorale.bass),), ((0, BPM),), chorale.meters))
        arguments = [str(input_path), "-o", str(output_path), *flags]
        result = CliRunner().invoke(harmonize_command, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        notes_by_voice = {part.name: part.notes for part in read_midi(output_path).parts}
    assert notes_by_voice["Bass"] == chorale.bass
    return [notes_by_voice[name] for name in VOICE_NAMES]


def harmonize_performance(
    chorale: Chorale, harmonizer: OnlineHarmonizer, timing: PerformerTiming
) -> FourVoices:
    """Harmonize the bass as played with `timing`; return the voices in the written rhythm."""
    rng, (_, meter) = random.Random(chorale.name), chorale.meters[0]
    upper_voices: list[list[Note]] = [[], [], []]  # soprano, alto, tenor
    harmonizer.reset_line()
    for note in chorale.bass:
        time_s = note.start / TICKS_PER_QUARTER * 60 / timing.bpm + rng.gauss(0, timing.jitter_s)
        tick = round(time_s * BPM / 60 * TICKS_PER_QUARTER)
        result = harmonizer.harmonize_note(note.pitch, time_s, tick, meter, BPM, None)
        for voice, pitch in zip(upper_voices, result.upper_pitches, strict=True):
            voice.append(note._replace(pitch=pitch))
    return [chorale.bass, *reversed(upper_voices)]


def sum_counts(chorales: Sequence[Chorale], harmonizations: Sequence[FourVoices]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for chorale, voices in zip(chorales, harmonizations, strict=True):
        counts.update(count_events(voices, chorale.voices, chorale.fermatas))
    return counts


def save_piano_rolls(path: Path, chorale: Chorale, voices_by_title: dict[str, FourVoices]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 2.4 * len(voices_by_title)), layout="constrained")
    rows = figure.subplots(len(voices_by_title))
    for axes, (title, voices) in zip(rows, voices_by_title.items(), strict=True):
        for notes, color in zip(voices, ("black", "C2", "C0", "C3"), strict=True):
            starts = [note.start / TICKS_PER_QUARTER for note in notes]
            ends = [note.end / TICKS_PER_QUARTER - 0.06 for note in notes]  # separates repeats
            axes.hlines([note.pitch for note in notes], starts, ends, color, linewidth=3)
        for tick in chorale.fermatas:
            axes.axvline(tick / TICKS_PER_QUARTER, color="0.85", zorder=0)
        axes.set_title(f"BWV {chorale.name}: {title}", loc="left")
    figure.savefig(path, dpi=80)


def print_row(*cells: object) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|")


def report_methods(chorales: Sequence[Chorale], results: dict[str, list[FourVoices]]) -> None:
    counts = {method: sum_counts(chorales, voices) for method, voices in results.items()}
    chord_count = counts["Bach"]["reference_chords"]
    root_position_fraction = counts["Bach"]["reference_root_positions"] / chord_count
    print(f"{len(chorales)} chorales, {chord_count:,} bass notes on a beat")
    print(f"Always root position: {root_position_fraction:.1%}\n")
    print_row("Metric", *results, "Target")
    columns = [compute_metrics(method_counts) for method_counts in counts.values()]
    for name in columns[0]:
        print_row(name, *(column[name] for column in columns), TARGET_BY_METRIC.get(name, ""))


def report_performers(chorales: Sequence[Chorale]) -> None:
    print_row("Performer", *TARGET_BY_METRIC)
    harmonizer = OnlineHarmonizer(load_harmony_model(), HarmonySettings())
    for performer, timing in PERFORMERS.items():
        results = [harmonize_performance(chorale, harmonizer, timing) for chorale in chorales]
        metrics = compute_metrics(sum_counts(chorales, results))
        print_row(performer, *(metrics[name] for name in TARGET_BY_METRIC))


@click.command(help=__doc__)
@corpus_argument
@click.option("--quick", is_flag=True, help="Every tenth chorale.")
@click.option("--picture", type=click.Path(path_type=Path), help="Draw the first chorale.")
def main(corpus: Path, quick: bool, picture: Path | None) -> None:
    chorales = load_unseen_chorales(read_chorales(corpus))[:: 10 if quick else 1]
    results: dict[str, list[FourVoices]] = {"Bach": [chorale.voices for chorale in chorales]}
    for method, flags in FLAGS_BY_METHOD.items():
        results[method] = [harmonize_with_command(chorale, flags) for chorale in chorales]
    report_methods(chorales, results)
    print()
    report_performers(chorales)
    if picture:
        first_results = {method: results[method][0] for method in ("Bach", "Look-ahead", "Live")}
        save_piano_rolls(picture, chorales[0], first_results)


if __name__ == "__main__":
    main()
