"""The owner of the preset library, the active and pending presets, the knobs and the mode."""

from msgspec.structs import replace

from livecomp.config.preset import Mode, Preset, PresetEntry
from livecomp.engine.events import EngineConfig

MIN_SWUNG_POSITION = 0.3  # of the swing knob


class PresetSelection:
    """A selected preset with the current positions of its knobs.

    Window plans refer to a selection instead of copying it, so they see every knob change.
    """

    def __init__(self, entry: PresetEntry) -> None:
        self.entry = entry
        self.knobs = entry.preset.knobs

    def set_knob(self, knob_name: str, position: float) -> None:
        self.knobs = replace(self.knobs, **{knob_name: position})

    def copy_knobs(self, other: "PresetSelection") -> None:
        self.knobs = other.knobs


class PresetState:
    """`active` is the preset that sounds; `selected` is the preset that new phrases use.

    They differ only while a switch is pending, in which case `switch_tick` is the bar line where
    `selected` becomes active. `revision` increases with each selection.
    """

    def __init__(self, config: EngineConfig) -> None:
        self.library = config.library or (config.preset_entry,)
        self.band_styles = config.band_styles or {}
        self.active = self.selected = PresetSelection(config.preset_entry)
        self.switch_tick: int | None = None
        self.mode: Mode = config.mode or config.preset_entry.preset.mode
        self.revision = 0

    @property
    def active_preset(self) -> Preset:
        return self.active.entry.preset

    @property
    def is_swung(self) -> bool:
        return self.active.knobs.swing >= MIN_SWUNG_POSITION

    def find_entry(self, name: str) -> PresetEntry | None:
        return next((entry for entry in self.library if entry.name == name), None)

    def replace_library(self, entries: tuple[PresetEntry, ...]) -> None:
        """Replace the library, unless `entries` is empty."""
        self.library = entries or self.library

    def select_entry(self, entry: PresetEntry, switch_tick: int) -> None:
        self.selected, self.switch_tick = PresetSelection(entry), switch_tick
        self.revision += 1

    def activate_selected(self) -> None:
        self.active, self.switch_tick = self.selected, None

    def get_knob(self, knob_name: str) -> float:
        position: float = getattr(self.active.knobs, knob_name)
        return position

    def set_knob(self, knob_name: str, position: float) -> None:
        """Set a knob of the active preset, clamped to the range 0 to 1."""
        self.active.set_knob(knob_name, min(max(float(position), 0.0), 1.0))
        if self.selected.entry is self.active.entry:
            self.selected.copy_knobs(self.active)

    def toggle_mode(self) -> None:
        self.mode = "bass" if self.mode == "melody" else "melody"
