"""Turns a style's patterns into the hits of one bar. Pitches are chosen when a hit is played."""

import re
from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from random import Random
from typing import NamedTuple, TypeVar

from livecomp.config.band import BAR_SEPARATOR, BandStyle, Drum, DrumPattern
from livecomp.config.preset import PresetEntry
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH

STEP_TICKS = TICKS_PER_SIXTEENTH
MAX_DIGIT, VELOCITY_PER_DIGIT = 9, 14
VELOCITY_DEVIATION = 4
DRUM_NOTE_TICKS = STEP_TICKS // 2
REST = "."
MIN_LONG_FILL_INTENSITY = 0.4  # below it, a fill lasts one beat
PATTERN_INTENSITY_DEVIATION = 0.25
PHRASE_BARS, PHRASE_END_INTENSITY_OFFSET = 4, 0.3  # the last bar of a phrase is busier
VARIATION_PROBABILITY = 0.15  # of the drums, in the other bars
PICKUP_VELOCITY = 48
ACCENT_VELOCITY, COUNT_IN_VELOCITY = 92, 80
DRUM_PITCHES: Mapping[str, int] = {  # General MIDI
    "kick": 36, "stick": 37, "snare": 38, "hat": 42, "pedal_hat": 44, "open_hat": 46,
    "low_tom": 43, "mid_tom": 47, "high_tom": 50, "crash": 49, "ride": 51,
}  # fmt: skip
_HAND_CYMBALS = ("hat", "open_hat", "ride")
_HAND_BY_DRUM = {**dict.fromkeys(_HAND_CYMBALS, "right"), "snare": "left", "stick": "left"}
_STYLE_BY_METER = {"4/4": "pop", "3/4": "waltz", "6/8": "six-eight"}
_NOTE_PATTERN = re.compile(r"[^.-]-*")

_Item = TypeVar("_Item")


class Hit(NamedTuple):
    """An onset at a written tick, before swing. `symbol` is a drum or a pattern's character."""

    tick: int
    length: int
    symbol: str
    velocity: int
    offset_ticks: int = 0


class BarContext(NamedTuple):
    """One bar, and its position in the form. Ticks are engine ticks."""

    start_tick: int
    meter: Meter
    section_bar_index: int
    intensity: float
    section_intensity: float  # at the start of its section
    is_section_start: bool
    has_fill: bool
    is_final: bool
    change_ticks: tuple[int, ...]  # the known chord changes in the bar

    @property
    def end_tick(self) -> int:
        return self.start_tick + self.meter.bar_ticks

    @property
    def is_phrase_end(self) -> bool:
        return self.section_bar_index % PHRASE_BARS == PHRASE_BARS - 1

    @property
    def step_count(self) -> int:
        return -(-self.meter.bar_ticks // STEP_TICKS)


def select_style(entry: PresetEntry, styles: Mapping[str, BandStyle], meter: Meter) -> BandStyle:
    """Return the preset's style, or the bundled one for `meter` if its beats do not fit."""
    style = entry.band_style or styles[entry.preset.effective_band]
    style_meter = "6/8" if meter.is_compound else "3/4" if meter.numerator % 3 == 0 else "4/4"
    return style if style.meter == style_meter else styles[_STYLE_BY_METER[style_meter]]


def apply_swing(tick: int, meter: Meter, swing_ticks: int) -> int:
    """Delay off-beat eighths by `swing_ticks`, and the ticks around them in proportion."""
    beat_offset = tick % meter.bar_ticks % TICKS_PER_QUARTER
    distance = min(beat_offset, TICKS_PER_QUARTER - beat_offset)
    return tick + swing_ticks * distance // TICKS_PER_EIGHTH


def _select_by_intensity(items: Sequence[_Item], intensity: float) -> _Item:
    return items[min(max(int(intensity * len(items)), 0), len(items) - 1)]


def _get_bar_steps(pattern: str, bar: BarContext) -> str:
    """Return the pattern's steps for `bar`, cut or repeated to its length."""
    bars = pattern.split(BAR_SEPARATOR)
    return "".join(islice(cycle(bars[bar.section_bar_index % len(bars)]), bar.step_count))


def build_pitched_hits(
    patterns: Sequence[str], bar: BarContext, velocity: int, rng: Random
) -> list[Hit]:
    """Return the hits of a bass or comping pattern that suits the intensity of `bar`."""
    if not patterns:
        return []
    intensity = rng.gauss(bar.intensity, PATTERN_INTENSITY_DEVIATION)
    if bar.is_phrase_end:
        intensity += PHRASE_END_INTENSITY_OFFSET
    pattern = _select_by_intensity(patterns, intensity)
    return [
        Hit(
            bar.start_tick + match.start() * STEP_TICKS,
            len(match[0]) * STEP_TICKS,
            match[0][0],
            round(rng.gauss(velocity, VELOCITY_DEVIATION)),
        )
        for match in _NOTE_PATTERN.finditer(_get_bar_steps(pattern, bar))
    ]


def add_change_hits(hits: Sequence[Hit], bar: BarContext, template: Hit) -> list[Hit]:
    """Add a copy of `template` at each chord change that no hit follows within its `length`.

    An added hit lasts until the next onset, and no hit is held over a change.
    """
    result = list(hits)
    for tick in bar.change_ticks:
        if not any(tick <= hit.tick < tick + template.length for hit in hits):
            result.append(template._replace(tick=tick, length=bar.end_tick - tick))
    result.sort()
    for index, hit in enumerate(result):
        end_ticks = [tick for tick in bar.change_ticks if tick > hit.tick + TICKS_PER_EIGHTH]
        end_ticks += [later.tick for later in result[index + 1 : index + 2]]
        result[index] = hit._replace(length=min([hit.tick + hit.length, *end_ticks]) - hit.tick)
    return result


def _sample_drums(
    pattern: DrumPattern, bar: BarContext, rng: Random
) -> dict[tuple[int, Drum], int]:
    """Return the velocity of each (step, drum) that plays. A hand plays one drum at a time."""
    velocities: dict[tuple[int, Drum], int] = {}
    used_hands = set()
    for drum, steps in pattern.hits.items():
        hand = _HAND_BY_DRUM.get(drum, drum)
        ninths = _get_bar_steps(pattern.probability.get(drum, REST), bar)
        for step, digit in enumerate(_get_bar_steps(steps, bar)):
            if digit == REST or (step, hand) in used_hands:
                continue
            if ninths[step] == REST or rng.random() * MAX_DIGIT < int(ninths[step]):
                velocity = rng.gauss(int(digit) * VELOCITY_PER_DIGIT, VELOCITY_DEVIATION)
                velocities[step, drum] = round(velocity)
                used_hands.add((step, hand))
    return velocities


def _apply_fill(
    velocities: dict[tuple[int, Drum], int], fill: DrumPattern, bar: BarContext, rng: Random
) -> dict[tuple[int, Drum], int]:
    length = max((len(steps.split(BAR_SEPARATOR)[0]) for steps in fill.hits.values()), default=0)
    if not length:
        return velocities
    fill_bar = bar._replace(section_bar_index=0, meter=Meter(length, 16))
    shift = bar.step_count - length
    if bar.intensity < MIN_LONG_FILL_INTENSITY:
        length = min(length, bar.meter.beat_ticks // STEP_TICKS)
    first_step = max(bar.step_count - length, 1)
    result = {cell: velocity for cell, velocity in velocities.items() if cell[0] < first_step}
    for (step, drum), velocity in _sample_drums(fill, fill_bar, rng).items():
        if step + shift >= first_step:
            result[step + shift, drum] = velocity
    return result


def _vary_bar_end(velocities: dict[tuple[int, Drum], int], bar: BarContext, rng: Random) -> None:
    """At one or two late off-beat steps, drop the cymbal, or add a soft snare if there is none."""
    drum_steps = {step for step, drum in velocities if drum not in _HAND_CYMBALS}
    off_beat_steps = [
        step
        for step in range(bar.step_count // 2, bar.step_count)
        if step * STEP_TICKS % bar.meter.beat_ticks and step not in drum_steps
    ]
    for step in rng.sample(off_beat_steps, min(len(off_beat_steps), rng.randint(1, 2))):
        cymbal_cells = [cell for cell in velocities if cell[0] == step and cell[1] in _HAND_CYMBALS]
        if cymbal_cells:
            del velocities[cymbal_cells[0]]
        else:
            velocities[step, "snare"] = PICKUP_VELOCITY


def build_drum_hits(style: BandStyle, bar: BarContext, rng: Random) -> list[Hit]:
    """Return a count-in, an ending, or the section's groove with any crash and fill."""
    if not style.grooves:
        return []
    if bar.start_tick < 0:
        beat_ticks = range(bar.start_tick, bar.end_tick, bar.meter.beat_ticks)
        return [Hit(tick, DRUM_NOTE_TICKS, "stick", COUNT_IN_VELOCITY) for tick in beat_ticks]
    velocities = {}
    if not bar.is_final:
        groove = _select_by_intensity(style.grooves, bar.section_intensity)
        velocities = _sample_drums(groove, bar, rng)
    if bar.has_fill and style.fills:
        intensity = rng.gauss(bar.intensity, PATTERN_INTENSITY_DEVIATION)
        velocities = _apply_fill(velocities, _select_by_intensity(style.fills, intensity), bar, rng)
    elif velocities and style.fills and (bar.is_phrase_end or rng.random() < VARIATION_PROBABILITY):
        _vary_bar_end(velocities, bar, rng)
    if bar.is_final or bar.is_section_start:
        velocities = {
            (step, drum): velocity
            for (step, drum), velocity in velocities.items()
            if step or drum not in _HAND_CYMBALS
        }
        velocities[0, "crash"] = velocities[0, "kick"] = ACCENT_VELOCITY
    timing = style.timing or (0,)
    return [  # no hit precedes its bar line, where a followed clock may wait for the performer
        Hit(
            bar.start_tick + step * STEP_TICKS,
            DRUM_NOTE_TICKS,
            drum,
            velocity,
            timing[step % len(timing)] if step else 0,
        )
        for (step, drum), velocity in sorted(velocities.items())
    ]
