"""Groups of simultaneous or rolled note-ons, and the timeout after which a group is complete.

A long timeout adds latency to every chord, and a short one classifies incomplete chords. The
timeout therefore adapts to the input: a few milliseconds for a sequencer, and up to about
`MAX_ONSET_GAP_S` for a performer who rolls chords.
"""

MAX_ONSET_GAP_S = 0.055  # between consecutive note-ons of one group
MAX_GROUP_DURATION_S = 0.4
MAX_GROUP_SIZE = 16
MIN_TIMEOUT_S = 0.0015  # a MIDI cable carries about one note per millisecond
MAX_TIMEOUT_S = MAX_ONSET_GAP_S - 0.005
FULL_CHORD_TIMEOUT_S = 0.008  # the limit once a group has as many notes as usual
_TIMEOUT_PER_GAP = 1.4
_NOTE_COUNT_TOLERANCE = 0.3
_GAP_UPDATE_RATE = 0.25
_NOTE_COUNT_UPDATE_RATE = 0.4


class OnsetGroup:
    """Note-ons that are close enough in time to count as one chord, or a single note-on."""

    __slots__ = (
        "beat",
        "highest_pitch",
        "last_onset_s",
        "lowest_pitch",
        "mask",
        "max_gap_s",
        "pitches",
        "start_s",
        "velocity",
    )

    def __init__(self, now_s: float, beat: float, pitch: int, velocity: int) -> None:
        self.start_s = self.last_onset_s = now_s
        self.beat = beat  # of the first note-on
        self.pitches = [pitch]  # in order of arrival
        self.lowest_pitch = self.highest_pitch = pitch
        self.mask = 1 << pitch % 12
        self.velocity = velocity  # of the lowest note
        self.max_gap_s = 0.0  # between consecutive note-ons

    def accepts_onset(self, now_s: float) -> bool:
        """Return whether a note-on at `now_s` belongs to this group."""
        return (
            now_s - self.last_onset_s <= MAX_ONSET_GAP_S
            and now_s - self.start_s <= MAX_GROUP_DURATION_S
            and len(self.pitches) < MAX_GROUP_SIZE
        )

    def add_onset(self, now_s: float, pitch: int, velocity: int) -> None:
        self.max_gap_s = max(self.max_gap_s, now_s - self.last_onset_s)
        self.last_onset_s = now_s
        if pitch not in self.pitches:  # a layered keyboard sends each note on two channels
            self.pitches.append(pitch)
        self.mask |= 1 << pitch % 12
        self.highest_pitch = max(self.highest_pitch, pitch)
        if pitch < self.lowest_pitch:
            self.lowest_pitch, self.velocity = pitch, velocity


class OnsetTimeoutEstimator:
    """Derives the grouping timeout from moving averages of the onset gap and the chord size."""

    def __init__(self) -> None:
        self.mean_gap_s = 0.006
        self._mean_note_count = 3.0

    def add_group(self, group: OnsetGroup) -> None:
        """Update the averages with a complete `group`."""
        note_count = len(group.pitches)
        if note_count > 1:
            self.mean_gap_s += _GAP_UPDATE_RATE * (group.max_gap_s - self.mean_gap_s)
        if note_count > 2:
            self._mean_note_count += _NOTE_COUNT_UPDATE_RATE * (note_count - self._mean_note_count)

    def get_timeout_s(self, group: OnsetGroup) -> float:
        """Return the delay from the latest note-on of `group` to its classification."""
        timeout_s = MIN_TIMEOUT_S + _TIMEOUT_PER_GAP * max(self.mean_gap_s, group.max_gap_s)
        is_full_chord = (
            group.mask.bit_count() > 2
            and len(group.pitches) > self._mean_note_count - _NOTE_COUNT_TOLERANCE
        )
        return min(timeout_s, FULL_CHORD_TIMEOUT_S if is_full_chord else MAX_TIMEOUT_S)
