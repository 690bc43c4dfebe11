"""The `livecomp` command: finds the subcommand and turns errors into exit codes."""

import atexit
import gc
import os
from pkgutil import resolve_name

import click

from livecomp import __version__
from livecomp.command_runner import run_command
from livecomp.errors import UserError, suggest_choices

# Command name: its definition, which is imported only when needed.
COMMANDS = {
    "play": "livecomp.cli.play:play_command",
    "render": "livecomp.cli.render:render_command",
    "chords": "livecomp.cli.chords:chords_command",
    "beats": "livecomp.cli.beats:beats_command",
    "harmonize": "livecomp.cli.harmonize:harmonize_command",
    "train": "livecomp.cli.train:train_command",
    "explain": "livecomp.cli.explain:explain_command",
    "ports": "livecomp.cli.ports:ports_command",
    "presets": "livecomp.cli.presets:presets_command",
    "phrases": "livecomp.cli.phrases:phrases_command",
    "doctor": "livecomp.cli.doctor:doctor_command",
}
DEFAULT_COMMAND = "play"

GC_ALLOCATION_THRESHOLD = 20_000
STARTUP_ALLOCATION_COUNT = 150_000  # more objects than the imports of any command create

_HELP_FLAGS = ["-h", "--help"]


class _LazyCommandGroup(click.Group):
    """Loads each of COMMANDS on demand, and runs DEFAULT_COMMAND if none is named."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            suggestion = suggest_choices(cmd_name, COMMANDS, max_listed=len(COMMANDS))
            raise UserError(f"There is no command called {cmd_name!r}. {suggestion}")
        return resolve_name(COMMANDS[cmd_name])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] not in (*_HELP_FLAGS, "--version")):
            args = [DEFAULT_COMMAND, *args]
        return super().parse_args(ctx, args)


@click.group(cls=_LazyCommandGroup, context_settings={"help_option_names": _HELP_FLAGS})
@click.version_option(__version__, prog_name="livecomp")
def livecomp() -> None:
    """A live improviser: play chords, and hear a melody evolve over them.

    With no command it plays. `livecomp COMMAND --help` describes each command.

    \b
      livecomp
      livecomp --chart "Dm7 G7 | Cmaj7 | %" --preset jazz
      livecomp render "C | G | Am | F" --bars 16 -o take.mid
    """


def _end_startup_collection(phase: str, info: dict[str, int]) -> None:
    """A `gc` callback for the first collection: exempt the imported objects from all of them."""
    gc.callbacks.remove(_end_startup_collection)
    gc.freeze()
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)


def main() -> None:
    # The arrays are small: more threads would only cost memory, time and the engine's core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports create many objects and no garbage, so collect neither during start-up nor at exit.
    gc.set_threshold(STARTUP_ALLOCATION_COUNT)
    gc.callbacks.append(_end_startup_collection)
    atexit.register(gc.freeze)
    run_command(livecomp, "livecomp")
