"""The options of a live session, and the engine configuration that follows from them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from livecomp.config.preset import Mode
from livecomp.config.song import PresetSong
from livecomp.engine.events import EngineConfig
from livecomp.runtime.status import SynthMode
from livecomp.runtime.storage_service import StorageService
from livecomp.theory.chart.model import Chart
from livecomp.theory.key import Key
from livecomp.timing.meter import Meter


class SessionOptions(NamedTuple):
    """The options of `livecomp play`. None selects the chart's, preset's or stored value."""

    preset: str | None = None  # a name or a path
    device_overrides: Mapping[str, Any] = {}  # `DeviceSettings` fields, for this run only
    api: str | None = None
    mode: Mode | None = None
    bpm: float | None = None
    meter: Meter | None = None
    key: Key | None = None
    chart: Chart | None = None
    synth_mode: SynthMode = "auto"
    record_path: Path | None = None
    seed: int = 0
    follow: bool | None = None  # None follows the performer unless something fixes the tempo
    is_headless: bool = False  # no UI: a chart starts at once, and no setting is stored


def build_engine_config(options: SessionOptions, storage: StorageService) -> EngineConfig:
    """Combine `options` with the stored settings and the current presets and mappings."""
    song = storage.active_entry.song or PresetSong()
    song = song.with_overrides(options.chart, options.meter, options.key)
    return EngineConfig(
        preset_entry=storage.active_entry,
        library=storage.preset_entries,
        device_settings=replace(storage.initial_device_settings, **options.device_overrides),
        mappings=storage.mappings,
        mode=options.mode,
        bpm=options.bpm or (options.chart and options.chart.bpm),
        meter=song.effective_meter,
        key=song.key,
        chart=song.chart,
        seed=options.seed,
        follow=options.follow,
        is_meter_explicit=options.meter is not None,
    )
