"""Shared command-line arguments and options."""

from pathlib import Path

import click

corpus_argument = click.argument(
    "corpus", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
split_option = click.option(
    "--split", type=click.Choice(["tune", "test"]), default="test", show_default=True
)
