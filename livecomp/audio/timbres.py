"""Timbre definitions, and the wavetables and envelopes computed from them.

A timbre is a bright waveform that cross-fades into a mellow one. It is stored as two looped
wavetables, each with its own envelope: the mellow waveform, and the transient, which is their
difference. All tables are cached, so rendering a note is only slicing and multiplying.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from livecomp.audio.drum_kit import GENERAL_MIDI_KIT, DrumKit

SAMPLE_RATE = 48_000
MAX_BLOCK_FRAMES = 4096  # the longest slice that is read from a table
MAX_PARTIAL_HZ = 12_000  # higher partials are omitted, to prevent aliasing
ENVELOPE_LENGTH_S = 3.0  # envelopes are constant after this time
VIBRATO_HZ = 5.2
PLAIN_LOOP_HZ = 20  # a wavetable without vibrato can be shorter, and so quicker to compute
CYCLE_TABLE_SIZE = 1024  # samples in the table of one waveform cycle; a power of two
MAX_DECAY_EXPONENT = 20  # avoids denormal floats, which are slow

Samples = NDArray[np.float32]


class Timbre(NamedTuple):
    """The spectrum and the amplitude envelope of an instrument."""

    gain: float
    bright_harmonics: tuple[float, ...]  # amplitudes at the onset, from the fundamental up
    mellow_harmonics: tuple[float, ...]  # amplitudes after the cross-fade
    attack_s: float
    crossfade_s: float  # time constant of the cross-fade from bright to mellow
    decay_s: float  # time constant of the decay to `sustain_level`
    sustain_level: float  # fraction of the peak amplitude
    release_s: float
    vibrato_cents: float = 0.0
    brightness_exponent: float = 0.0  # the transient is scaled by (velocity / 127) to this power
    has_reflections: bool = True


LEAD = Timbre(
    gain=0.34,
    bright_harmonics=(1.0, 0.55, 0.42, 0.22, 0.16, 0.08, 0.05, 0.025, 0.012),
    mellow_harmonics=(1.0, 0.34, 0.22, 0.08, 0.04, 0.012),
    attack_s=0.008,
    crossfade_s=0.28,
    decay_s=0.35,
    sustain_level=0.66,
    release_s=0.09,
    vibrato_cents=9,
)
# An electric piano. The high partials are those of the tine, and grow with the velocity.
KEYBOARD = Timbre(
    gain=0.12,
    bright_harmonics=(1.0, 0.85, 0.5, 0.36, 0.16, 0.1, 0.2, 0.05, 0.03, 0.07, 0.0, 0.0, 0.025),
    mellow_harmonics=(1.0, 0.3, 0.1, 0.04, 0.01),
    attack_s=0.004,
    crossfade_s=0.3,
    decay_s=0.75,
    sustain_level=0.27,
    release_s=0.14,
    brightness_exponent=0.8,
)
# A plucked string. Its second and third harmonics keep it audible on small loudspeakers.
BASS = Timbre(
    gain=0.17,
    bright_harmonics=(1.0, 0.9, 0.62, 0.42, 0.26, 0.2, 0.13, 0.09, 0.06, 0.04, 0.03, 0.02),
    mellow_harmonics=(1.0, 0.6, 0.26, 0.1, 0.04),
    attack_s=0.005,
    crossfade_s=0.14,
    decay_s=0.5,
    sustain_level=0.4,
    release_s=0.07,
    brightness_exponent=0.9,
    has_reflections=False,
)
VOCAL = Timbre(
    gain=0.15,
    bright_harmonics=(1.0, 0.42, 0.3, 0.1, 0.06, 0.02),
    mellow_harmonics=(1.0, 0.32, 0.18, 0.07, 0.025),
    attack_s=0.025,
    crossfade_s=0.2,
    decay_s=0.3,
    sustain_level=0.85,
    release_s=0.13,
    vibrato_cents=3,
)
CLICK = Timbre(
    gain=0.3,
    bright_harmonics=(1.0, 0.3, 0.45, 0.0, 0.2),
    mellow_harmonics=(1.0,),
    attack_s=0.001,
    crossfade_s=0.006,
    decay_s=0.014,
    sustain_level=0.0,
    release_s=0.08,
    has_reflections=False,
)
TRACK_TIMBRES: dict[str, Timbre | DrumKit] = {
    "Lead": LEAD,
    "Chords": KEYBOARD,
    "Keys": KEYBOARD,
    "Bass": BASS,
    "Drums": GENERAL_MIDI_KIT,
    "Pads": GENERAL_MIDI_KIT,
    "Click": CLICK,
    **dict.fromkeys(("Soprano", "Alto", "Tenor"), VOCAL),
}


class Wavetable(NamedTuple):
    """The two looped waveforms of one pitch.

    Each repeats after `period_frames` and extends `MAX_BLOCK_FRAMES` beyond that, so that a block
    can be sliced at any phase without wrapping.
    """

    period_frames: int
    transient: Samples
    mellow: Samples


@lru_cache(maxsize=128)
def get_wavetable(timbre: Timbre, pitch: int) -> Wavetable:
    """Return the waveforms of MIDI note `pitch`. Only the mellow one has vibrato."""
    frequency_hz = 440 * 2 ** ((pitch - 69) / 12)
    # One period holds whole waveform cycles and any one vibrato cycle. The error is below 0.6 cent.
    loop_hz = VIBRATO_HZ if timbre.vibrato_cents else PLAIN_LOOP_HZ
    cycle_count = max(round(frequency_hz / loop_hz), 1)
    period_frames = round(cycle_count * SAMPLE_RATE / frequency_hz)
    period_fraction = np.arange(period_frames) / period_frames
    deviation_hz = frequency_hz * (2 ** (timbre.vibrato_cents / 1200) - 1)
    vibrato_depth_cycles = deviation_hz / (2 * np.pi * VIBRATO_HZ)
    vibrato = vibrato_depth_cycles * np.sin(2 * np.pi * period_fraction.astype(np.float32))
    phase_cycles = cycle_count * period_fraction
    max_partials = max(int(MAX_PARTIAL_HZ / frequency_hz), 1)
    bright = _build_loop(_get_cycle(timbre.bright_harmonics, max_partials), phase_cycles)
    mellow = _build_loop(_get_cycle(timbre.mellow_harmonics, max_partials), phase_cycles + vibrato)
    return Wavetable(period_frames, bright - mellow, mellow)


def _build_loop(cycle: Samples, phase_cycles: NDArray[np.floating]) -> Samples:
    """Sample `cycle` at each phase by linear interpolation, and loop that for one more block."""
    position = phase_cycles * CYCLE_TABLE_SIZE
    index = position.astype(np.intp)
    position -= index
    index &= CYCLE_TABLE_SIZE - 1
    waveform = (np.roll(cycle, -1) - cycle).take(index)
    waveform *= position.astype(np.float32)
    waveform += cycle.take(index)
    return np.resize(waveform, len(waveform) + MAX_BLOCK_FRAMES)


@lru_cache(maxsize=64)
def _get_cycle(harmonics: tuple[float, ...], max_partials: int) -> Samples:
    """Return one waveform cycle: the sum of the first `max_partials` of `harmonics`."""
    amplitudes = np.array(harmonics) / np.linalg.norm(harmonics)
    numbers = np.arange(1, min(len(harmonics), max_partials) + 1)
    # Shape (partial, sample).
    angles = 2 * np.pi * np.outer(numbers, np.arange(CYCLE_TABLE_SIZE)) / CYCLE_TABLE_SIZE
    return (amplitudes[: len(numbers), None] * np.sin(angles)).sum(axis=0).astype(np.float32)


@lru_cache
def get_envelopes(timbre: Timbre) -> tuple[Samples, Samples]:
    """Return the envelopes of the transient and the mellow waveform, by frames since the onset.

    Each extends `MAX_BLOCK_FRAMES` beyond `ENVELOPE_LENGTH_S`.
    """
    amplitude = _build_decay_curve(timbre.decay_s)
    amplitude *= 1 - timbre.sustain_level
    amplitude += timbre.sustain_level
    attack_frames = round(timbre.attack_s * SAMPLE_RATE)
    amplitude[:attack_frames] *= np.sin(np.arange(attack_frames) / attack_frames * np.pi / 2) ** 2
    transient = _build_decay_curve(timbre.crossfade_s)
    transient *= amplitude
    return transient, amplitude


def _build_decay_curve(time_constant_s: float) -> Samples:
    """Return an exponential decay from 1. It works in place, because allocation dominates."""
    curve = np.arange(ENVELOPE_LENGTH_S * SAMPLE_RATE + MAX_BLOCK_FRAMES, dtype=np.float32)
    curve *= -1 / (time_constant_s * SAMPLE_RATE)
    np.maximum(curve, -min(ENVELOPE_LENGTH_S / time_constant_s, MAX_DECAY_EXPONENT), out=curve)
    np.exp(curve, out=curve)
    return curve


@lru_cache
def get_fade_curve(duration_s: float) -> Samples:
    """Return a gain curve from 1 to 0. Its slope is zero at both ends, and it falls early."""
    frame_count = round(duration_s * SAMPLE_RATE)
    curve = np.arange(frame_count, dtype=np.float32)
    curve *= np.pi / 2 / (frame_count - 1)
    np.cos(curve, out=curve)
    curve *= curve
    curve *= curve  # the fourth power
    return curve
