"""The owner of the performer's held keys, recent notes, velocity and register."""

from collections import deque
from statistics import median

from livecomp.theory.pitch import Note
from livecomp.timing.ticks import TICKS_PER_QUARTER

MAX_RELEASED_NOTES = 384
REFERENCE_VELOCITY = 80
VELOCITY_AVERAGING_NOTES = 8  # time constant of the exponential moving average
VELOCITY_SCALE_EXPONENT = 0.7  # below 1, so the melody's dynamics vary less than the performer's
REGISTER_CHORD_COUNT = 8


class InputState:
    """Tracks every input key, on both sides of the keyboard split."""

    def __init__(self) -> None:
        self.lift_s: float | None = None  # since when no chord note has been held or sustained
        self._held_notes: dict[tuple[int, int], Note] = {}  # by (channel, pitch)
        self._released_notes: deque[Note] = deque(maxlen=MAX_RELEASED_NOTES)
        self._mean_velocity = float(REFERENCE_VELOCITY)
        # The (tick, highest pitch) of each recent chord.
        self._chord_tops: deque[tuple[int, int]] = deque(maxlen=REGISTER_CHORD_COUNT)

    @property
    def held_pitches(self) -> tuple[int, ...]:
        return tuple(sorted({pitch for _, pitch in self._held_notes}))

    @property
    def velocity_scale(self) -> float:
        """The factor that matches the melody's velocity to the performer's."""
        return float((self._mean_velocity / REFERENCE_VELOCITY) ** VELOCITY_SCALE_EXPONENT)

    @property
    def min_melody_pitch(self) -> int:
        """The first pitch above the median top note of the recent chords; 0 if there are none."""
        if not self._chord_tops:
            return 0
        return int(median(pitch for _, pitch in self._chord_tops)) + 1

    @property
    def min_clear_pitch(self) -> int:
        """Like `min_melody_pitch`, but also above the latest chord."""
        return max(self.min_melody_pitch, self._chord_tops[-1][1] + 1) if self._chord_tops else 0

    def get_channel_pitches(self, channel: int) -> list[int]:
        """Return the pitches held on `channel`, in the order in which they were pressed."""
        return [pitch for note_channel, pitch in self._held_notes if note_channel == channel]

    def get_recent_notes(self, tick: int) -> list[Note]:
        """Return the released notes, followed by the held notes cut off at `tick`."""
        held_notes = (_end_note_at(note, tick) for note in self._held_notes.values())
        return [*self._released_notes, *held_notes]

    def find_lowest_held_note(self, min_start_tick: int) -> Note | None:
        notes = (note for note in self._held_notes.values() if note.start >= min_start_tick)
        return min(notes, key=lambda note: note.pitch, default=None)

    def press_key(self, tick: int, channel: int, pitch: int, velocity: int, is_solo: bool) -> None:
        """Register a note-on. Solo notes do not count toward the register of the chords."""
        self.release_key(tick, channel, pitch)
        self._held_notes[channel, pitch] = Note(tick, 0, pitch, velocity)
        self._mean_velocity += (velocity - self._mean_velocity) / VELOCITY_AVERAGING_NOTES
        if not is_solo:
            self._add_chord_note(tick, pitch)

    def _add_chord_note(self, tick: int, pitch: int) -> None:
        if self._chord_tops:
            chord_tick, top_pitch = self._chord_tops[-1]
            if abs(tick - chord_tick) < TICKS_PER_QUARTER:
                self._chord_tops[-1] = (chord_tick, max(pitch, top_pitch))
                return
        self._chord_tops.append((tick, pitch))

    def release_key(self, tick: int, channel: int, pitch: int) -> None:
        if note := self._held_notes.pop((channel, pitch), None):
            self._released_notes.append(_end_note_at(note, tick))

    def update_lift(self, now_s: float, is_sounding: bool) -> bool:
        """Record whether any chord note sounds. Return True if the last one has just ended."""
        if is_sounding:
            self.lift_s = None
        elif self.lift_s is None:
            self.lift_s = now_s
            return True
        return False

    def restart_history(self, tick: int) -> None:
        """Discard the released notes, and move the start of the held notes to `tick`."""
        self._released_notes.clear()
        self._held_notes = {
            key: note._replace(start=tick) for key, note in self._held_notes.items()
        }


def _end_note_at(note: Note, tick: int) -> Note:
    return note._replace(length=max(1, tick - note.start))
