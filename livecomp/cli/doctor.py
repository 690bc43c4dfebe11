"""`livecomp doctor`: prints what works on this machine, and how to fix what does not."""

import click

from livecomp.cli.options import api_option
from livecomp.filesystem import replace_control_characters


@click.command("doctor")
@api_option
def doctor_command(api: str | None) -> None:
    """Check MIDI, sound, the child processes, timing and your files."""
    from livecomp.diagnostics import run_diagnostics

    for result in run_diagnostics(api):
        label = click.style("ok ", fg="green") if result.is_ok else click.style("NO ", fg="red")
        click.echo(f"{label} {result.topic:<9} {replace_control_characters(result.text)}")
