"""The sounding notes of the synthesizer. No voice's samples depend on block boundaries."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from livecomp.audio.drum_kit import DrumSound
from livecomp.audio.drum_samples import get_drum_samples
from livecomp.audio.timbres import (
    CLICK,
    ENVELOPE_LENGTH_S,
    LEAD,
    SAMPLE_RATE,
    Samples,
    Timbre,
    get_envelopes,
    get_fade_curve,
    get_wavetable,
)
from livecomp.midi_protocol import MAX_DATA_VALUE

FAST_FADE_S = 0.015  # for a voice that is stolen, retriggered or silenced
SUSTAINED_FADE_S = 8.0  # a note held by the sustain pedal decays, as on a piano

MIN_VELOCITY_GAIN, VELOCITY_GAIN_RANGE, VELOCITY_EXPONENT = 0.08, 0.92, 1.5
# High notes sound louder, so the gain halves every KEY_SCALING_SEMITONES above the center pitch.
KEY_SCALING_CENTER_PITCH, KEY_SCALING_SEMITONES, MAX_KEY_SCALING_GAIN = 64, 48, 1.3

_ENVELOPE_FRAMES = round(ENVELOPE_LENGTH_S * SAMPLE_RATE)


class NoteOn(NamedTuple):
    """The message that starts a voice at `frame`."""

    frame: int
    track: str
    channel: int
    pitch: int
    velocity: int


class _BendSegment(NamedTuple):
    """From `frame` on, the wavetable is read from `phase` at `rate` samples per frame."""

    frame: int
    phase: float
    rate: float


class Voice(ABC):
    """One sounding note, with its gain and fades."""

    has_reflections = False
    is_lead = False

    def __init__(self, note: NoteOn) -> None:
        self.note = note
        self.end_frame: float = np.inf
        self.is_key_down = False
        self.is_fading_fast = False
        velocity_curve: float = (note.velocity / MAX_DATA_VALUE) ** VELOCITY_EXPONENT
        self._gain = MIN_VELOCITY_GAIN + VELOCITY_GAIN_RANGE * velocity_curve
        self._fades: list[tuple[int, Samples]] = []  # (start frame, gain curve)

    def start_fade(self, frame: int, duration_s: float) -> None:
        """Fade out from `frame`. Fades multiply, so overlapping ones cause no step in level."""
        curve = get_fade_curve(duration_s)
        self.is_key_down = False
        self.is_fading_fast |= duration_s == FAST_FADE_S
        if frame + len(curve) < self.end_frame:
            self._fades.append((frame, curve))
            self.end_frame = frame + len(curve)

    def mix_into(self, mix: Samples, mix_start_frame: int) -> None:
        """Add this voice to `mix`, a mono block that begins at `mix_start_frame`."""
        start = max(mix_start_frame, self.note.frame)
        stop = int(min(mix_start_frame + len(mix), self.end_frame))
        if stop <= start:
            return
        samples = self._render_samples(start, stop)
        for fade_start, curve in self._fades:
            if fade_start < stop:
                gains = curve[max(start - fade_start, 0) : stop - fade_start]
                samples[max(fade_start - start, 0) :] *= gains
        samples *= self._gain
        mix[start - mix_start_frame : stop - mix_start_frame] += samples

    @abstractmethod
    def _render_samples(self, start: int, stop: int) -> Samples:
        """Return a new array of the frames from `start` to `stop`, before gain and fades."""


class DrumVoice(Voice):
    """Plays the samples of `sound` once, whatever the length of the note."""

    def __init__(self, note: NoteOn, sound: DrumSound) -> None:
        super().__init__(note)
        self.sound = sound
        self._samples = get_drum_samples(sound)
        self.end_frame = note.frame + len(self._samples)

    def _render_samples(self, start: int, stop: int) -> Samples:
        return self._samples[start - self.note.frame : stop - self.note.frame].copy()


class PitchedVoice(Voice):
    """Loops the wavetable of `timbre` under its envelopes."""

    def __init__(self, note: NoteOn, timbre: Timbre) -> None:
        super().__init__(note)
        self.timbre = timbre
        self.has_reflections = timbre.has_reflections
        self.is_lead = timbre is LEAD
        self.is_key_down = True
        key_gain: float = 2 ** ((KEY_SCALING_CENTER_PITCH - note.pitch) / KEY_SCALING_SEMITONES)
        self._gain *= timbre.gain * min(key_gain, MAX_KEY_SCALING_GAIN)
        self._brightness = (note.velocity / MAX_DATA_VALUE) ** timbre.brightness_exponent
        self._wavetable = get_wavetable(timbre, note.pitch)
        self._envelopes = get_envelopes(timbre)
        self._bend_segments = [_BendSegment(note.frame, 0.0, 1.0)]
        if timbre is CLICK:
            self.start_fade(note.frame, timbre.release_s)

    def set_bend(self, frame: int, frequency_ratio: float) -> None:
        """Multiply the note's frequency by `frequency_ratio` from `frame`, with no phase step."""
        last = self._bend_segments[-1]
        if frequency_ratio != last.rate:
            phase = last.phase + (frame - last.frame) * last.rate
            self._bend_segments.append(_BendSegment(frame, phase, frequency_ratio))

    def _render_samples(self, start: int, stop: int) -> Samples:
        transient, mellow = self._read_wavetable(start, stop)
        envelope_start = min(start - self.note.frame, _ENVELOPE_FRAMES)
        envelope_slice = slice(envelope_start, envelope_start + stop - start)
        transient_envelope, amplitude_envelope = self._envelopes
        samples = transient * transient_envelope[envelope_slice]
        if self._brightness != 1:
            samples *= self._brightness
        samples += mellow * amplitude_envelope[envelope_slice]
        return samples

    def _read_wavetable(self, start: int, stop: int) -> tuple[Samples, Samples]:
        """Return the transient and the mellow waveform: slices, or interpolated during a bend."""
        period_frames, transient, mellow = self._wavetable
        segments = self._bend_segments
        if len(segments) == 1 and segments[0].rate == 1 and segments[0].phase.is_integer():
            phase = (int(segments[0].phase) + start - segments[0].frame) % period_frames
            wave_slice = slice(phase, phase + stop - start)
            return transient[wave_slice], mellow[wave_slice]

        frames = np.arange(start, stop)
        segment_frames, phases, rates = np.array(segments).T
        rows = np.searchsorted(segment_frames, frames, side="right") - 1
        positions = phases[rows] + (frames - segment_frames[rows]) * rates[rows]
        del segments[: rows[-1]]
        whole_positions = positions.astype(np.int64)
        fractions = (positions - whole_positions).astype(np.float32)
        indices = whole_positions % period_frames

        def interpolate_table(table: Samples) -> Samples:
            before = table[indices]
            return before + (table[indices + 1] - before) * fractions

        return interpolate_table(transient), interpolate_table(mellow)
