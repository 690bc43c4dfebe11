"""Rebuild the bundled styles from the training split of the corpus."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from livecomp.command_runner import run_command
from livecomp.melody.style import STYLE_MODEL_KIND, StyleModel
from livecomp.process_pool import open_process_pool
from livecomp.storage.models import MODEL_SUFFIX, load_model, save_model
from livecomp.training.corpus.loader import load_corpus
from livecomp.training.corpus.piece import get_split
from livecomp.training.melody.discriminator import BoostingSchedule, train_discriminator
from livecomp.training.melody.phrases import PhraseBatch
from livecomp.training.melody.train import (
    MAX_WORKER_COUNT,
    TrainingConfig,
    prepare_phrases,
    train_style,
)

BOOSTING_SCHEDULE = BoostingSchedule(round_count=6, max_winner_count=700)


class BundledStyleSpec(NamedTuple):
    """The training definition of one bundled style."""

    corpus_styles: tuple[str, ...]  # the values of `Piece.style` to train on
    base_name: str | None = None  # the style whose sequence networks are fine-tuned
    config: TrainingConfig = TrainingConfig()


BUNDLED_STYLES = {  # each base precedes the styles that use it
    "pop": BundledStyleSpec(("pop",)),
    "ballad": BundledStyleSpec(("ballad", "folk"), "pop"),
    "jazz": BundledStyleSpec(("jazz", "blues")),
    "blues": BundledStyleSpec(("blues",), "jazz", TrainingConfig(blues=True)),
    "folk": BundledStyleSpec(("folk",), "ballad"),
    "ambient": BundledStyleSpec(("ballad", "folk"), "ballad", TrainingConfig(stretch=2)),
}


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(list(BUNDLED_STYLES)))
@click.option("-o", "output_directory", required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--boosted-only", is_flag=True, help="Retrain only the boosted trees of the existing styles."
)
def main(corpus: Path, names: tuple[str, ...], output_directory: Path, boosted_only: bool) -> None:
    with open_process_pool(MAX_WORKER_COUNT) as executor:
        all_pieces = load_corpus([corpus], executor=executor)
        training_pieces = [piece for piece in all_pieces if get_split(piece) == "train"]
        for name in names or BUNDLED_STYLES:
            corpus_styles, base_name, config = BUNDLED_STYLES[name]
            pieces = [piece for piece in training_pieces if piece.style in corpus_styles]
            if boosted_only:
                batches = prepare_phrases(pieces, config, executor)
                style = _retrain_discriminator(_load_style(output_directory, name), batches)
            else:
                base = _load_style(output_directory, base_name) if base_name else None
                config = config._replace(base=base, boosting=BOOSTING_SCHEDULE)
                style = train_style(pieces, config, executor=executor).style
            path = output_directory / (name + MODEL_SUFFIX)
            save_model(path, STYLE_MODEL_KIND, style.to_arrays())
            click.echo(f"{name}: {len(style.target_table.piece_indices)} phrases")


def _load_style(directory: Path, name: str) -> StyleModel:
    return load_model(directory / (name + MODEL_SUFFIX), STYLE_MODEL_KIND, StyleModel.from_arrays)


def _retrain_discriminator(style: StyleModel, batches: Sequence[PhraseBatch]) -> StyleModel:
    rng = np.random.default_rng(0)
    discriminator = train_discriminator(
        style.generative_models, style.target_table, batches, BOOSTING_SCHEDULE, rng
    )
    return style._replace(discriminator=discriminator)


if __name__ == "__main__":
    run_command(main)
