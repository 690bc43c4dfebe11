"""The melody paper's comparisons of evaluators: pruning, number of classes and size of the MLP.

Each evaluator is cross-validated in ten folds, grouped by piece, on examples labeled by origin.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks.common.options import corpus_argument
from benchmarks.common.pieces import load_pieces
from benchmarks.common.rendering import STYLES_BY_PRESET, PresetRenderer, preset_option
from livecomp.melody.features.definitions import FEATURES
from livecomp.melody.fitness.evaluators import LEAF, MlpEvaluator, TreeEvaluator
from livecomp.training.melody.evaluators import cross_validate, fit_mlp, fit_tree
from livecomp.training.melody.train import TrainingConfig, build_evaluator_dataset, prepare_phrases

ALL_FEATURE_INDICES = list(range(len(FEATURES)))
FIT_FUNCTIONS: dict[str, Callable[..., TreeEvaluator | MlpEvaluator]] = {
    **{
        f"pruned tree, {count} classes": partial(fit_tree, class_count=count)
        for count in (2, 3, 5, 11)
    },
    **{
        f"unpruned tree, {count} classes": partial(fit_tree, class_count=count, pruned=False)
        for count in (5, 11)
    },
    **{
        f"MLP, {size} units": partial(
            fit_mlp, feature_indices=ALL_FEATURE_INDICES, hidden_size=size
        )
        for size in (6, 35, 100)
    },
}


@click.command(help=__doc__)
@corpus_argument
@preset_option
def main(corpus: Path, preset: str) -> None:
    style = PresetRenderer(preset).style
    dataset = build_evaluator_dataset(
        style.generative_models,
        style.target_table,
        prepare_phrases(load_pieces(corpus, STYLES_BY_PRESET[preset], "train"), TrainingConfig()),
        TrainingConfig().retraining_rounds,
        np.random.default_rng(0),
    )
    print(f"{len(dataset.labels):,} examples{'leaves':>18}  squared error      ROC AUC")
    for name, fit_evaluator in FIT_FUNCTIONS.items():
        result, evaluator = cross_validate(dataset, fit_evaluator), fit_evaluator(dataset)
        if result is None:
            raise click.ClickException(f"Too few {preset} pieces for cross-validation.")
        baseline_error, leaf_count = result.baseline_error, ""
        if isinstance(evaluator, TreeEvaluator):
            leaf_count = str((evaluator.split_features == LEAF).sum())
        print(
            f"{name:27}{leaf_count:>6}{result.mean_squared_error:15.3f}{result.roc_auc:13.1%}",
            flush=True,
        )
    print(f"{'always the mean label':33}{baseline_error:15.3f}{0.5:13.1%}")


if __name__ == "__main__":
    main()
