"""`settings.toml` and `mappings.toml`: the state that persists between runs.

Loading a missing file returns the defaults. If a file is invalid, both loading and saving raise
UserError and leave it unchanged.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from livecomp.config.device_settings import DeviceSettings
from livecomp.config.midi_mapping import MidiMapping
from livecomp.engine.commands.registry import ACTIONS
from livecomp.errors import UserError, suggest_choices
from livecomp.filesystem import create_directory, lock_file
from livecomp.midi_protocol import MAX_DATA_VALUE
from livecomp.storage.paths import get_config_directory
from livecomp.storage.toml_files import read_toml, write_toml


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """The schema of `settings.toml`."""

    version: Literal[1] = 1
    preset_name: str | None = field(default=None, name="preset")  # the last one used
    device_settings: DeviceSettings = field(default=DeviceSettings(), name="rig")


class MappingsFile(Struct, frozen=True, forbid_unknown_fields=True):
    """The schema of `mappings.toml`."""

    version: Literal[1] = 1
    mappings: tuple[MidiMapping, ...] = field(default=(), name="mapping")

    def __post_init__(self) -> None:
        for index, mapping in enumerate(self.mappings):
            _validate_mapping(mapping, f"$.mapping[{index}]")


def _validate_mapping(mapping: MidiMapping, path: str) -> None:
    """Raise ValueError, naming the key at `path`, if the number, action or value is invalid."""
    if mapping.message_type != "nrpn" and mapping.number > MAX_DATA_VALUE:
        raise ValueError(f"`{path}.number` must be from 0 to {MAX_DATA_VALUE}, except for an NRPN")
    name = mapping.action
    if name not in ACTIONS:
        hint = suggest_choices(name, ACTIONS)
        raise ValueError(f"Unknown action {name[:40]!r} - at `{path}.action`. {hint}")
    action = ACTIONS[name]
    if action.values:
        if mapping.value not in action.values:
            first, last = action.values[0], action.values[-1]
            raise ValueError(f"`{path}.value` must be from {first} to {last} for {name}")
    elif mapping.value is not None and not action.has_optional_value:
        raise ValueError(f"`{path}.value` must be omitted for {name}")


def get_settings_path() -> Path:
    return get_config_directory() / "settings.toml"


def get_mappings_path() -> Path:
    return get_config_directory() / "mappings.toml"


def load_settings() -> Settings:
    return read_toml(get_settings_path(), Settings, default=Settings())


def save_settings(settings: Settings) -> None:
    write_toml(get_settings_path(), settings)


def load_mappings() -> tuple[MidiMapping, ...]:
    return read_toml(get_mappings_path(), MappingsFile, default=MappingsFile()).mappings


def save_mappings(mappings: Iterable[MidiMapping]) -> None:
    try:
        document = MappingsFile(mappings=tuple(mappings))
    except ValueError as error:
        raise UserError(f"Cannot save the mappings: {error}") from error
    write_toml(get_mappings_path(), document)


def merge_mappings(previous: Sequence[MidiMapping], current: Sequence[MidiMapping]) -> None:
    """Apply the change from `previous` to `current` to the file, and keep its other mappings.

    Another process, or the user, may have changed the file since `previous` was loaded.
    """
    added = [mapping for mapping in current if mapping not in previous]
    removed = set(previous) - set(current)
    remapped_controls = {_get_control(mapping) for mapping in added}
    create_directory(get_config_directory())
    with lock_file(get_mappings_path()):
        try:
            stored = load_mappings()
        except UserError as error:
            raise UserError(f"{error} Nothing is saved there until it is fixed.") from error
        kept = [
            mapping
            for mapping in stored
            if mapping not in removed and _get_control(mapping) not in remapped_controls
        ]
        save_mappings([*kept, *added])


def _get_control(mapping: MidiMapping) -> tuple[object, ...]:
    return mapping.message_type, mapping.channel, mapping.number
