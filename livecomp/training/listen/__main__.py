"""Rebuild the chord recognition and prediction models from the training split of the corpus."""

from pathlib import Path
from random import Random

import click
from rich.progress import Progress

from livecomp.command_runner import run_command
from livecomp.errors import UserError
from livecomp.prediction.models import CHORD_MODELS_KIND, ChordModels
from livecomp.storage.models import save_model
from livecomp.training.corpus.training_split import load_training_split
from livecomp.training.listen.classifier import train_classifier
from livecomp.training.listen.dataset import build_dataset, generate_recordings
from livecomp.training.listen.predictor import train_predictor

CLASSIFIER_STEPS = 72_000


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
def main(corpus: Path, output: Path) -> None:
    try:
        save_model(output, CHORD_MODELS_KIND, _train_chord_models(corpus).to_arrays())
    except UserError as error:
        raise click.ClickException(str(error)) from error


def _train_chord_models(corpus: Path) -> ChordModels:
    with Progress() as progress:
        pieces = load_training_split(corpus, progress)
        tracked_pieces = progress.track(pieces, description="Extracting features")
        dataset = build_dataset(generate_recordings(tracked_pieces, Random(0)))
        task = progress.add_task("Training the chord classifier", total=CLASSIFIER_STEPS)
        classifier = train_classifier(
            dataset, CLASSIFIER_STEPS, on_step=lambda: progress.advance(task)
        )
        task = progress.add_task("Training the chord predictor", total=None)
        models = train_predictor(pieces, classifier)
        progress.update(task, completed=1, total=1)
    return models


if __name__ == "__main__":
    run_command(main)
