"""The song that a preset may hold."""

from typing import NamedTuple

from livecomp.theory.chart.model import Chart
from livecomp.theory.key import Key
from livecomp.timing.meter import COMMON_TIME, Meter


class PresetSong(NamedTuple):
    """A preset's parsed `chart`, `meter` and `key`. Selecting the preset replaces all three."""

    chart: Chart | None = None
    meter: Meter | None = None
    key: Key | None = None  # to lock

    @property
    def effective_meter(self) -> Meter:
        return self.meter or (self.chart and self.chart.meter) or COMMON_TIME

    def with_overrides(
        self, chart: Chart | None, meter: Meter | None, key: Key | None
    ) -> "PresetSong":
        """Apply a command's options. The key of one chart does not apply to another."""
        default_key = None if chart and self.chart else self.key
        meter = meter or (chart and chart.meter) or self.meter
        return PresetSong(chart or self.chart, meter, key or default_key)
