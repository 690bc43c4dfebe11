"""The keys that are down, and the notes that the sustain pedal keeps sounding."""

from livecomp.midi_protocol import (
    ALL_NOTES_OFF,
    ALL_SOUND_OFF,
    PEDAL_DOWN_THRESHOLD,
    RESET_CONTROLLERS,
    SUSTAIN,
)

_ChannelsByPitch = dict[int, int]  # each value is a set of channels, one bit each


class KeyboardState:
    """Held and sustained pitches on all channels.

    The pedal of any channel sustains the notes of all channels, as an MPE keyboard expects.
    """

    def __init__(self) -> None:
        self._held: _ChannelsByPitch = {}
        self._sustained: _ChannelsByPitch = {}
        self._pedal_channels = 0  # one bit for each channel whose pedal is down

    @property
    def held_pitches(self) -> tuple[int, ...]:
        """The pitches of the keys that are down, in ascending order."""
        return tuple(sorted(self._held))

    @property
    def sounding_pitches(self) -> tuple[int, ...]:
        """The held and the sustained pitches, in ascending order."""
        return tuple(sorted(self._held.keys() | self._sustained.keys()))

    @property
    def is_pedal_down(self) -> bool:
        return bool(self._pedal_channels)

    def is_sounding(self, pitch: int) -> bool:
        return pitch in self._held or pitch in self._sustained

    def note_on(self, channel: int, pitch: int, velocity: int) -> None:
        """Handle a note-on. A `velocity` of 0 is a note-off."""
        if velocity:
            self._held[pitch] = self._held.get(pitch, 0) | 1 << channel
        else:
            self.note_off(channel, pitch)

    def note_off(self, channel: int, pitch: int) -> None:
        if _remove_note(self._held, channel, pitch) and self._pedal_channels:
            self._sustained[pitch] = self._sustained.get(pitch, 0) | 1 << channel

    def control_change(self, channel: int, number: int, value: int) -> None:
        """Handle the sustain pedal and the channel mode messages; ignore other controllers."""
        if number == SUSTAIN and value >= PEDAL_DOWN_THRESHOLD:
            self._pedal_channels |= 1 << channel
        elif number in (SUSTAIN, RESET_CONTROLLERS):
            self._pedal_channels &= ~(1 << channel)
            if not self._pedal_channels:
                self._sustained.clear()
        elif number == ALL_SOUND_OFF:
            for notes in (self._held, self._sustained):
                for pitch in tuple(notes):
                    _remove_note(notes, channel, pitch)
        elif number >= ALL_NOTES_OFF:  # the mode messages above it imply All Notes Off
            for pitch in tuple(self._held):
                self.note_off(channel, pitch)

    def release_all(self) -> None:
        """Release every key and every pedal."""
        self._held.clear()
        self._sustained.clear()
        self._pedal_channels = 0


def _remove_note(notes: _ChannelsByPitch, channel: int, pitch: int) -> bool:
    """Remove `pitch` on `channel` from `notes`. Return whether it was present."""
    channels = notes.get(pitch, 0)
    if not channels >> channel & 1:
        return False
    if other_channels := channels & ~(1 << channel):
        notes[pitch] = other_channels
    else:
        del notes[pitch]
    return True
