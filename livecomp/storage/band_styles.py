"""Reading bundled and user band styles."""

import os
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from livecomp.config.band import BandStyle
from livecomp.errors import UserError, suggest_choices
from livecomp.storage.paths import get_bundled_directory, get_config_directory
from livecomp.storage.toml_files import read_toml

STYLE_SUFFIX = ".toml"


def _list_style_files(directory: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(directory.glob(f"[!.]*{STYLE_SUFFIX}"))}


def read_band_style(path: Path) -> BandStyle:
    """Return the style at `path`, completed with its learned `drums`. Raises UserError."""
    style = read_toml(path, BandStyle)
    if style.drums is None:
        return style
    drum_paths = _list_style_files(get_bundled_directory("bands") / "drums")
    if style.drums not in drum_paths:
        raise UserError(f"{path}: `drums` is not found. {suggest_choices(style.drums, drum_paths)}")
    learned = read_toml(drum_paths[style.drums], BandStyle)
    return replace(
        style,
        timing=style.timing or learned.timing,
        grooves=style.grooves or learned.grooves,
        fills=style.fills or learned.fills,
    )


@cache
def load_bundled_band_styles() -> dict[str, BandStyle]:
    """Return the bundled styles by name. Do not modify the result."""
    paths = _list_style_files(get_bundled_directory("bands"))
    return {name: read_band_style(path) for name, path in paths.items()}


def find_user_band_style(name: str, preset_directory: Path) -> Path | None:
    """Return the file of a user's style, or None for a bundled one. Raises UserError.

    `name` is a style in the user's `bands` directory, or a path relative to `preset_directory`.
    """
    user_paths = _list_style_files(get_config_directory() / "bands")
    path = user_paths.get(name) or preset_directory / os.path.expanduser(name)
    if path.suffix == STYLE_SUFFIX and os.path.isfile(path):
        return path
    bundled_paths = _list_style_files(get_bundled_directory("bands"))
    if name not in bundled_paths:
        raise UserError(f"`band` is not found. {suggest_choices(name, bundled_paths | user_paths)}")
    return None
