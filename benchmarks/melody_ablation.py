"""The paper's method and each selectable operator, against the default."""

from functools import cache
from pathlib import Path
from statistics import fmean

import click
import numpy as np
from msgspec.structs import replace

from benchmarks.common.melody_distance import compute_classifier_auc, compute_distance
from benchmarks.common.melody_sample import compute_chord_time_ratio
from benchmarks.common.options import corpus_argument, split_option
from benchmarks.common.pieces import load_pieces
from benchmarks.common.rendering import (
    STYLES_BY_PRESET,
    PresetRenderer,
    build_pieces_option,
    load_reference_samples,
    preset_option,
)
from livecomp.config.melody import PAPER_MUTATIONS, EvolutionSettings
from livecomp.melody.style import StyleModel
from livecomp.training.melody.evaluators import fit_tree
from livecomp.training.melody.train import TrainingConfig, build_evaluator_dataset, prepare_phrases

NO_EVOLUTION = EvolutionSettings(
    population_size=4, generations=0, evaluator="none", target_weight=0
)
PAPER_SETTINGS = EvolutionSettings(
    sequence_model_fraction=0,
    mutations=PAPER_MUTATIONS,
    keep_in_scale=False,
    evaluator="tree",
    target_weight=0,
    population_size=64,
    generations=20,
    crossover="one-point",
    crossover_rate=0.3,
    selection="crowding",
)
SETTINGS_BY_METHOD = {
    "Markov chains alone": replace(NO_EVOLUTION, sequence_model_fraction=0),
    "sequence model alone": NO_EVOLUTION,
    "paper, 20 generations": PAPER_SETTINGS,
    "paper, 100 generations": replace(PAPER_SETTINGS, generations=100),
    "trees without targets": EvolutionSettings(target_weight=0),
    "targets and the paper's tree": EvolutionSettings(evaluator="tree"),
    "targets and the MLP": EvolutionSettings(evaluator="net"),
    "crowding": EvolutionSettings(selection="crowding"),
    "fitness sharing": EvolutionSettings(selection="sharing"),
    "deterministic selection": EvolutionSettings(selection="deterministic"),
    "proportional selection": EvolutionSettings(selection="proportional"),
    "default": EvolutionSettings(),
    "paper's mutations": EvolutionSettings(mutations=PAPER_MUTATIONS),
}


@cache
def train_paper_style(corpus: Path, preset: str) -> StyleModel:
    """Return the preset's style with a tree trained as in the paper: not on evolved melodies."""
    style = PresetRenderer(preset).style
    phrases = prepare_phrases(
        load_pieces(corpus, STYLES_BY_PRESET[preset], "train"), TrainingConfig()
    )
    retraining_rounds, rng = 0, np.random.default_rng(0)
    dataset = build_evaluator_dataset(
        style.generative_models, style.target_table, phrases, retraining_rounds, rng
    )
    class_count = PAPER_SETTINGS.class_count
    return style._replace(trees={class_count: fit_tree(dataset, class_count)})


@click.command(help=__doc__)
@corpus_argument
@preset_option
@click.option("--only", multiple=True, type=click.Choice(list(SETTINGS_BY_METHOD)))
@split_option
@build_pieces_option(60)
@click.option("--bars", "bar_count", default=16, show_default=True)
def main(
    corpus: Path, preset: str, only: tuple[str, ...], split: str, max_pieces: int, bar_count: int
) -> None:
    references = load_reference_samples(corpus, preset, split, max_pieces, bar_count)
    other_humans = load_reference_samples(corpus, preset, "train", len(references), bar_count)
    print(f"{preset}, {len(references)} pieces.")
    print(f"{'':26}distance         AUC  chord time  diversity")
    print(
        f"{'other humans':26}{compute_distance(other_humans, references):8.3f}"
        f"{compute_classifier_auc(other_humans, references):12.2f}"
    )
    for method in only or SETTINGS_BY_METHOD:
        style = train_paper_style(corpus, preset) if method.startswith("paper,") else None
        renderer = PresetRenderer(preset, style, evolution=SETTINGS_BY_METHOD[method])
        generated = renderer.render_samples(references)
        print(
            f"{method:26}{compute_distance(generated, references):8.3f}"
            f"{compute_classifier_auc(generated, references):12.2f}"
            f"{compute_chord_time_ratio(generated, references):12.2f}"
            f"{fmean(phrase.diversity for phrase in renderer.generated_phrases):11.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
