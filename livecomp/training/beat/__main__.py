"""Rebuild the beat tracker's model from the training split of the corpus."""

from pathlib import Path
from random import Random

import click
from rich.progress import Progress

from livecomp.beat.model import BEAT_MODEL_KIND
from livecomp.command_runner import run_command
from livecomp.errors import UserError
from livecomp.storage.models import save_model
from livecomp.training.beat.networks import build_dataset, train_beat_model
from livecomp.training.beat.performances import generate_performances
from livecomp.training.corpus.training_split import load_training_split


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
def main(corpus: Path, output: Path) -> None:
    random = Random(0)
    try:
        with Progress() as progress:
            pieces = load_training_split(corpus, progress)
            performances = (
                performance
                for piece in progress.track(pieces, description="Simulating performances")
                for performance in generate_performances(piece, random)
            )
            dataset = build_dataset(performances, random)
            progress.add_task("Training the networks", total=None)
            save_model(output, BEAT_MODEL_KIND, train_beat_model(dataset).to_arrays())
    except UserError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    run_command(main)
