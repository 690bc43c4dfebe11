"""The tick, the integer unit of musical time, and rounding to multiples of it."""

import math

TICKS_PER_QUARTER = 480
TICKS_PER_EIGHTH = TICKS_PER_QUARTER // 2
TICKS_PER_SIXTEENTH = TICKS_PER_QUARTER // 4

# Absorbs floating-point error, so that tick -> seconds -> tick returns the original tick.
ROUNDING_TOLERANCE_TICKS = 1e-4


def round_up_to_multiple(tick: float, step: int) -> int:
    """Return the first multiple of `step` ticks at or after `tick`."""
    return math.ceil((tick - ROUNDING_TOLERANCE_TICKS) / step) * step


def round_down_to_multiple(tick: float, step: int) -> int:
    """Return the last multiple of `step` ticks at or before `tick`."""
    return math.floor((tick + ROUNDING_TOLERANCE_TICKS) / step) * step
