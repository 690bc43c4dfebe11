"""The schema of a band style file. docs/band.md describes the pattern notation."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MAX_PATTERN_LENGTH = 256
MAX_PATTERN_COUNT = 32
MAX_TIMING_TICKS = 20
BAR_SEPARATOR = "|"

Drum = Literal[
    "kick", "snare", "stick", "hat", "open_hat", "pedal_hat", "ride", "crash",
    "high_tom", "mid_tom", "low_tom",
]  # fmt: skip

# One character is one sixteenth note.
_DrumSteps = Annotated[str, Meta(pattern=r"^[1-9.]+(\|[1-9.]+)*\Z", max_length=MAX_PATTERN_LENGTH)]
_BassSteps = Annotated[
    str, Meta(pattern=r"^[R3578AW.-]+(\|[R3578AW.-]+)*\Z", max_length=MAX_PATTERN_LENGTH)
]
_CompingSteps = Annotated[
    str, Meta(pattern=r"^[Xx1-4.-]+(\|[Xx1-4.-]+)*\Z", max_length=MAX_PATTERN_LENGTH)
]
_TimingOffset = Annotated[int, Meta(ge=-MAX_TIMING_TICKS, le=MAX_TIMING_TICKS)]
_LIMITED = Meta(max_length=MAX_PATTERN_COUNT)


class DrumPattern(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The velocity of each drum at each step, and its probability there, both in ninths."""

    hits: dict[Drum, _DrumSteps]
    probability: dict[Drum, _DrumSteps] = {}  # a missing drum or a `.` always plays


class BandStyle(Struct, frozen=True, forbid_unknown_fields=True):
    """The patterns of the three parts. Each list runs from low to high intensity."""

    version: Literal[1] = 1
    description: str = ""
    meter: Literal["4/4", "3/4", "6/8"] = "4/4"
    bass: Annotated[tuple[_BassSteps, ...], _LIMITED] = ()
    comping: Annotated[tuple[_CompingSteps, ...], _LIMITED] = ()
    ninths: bool = False  # add a ninth to seventh chords
    drums: str | None = None  # the learned patterns that supply missing grooves, fills and timing
    timing: Annotated[tuple[_TimingOffset, ...], _LIMITED] = ()  # of the drums, in ticks per step
    grooves: Annotated[tuple[DrumPattern, ...], _LIMITED] = ()
    fills: Annotated[tuple[DrumPattern, ...], _LIMITED] = ()  # each ends at the bar line
