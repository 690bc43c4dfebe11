"""Parsing the `chart`, `song`, `meter` and `key` of a preset."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from livecomp.config.preset import Preset
from livecomp.config.song import PresetSong
from livecomp.errors import UserError
from livecomp.theory.chart.model import Chart
from livecomp.theory.key import Key
from livecomp.timing.meter import Meter

_Value = TypeVar("_Value")


def find_chart_file(preset: Preset, directory: Path) -> Path | None:
    """Return the file that `preset.chart` names, relative to `directory`, if it exists."""
    path = directory / os.path.expanduser(preset.chart or "")
    return path if os.path.isfile(path) else None


def read_preset_song(preset: Preset, directory: Path) -> PresetSong | None:
    """Return None if `preset` is only a style. Raise UserError, which names the invalid key."""
    if not (preset.chart or preset.meter or preset.key):
        return None
    meter = _parse_value("meter", preset.meter, Meter.parse)
    key = _parse_value("key", preset.key, Key.parse)

    def parse_chart(text: str) -> Chart:
        from livecomp.storage.charts import parse_chart_text, read_chart  # most presets need none

        if path := find_chart_file(preset, directory):
            return read_chart(path, preset.song, key, meter)
        return parse_chart_text(text, preset.song, key, meter)

    return PresetSong(_parse_value("chart", preset.chart, parse_chart), meter, key)


def _parse_value(name: str, text: str | None, parse: Callable[[str], _Value]) -> _Value | None:
    try:
        return parse(text) if text else None
    except UserError as error:
        raise UserError(f"`{name}` cannot be read. {error}") from None
