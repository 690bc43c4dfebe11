"""The `[knobs]` table of a preset."""

from msgspec import Struct

from livecomp.config.field_types import UnitInterval


class Knobs(Struct, frozen=True, forbid_unknown_fields=True):
    """The performer's continuous controls. At the defaults, the style model is unmodified.

    Each field's name is also the name of its MIDI mapping action.
    """

    density: UnitInterval = 0.5
    register: UnitInterval = 0.5
    range: UnitInterval = 0.5
    tension: UnitInterval = 0.5
    repetition: UnitInterval = 0.5
    swing: UnitInterval = 0.0  # 0 is straight, 1 is a hard shuffle
    dynamics: UnitInterval = 0.5
    adventure: UnitInterval = 0.5
    intensity: UnitInterval = 0.5  # the level around which the arc rises and falls
