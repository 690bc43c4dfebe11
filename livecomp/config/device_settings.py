"""The `[rig]` table of `settings.toml`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from livecomp.config.field_types import ChannelNumber, DataByte
from livecomp.midi_protocol import CHANNEL_COUNT, DRUM_CHANNEL

MAX_OFFSET_MS = 250
MAX_LEVEL_PERCENT = 150
_Level = Annotated[int, Meta(ge=10, le=MAX_LEVEL_PERCENT)]  # scales velocities, in percent
_BASS_PART_INDEX = 2
_THRU_PART_INDEX = 3  # after the three channels that the voices may use


class DeviceSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Ports, channels and keyboard options. They are independent of the preset, and persisted.

    The field names are also the names of `livecomp play` options and of MIDI mapping actions.
    """

    in_port: str | None = None
    out_port: str | None = None
    clock_port: str | None = None  # the source of MIDI clock; None means the input ports
    clock: Literal["internal", "external"] = "internal"
    send_clock: bool = False
    in_channel: ChannelNumber | None = None  # None receives all channels
    out_channel: ChannelNumber = 1
    backing_channel: ChannelNumber | None = None  # None derives it: see `chord_channel`
    # Added to the time of all output, so a negative offset sends notes early.
    offset_ms: Annotated[float, Meta(ge=-MAX_OFFSET_MS, le=MAX_OFFSET_MS)] = 0.0
    split: DataByte | None = None  # this pitch and those above are solo notes, not chord tones
    pedal_inverted: bool = False  # the sustain pedal has reversed polarity
    thru: bool = False  # forward the input to the output
    thru_channel: ChannelNumber | None = None  # None derives it: see `keys_channel`
    program_change: bool = True  # Program Change selects a preset
    click: bool = False  # play the metronome
    count_in: bool = False
    backing: bool = False  # send the chords of a chart, or latched chords, to the output
    rest_on_lift: bool = False  # pause the melody while no key is held
    make_room: bool = False  # pause the melody while the performer plays solo notes
    theme: Literal["dark", "light", "terminal"] = "dark"
    band: bool | None = None  # None plays only in the demonstration, and only on the built-in synth
    mute_drums: bool = False
    mute_bass: bool = False
    mute_comping: bool = False
    drums_level: _Level = 100
    bass_level: _Level = 100
    comping_level: _Level = 100
    drums_channel: ChannelNumber = DRUM_CHANNEL + 1
    bass_channel: ChannelNumber | None = None  # None derives it: see `band_bass_channel`

    @property
    def chord_channel(self) -> int:
        """`backing_channel` if set, or else the next non-drum channel after `out_channel`."""
        return self.backing_channel or self.get_part_channel(1)

    @property
    def band_bass_channel(self) -> int:
        """`bass_channel` if set, or else a channel after `out_channel` that no other part uses."""
        channel = self.get_part_channel(_BASS_PART_INDEX)
        if channel in (self.backing_channel, self.thru_channel):
            channel = self.get_part_channel(_THRU_PART_INDEX + 2)
        return self.bass_channel or channel

    @property
    def keys_channel(self) -> int:
        """`thru_channel` if set, or else a channel that no generated part uses."""
        channel = self.get_part_channel(_THRU_PART_INDEX)
        if channel == self.backing_channel:
            channel = self.get_part_channel(_THRU_PART_INDEX + 1)
        return self.thru_channel or channel

    def get_part_channel(self, part_index: int) -> int:
        """Return the channel, from 1, that is `part_index` non-drum channels past `out_channel`."""
        channel = self.out_channel
        for _ in range(part_index):
            channel = channel % CHANNEL_COUNT + 1
            if channel == DRUM_CHANNEL + 1:
                channel += 1
        return channel
