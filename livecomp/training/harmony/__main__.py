"""`python -m livecomp.training.harmony`: rebuild the bass mode models."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from rich.console import Console
from rich.progress import Progress

from livecomp.command_runner import run_command
from livecomp.errors import UserError
from livecomp.harmony.lead_sheet.model import (
    BASS_CHORDS_MODEL_KIND,
    CHORD_TYPES_BY_RULES,
    encode_tables,
)
from livecomp.harmony.memetic.coordinator import COORDINATOR_KIND
from livecomp.harmony.model import HARMONY_MODEL_KIND
from livecomp.storage.models import save_model
from livecomp.training.harmony.bass_lines import read_training_lines
from livecomp.training.harmony.chord_tables import fit_chord_tables
from livecomp.training.harmony.coordinator import CHORALE_COUNT, train_coordinator
from livecomp.training.harmony.kern import read_chorales
from livecomp.training.harmony.labels import label_chorale
from livecomp.training.harmony.networks import ENSEMBLE_SIZE, train_harmony_model


@contextmanager
def _show_progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Show a progress bar, and yield a function that advances it by one step."""
    with Progress(console=Console(stderr=True)) as progress:
        task = progress.add_task(title, total=total)
        yield lambda: progress.advance(task)


@click.command()
@click.argument(
    "kind", type=click.Choice([HARMONY_MODEL_KIND, COORDINATOR_KIND, BASS_CHORDS_MODEL_KIND])
)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--seed", default=0, type=click.IntRange(0, 2**31), show_default=True)
def main(kind: str, corpus: Path, output: Path, seed: int) -> None:
    """Train the `harmony` or the `coordinator` model on the BWV_*.krn chorales under CORPUS.

    `bass_chords` is trained on POP909 and the Weimar Jazz Database under CORPUS.
    """
    try:
        if kind == BASS_CHORDS_MODEL_KIND:
            lines = read_training_lines(corpus)
            tables = {rules: fit_chord_tables(lines, rules) for rules in CHORD_TYPES_BY_RULES}
            save_model(output, kind, encode_tables(tables))
            return
        chorales = read_chorales(corpus)
        if len(chorales) < CHORALE_COUNT:
            raise UserError(
                f"{corpus} has {len(chorales)} chorales; training needs {CHORALE_COUNT} or more."
            )
        if kind == HARMONY_MODEL_KIND:
            with _show_progress("Training the chord networks", 2 * ENSEMBLE_SIZE) as advance:
                labeled_chorales = [label_chorale(chorale) for chorale in chorales]
                arrays = train_harmony_model(labeled_chorales, seed, on_fit=advance).to_arrays()
        else:
            with _show_progress("Evaluating the search agents", CHORALE_COUNT) as advance:
                arrays = train_coordinator(chorales, seed, on_chorale=advance).to_arrays()
        save_model(output, kind, arrays)
    except UserError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    run_command(main)
