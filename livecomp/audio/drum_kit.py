"""The synthesis parameters of the General MIDI percussion notes, 35 to 81."""

from collections.abc import Mapping
from typing import NamedTuple


class Tone(NamedTuple):
    """A decaying sine wave: one mode of a membrane, a block or a bell."""

    frequency_hz: float
    amplitude: float
    decay_s: float  # time constant
    sweep: float = 0.0  # the fraction of `frequency_hz` by which the onset is sharp


class Noise(NamedTuple):
    """A decaying band of noise: snare wires, a stick's impact, a shaker or a cymbal."""

    low_hz: float
    high_hz: float
    amplitude: float  # RMS at the onset
    decay_s: float  # time constant
    attack_s: float = 0.0
    is_metallic: bool = False  # adds inharmonic resonances


class DrumSound(NamedTuple):
    """One instrument of the kit. Its note-on silences the others of its `choke_group`."""

    tones: tuple[Tone, ...] = ()
    noises: tuple[Noise, ...] = ()
    choke_group: str | None = None


DrumKit = Mapping[int, DrumSound]  # by MIDI note number


def _build_kick(frequency_hz: float) -> DrumSound:
    tones = Tone(frequency_hz, 0.3, 0.07, sweep=1.6), Tone(2.3 * frequency_hz, 0.07, 0.03, 1.0)
    return DrumSound(tones, (Noise(1200, 4500, 0.035, 0.005),))


def _build_snare(frequency_hz: float, decay_s: float) -> DrumSound:
    tones = Tone(frequency_hz, 0.15, 0.035, sweep=0.3), Tone(1.78 * frequency_hz, 0.06, 0.025)
    return DrumSound(tones, (Noise(1100, 8000, 0.105, decay_s),))


def _build_membrane(frequency_hz: float, decay_s: float, sweep: float = 0.1) -> DrumSound:
    """Return a tom or a hand drum. 1.59 is the ratio of a circular membrane's first two modes."""
    tones = Tone(frequency_hz, 0.18, decay_s, sweep), Tone(1.59 * frequency_hz, 0.06, decay_s / 2)
    return DrumSound(tones, (Noise(700, 5000, 0.035, 0.009),))


def _build_idiophone(frequency_hz: float, ratio: float, decay_s: float) -> DrumSound:
    """Return a block or a bell whose second mode is `ratio` times `frequency_hz`."""
    tones = Tone(frequency_hz, 0.12, decay_s), Tone(ratio * frequency_hz, 0.075, 0.7 * decay_s)
    return DrumSound(tones, (Noise(1500, 7000, 0.035, 0.004),))


def _build_hi_hat(low_hz: float, amplitude: float, decay_s: float) -> DrumSound:
    noise = Noise(low_hz, 14_000, amplitude, decay_s, is_metallic=True)
    return DrumSound(noises=(noise,), choke_group="hi-hat")


def _build_crash(low_hz: float, decay_s: float) -> DrumSound:
    body = Noise(low_hz, 9000, 0.045, decay_s, attack_s=0.004, is_metallic=True)
    return DrumSound(noises=(body, Noise(900, 14_000, 0.05, decay_s / 4)))


def _build_ride(low_hz: float, bell_amplitude: float) -> DrumSound:
    tones = tuple(Tone(ratio * low_hz, bell_amplitude, 0.2) for ratio in (0.21, 0.67, 0.93))
    wash = Noise(low_hz, 11_000, 0.021, 0.3, is_metallic=True)
    return DrumSound(tones, (wash, Noise(5000, 13_000, 0.06, 0.022, is_metallic=True)))


def _build_shaker(low_hz: float, high_hz: float, decay_s: float, attack_s: float) -> DrumSound:
    return DrumSound(noises=(Noise(low_hz, high_hz, 0.07, decay_s, attack_s),))


def _build_triangle(decay_s: float) -> DrumSound:
    tones = tuple(Tone(frequency_hz, 0.018, decay_s) for frequency_hz in (4150, 6730, 9320))
    return DrumSound(tones, choke_group="triangle")


COMMON_DRUM_NOTES = (36, 38, 42, 44, 46, 49, 51)  # bass drum, snare, hi-hats, crash and ride
GENERAL_MIDI_KIT: DrumKit = {
    35: _build_kick(48),  # acoustic bass drum
    36: _build_kick(55),  # bass drum
    37: _build_idiophone(480, 3.5, 0.016),  # side stick
    38: _build_snare(185, 0.055),  # acoustic snare
    39: DrumSound(noises=(Noise(900, 3000, 0.09, 0.008), Noise(900, 4000, 0.08, 0.04, 0.02))),
    40: _build_snare(215, 0.045),  # electric snare; 39 is the hand clap
    41: _build_membrane(78, 0.16, 0.35),  # low floor tom
    42: _build_hi_hat(7000, 0.075, 0.02),  # closed
    43: _build_membrane(92, 0.15, 0.35),  # high floor tom
    44: _build_hi_hat(4500, 0.06, 0.016),  # pedal
    45: _build_membrane(110, 0.13, 0.35),  # low tom
    46: _build_hi_hat(6000, 0.055, 0.16),  # open
    47: _build_membrane(128, 0.12, 0.35),  # low-mid tom
    48: _build_membrane(150, 0.11, 0.35),  # high-mid tom
    49: _build_crash(2800, 0.38),
    50: _build_membrane(178, 0.1, 0.35),  # high tom
    51: _build_ride(3700, 0.005),
    52: _build_crash(1500, 0.25),  # Chinese cymbal
    53: _build_ride(3500, 0.032),  # ride bell
    54: DrumSound(noises=(Noise(5500, 12_000, 0.07, 0.055, 0.004, True),)),  # tambourine
    55: _build_crash(4200, 0.17),  # splash cymbal
    56: _build_idiophone(560, 1.48, 0.06),  # cowbell
    57: _build_crash(2300, 0.38),
    58: _build_shaker(2000, 4000, 0.2, 0.002),  # vibraslap
    59: _build_ride(3200, 0.005),
    60: _build_membrane(420, 0.035),  # high bongo
    61: _build_membrane(310, 0.045),  # low bongo
    62: _build_membrane(300, 0.018),  # muted high conga
    63: _build_membrane(285, 0.07),  # open high conga
    64: _build_membrane(200, 0.08),  # low conga
    65: _build_idiophone(370, 2.3, 0.08),  # high timbale
    66: _build_idiophone(260, 2.3, 0.1),  # low timbale
    67: _build_idiophone(930, 2.7, 0.08),  # high agogo
    68: _build_idiophone(690, 2.7, 0.09),  # low agogo
    69: _build_shaker(5500, 13_000, 0.03, 0.015),  # cabasa
    70: _build_shaker(4500, 11_000, 0.02, 0.006),  # maracas
    71: DrumSound((Tone(2500, 0.05, 0.04),), choke_group="whistle"),  # short
    72: DrumSound((Tone(2200, 0.05, 0.16),), choke_group="whistle"),  # long
    73: _build_shaker(1800, 4500, 0.025, 0.01),  # short guiro
    74: _build_shaker(1800, 4500, 0.1, 0.06),  # long guiro
    75: _build_idiophone(2450, 2.1, 0.02),  # claves
    76: _build_idiophone(1050, 2.6, 0.02),  # high wood block
    77: _build_idiophone(780, 2.6, 0.024),  # low wood block
    78: DrumSound((Tone(700, 0.09, 0.04, sweep=-0.4),), choke_group="cuica"),  # muted
    79: DrumSound((Tone(380, 0.09, 0.09, sweep=0.6),), choke_group="cuica"),  # open
    80: _build_triangle(0.03),  # muted
    81: _build_triangle(0.3),  # open
}
