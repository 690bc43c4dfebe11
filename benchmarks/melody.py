"""The distance of each bundled preset's melodies from human ones, over unseen pieces' chords."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import click

from benchmarks.common.melody_distance import (
    compute_classifier_auc,
    compute_distance,
    compute_statistic_distances,
)
from benchmarks.common.melody_sample import MelodySample, compute_chord_time_ratio
from benchmarks.common.melody_statistics import CELL_TICKS
from benchmarks.common.options import corpus_argument, split_option
from benchmarks.common.pieces import load_pieces
from benchmarks.common.rendering import (
    STYLES_BY_PRESET,
    PresetRenderer,
    build_pieces_option,
    load_reference_samples,
    normalize_rhythms,
)
from livecomp.theory.pitch import Note

IMPRO_VISOR_DISTANCES = {"pop": 0.99, "jazz": 0.61, "ballad": 1.07}  # 10.2, on other statistics
MAX_ENCODED_CELLS = 99
DETAIL_ROW_COUNT = 8


def encode_transitions(notes: Sequence[Note]) -> str:
    """Encode each inter-onset interval and pitch interval as one character above 255.

    A substring search then finds a run of notes in any key.
    """
    characters = []
    for note, following in pairwise(notes):
        cells = min(round((following.start - note.start) / CELL_TICKS), MAX_ENCODED_CELLS)
        characters.append(chr(256 * (1 + cells) + (following.pitch - note.pitch) % 256))
    return "".join(characters)


def find_longest_shared_run(sample: MelodySample, encoded_corpus: str) -> int:
    """Return the most consecutive notes whose rhythm and intervals also occur in the corpus."""
    transitions, length = encode_transitions(sample.notes), 0
    for start in range(len(transitions)):
        while (
            start + length < len(transitions)
            and transitions[start : start + length + 1] in encoded_corpus
        ):
            length += 1
    return length + 1


def format_shared_runs(samples: Sequence[MelodySample], encoded_corpus: str) -> str:
    lengths = [find_longest_shared_run(sample, encoded_corpus) for sample in samples]
    return f"{fmean(lengths):.1f}, {max(lengths)}"


def report_preset(corpus: Path, preset: str, split: str, max_pieces: int, detail: bool) -> None:
    references = load_reference_samples(corpus, preset, split, max_pieces)
    other_humans = load_reference_samples(corpus, preset, "train", len(references))
    generated = PresetRenderer(preset).render_samples(references)
    training_samples = [
        MelodySample(piece.melody, piece.chords, piece.meter)
        for piece in load_pieces(corpus, STYLES_BY_PRESET[preset], "train")
    ]
    references, other_humans, generated, training_samples = (
        normalize_rhythms(preset, samples)
        for samples in (references, other_humans, generated, training_samples)
    )
    encoded_corpus = "\0".join(encode_transitions(sample.notes) for sample in training_samples)
    shared_runs = (
        f"{format_shared_runs(generated, encoded_corpus)} "
        f"({format_shared_runs(references, encoded_corpus)})"
    )
    baselines = f"{compute_distance(other_humans, references):.3f}"
    if preset in IMPRO_VISOR_DISTANCES:
        baselines += f"; Impro-Visor {IMPRO_VISOR_DISTANCES[preset]}"
    print(
        f"{preset:7}{len(references):4} pieces  "
        f"distance {compute_distance(generated, references):.3f} ({baselines})  "
        f"chord time {compute_chord_time_ratio(generated, references):.2f}  "
        f"AUC {compute_classifier_auc(generated, references):.2f} "
        f"({compute_classifier_auc(other_humans, references):.2f})  "
        f"shared run {shared_runs}",
        flush=True,
    )
    if detail:
        rows = compute_statistic_distances(generated, references).items()
        for name, row in sorted(rows, key=lambda item: -item[1].distance)[:DETAIL_ROW_COUNT]:
            print(
                f"    {name:26}{row.distance:5.2f}  mean {row.generated_mean:.2f} against "
                f"{row.reference_mean:.2f}, deviation ×{row.deviation_ratio:.1f}"
            )


@click.command(help=__doc__)
@corpus_argument
@click.argument("presets", nargs=-1, type=click.Choice(list(STYLES_BY_PRESET)))
@split_option
@build_pieces_option(80)
@click.option("--detail", is_flag=True, help="Also list the statistics with the largest distance.")
def main(corpus: Path, presets: tuple[str, ...], split: str, max_pieces: int, detail: bool) -> None:
    print("Targets: distance at most 0.18; chord time 0.9 to 1.15 times the humans'.")
    print("AUC: of a random forest; 0.5 is indistinguishable. In parentheses: other humans.")
    print("Shared run: the most consecutive notes found in the training pieces, mean and maximum.")
    for preset in presets or STYLES_BY_PRESET:
        report_preset(corpus, preset, split, max_pieces, detail)


if __name__ == "__main__":
    main()
