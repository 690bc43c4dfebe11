"""Swing, articulation and velocity: converts a written note to a played one.

The result depends only on the note, its neighbors and its position in the bar, so a frozen loop
repeats exactly. The real-time process imports this module, so it must not import numpy.
"""

from livecomp.config.knobs import Knobs
from livecomp.config.melody import ExpressionSettings
from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER

_MAX_SWING_BEATS = 0.22  # the delay of an off-beat eighth with the swing knob at 1
_FULL_SWING_BPM = 180  # above this tempo, performers play eighths more evenly
_DYNAMICS_KNOB_EXPONENT = 1.5
_INTENSITY_VELOCITY_RANGE = 36  # from an intensity of 0 to one of 1

# Multiples of `ExpressionSettings.accent`.
_DOWNBEAT_ACCENT = 1.0
_HALF_BAR_ACCENT = 0.6
_BEAT_ACCENT = 0.3
_SYNCOPATION_ACCENT = 0.6
_OFF_BEAT_ACCENT = -0.5

# Terms that `ExpressionSettings.contour` multiplies.
_NEUTRAL_PITCH = 69
_EMPHASIS_PER_BEAT = 0.6
_MAX_EMPHASIZED_BEATS = 1.5
_NEUTRAL_LENGTH_EMPHASIS = 0.3  # that of an eighth note
_PEAK_EMPHASIS = 0.6


def apply_expression(
    note: Note,
    previous_note: Note | None,
    next_note: Note | None,
    meter: Meter,
    bpm: float,
    settings: ExpressionSettings,
    knobs: Knobs,
) -> Note:
    """Return `note` as played: never earlier than written, and ended when `next_note` is played."""
    swing_ticks = compute_swing_ticks(meter, bpm, knobs.swing)
    start = _compute_swung_start(note, previous_note, meter, swing_ticks)
    length = note.length * settings.articulation
    if next_note is not None and next_note.start > note.start:
        played_inter_onset = _compute_swung_start(next_note, note, meter, swing_ticks) - start
        written_inter_onset = next_note.start - note.start
        if written_inter_onset <= TICKS_PER_QUARTER:
            length *= played_inter_onset / written_inter_onset
        length = min(length, played_inter_onset)
    else:  # the next onset is unknown, so end within the written note
        length = min(length, note.end - start)

    ends_phrase = next_note is None or next_note.start - note.end >= TICKS_PER_QUARTER
    emphasis = (
        settings.accent * _compute_metric_accent(note, meter, settings)
        + settings.contour * _compute_contour_emphasis(note, previous_note, next_note)
        - settings.taper * ends_phrase
    ) * (2 * knobs.dynamics) ** _DYNAMICS_KNOB_EXPONENT
    emphasis += _INTENSITY_VELOCITY_RANGE * (knobs.intensity - 0.5)
    velocity = min(max(round(note.velocity + settings.velocity_offset + emphasis), 1), 127)
    return Note(start, max(round(length), 1), note.pitch, velocity)


def compute_swing_ticks(meter: Meter, bpm: float, swing: float) -> int:
    """Return the delay of an off-beat eighth. Meters counted in eighths or less do not swing."""
    if meter.denominator > 4:
        return 0
    return round(swing * _MAX_SWING_BEATS * TICKS_PER_QUARTER * min(1.0, _FULL_SWING_BPM / bpm))


def _compute_swung_start(
    note: Note, previous_note: Note | None, meter: Meter, swing_ticks: int
) -> int:
    """Delay an off-beat eighth, unless it is in a run of shorter notes.

    Triplets and runs stay even. Only an onset that follows a delayed eighth within its beat is
    delayed too, by 3 ticks less in each 5, so that the two keep their order.
    """
    beat_offset = note.start % meter.bar_ticks % TICKS_PER_QUARTER
    is_in_run = (
        previous_note is not None and 0 < note.start - previous_note.start < TICKS_PER_EIGHTH
    )
    if beat_offset < TICKS_PER_EIGHTH or (beat_offset == TICKS_PER_EIGHTH and is_in_run):
        return note.start
    eighth_tick = note.start - beat_offset + TICKS_PER_EIGHTH
    if beat_offset > TICKS_PER_EIGHTH and not (
        previous_note and previous_note.start >= eighth_tick
    ):
        return note.start
    return note.start + max(0, swing_ticks - (beat_offset - TICKS_PER_EIGHTH) * 3 // 5)


def _compute_metric_accent(note: Note, meter: Meter, settings: ExpressionSettings) -> float:
    bar_offset = note.start % meter.bar_ticks
    beat_offset = bar_offset % meter.beat_ticks
    if bar_offset == 0:
        return _DOWNBEAT_ACCENT
    if beat_offset == 0:
        return _HALF_BAR_ACCENT if 2 * bar_offset == meter.bar_ticks else _BEAT_ACCENT
    if beat_offset + note.length > meter.beat_ticks:
        # A note held across a beat takes that beat's accent, whatever the sign of the setting.
        return _SYNCOPATION_ACCENT if settings.accent > 0 else -1.0
    return _OFF_BEAT_ACCENT


def _compute_contour_emphasis(
    note: Note, previous_note: Note | None, next_note: Note | None
) -> float:
    """Return a positive value for high notes, long notes and peaks; negative for the opposites."""
    emphasis = max(-1.0, min((note.pitch - _NEUTRAL_PITCH) / 12, 1.0))
    beats = min(note.length / TICKS_PER_QUARTER, _MAX_EMPHASIZED_BEATS)
    emphasis += beats * _EMPHASIS_PER_BEAT - _NEUTRAL_LENGTH_EMPHASIS
    if previous_note is not None and next_note is not None:
        if previous_note.pitch < note.pitch > next_note.pitch:
            emphasis += _PEAK_EMPHASIS
        elif previous_note.pitch > note.pitch < next_note.pitch:
            emphasis -= _PEAK_EMPHASIS
    return emphasis
