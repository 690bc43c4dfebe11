"""`livecomp harmonize`: adds three voices to the bass line of a MIDI file."""

from pathlib import Path
from typing import get_args

import click

from livecomp.cli.options import (
    SEED,
    ExpandedPath,
    key_option,
    output_option,
    print_warning,
    print_written_path,
    song_option,
)
from livecomp.config.harmony import RuleSetName, SolverName


@click.command("harmonize")
@click.argument("source_path", metavar="BASS.mid", type=ExpandedPath())
@output_option
@click.option(
    "--live", "is_live", is_flag=True, help="Answer each note as it comes, with no look-ahead."
)
@click.option(
    "--rules",
    type=click.Choice(get_args(RuleSetName), case_sensitive=False),
    default="bach",
    show_default=True,
    help="Chorale, the harmony paper's tables, or a chord or two a bar in jazz or pop.",
)
@click.option("--chart", metavar="TEXT|FILE", help='Play these chords: "Dm7 G7 | Cmaj7 | %".')
@song_option
@click.option(
    "--solver",
    type=click.Choice(get_args(SolverName), case_sensitive=False),
    default="exact",
    show_default=True,
    help="The true optimum, or the paper's memetic composer.",
)
@key_option
@click.option("--seed", type=SEED, default=0, metavar="N", help="For the memetic solver.")
def harmonize_command(
    source_path: Path,
    output_path: Path,
    is_live: bool,
    rules: RuleSetName,
    chart: str | None,
    song: str | None,
    solver: SolverName,
    key: str | None,
    seed: int,
) -> None:
    """Add soprano, alto and tenor to a bass line.

    The bass is kept as given. From a file with several parts, the lowest is taken.
    """
    from livecomp.api.harmonization import harmonize_bass

    harmonize_bass(
        source_path,
        output=output_path,
        live=is_live,
        rules=rules,
        chart=chart,
        song=song,
        solver=solver,
        key=key,
        seed=seed,
        on_warning=print_warning,
    )
    print_written_path(output_path)
