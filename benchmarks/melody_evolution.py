"""What evolution and the boosted trees each add, by three classifiers, on unseen pieces."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from time import process_time
from typing import NamedTuple

import click
import numpy as np

from benchmarks.common.jazz_artifacts import format_rates
from benchmarks.common.melody_classifiers import compute_network_auc, compute_ngram_auc
from benchmarks.common.melody_distance import compute_classifier_auc, compute_distance
from benchmarks.common.melody_sample import MelodySample, compute_chord_time_ratio
from benchmarks.common.options import corpus_argument, split_option
from benchmarks.common.rendering import (
    STYLES_BY_PRESET,
    SWUNG_PRESETS,
    PresetRenderer,
    build_pieces_option,
    load_reference_samples,
    normalize_rhythms,
)
from livecomp.config.melody import EvolutionSettings

DEFAULT_PRESETS = ("pop", "ballad", "jazz")
SETTINGS_BY_METHOD = {
    "default": EvolutionSettings(),
    "0-generations": EvolutionSettings(generations=0),
    "300-generations": EvolutionSettings(generations=300),
    "no-trees": EvolutionSettings(evaluator="none"),
    "no-trees-0-generations": EvolutionSettings(evaluator="none", generations=0),
}
SEED_STRIDE = 10_000  # each piece of each repetition has its own seed


class Measurements(NamedTuple):
    """One set of melodies against the human ones."""

    forest: float
    ngram: float
    mean: float  # of those two AUCs
    network: float
    distance: float
    chord_time: float

    def __str__(self) -> str:
        return "".join(f"{value:11.3f}" for value in self)


def compare_samples(
    generated: Sequence[MelodySample], human: Sequence[MelodySample]
) -> Measurements:
    forest_auc = compute_classifier_auc(generated, human)
    ngram_auc = compute_ngram_auc(generated, human)
    return Measurements(
        forest=forest_auc,
        ngram=ngram_auc,
        mean=fmean([forest_auc, ngram_auc]),
        network=compute_network_auc(generated, human),
        distance=compute_distance(generated, human),
        chord_time=compute_chord_time_ratio(generated, human),
    )


@click.command(help=__doc__)
@corpus_argument
@click.argument("presets", nargs=-1, type=click.Choice(list(STYLES_BY_PRESET)))
@click.option("--only", multiple=True, type=click.Choice(list(SETTINGS_BY_METHOD)))
@click.option("--seed", "seeds", multiple=True, default=(0, 1), show_default=True)
@split_option
@build_pieces_option(60)
def main(
    corpus: Path,
    presets: tuple[str, ...],
    only: tuple[str, ...],
    seeds: tuple[int, ...],
    split: str,
    max_pieces: int,
) -> None:
    print("Targets for the default: a mean AUC 0.06 below that of 0 generations and of no trees,")
    print("and no higher at 300 generations; n-gram AUC 0.62; distance 0.18.")
    print(f"{'':40}", *(f"{name:>11}" for name in Measurements._fields), sep="")
    results = defaultdict(list)
    for preset in presets or DEFAULT_PRESETS:
        references = load_reference_samples(corpus, preset, split, max_pieces)
        human = normalize_rhythms(preset, references)
        other_humans = load_reference_samples(corpus, preset, "train", len(references))
        floor = compare_samples(normalize_rhythms(preset, other_humans), human)
        print(f"{preset + ', other humans':40}{floor}")
        if preset in SWUNG_PRESETS:
            print(f"    per 1,000 notes: {format_rates(human)}")
        for method in only or SETTINGS_BY_METHOD:
            renderer = PresetRenderer(preset, evolution=SETTINGS_BY_METHOD[method])
            for seed in seeds:
                start_s = process_time()
                generated = renderer.render_samples(references, seed * SEED_STRIDE)
                cpu_s = (process_time() - start_s) / len(references)
                result = compare_samples(normalize_rhythms(preset, generated), human)
                results[method, seed].append(result)
                label = f"{preset}, {method}, seed {seed}"
                print(f"{label:40}{result}  {cpu_s:.2f} s of CPU a piece", flush=True)
                if preset in SWUNG_PRESETS:
                    print(f"    per 1,000 notes: {format_rates(generated)}")
    for (method, seed), rows in results.items():
        print(f"{f'mean, {method}, seed {seed}':40}{Measurements(*np.mean(rows, axis=0))}")


if __name__ == "__main__":
    main()
