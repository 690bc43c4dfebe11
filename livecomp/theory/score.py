"""The contents of a MIDI file: parts, tempos, meters and markers, with times in ticks."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeVar

from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.tempo import DEFAULT_BPM

MIN_PIANO_PITCH, MAX_PIANO_PITCH = 21, 108
MIN_TREBLE_PITCH = 36
# General MIDI violin, viola, trumpets, three saxophones, oboe, English horn, clarinet and pipes.
TREBLE_PROGRAMS = frozenset((40, 41, 56, 59, 64, 65, 66, 68, 69, *range(71, 80)))

_Value = TypeVar("_Value", bound=Hashable)


class Part(NamedTuple):
    """One instrument. A note ends at its note-off; the sustain pedal is in `controls`."""

    name: str
    channel: int  # 0 to 15
    notes: tuple[Note, ...]  # sorted by start
    controls: tuple[tuple[int, int, int], ...] = ()  # (tick, controller, value), sorted by tick
    program: int | None = None
    is_drums: bool = False
    # Pitch bend and pressure as (tick, message), sorted by tick. `channel` overrides a message's.
    expression: tuple[tuple[int, tuple[int, ...]], ...] = ()
    written_notes: tuple[Note, ...] = ()  # `notes` without swing and articulation, if known
    swing_ticks: int = 0  # how much later than written an off-beat eighth is played


class Score(NamedTuple):
    """A piece of music. `tempos` (in BPM), `meters` and `markers` are (tick, value) pairs.

    In a score read from a file, `tempos` and `meters` start at tick 0 and every part has notes.
    """

    parts: tuple[Part, ...]
    tempos: tuple[tuple[int, float], ...] = ((0, DEFAULT_BPM),)
    meters: tuple[tuple[int, Meter], ...] = ((0, COMMON_TIME),)
    markers: tuple[tuple[int, str], ...] = ()
    warnings: tuple[str, ...] = ()  # messages for the user about invalid events in the file
    title: str = ""
    key: Key | None = None  # if stated; otherwise the chord markers decide the key signature
    sections: tuple[tuple[int, str], ...] = ()  # (tick, label)

    @property
    def end(self) -> int:
        """The tick at which the last note ends."""
        return max((note.end for part in self.parts for note in part.notes), default=0)

    @property
    def pitched_parts(self) -> tuple[Part, ...]:
        """The parts that have notes and are not drums, without their key switches."""
        return tuple(
            _remove_key_switches(part) for part in self.parts if part.notes and not part.is_drums
        )

    @property
    def no_pitched_parts_message(self) -> str:
        """The error message to show when `pitched_parts` is empty."""
        if not any(part.notes for part in self.parts):
            return "The file has no notes. Export it again with its tracks unmuted."
        return (
            "The file has only drums: every part is on channel 10, or has a drum bank or name. "
            "If a track is not drums, put Keys in its name."
        )

    @property
    def bpm(self) -> float:
        """The tempo that is active for the most ticks."""
        return _find_longest_active_value(self.tempos, self.end)

    @property
    def meter(self) -> Meter:
        """The meter that is active for the most ticks."""
        return _find_longest_active_value(self.meters, self.end)


def _remove_key_switches(part: Part) -> Part:
    """Remove the notes outside the instrument's range, which select a sampler's articulations."""
    min_pitch = MIN_TREBLE_PITCH if part.program in TREBLE_PROGRAMS else MIN_PIANO_PITCH
    notes = tuple(note for note in part.notes if min_pitch <= note.pitch <= MAX_PIANO_PITCH)
    # With most notes out of range, the part is written in another octave or for another sound.
    return part._replace(notes=notes) if 2 * len(notes) >= len(part.notes) else part


def _find_longest_active_value(changes: Sequence[tuple[int, _Value]], end_tick: int) -> _Value:
    """Return the value in `changes` with the greatest total duration before `end_tick`."""
    durations: Counter[_Value] = Counter()
    next_ticks = [tick for tick, _ in changes[1:]] + [end_tick]
    for (tick, value), next_tick in zip(changes, next_ticks, strict=True):
        durations[value] += max(min(next_tick, end_tick) - tick, 0)
    return durations.most_common(1)[0][0]
