"""The base classes of the commands, and the decorator that makes a command an action."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from msgspec import Struct


class Command(Struct, frozen=True, tag=True):
    """Base class of all commands."""

    @classmethod
    def get_action_name(cls) -> str:
        return str(cls.__struct_config__.tag)


class RuntimeCommand(Command, frozen=True):
    """A command that needs I/O. The engine emits it as an event for the runtime to execute."""


class ToggleDeviceSetting(Command, frozen=True):
    """Invert the Boolean `DeviceSettings` field that has the same name as the action."""


class SetKnob(Command, frozen=True):
    """Set the `Knobs` field that has the same name as the action to `position`, from 0 to 1."""

    position: float


class ActionSpec(NamedTuple):
    """The properties of a command that keys, the palette and MIDI mappings can send."""

    name: str
    command_type: Callable[..., Command]
    group: str
    label: str
    values: tuple[int, ...] = ()  # a binding must supply one of these
    value_range: tuple[float, float] | None = None  # a continuous control spans this range
    has_optional_value: bool = False  # a mapping may supply any integer


class MappingTarget(NamedTuple):
    """The action and value of a MIDI mapping. `value` is None for a continuous action."""

    action: str
    value: int | None = None


REGISTERED_ACTIONS: list[ActionSpec] = []  # complete once `types` is imported: use `registry`

_CommandT = TypeVar("_CommandT", bound=Command)


def register_action(
    group: str,
    label: str,
    *,
    values: tuple[int, ...] = (),
    value_range: tuple[float, float] | None = None,
    has_optional_value: bool = False,
) -> Callable[[type[_CommandT]], type[_CommandT]]:
    """Return a class decorator that registers a command as an action, named by its tag."""

    def register_command_type(command_type: type[_CommandT]) -> type[_CommandT]:
        name = command_type.get_action_name()
        REGISTERED_ACTIONS.append(
            ActionSpec(name, command_type, group, label, values, value_range, has_optional_value)
        )
        return command_type

    return register_command_type
