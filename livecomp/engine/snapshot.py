"""The engine's state at one moment, for display. Ticks are song ticks: bar 1 starts at 0."""

import re
from typing import Literal, NamedTuple

from msgspec import Struct

from livecomp.config.device_settings import DeviceSettings
from livecomp.config.knobs import Knobs
from livecomp.config.midi_mapping import MidiMapping
from livecomp.config.preset import Mode
from livecomp.engine.commands.base import MappingTarget
from livecomp.harmony.result import HarmonizedNote
from livecomp.melody.request import Phrase
from livecomp.theory.chart.model import Section
from livecomp.theory.chord import Chord, format_chord
from livecomp.theory.key import C_MAJOR, Key
from livecomp.theory.pitch import parse_pitch_class
from livecomp.timing.meter import COMMON_TIME, Meter

# "ready" waits for a chord or the play command, "waiting" for an external clock, and "counting"
# is the count-in.
PlaybackStatus = Literal["ready", "waiting", "counting", "playing"]
# On the internal clock, whether the performer is followed. "waiting" is a fermata.
FollowStatus = Literal["listening", "following", "unsure", "waiting", "locked", "external"]
# "hands" means recognized from the performer's input.
ChordSource = Literal["hands", "latch", "chart", "loop"]
# "played" and "planned" notes are generated; "performer" notes are MIDI input.
NoteCategory = Literal["played", "planned", "performer"]

SlotStatus = Literal["empty", "stored", "active", "next"]  # "next" begins at the next bar line
SECTION_NAMES = "ABCD"  # of the slots


class RollNote(NamedTuple):
    """A note of the piano roll. `start` and `length` are in ticks."""

    start: int
    length: int
    pitch: int
    category: NoteCategory
    is_chord_tone: bool


class TimelineChord(NamedTuple):
    """A past, current or predicted chord. `confidence` is 1 unless it is predicted."""

    start: int
    length: int
    chord: Chord | None
    confidence: float


class ChartOutline(NamedTuple):
    """What a chart has besides the text of its bars."""

    title: str = ""
    key_name: str = ""
    sections: tuple[Section, ...] = ()
    spellings: tuple[tuple[Chord, str], ...] = ()  # the chart's first symbol for each chord

    @property
    def labels(self) -> list[str]:
        return [section.label for section in self.sections if section.label]


class Snapshot(Struct, frozen=True):
    """An immutable copy of everything that the user interface shows about the engine."""

    playback_status: PlaybackStatus = "ready"
    tick: int = 0  # negative in a count-in
    bpm: float = 100.0
    meter: Meter = COMMON_TIME
    follow_status: FollowStatus = "locked"
    mode: Mode = "melody"
    preset_name: str = ""
    pending_preset_name: str | None = None  # becomes active at the next bar line
    knobs: Knobs = Knobs()
    device_settings: DeviceSettings = DeviceSettings()

    chord: Chord | None = None
    is_no_chord: bool = False  # the input is not a chord, so `chord` is the previous one
    key: Key = C_MAJOR
    is_key_locked: bool = False
    transposition: int = 0  # in semitones
    chord_source: ChordSource = "hands"
    chart_text: str = ""  # the chart or the chord loop, on one line
    chart_outline: ChartOutline = ChartOutline()
    chart_bar_index: int | None = None  # the bar of `chart_text` that is playing
    section_label: str = ""
    chorus_number: int = 0  # from 1; 0 while not playing
    timeline_chords: tuple[TimelineChord, ...] = ()  # within eight bars of `tick`
    held_pitches: tuple[int, ...] = ()
    is_pedal_down: bool = False

    roll_notes: tuple[RollNote, ...] = ()  # within eight bars of `tick`
    current_phrase: Phrase | None = None  # the generator's latest result for the current window
    phrase_start_tick: int = 0
    next_phrase: Phrase | None = None  # its latest result for the next window
    section_slots: tuple[SlotStatus, ...] = ()
    frozen_bar_count: int = 0  # 0 if no phrase is looped
    redo_start_tick: int = 0  # the range that is frozen, or that freezing now would loop
    redo_bar_count: int = 0
    history_depth: int = 0  # how many phrases back the looped phrase was played
    audition_index: int | None = None  # into `auditioned_phrase.candidates`
    auditioned_phrase: Phrase | None = None
    trading_turn_bars: int = 0  # 0 if trading is off
    is_performer_turn: bool = False
    is_ending: bool = False
    harmonized_note: HarmonizedNote | None = None  # the latest chord in bass mode

    learn_target: MappingTarget | None = None  # set while MIDI learn waits for a control
    is_awaiting_split: bool = False
    mappings: tuple[MidiMapping, ...] = ()
    input_message_count: int = 0  # cumulative counts, for the activity indicators
    output_message_count: int = 0
    clock_pulse_count: int = 0

    def format_key(self) -> str:
        """Return the name of `key`, with the chart's spelling of its tonic if there is one."""
        outline, (tonic_name, mode_name) = self.chart_outline, str(self.key).split()
        symbols = (outline.key_name, *(symbol for _, symbol in outline.spellings))
        matches = (re.match("[A-G][b#]?", symbol) for symbol in symbols)
        names = (
            each[0] for each in matches if each and parse_pitch_class(each[0]) == self.key.tonic
        )
        return f"{next(names, tonic_name)} {mode_name}"

    def format_chord(self, chord: Chord | None) -> str:
        """Return the symbol of `chord` as the chart spells it, or else as `key` does."""
        symbols = (symbol for each, symbol in self.chart_outline.spellings if each == chord)
        return next(symbols, None) or format_chord(chord, self.key)
