"""Finds commands: an action by its stored name, or every command class."""

from collections.abc import Iterator

import livecomp.engine.commands.types  # noqa: F401 (defines and registers the commands)
from livecomp.engine.commands.base import REGISTERED_ACTIONS, Command

ACTIONS = {action.name: action for action in REGISTERED_ACTIONS}


def build_command(action_name: str, value: float | None = None) -> Command:
    """Return the command for a key of `ACTIONS`. `value`, if given, is its only field."""
    command_type = ACTIONS[action_name].command_type
    return command_type() if value is None else command_type(value)


def iter_command_types(base: type[Command] = Command) -> Iterator[type[Command]]:
    """Yield every concrete command class, for example to build a msgspec union."""
    for subclass in base.__subclasses__():
        yield from iter_command_types(subclass) if subclass.__subclasses__() else (subclass,)
