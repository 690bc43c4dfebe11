"""The `[voices]` table of a preset."""

from typing import Literal

from msgspec import Struct, field

RuleSetName = Literal["bach", "classic", "jazz", "pop"]
SolverName = Literal["exact", "memetic"]


class HarmonySettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How bass mode harmonizes a bass line and sends the voices."""

    rules: RuleSetName = "bach"
    channel_per_voice: bool = field(default=False, name="channel_each")
