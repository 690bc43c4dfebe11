"""`livecomp train`: trains a melody style model on directories of music."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from livecomp.api.arguments import MAX_PATTERN_BARS, MAX_RETRAINING_ROUNDS, MAX_STRETCH
from livecomp.api.training import ProgressHandler, SkipHandler, train_style
from livecomp.cli.options import SEED, ExpandedPath
from livecomp.config.melody import MAX_MARKOV_ORDER

if TYPE_CHECKING:
    from livecomp.training.melody.train import TrainingResult

_DIRECTORY = ExpandedPath(exists=True, file_okay=False)


@click.command("train")
@click.argument("directories", metavar="DIRECTORY...", nargs=-1, required=True, type=_DIRECTORY)
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="MODEL",
    help="A plain name, which `--preset` then takes, or the path of a file.",
)
@click.option(
    "--base",
    default="pop",
    show_default=True,
    metavar="MODEL|none",
    help="The style that learning starts from. It matters most with few files.",
)
@click.option("--blues", is_flag=True, help="Analyze the chords with blues scales.")
@click.option(
    "--stretch",
    type=click.IntRange(1, MAX_STRETCH),
    default=1,
    metavar="N",
    help="Learn every note and chord N times as long.",
)
@click.option(
    "--order",
    "markov_order",
    type=click.IntRange(0, MAX_MARKOV_ORDER),
    metavar="N",
    default=4,
    show_default=True,
    help="The highest order of Markov chain that a preset can choose.",
)
@click.option(
    "--patterns",
    "patterns_directory",
    type=_DIRECTORY,
    metavar="DIRECTORY",
    help="MIDI files whose opening rhythms are the pattern set.  [default: the most common bars]",
)
@click.option(
    "--pattern-bars",
    "pattern_bar_count",
    type=click.IntRange(1, MAX_PATTERN_BARS),
    metavar="N",
    default=1,
    show_default=True,
    help="The length of those patterns.",
)
@click.option(
    "--net-features",
    metavar="A,B,...",
    help="The features or families that the MLP takes.  [default: all]",
)
@click.option(
    "--rounds",
    "retraining_rounds",
    type=click.IntRange(0, MAX_RETRAINING_ROUNDS),
    metavar="N",
    default=4,
    show_default=True,
    help="How often the trees are retrained against evolution's winners.",
)
@click.option("--seed", type=SEED, default=0, metavar="N", help="One seed gives one model.")
def train_command(
    directories: tuple[Path, ...],
    output: str,
    base: str,
    blues: bool,
    stretch: int,
    markov_order: int,
    patterns_directory: Path | None,
    pattern_bar_count: int,
    net_features: str | None,
    retraining_rounds: int,
    seed: int,
) -> None:
    """Learn a melody style from your own music.

    A DIRECTORY holds MIDI files, each with a melody and chords or an accompaniment, or one of
    the sets that the bundled styles come from. Subdirectories are read too.
    """
    with _show_progress() as (on_progress, on_skip):
        style = train_style(
            directories,
            output=output,
            base=base,
            blues=blues,
            stretch=stretch,
            order=markov_order,
            patterns=patterns_directory,
            pattern_bars=pattern_bar_count,
            net_features=net_features,
            rounds=retraining_rounds,
            seed=seed,
            on_progress=on_progress,
            on_skip=on_skip,
        )
        on_progress("Cross-validating", 0.5)
        assert style.files
        lines = [*_format_evaluation(style.result), *_format_usage(*style.files)]
    click.echo("\n".join(lines))


@contextmanager
def _show_progress() -> Iterator[tuple[ProgressHandler, SkipHandler]]:
    """Show a progress bar on stderr, if that is a terminal, and list skipped files above it."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
    # Without a refresh thread, the worker processes can be forked.
    with Progress(
        *columns,
        console=console,
        transient=True,
        auto_refresh=False,
        disable=not console.is_terminal,
    ) as progress_bar:
        task_id = progress_bar.add_task("Reading", total=1)

        def update_progress(stage: str, fraction: float) -> None:
            progress_bar.update(task_id, description=stage, completed=fraction, refresh=True)

        def print_skipped(name: object, reason: str) -> None:
            console.print(f"Skipped {click.format_filename(str(name))}: {reason}")

        yield update_progress, print_skipped


def _format_evaluation(result: "TrainingResult") -> Iterator[str]:
    from livecomp.training.melody.train import RECOMMENDED_PHRASE_COUNT

    yield f"Learned from {result.phrase_count} four-bar phrases in {result.piece_count} pieces."
    if result.phrase_count < RECOMMENDED_PHRASE_COUNT:
        yield (
            "That is little to learn from, so expect less variety; "
            f"{RECOMMENDED_PHRASE_COUNT} phrases is ample."
        )
    if validation := result.cross_validate_tree():
        yield (
            f"The paper's tree, in {validation.fold_count}-fold cross-validation grouped by "
            f"piece: mean squared error {validation.mean_squared_error:.3f} (always the mean: "
            f"{validation.baseline_error:.3f}); it puts a human phrase above a damaged or "
            f"machine-made one {validation.roc_auc:.0%} of the time."
        )
    else:
        yield "Cross-validation needs at least two pieces."


def _format_usage(model_path: Path, backup_path: Path | None, preset_name: str) -> Iterator[str]:
    from livecomp.storage.models import get_bundled_styles_directory, get_style_name

    if get_style_name(model_path) and (get_bundled_styles_directory() / model_path.name).exists():
        yield f"It replaces the bundled style {model_path.stem} until you remove it."
    if backup_path:
        yield f"The earlier model is kept as {click.format_filename(backup_path)}"
    yield f"Saved {click.format_filename(model_path)}"
    yield f"To play it: livecomp --preset {shlex.quote(click.format_filename(preset_name))}"
