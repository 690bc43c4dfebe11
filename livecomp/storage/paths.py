"""The directories of bundled and user files. LIVECOMP_HOME overrides the user directories."""

import os
from pathlib import Path

import platformdirs

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]


def get_bundled_directory(name: str) -> Path:
    """Return `bands`, `models` or `presets`: in the package if installed, or else next to it."""
    installed_directory = _PACKAGE_DIRECTORY / name
    return installed_directory if installed_directory.is_dir() else _PACKAGE_DIRECTORY.parent / name


def get_config_directory() -> Path:
    """Return the directory of the user's presets, mappings and settings."""
    override = os.environ.get("LIVECOMP_HOME")
    return Path(override or platformdirs.user_config_dir("livecomp", appauthor=False))


def get_data_directory() -> Path:
    """Return the directory of the user's models, ratings and takes."""
    override = os.environ.get("LIVECOMP_HOME")
    return Path(override or platformdirs.user_data_dir("livecomp", appauthor=False))


def get_presets_directory() -> Path:
    """Return the directory of the user's presets."""
    return get_config_directory() / "presets"
