"""The state that a new engine needs to continue a performance. All ticks are song ticks.

The main process imports this module, so it must not import numpy.
"""

from typing import NamedTuple

from msgspec import Struct

from livecomp.config.knobs import Knobs
from livecomp.config.preset import Mode
from livecomp.engine.melody.segment import MelodySegment
from livecomp.engine.progression import Progression
from livecomp.engine.snapshot import ChordSource
from livecomp.engine.transport import TransportState
from livecomp.theory.chord import Chord
from livecomp.theory.key import Key
from livecomp.timing.meter import Meter
from livecomp.timing.tempo import Tempo


class ChordState(NamedTuple):
    """The part of a `ChordTimeline` that survives a restart."""

    source: ChordSource
    live_chord: Chord | None
    live_key: Key
    progression: Progression
    origin_tick: int


class FrozenLoop(NamedTuple):
    """The part of a `PhraseLoop` that survives a restart."""

    segment: MelodySegment
    origin_tick: int


class SongSection(NamedTuple):
    """A chord loop or a chart, and the phrase that starts with its first bar."""

    progression: Progression
    source: ChordSource
    phrase: MelodySegment
    meter: Meter


class SectionSlots(NamedTuple):
    """The part of a `SectionSwitcher` that survives a restart."""

    slots: tuple[SongSection | None, ...] = ()
    active_index: int | None = None


class TradingTurns(NamedTuple):
    """The part of a `TradingSchedule` that survives a restart."""

    turn_bars: int
    origin_tick: int


class ResumeState(Struct, frozen=True):
    """Serializable with msgspec.

    Device settings, mappings and the preset library are in `EngineConfig` instead, because the
    runtime stores them.
    """

    preset_name: str
    knobs: Knobs
    mode: Mode
    bpm: float
    is_tempo_explicit: bool
    meter: Meter
    transport_state: TransportState
    song_clock: Tempo  # anchored at the last bar line, or at the last pulse of an external clock
    transposition: int
    locked_key: Key | None
    chords: ChordState
    frozen_loop: FrozenLoop | None
    trading_turns: TradingTurns | None
    follow: bool | None = None
    is_meter_explicit: bool = False
    sections: SectionSlots = SectionSlots()
    is_following: bool = False  # the performer's tempo had been found
