"""Computes the samples of a drum sound from its synthesis parameters."""

from functools import lru_cache
from random import Random

import numpy as np
from numpy.fft import irfft

from livecomp.audio.drum_kit import DrumSound, Noise, Tone
from livecomp.audio.timbres import SAMPLE_RATE, Samples, get_fade_curve

DECAY_TIME_CONSTANTS = 5  # the length of a component
MAX_FADE_S = 0.05  # the end of a component is faded to zero
MIN_ATTACK_S = 0.0004
SWEEP_DECAY_S = 0.018
NOISE_LOOP_FRAMES = 16_384
FILTER_ORDER = 3  # of the Butterworth slopes on each side of a noise band
RESONANCE_BIN_FRACTION, RESONANCE_GAIN = 0.015, 10  # of metallic noise


def count_drum_frames(sound: DrumSound) -> int:
    """Return the length of the samples of `sound`, without computing them."""
    decays_s = [tone.decay_s for tone in sound.tones] + [noise.decay_s for noise in sound.noises]
    return _count_decay_frames(max(decays_s))


@lru_cache(maxsize=64)
def get_drum_samples(sound: DrumSound) -> Samples:
    """Return `sound` at full velocity. The samples are the same in every run."""
    samples = np.zeros(count_drum_frames(sound), np.float32)
    for component in (*map(_render_tone, sound.tones), *map(_render_noise, sound.noises)):
        samples[: len(component)] += component
    return samples


def _count_decay_frames(decay_s: float) -> int:
    return round(DECAY_TIME_CONSTANTS * decay_s * SAMPLE_RATE)


def _build_time_axis_s(decay_s: float) -> Samples:
    return np.arange(_count_decay_frames(decay_s), dtype=np.float32) / np.float32(SAMPLE_RATE)


@lru_cache(maxsize=2)  # the tones of a sound may share one
def _build_envelope(decay_s: float, attack_s: float = 0.0) -> Samples:
    age_s = _build_time_axis_s(decay_s)
    envelope: Samples = np.exp(age_s / -decay_s)
    attack_frames = round((MIN_ATTACK_S + attack_s) * SAMPLE_RATE)
    envelope[:attack_frames] *= np.arange(attack_frames) / attack_frames
    fade = get_fade_curve(min(decay_s, MAX_FADE_S))
    envelope[-len(fade) :] *= fade
    return envelope


def _render_tone(tone: Tone) -> Samples:
    phase_s = _build_time_axis_s(tone.decay_s)
    if tone.sweep:  # the integral of the frequency ratio, 1 + sweep * exp(-age / SWEEP_DECAY_S)
        phase_s -= tone.sweep * SWEEP_DECAY_S * np.expm1(phase_s / -SWEEP_DECAY_S)
    waveform: Samples = np.sin(2 * np.pi * tone.frequency_hz * phase_s)
    return tone.amplitude * waveform * _build_envelope(tone.decay_s)


def _render_noise(noise: Noise) -> Samples:
    """Build a loop from a spectrum with random phases, and apply the envelope to it."""
    bin_count = NOISE_LOOP_FRAMES // 2
    # Uniform from 0 to 1. Importing `numpy.random` would slow start-up.
    random_bytes = Random(noise.low_hz).randbytes(4 * bin_count)
    phases, draws = np.frombuffer(random_bytes, "<u2").reshape(2, -1) / np.float32(2**16)
    bin_hz = np.arange(1, bin_count + 1, dtype=np.float32) * (SAMPLE_RATE / NOISE_LOOP_FRAMES)
    magnitudes = 1 / np.sqrt(
        (1 + (noise.low_hz / bin_hz) ** (2 * FILTER_ORDER))
        * (1 + (bin_hz / noise.high_hz) ** (2 * FILTER_ORDER))
    )
    if noise.is_metallic:
        magnitudes[draws < RESONANCE_BIN_FRACTION] *= RESONANCE_GAIN
    spectrum = np.zeros(bin_count + 1, np.complex64)
    spectrum.real[1:] = magnitudes * np.cos(2 * np.pi * phases)
    spectrum.imag[1:] = magnitudes * np.sin(2 * np.pi * phases)
    loop = irfft(spectrum).astype(np.float32)
    loop *= noise.amplitude / loop.std()
    envelope = _build_envelope(noise.decay_s, noise.attack_s)
    return np.resize(loop, len(envelope)) * envelope
