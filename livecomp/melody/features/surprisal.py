"""A style's conditional surprisal tables."""

from typing import NamedTuple

from livecomp.melody.arrays import Array
from livecomp.melody.genome.metric_grid import DURATION_CLASS_COUNT, PHASES_PER_PULSE, PULSE_RHYTHMS
from livecomp.melody.genome.note_codes import INTERVAL_CLASS_COUNT
from livecomp.melody.genome.pitch_roles import CHORD_FLAGS_MASK, CHORD_QUALITY_COUNT

# The salience of a note is 0 off the beat, 1 on the beat, and LONG_NOTE_SALIENCE wherever it lasts
# a beat or more.
LONG_NOTE_SALIENCE = 2
SALIENCE_COUNT = 3


class SurprisalTables(NamedTuple):
    """Negative log probabilities, in nats, of the last axis given the other axes."""

    contour: Array  # (previous interval class, interval class)
    chord: Array  # (chord quality, salience, chord degree)
    key: Array  # (is minor key, previous key degree, key degree)
    resolution: Array  # (chord role flags, salience, class of the interval to the next note)
    rhythm: Array  # (phase, previous duration class, duration class)
    groove: Array  # (previous pulse rhythm, pulse rhythm)


SURPRISAL_TABLE_SHAPES = {
    "contour": (INTERVAL_CLASS_COUNT, INTERVAL_CLASS_COUNT),
    "chord": (CHORD_QUALITY_COUNT, SALIENCE_COUNT, 12),
    "key": (2, 12, 12),
    "resolution": (CHORD_FLAGS_MASK + 1, SALIENCE_COUNT, INTERVAL_CLASS_COUNT),
    "rhythm": (PHASES_PER_PULSE, DURATION_CLASS_COUNT, DURATION_CLASS_COUNT),
    "groove": (len(PULSE_RHYTHMS), len(PULSE_RHYTHMS)),
}
