"""The owner of the engine's device settings."""

from collections.abc import Mapping

from msgspec import ValidationError, convert
from msgspec.structs import asdict

from livecomp.config.device_settings import DeviceSettings
from livecomp.errors import UserError


class DeviceState:
    """Holds the current `settings`. Components read them on each use and keep no copy."""

    def __init__(self, settings: DeviceSettings) -> None:
        self.settings = settings

    @property
    def output_channel(self) -> int:
        """The channel of the melody and the voices, counted from 0."""
        return self.settings.out_channel - 1

    @property
    def thru_channel(self) -> int:
        """The channel of MIDI thru, counted from 0."""
        return self.settings.keys_channel - 1

    def is_in_solo_range(self, pitch: int) -> bool:
        """Return True if the keyboard is split and `pitch` is at or above the split."""
        return self.settings.split is not None and pitch >= self.settings.split

    def update_settings(self, changes: Mapping[str, object]) -> None:
        """Apply `changes`, keyed by field name. Raise UserError if any is invalid."""
        try:
            self.settings = convert({**asdict(self.settings), **changes}, DeviceSettings)
        except ValidationError as error:
            raise UserError(f"Invalid setting, not applied: {error}.") from error
