"""The requests that the phrase generator receives and the results that it returns.

Ticks count from the start of the window, so history has negative ticks. The real-time process
imports this module, so it must not import numpy.
"""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from livecomp.config.knobs import Knobs
from livecomp.config.melody import MAX_MELODY_PITCH
from livecomp.theory.chord import AnalyzedChordSpan, Chord
from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter

Cadence = Literal["open", "closed"]  # the ending of a question; of an answer

MAX_CANDIDATES = 8

_BASE_REPEATED_FRACTION = 0.8
_REPEATED_FRACTION_KNOB_RANGE = 0.2


class ChordWindow(NamedTuple):
    """A few bars of known or predicted chords. `harmony` covers them without a gap."""

    meter: Meter
    bar_count: int
    harmony: tuple[AnalyzedChordSpan, ...]
    next_chord: Chord | None = None

    @property
    def length_ticks(self) -> int:
        return self.bar_count * self.meter.bar_ticks


class PhraseRequest(Struct, frozen=True):
    """A request to generate a melody over `window`.

    A request with the same `phrase_id` as an earlier one continues that phrase's evolution. A new
    `phrase_id` gets a new target, and resumes the population last evolved over the same chords.
    """

    phrase_id: int
    window: ChordWindow
    start_bar: int = 0  # of the window in the performance; sets its position in the 8-bar period
    knobs: Knobs = Knobs()
    bpm: float = 120.0
    history: tuple[Note, ...] = ()  # the melody of up to 16 preceding bars
    history_harmony: tuple[AnalyzedChordSpan, ...] = ()
    existing_notes: tuple[Note, ...] = ()  # the current phrase, preserved outside `editable_range`
    editable_range: tuple[int, int] | None = None  # (start, end) ticks; None is the whole window
    keep_rhythm: bool = False  # change only the pitches of `existing_notes`
    motif: tuple[Note, ...] = ()  # notes to answer or vary, starting at tick 0
    motif_similarity: float = 0.0  # 0.5 answers `motif`; 0.9 varies it slightly
    force_new: bool = False  # discard the window's population and differ from `existing_notes`
    min_pitch: int = 0  # keeps the melody above the performer's notes; see `effective_min_pitch`
    is_opening: bool = False  # the first phrase: start on the first beat
    is_closing: bool = False  # the last phrase: end with a long note on the last chord
    max_pitch: int = MAX_MELODY_PITCH
    register: float | None = None  # a mean pitch that replaces that of the target
    cadence: Cadence | None = None
    is_recall: bool = False  # `existing_notes` are an earlier tune, to be varied
    fills_window: bool = False  # leave no bar silent, as in a turn of trading

    @property
    def effective_editable_range(self) -> tuple[int, int]:
        return self.editable_range or (0, self.window.length_ticks)

    @property
    def effective_min_pitch(self) -> int:
        """`min_pitch`, lowered if necessary so that the range has every pitch class."""
        return min(self.min_pitch, self.effective_max_pitch - 11)

    @property
    def effective_max_pitch(self) -> int:
        return min(self.max_pitch, MAX_MELODY_PITCH)

    @property
    def is_infill(self) -> bool:
        """Whether the editable range must fit among existing notes, not just continue from them."""
        start_tick, end_tick = self.effective_editable_range
        ends_before_window = end_tick < self.window.length_ticks
        starts_in_second_half = 2 * start_tick >= end_tick
        is_enclosed = ends_before_window or starts_in_second_half or self.is_recall
        return bool(self.existing_notes) and is_enclosed

    @property
    def max_repeated_fraction(self) -> float:
        """The fraction of its notes that the phrase may have in common with an earlier phrase."""
        if self.is_recall:
            return 1.0
        return _BASE_REPEATED_FRACTION + _REPEATED_FRACTION_KNOB_RANGE * self.knobs.repetition


class Candidate(NamedTuple):
    """One of the fittest melodies of a population."""

    notes: tuple[Note, ...]
    fitness: float


class Phrase(Struct, frozen=True):
    """The best melody so far for a request, without swing, and its population's statistics."""

    phrase_id: int
    window: ChordWindow
    notes: tuple[Note, ...]
    generation: int = 0
    fitness: float = 0.0  # of `notes`, 0 to 1
    mean_fitness: float = 0.0
    diversity: float = 0.0  # 0 to 1
    candidates: tuple[Candidate, ...] = ()  # mutually distinct melodies, fittest first
    reasons: tuple[str, ...] = ()  # the cost terms by which `notes` most leads the other candidates


class Rating(Struct, frozen=True):
    """A user's score from 1 to 10, with the melody and chords that it was given for."""

    window: ChordWindow
    notes: tuple[Note, ...]
    score: Annotated[float, Meta(ge=1, le=10)]
