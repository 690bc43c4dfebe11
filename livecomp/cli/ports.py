"""`livecomp ports`: lists the MIDI ports that --in and --out can name."""

from collections.abc import Iterable

import click

from livecomp.cli.options import api_option
from livecomp.filesystem import replace_control_characters
from livecomp.midi.port_names import is_keyboard_port, is_livecomp_port, is_loopback_port


@click.command("ports")
@api_option
def ports_command(api: str | None) -> None:
    """List the MIDI inputs and outputs."""
    from livecomp.midi.ports import PortError
    from livecomp.runtime.probe_client import probe_backends

    try:
        for index, report in enumerate(probe_backends(api)):
            api_flag = "" if index == 0 else f"--api {report.api} "  # the first is the default
            inputs, outputs = map(_format_input, report.inputs), map(_format_port, report.outputs)
            _print_section(f"Inputs on {report.api} ({api_flag}--in)", inputs)
            _print_section(f"Outputs on {report.api} ({api_flag}--out)", outputs)
    except PortError as error:
        click.echo(f"{error} `livecomp doctor` checks the rest.", err=True)


def _print_section(title: str, lines: Iterable[str]) -> None:
    click.echo(f"{title}:")
    for line in list(lines) or ["none"]:
        click.echo(f"  {replace_control_characters(line)}")


def _format_port(name: str) -> str:
    return f"{name}  (loops back)" if is_loopback_port(name) else name


def _format_input(name: str) -> str:
    if is_loopback_port(name) or is_keyboard_port(name) or is_livecomp_port(name):
        return _format_port(name)
    return f"{name}  (opened only if chosen)"
