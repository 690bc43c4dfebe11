"""The synthesizer: MIDI messages at exact frames in, stereo samples out.

It does no I/O and reads no clock.
"""

from collections.abc import Sequence

import numpy as np

from livecomp.audio.drum_kit import COMMON_DRUM_NOTES, GENERAL_MIDI_KIT, DrumSound
from livecomp.audio.drum_samples import get_drum_samples
from livecomp.audio.effects import MAX_DELAY_FRAMES, EarlyReflections, Limiter
from livecomp.audio.timbres import (
    CLICK,
    MAX_BLOCK_FRAMES,
    SAMPLE_RATE,
    TRACK_TIMBRES,
    Samples,
    Timbre,
    get_envelopes,
    get_fade_curve,
)
from livecomp.audio.voices import (
    FAST_FADE_S,
    SUSTAINED_FADE_S,
    DrumVoice,
    NoteOn,
    PitchedVoice,
    Voice,
)
from livecomp.midi_protocol import (
    ALL_NOTES_OFF,
    ALL_SOUND_OFF,
    CHANNEL_MASK,
    CONTROL_CHANGE,
    MAX_DATA_VALUE,
    MESSAGE_TYPE_MASK,
    NOTE_OFF,
    NOTE_ON,
    PEDAL_DOWN_THRESHOLD,
    PITCH_BEND,
    RESET_CONTROLLERS,
    SUSTAIN,
)

MAX_POLYPHONY = 32  # as many stolen voices again may still be fading out
BEND_RANGE_SEMITONES = 2  # General MIDI's default
BEND_CENTER = 0x2000  # of the 14-bit value

CLICK_PITCH, ACCENTED_CLICK_PITCH = 84, 91
MIN_ACCENT_VELOCITY = 100

_PITCHED_TIMBRES = {timbre for timbre in TRACK_TIMBRES.values() if isinstance(timbre, Timbre)}
_MAX_RELEASE_S = max(timbre.release_s for timbre in _PITCHED_TIMBRES)
# Frames from the last note-off until the pitched voices are silent.
TAIL_FRAMES = round(_MAX_RELEASE_S * SAMPLE_RATE) + MAX_DELAY_FRAMES


def precompute_tables() -> None:
    """Fill the caches of the longest tables, which would delay the first real-time block."""
    get_fade_curve(SUSTAINED_FADE_S)
    for timbre in _PITCHED_TIMBRES:
        get_envelopes(timbre)
    for pitch in COMMON_DRUM_NOTES:
        get_drum_samples(GENERAL_MIDI_KIT[pitch])


class Synth:
    """A polyphonic synthesizer. Call `handle_message` in time order, then `render`."""

    def __init__(self) -> None:
        self.frame = 0  # the number of frames rendered so far
        self._voices: list[Voice] = []
        self._bend_ratios: dict[tuple[str, int], float] = {}  # by track and channel
        self._sustained_tracks: set[str] = set()  # those whose sustain pedal is down
        self._last_message_frame = 0
        self._reflections_end_frame = 0
        self._reflections = EarlyReflections()
        self._limiter = Limiter()

    @property
    def voice_count(self) -> int:
        return len(self._voices)

    def handle_message(self, frame: int, track: str, message: Sequence[int]) -> None:
        """Apply a MIDI message at `frame`, or at the earliest possible frame if that has passed."""
        if track not in TRACK_TIMBRES or len(message) != 3:
            return
        frame = self._last_message_frame = max(frame, self.frame, self._last_message_frame)
        message_type, channel = message[0] & MESSAGE_TYPE_MASK, message[0] & CHANNEL_MASK
        number, value = message[1] & MAX_DATA_VALUE, message[2] & MAX_DATA_VALUE
        if message_type == NOTE_ON and value:
            self._start_note(NoteOn(frame, track, channel, number, value))
        elif message_type in (NOTE_ON, NOTE_OFF):
            for voice in self._list_pitched_voices(track):
                if voice.note.pitch == number and voice.note.channel == channel:
                    self._release_key(frame, voice)
        elif message_type == PITCH_BEND:
            semitones = BEND_RANGE_SEMITONES * ((value << 7 | number) / BEND_CENTER - 1)
            self._set_bend(frame, track, channel, 2 ** (semitones / 12))
        elif message_type == CONTROL_CHANGE:
            self._handle_control_change(frame, track, channel, number, value)

    def stop_all_voices(self) -> None:
        """Fade out every voice quickly, release the sustain pedals and center the bends."""
        self._bend_ratios.clear()
        self._sustained_tracks.clear()
        for voice in self._voices:
            voice.start_fade(self.frame, FAST_FADE_S)

    def render(self, frame_count: int) -> Samples:
        """Return the next samples, of shape (`frame_count`, 2) and within -1 to 1."""
        samples = np.zeros((frame_count, 2), np.float32)
        for start in range(0, frame_count, MAX_BLOCK_FRAMES):
            block = samples[start : start + MAX_BLOCK_FRAMES]
            if self._voices or self.frame < self._reflections_end_frame:
                self._render_block(block)
            self.frame += len(block)
            self._voices = [voice for voice in self._voices if voice.end_frame > self.frame]
        return samples

    def _list_pitched_voices(self, track: str) -> list[PitchedVoice]:
        return [
            voice
            for voice in self._voices
            if voice.note.track == track and isinstance(voice, PitchedVoice)
        ]

    def _set_bend(self, frame: int, track: str, channel: int, frequency_ratio: float) -> None:
        self._bend_ratios[track, channel] = frequency_ratio
        for voice in self._list_pitched_voices(track):
            if voice.note.channel == channel:
                voice.set_bend(frame, frequency_ratio)

    def _handle_control_change(
        self, frame: int, track: str, channel: int, controller: int, value: int
    ) -> None:
        if controller == SUSTAIN and value >= PEDAL_DOWN_THRESHOLD:
            self._sustained_tracks.add(track)
        elif controller == SUSTAIN:
            self._release_pedal(frame, track)
        elif controller == RESET_CONTROLLERS:
            self._release_pedal(frame, track)
            for bent_track, bent_channel in self._bend_ratios:
                if bent_track == track:
                    self._set_bend(frame, track, bent_channel, 1.0)
        elif controller == ALL_SOUND_OFF:
            for voice in self._voices:
                if voice.note.track == track:
                    voice.start_fade(frame, FAST_FADE_S)
        elif controller == ALL_NOTES_OFF:
            for voice in self._list_pitched_voices(track):
                if voice.note.channel == channel:
                    self._release_key(frame, voice)

    def _release_pedal(self, frame: int, track: str) -> None:
        self._sustained_tracks.discard(track)
        for voice in self._list_pitched_voices(track):
            if not voice.is_key_down:
                voice.start_fade(frame, voice.timbre.release_s)

    def _start_note(self, note: NoteOn) -> None:
        timbre = TRACK_TIMBRES[note.track]
        if isinstance(timbre, Timbre):
            self._start_pitched_note(note, timbre)
        elif note.pitch in timbre:
            self._start_drum_note(note, timbre[note.pitch])

    def _start_pitched_note(self, note: NoteOn, timbre: Timbre) -> None:
        if timbre is CLICK:
            is_accented = note.velocity >= MIN_ACCENT_VELOCITY
            note = note._replace(pitch=ACCENTED_CLICK_PITCH if is_accented else CLICK_PITCH)
        for voice in self._list_pitched_voices(note.track):
            if voice.note.pitch == note.pitch:
                voice.start_fade(note.frame, FAST_FADE_S)
        self._steal_voice_if_full(note.frame)
        voice = PitchedVoice(note, timbre)
        voice.set_bend(note.frame, self._bend_ratios.get((note.track, note.channel), 1.0))
        self._voices.append(voice)

    def _start_drum_note(self, note: NoteOn, sound: DrumSound) -> None:
        """Start `sound`. Outside a choke group, earlier notes continue, as a cymbal's do."""
        for voice in self._voices if sound.choke_group else ():
            is_same_kit = voice.note.track == note.track
            if (
                isinstance(voice, DrumVoice)
                and is_same_kit
                and voice.sound.choke_group == sound.choke_group
            ):
                voice.start_fade(note.frame, FAST_FADE_S)
        self._steal_voice_if_full(note.frame)
        self._voices.append(DrumVoice(note, sound))

    def _steal_voice_if_full(self, frame: int) -> None:
        """Steal a released voice before a held one, the lead last, and otherwise the oldest."""
        active = [
            voice for voice in self._voices if not voice.is_fading_fast and voice.end_frame > frame
        ]
        if len(active) >= MAX_POLYPHONY:
            stolen = min(
                active,
                key=lambda voice: (voice.is_key_down, voice.is_lead, voice.note.frame),
            )
            stolen.start_fade(frame, FAST_FADE_S)
        if len(self._voices) >= 2 * MAX_POLYPHONY:
            # In a burst of note-ons, drop the newest fading voice: it has hardly begun to sound.
            newest = next(voice for voice in reversed(self._voices) if voice not in active)
            self._voices.remove(newest)

    def _release_key(self, frame: int, voice: PitchedVoice) -> None:
        if voice.is_key_down:
            is_sustained = voice.note.track in self._sustained_tracks
            voice.start_fade(frame, SUSTAINED_FADE_S if is_sustained else voice.timbre.release_s)

    def _render_block(self, block: Samples) -> None:
        frame_count = len(block)
        signal = np.zeros(frame_count, np.float32)
        dry_signal = np.zeros(frame_count, np.float32)  # echoes would blur the rhythm
        for voice in self._voices:
            voice.mix_into(signal if voice.has_reflections else dry_signal, self.frame)
        if self._voices:
            self._reflections_end_frame = self.frame + frame_count + MAX_DELAY_FRAMES
        self._reflections.mix_into(block, signal, dry_signal)
        self._limiter.process_block(block)
