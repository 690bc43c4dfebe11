"""`livecomp train` on unannotated MIDI files: no track names, no chord labels, tracks shuffled."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from random import Random

import click

from benchmarks.common.import_cases import load_pop909_cases
from benchmarks.common.melody_distance import compute_distance
from benchmarks.common.melody_sample import compute_chord_time_ratio
from benchmarks.common.options import corpus_argument
from benchmarks.common.pieces import list_raw_pop909_files, load_pieces
from benchmarks.common.processes import measure_livecomp
from benchmarks.common.rendering import (
    STYLES_BY_PRESET,
    PresetRenderer,
    load_reference_samples,
    load_style,
)
from benchmarks.common.synthetic_parts import anonymize_score, arrange_ensemble
from livecomp.melody.style import StyleModel
from livecomp.midi.files import read_midi, write_midi
from livecomp.theory.score import Score

TIMED_FILE_COUNT = 700
MAX_TEST_PIECES = 80


def train_from_scores(scores: Iterable[Score], *flags: str) -> tuple[StyleModel, str]:
    """Train on `scores`, written as MIDI files. Return the model and a summary of the cost."""
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        (directory / "songs").mkdir()
        for file_count, score in enumerate(scores, 1):
            write_midi(directory / "songs" / f"{file_count}.mid", score)
        cost = measure_livecomp(["train", "songs", "-o", "./own.npz", *flags], directory)
        style = load_style(directory / "own.npz")
    return style, f"{file_count} files in {cost.duration_s:.0f} s and {cost.peak_mb:.0f} MB"


def report_quality(corpus: Path, preset: str, scores: Iterable[Score], *flags: str) -> None:
    """Train on `scores`, and compare the result with the test pieces of `preset`."""
    style, cost_summary = train_from_scores(scores, *flags)
    references = load_reference_samples(corpus, preset, "test", MAX_TEST_PIECES)
    generated = PresetRenderer("pop", style).render_samples(references)
    print(
        f"{preset:7}{cost_summary}: distance {compute_distance(generated, references):.3f}, "
        f"chord time {compute_chord_time_ratio(generated, references):.2f}",
        flush=True,
    )


@click.command(help=__doc__)
@corpus_argument
@click.option("--speed", is_flag=True, help=f"Only time {TIMED_FILE_COUNT} piano arrangements.")
def main(corpus: Path, speed: bool) -> None:
    rng = Random(1)
    if speed:
        paths = list_raw_pop909_files(corpus)[:TIMED_FILE_COUNT]
        _, cost_summary = train_from_scores(anonymize_score(read_midi(path), rng) for path in paths)
        print(f"{cost_summary}. Target: 180 s and 1,000 MB.")
        return
    print("Target: distance 0.40 on unseen pieces.")
    pop_scores = (case.score for case in load_pop909_cases(corpus, "train"))
    # The default base model was trained on these same pieces, with their labels.
    report_quality(corpus, "pop", pop_scores, "--base", "none")
    lead_sheets = load_pieces(corpus, STYLES_BY_PRESET["ballad"], "train")
    report_quality(corpus, "ballad", (arrange_ensemble(piece, rng) for piece in lead_sheets))


if __name__ == "__main__":
    main()
