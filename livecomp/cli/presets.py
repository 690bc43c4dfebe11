"""`livecomp presets`: lists the presets by Program Change number."""

import click

from livecomp.filesystem import collapse_whitespace, replace_control_characters
from livecomp.storage.paths import get_presets_directory
from livecomp.storage.presets import PresetLibrary


@click.command("presets")
def presets_command() -> None:
    """List the presets and their Program Change numbers."""
    library = PresetLibrary()
    library.save_program_numbers()
    name_width = max((len(entry.name) for entry in library.entries), default=0)
    for entry in library.entries:
        number = "-" if entry.number is None else entry.number
        description = collapse_whitespace(entry.preset.description)
        click.echo(f"{number:>3}  {entry.name:<{name_width}}  {description}".rstrip())
    directory = click.format_filename(get_presets_directory())
    click.echo(f"\nYour own presets go in {directory}", err=True)
    for message in library.errors:
        click.echo(replace_control_characters(message), err=True)
