"""The preset library, which merges bundled and user presets, and saving presets to it.

A `key` in this module is a preset's name after `normalize_name`.
"""

import os
from pathlib import Path

from msgspec.structs import replace

from livecomp.config.preset import Preset, PresetEntry
from livecomp.errors import UserError, suggest_choices
from livecomp.filesystem import (
    back_up_file,
    create_directory,
    iter_numbered_names,
    normalize_name,
    sanitize_file_name,
    write_atomically,
)
from livecomp.storage.file_signature import FileSignature, read_file_signature
from livecomp.storage.models import list_styles
from livecomp.storage.paths import get_bundled_directory, get_presets_directory
from livecomp.storage.preset_files import (
    PRESET_SUFFIX,
    PresetFileState,
    get_preset_name,
    list_preset_files,
    refresh_preset_file,
)
from livecomp.storage.program_numbers import FIRST_USER_NUMBER, ProgramNumberStore
from livecomp.storage.toml_files import encode_toml, read_toml

DEFAULT_PRESET = "pop"

_PathsByKey = dict[str, Path]


def load_preset(name_or_path: str | Path) -> PresetEntry:
    """Return the preset with that name or in that file, or raise UserError. Writes nothing."""
    return PresetLibrary(name_or_path).get_requested_entry()


class PresetLibrary:
    """All presets. It does file I/O, so do not use it in the real-time loop.

    Presets come from three layers, each overriding the earlier ones by name: bundled files, the
    user's directory, and `name_or_path` if that is the path of an external file or names a model.
    That file is dropped when a preset of the same name is saved.
    Only `save_program_numbers` writes.
    """

    def __init__(self, name_or_path: str | Path = DEFAULT_PRESET) -> None:
        self.entries: tuple[PresetEntry, ...] = ()  # sorted by number, then by name
        self.changed_model_files: tuple[str, ...] = ()  # detected by the last `poll_files`
        self._requested_name = str(name_or_path)
        self._external_paths: _PathsByKey = {}  # at most one
        self._paths: _PathsByKey = {}  # after overriding
        self._file_states: dict[Path, PresetFileState] = {}
        self._number_store = ProgramNumberStore()
        self._file_errors: list[str] = []
        self._errors_at_last_poll: tuple[str, ...] = ()
        self.poll_files()
        is_name = isinstance(name_or_path, str) and normalize_name(name_or_path) in self._paths
        path = Path(os.path.expanduser(name_or_path))
        if not is_name and not os.path.isfile(path):
            path = list_styles().get(str(name_or_path), path)
        if not is_name and os.path.isfile(path):
            self._requested_name = get_preset_name(path)
            self._external_paths = {normalize_name(self._requested_name): path.absolute()}
            self.poll_files()

    @property
    def errors(self) -> tuple[str, ...]:
        """Messages for the user about invalid files and conflicting numbers."""
        messages = [*self._file_errors, self._number_store.error]
        return tuple(dict.fromkeys(message for message in messages if message))

    def get_requested_entry(self) -> PresetEntry:
        """Return the preset given to the constructor, or raise UserError."""
        return self.get_entry(self._requested_name)

    def get_entry(self, name: str) -> PresetEntry:
        """Return the preset `name`, ignoring case. Raise UserError if it is missing or invalid."""
        key = normalize_name(name)
        if key not in self._paths:
            key = key.removesuffix(PRESET_SUFFIX)
        if key not in self._paths:
            hint = suggest_choices(name, (entry.name for entry in self.entries))
            raise UserError(f"There is no preset or file called {name!r}. {hint}")
        if error := self._file_states[self._paths[key]].error:
            raise UserError(error)
        return next(entry for entry in self.entries if normalize_name(entry.name) == key)

    def poll_files(self) -> bool:
        """Read added, edited and removed files. Return whether anything changed. Never raises.

        A preset whose file has become invalid keeps its last valid version, and is in `errors`.
        """
        bundled_paths, bundled_errors = list_preset_files(get_bundled_directory("presets"))
        user_paths, user_errors = list_preset_files(get_presets_directory())
        if any(self._was_just_saved(user_paths.get(key)) for key in self._external_paths):
            self._external_paths = {}
        self._paths = bundled_paths | user_paths | self._external_paths
        self._refresh_files(
            [*bundled_paths.values(), *user_paths.values(), *self._external_paths.values()]
        )
        numbers = self._assign_numbers(bundled_paths, user_paths)
        self._file_errors = [
            *bundled_errors,
            *user_errors,
            *(state.error for state in self._file_states.values() if state.error),
            *self._describe_number_conflicts(bundled_paths, user_paths, numbers),
        ]
        previous = self.entries, self._errors_at_last_poll
        self.entries = self._merge_layers(
            [bundled_paths, user_paths, self._external_paths], numbers
        )
        self._errors_at_last_poll = self.errors
        return previous != (self.entries, self.errors) or bool(self.changed_model_files)

    def save_program_numbers(self) -> None:
        """Persist newly assigned numbers, if any. A failure is added to `errors`.

        Call this after construction and after each `poll_files` if the user can see or send the
        numbers, so that they stay the same in later runs.
        """
        self._number_store.save_numbers()

    def _was_just_saved(self, user_path: Path | None) -> bool:
        """Return whether `user_path` is new, or was valid and has changed, since the last poll."""
        if user_path is None:
            return False
        if (state := self._file_states.get(user_path)) is None:
            return True
        was_valid = state.entry is not None and not state.error
        return was_valid and state.file_signature != read_file_signature(user_path)

    def _refresh_files(self, paths: list[Path]) -> None:
        previous_signatures = self._get_model_signatures()
        self._file_states = {
            path: refresh_preset_file(path, self._file_states.get(path, PresetFileState()))
            for path in paths
        }
        self.changed_model_files = tuple(
            model_file
            for model_file, signature in self._get_model_signatures().items()
            if previous_signatures.get(model_file, signature) != signature
        )

    def _get_model_signatures(self) -> dict[str, FileSignature | None]:
        states = self._file_states.values()
        return {state.entry.model_file: state.model_signature for state in states if state.entry}

    def _get_entries(self, paths: _PathsByKey) -> dict[str, PresetEntry]:
        """Return the last valid version of each of `paths` that has one."""
        return {
            key: entry for key, path in paths.items() if (entry := self._file_states[path].entry)
        }

    def _assign_numbers(
        self, bundled_paths: _PathsByKey, user_paths: _PathsByKey
    ) -> dict[str, int | None]:
        """Return the number of each key. An overriding preset keeps the number of its key."""
        bundled_entries = self._get_entries(bundled_paths)
        user_entries = self._get_entries(user_paths)
        requests = {
            key: entry.number for key, entry in user_entries.items() if key not in bundled_paths
        }
        self._number_store.update_numbers(requests, set(user_paths))
        bundled_numbers = {key: entry.number for key, entry in bundled_entries.items()}
        numbers = self._number_store.numbers | bundled_numbers
        for key, entry in self._get_entries(self._external_paths).items():
            if key not in bundled_entries and key not in user_entries:
                numbers[key] = None if entry.number in numbers.values() else entry.number
        return numbers

    def _describe_number_conflicts(
        self, bundled_paths: _PathsByKey, user_paths: _PathsByKey, numbers: dict[str, int | None]
    ) -> list[str]:
        """Return a message for each user preset that did not get the number that it requests."""
        messages = []
        for key, entry in self._get_entries(user_paths).items():
            requested, assigned = entry.number, numbers.get(key)
            if requested is None or requested == assigned:
                continue
            if key in bundled_paths:
                reason = "it overrides a bundled preset and inherits its number"
            elif requested < FIRST_USER_NUMBER:
                reason = f"0 to {FIRST_USER_NUMBER - 1} are reserved for bundled presets"
            else:
                owner = next(name for name, number in numbers.items() if number == requested)
                reason = f"{owner} has that number"
            result = "no number" if assigned is None else f"number {assigned}"
            messages.append(
                f"{user_paths[key]}: `number` is {requested}, but {reason}. It has {result}."
            )
        return messages

    def _merge_layers(
        self, layers: list[_PathsByKey], numbers: dict[str, int | None]
    ) -> tuple[PresetEntry, ...]:
        entries_by_key = {
            key: entry._replace(number=numbers.get(key))
            for paths in layers
            for key, entry in self._get_entries(paths).items()
        }
        return tuple(sorted(entries_by_key.values(), key=_get_sort_key))


def _get_sort_key(entry: PresetEntry) -> tuple[bool, int | None, str]:
    return entry.number is None, entry.number, normalize_name(entry.name)


def save_preset(name: str | None, preset: Preset) -> Path:
    """Save `preset` in the user's directory. Return its path, whose stem is the preset's name.

    Saving over a preset keeps its number, and first copies its file to `replaced/`. If that file is
    invalid, or `name` is empty, an unused name is chosen.
    """
    directory = get_presets_directory()
    create_directory(directory)
    existing_paths, _ = list_preset_files(directory)
    # Removing a ".toml" suffix can expose trailing characters that need sanitizing again.
    stem = sanitize_file_name(get_preset_name(Path(sanitize_file_name(name or ""))))
    path = existing_paths.get(normalize_name(stem))
    replaced_preset = _try_read_preset(path) if path else None
    if path is None or replaced_preset is None:
        candidates = iter_numbered_names(stem or "saved")
        stem = next(
            candidate for candidate in candidates if normalize_name(candidate) not in existing_paths
        )
        path = directory / (stem + PRESET_SUFFIX)
    content = encode_toml(
        replace(
            preset,
            model=_make_model_path_relative(preset.model, path.resolve().parent),
            number=replaced_preset.number if replaced_preset else None,
        )
    )
    if replaced_preset:
        back_up_file(path, content)
    write_atomically(path, content)
    return path


def _try_read_preset(path: Path) -> Preset | None:
    try:
        return read_toml(path, Preset)
    except UserError:
        return None


def _make_model_path_relative(model: str, directory: Path) -> str:
    """Return `model` relative to `directory` if it is inside, so that both can move together."""
    if Path(model).is_relative_to(directory):
        return f"./{Path(model).relative_to(directory).as_posix()}"
    return model
