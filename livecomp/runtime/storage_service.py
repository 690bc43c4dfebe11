"""The file access of a live session. It runs in the main process, where it delays no note."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import asdict, replace

from livecomp.config.device_settings import DeviceSettings
from livecomp.config.midi_mapping import MidiMapping
from livecomp.config.preset import PresetEntry
from livecomp.engine.commands.types import (
    ReplacePresetLibrary,
    ResetRatings,
    SelectPreset,
    UndoRating,
)
from livecomp.engine.events import MappingsChanged, RatingAdded
from livecomp.errors import UserError
from livecomp.runtime.ipc.engine_messages import MainToEngine, StorageRequest, StorePreset
from livecomp.runtime.ipc.messages import ReloadModel
from livecomp.storage.presets import DEFAULT_PRESET, PresetLibrary, save_preset
from livecomp.storage.ratings import RatingLog
from livecomp.storage.settings import (
    Settings,
    get_settings_path,
    load_mappings,
    load_settings,
    merge_mappings,
    save_settings,
)


class StorageService:
    """Loads and saves the settings, mappings, presets and ratings. Not thread-safe.

    Methods return the messages for the engine process, and report errors through `notify`. Only
    the constructor raises UserError, if `requested_preset` cannot be loaded. Any other damaged
    file is reported and left unchanged.
    """

    def __init__(self, requested_preset: str | None, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self.is_first_run = not get_settings_path().exists()
        settings = Settings()
        try:
            settings = load_settings()
        except UserError as error:
            notify(f"{error} Until then the default settings are used.")
        self.initial_device_settings = settings.device_settings
        self.mappings: tuple[MidiMapping, ...] = ()
        try:
            self.mappings = load_mappings()
        except UserError as error:
            notify(f"{error} Until then no controls are mapped.")
        self._saved_mappings = self.mappings

        self._library = PresetLibrary(requested_preset or DEFAULT_PRESET)
        self._library.save_program_numbers()
        self.active_entry = self._select_first_preset(
            None if requested_preset else settings.preset_name
        )
        self._reported_library_errors: tuple[str, ...] = ()
        self._report_library_errors()
        self._rating_logs: dict[str, RatingLog] = {}  # by model file

    @property
    def preset_entries(self) -> tuple[PresetEntry, ...]:
        return self._library.entries

    @property
    def rating_count(self) -> int:
        """The number of ratings of the active preset's model."""
        return len(self._get_rating_log(self.active_entry.model_file).ratings)

    def set_active_preset(self, name: str) -> None:
        matches = (entry for entry in self.preset_entries if entry.name == name)
        self.active_entry = next(matches, self.active_entry)

    def poll_presets(self) -> list[MainToEngine]:
        """Return the messages that apply any change in the preset and model files."""
        has_changed = self._library.poll_files()
        self._library.save_program_numbers()
        if not has_changed:
            return []
        self._report_library_errors()
        reloads = [ReloadModel(file, "model") for file in self._library.changed_model_files]
        return [*reloads, ReplacePresetLibrary(self.preset_entries)]

    def handle_request(self, request: StorageRequest) -> list[MainToEngine]:
        try:
            return self._execute_request(request)
        except UserError as error:
            self._notify(str(error))
            return []

    def save_changed_settings(self, previous: DeviceSettings, current: DeviceSettings) -> None:
        """Store only the fields that differ, so that a command-line flag is never stored."""
        previous_values = asdict(previous)
        changes = {
            name: value for name, value in asdict(current).items() if value != previous_values[name]
        }
        if changes:
            self._update_settings_file(changes)

    def save_preset_name(self, name: str) -> None:
        """Store the preset with which the next run starts."""
        self._update_settings_file({}, name)

    def complete_first_run(self) -> None:
        """Create the settings file, whose absence marks a first run."""
        if self.is_first_run:
            self._update_settings_file({})

    def _update_settings_file(
        self, device_changes: dict[str, Any], preset_name: str | None = None
    ) -> None:
        try:
            stored = load_settings()  # another livecomp process may have saved since start-up
            device_settings = replace(stored.device_settings, **device_changes)
            preset_name = preset_name or stored.preset_name
            save_settings(replace(stored, device_settings=device_settings, preset_name=preset_name))
        except UserError as error:
            self._notify(str(error))

    def _execute_request(self, request: StorageRequest) -> list[MainToEngine]:
        active_model = self.active_entry.model_file
        match request:
            case MappingsChanged(mappings):
                self.mappings = mappings
                merge_mappings(self._saved_mappings, mappings)
                self._saved_mappings = mappings
                return []
            case StorePreset(name, preset):
                path = save_preset(name, preset)
                messages = self.poll_presets()
                self._notify(f"Saved the preset as {path}")
                return [*messages, SelectPreset(path.stem)]
            case RatingAdded(model_file, rating):
                self._get_rating_log(model_file).add_rating(rating)
                self._notify(f"Rated {rating.score:g} out of 10.")
                return [ReloadModel(model_file, "ratings")]
            case UndoRating():
                undone = self._get_rating_log(active_model).undo_last()
                self._notify(f"Undid the last {undone}." if undone else "Nothing to undo.")
                return [ReloadModel(active_model, "ratings")]
            case ResetRatings():
                self._get_rating_log(active_model).reset_ratings()
                self._notify("Cleared this style's ratings. Undo restores them.")
                return [ReloadModel(active_model, "ratings")]

    def _get_rating_log(self, model_file: str) -> RatingLog:
        if model_file not in self._rating_logs:
            self._rating_logs[model_file] = RatingLog(model_file)
        return self._rating_logs[model_file]

    def _select_first_preset(self, last_used_name: str | None) -> PresetEntry:
        if last_used_name:
            try:
                return self._library.get_entry(last_used_name)
            except UserError:
                self._notify(
                    f"The last preset, {last_used_name}, is missing or invalid: "
                    f"using {DEFAULT_PRESET}."
                )
        return self._library.get_requested_entry()

    def _report_library_errors(self) -> None:
        for message in self._library.errors:
            if message not in self._reported_library_errors:
                self._notify(message)
        self._reported_library_errors = self._library.errors
