"""The probability tables of the `jazz` and `pop` rule sets, and their stored arrays.

A chord index is `12 * type index + root`, with the root in semitones above the tonic.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from livecomp.harmony.lead_sheet.slots import MOTION_COUNT, NoteRole
from livecomp.inference.array_schema import NamedArrays, read_array
from livecomp.inference.mlp import FloatArray

BASS_CHORDS_MODEL_KIND = "bass_chords"  # stored in the model file
CHORD_TYPES_BY_RULES = {"jazz": ("maj7", "7", "m7", "m7b5", "dim7"), "pop": ("", "m", "dim")}
MODE_COUNTS = {"jazz": 3, "pop": 2}
MAJOR_MODE, MINOR_MODE, BLUES_MODE = range(3)
# A note's context is its `NoteRole`, plus this offset if it starts a slot that changes the chord.
CHANGE_CONTEXT_OFFSET = len(NoteRole)
SLOT_ROLE_COUNT = 2  # the roles that start a slot
CONTEXT_COUNT = CHANGE_CONTEXT_OFFSET + SLOT_ROLE_COUNT
_MIN_LOG_PROBABILITY = -30


class ChordTables(NamedTuple):
    """The probabilities of one rule set's hidden Markov model."""

    initial: FloatArray  # (mode, chord)
    transitions: FloatArray  # (slot role, mode, chord, next chord)
    degrees: FloatArray  # (context, mode, chord, the bass's semitones above the tonic)
    motions: FloatArray  # (context, the bass's semitones above the root, motion)


def encode_tables(tables_by_rules: Mapping[str, ChordTables]) -> dict[str, NDArray[Any]]:
    """Return the stored arrays, which hold logarithms."""
    return {
        f"{rules}_{name}": np.log(table).clip(_MIN_LOG_PROBABILITY, 0).astype(np.float16)
        for rules, tables in tables_by_rules.items()
        for name, table in tables._asdict().items()
    }


def decode_tables(arrays: NamedArrays) -> dict[str, ChordTables]:
    """Raises KeyError or ValueError if an array is missing or invalid."""

    def read_table(name: str, *shape: int) -> FloatArray:
        table: FloatArray = read_array(arrays, name, np.float64, shape, _MIN_LOG_PROBABILITY, 0)
        return np.exp(table)

    tables_by_rules = {}
    for rules, chord_types in CHORD_TYPES_BY_RULES.items():
        shape = MODE_COUNTS[rules], 12 * len(chord_types)
        tables_by_rules[rules] = ChordTables(
            read_table(f"{rules}_initial", *shape),
            read_table(f"{rules}_transitions", SLOT_ROLE_COUNT, *shape, shape[1]),
            read_table(f"{rules}_degrees", CONTEXT_COUNT, *shape, 12),
            read_table(f"{rules}_motions", CONTEXT_COUNT, 12, MOTION_COUNT),
        )
    return tables_by_rules
