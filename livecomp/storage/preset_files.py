"""Listing and reading individual preset files."""

import os
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from livecomp.config.preset import Preset, PresetEntry
from livecomp.errors import UserError
from livecomp.filesystem import normalize_name, replace_control_characters
from livecomp.storage.band_styles import find_user_band_style, read_band_style
from livecomp.storage.file_signature import FileSignature, read_file_signature
from livecomp.storage.models import MODEL_SUFFIX, find_style, get_style_name, is_model_file
from livecomp.storage.preset_songs import find_chart_file, read_preset_song
from livecomp.storage.toml_files import read_toml

PRESET_SUFFIX = ".toml"
_EDITOR_SUFFIXES = (PRESET_SUFFIX + ".txt", PRESET_SUFFIX + ".rtf")  # appended by text editors


class PresetFileState(NamedTuple):
    """The last valid version of a preset file, and the `error` if the file is now invalid."""

    entry: PresetEntry | None = None  # its `number` is the requested one
    file_signature: FileSignature | None = None
    model_signature: FileSignature | None = None
    error: str | None = None
    chart_signature: FileSignature | None = None  # if the chart is a file
    band_path: Path | None = None  # if the band style is the user's own
    band_signature: FileSignature | None = None


def get_preset_name(path: Path) -> str:
    return replace_control_characters(
        path.stem if path.suffix.lower() in (PRESET_SUFFIX, MODEL_SUFFIX) else path.name
    )


def list_preset_files(directory: Path) -> tuple[dict[str, Path], list[str]]:
    """Return the preset files in `directory` by normalized name, and messages about unused ones."""
    try:
        file_names = sorted(os.listdir(directory))
    except FileNotFoundError:
        return {}, []
    except OSError as error:
        return {}, [f"Cannot read the presets in {directory}: {error.strerror}."]
    paths: dict[str, Path] = {}
    errors = []
    for file_name in file_names:
        path = directory / file_name
        if file_name.startswith("."):  # editors and macOS create hidden files
            continue
        if file_name.lower().endswith(_EDITOR_SUFFIXES):
            errors.append(f"{path} is not read. Save it as plain text, named {path.stem}.")
        elif file_name.lower().endswith(PRESET_SUFFIX):
            first_path = paths.setdefault(normalize_name(get_preset_name(path)), path)
            if first_path != path:
                errors.append(f"{path}: {first_path.name} has the same name. Rename one of them.")
    return paths, errors


def refresh_preset_file(path: Path, previous: PresetFileState) -> PresetFileState:
    """Return the state of `path`, reading it unless it is valid and unchanged since `previous`.

    An invalid file is always read again, because its missing model may have appeared.
    """
    signature = read_file_signature(path)
    if previous.entry and not previous.error:
        is_unchanged = (
            signature == previous.file_signature
            and read_file_signature(previous.entry.model_file) == previous.model_signature
            and _read_chart_signature(path, previous.entry) == previous.chart_signature
            and (previous.band_path and read_file_signature(previous.band_path))
            == previous.band_signature
        )
        is_being_saved = signature is not None and signature.size_bytes == 0
        if is_unchanged or is_being_saved:
            return previous
    try:
        entry, band_path = _attach_band_style(path, _read_entry(path))
    except UserError as error:
        return previous._replace(error=str(error))
    model_signature = read_file_signature(entry.model_file)
    chart_signature = _read_chart_signature(path, entry)
    band_signature = read_file_signature(band_path) if band_path else None
    return PresetFileState(
        entry, signature, model_signature, None, chart_signature, band_path, band_signature
    )


def _attach_band_style(path: Path, entry: PresetEntry) -> tuple[PresetEntry, Path | None]:
    """Return `entry` with the user's band style that it names, if any, and that style's file."""
    preset = entry.preset
    try:
        band_path = find_user_band_style(preset.effective_band, path.resolve().parent)
        if band_path is None:
            return entry, None
        style = read_band_style(band_path)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    if preset.effective_band != band_path.stem:  # a path must stay valid in a saved copy
        preset = replace(preset, band=str(band_path))
    return entry._replace(preset=preset, band_style=style), band_path


def _read_chart_signature(path: Path, entry: PresetEntry) -> FileSignature | None:
    chart_path = entry.preset.chart and find_chart_file(entry.preset, path.resolve().parent)
    return read_file_signature(chart_path) if chart_path else None


def _read_entry(path: Path) -> PresetEntry:
    if path.suffix.lower() != PRESET_SUFFIX and is_model_file(path):
        preset = Preset(model=get_style_name(path) or str(path))  # with the default settings
    else:
        preset = read_toml(path, Preset)
    try:
        model_path = find_style(preset.model, path.resolve().parent)
    except UserError as error:
        raise UserError(f"{path}: `model` is not found. {error}") from error
    except (OSError, RuntimeError, ValueError) as error:
        raise UserError(f"{path}: `model` is not a path that can be opened.") from error
    if get_style_name(model_path) != preset.model:
        # An absolute path stays valid if the preset is later saved in another directory.
        preset = replace(preset, model=str(model_path))
    try:
        song = read_preset_song(preset, path.resolve().parent)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    if song and song.chart and song.chart.bpm and preset.tempo == Preset().tempo:
        preset = replace(preset, tempo=song.chart.bpm)
    return PresetEntry(get_preset_name(path), preset.number, preset, str(model_path), song)
