"""Training of the `jazz` and `pop` rule sets: smoothed counts over bass lines and their chords."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from livecomp.harmony.lead_sheet import model
from livecomp.harmony.lead_sheet.slots import MOTION_COUNT, Slot, build_slots
from livecomp.inference.mlp import FloatArray
from livecomp.theory.chord import Chord, ChordSpan
from livecomp.theory.key import Key
from livecomp.theory.spans import find_span_index
from livecomp.theory.tonality import estimate_keys
from livecomp.timing.ticks import TICKS_PER_EIGHTH
from livecomp.training.harmony.bass_lines import BassLine

# The weight, in observations, of the key-independent distribution in each key-relative one.
TRANSITION_BACKOFF_COUNT, DEGREE_BACKOFF_COUNT = 40, 150
_PSEUDOCOUNT = 0.5


def fit_chord_tables(lines: Sequence[BassLine], rules: str) -> model.ChordTables:
    """Return the tables of `rules`, from those of `lines` that are in its style."""
    type_count = len(model.CHORD_TYPES_BY_RULES[rules])
    shape = model.MODE_COUNTS[rules], 12 * type_count
    transitions = np.zeros((model.SLOT_ROLE_COUNT, *shape, shape[1]))
    degrees = np.zeros((model.CONTEXT_COUNT, *shape, 12))
    motions = np.zeros((model.CONTEXT_COUNT, 12, MOTION_COUNT))
    for line in (line for line in lines if line.rules == rules):
        previous = None
        for slot, chord, key in _iter_labeled_slots(line):
            mode = model.BLUES_MODE if line.is_blues and not key.is_minor else int(key.is_minor)
            label = _classify_chord(chord, key, rules), chord.root
            index = _get_chord_index(label, key)
            if previous is not None:
                transitions[slot.notes[0].role, mode, _get_chord_index(previous, key), index] += 1
            for note in slot.notes:
                is_change = note.starts_slot and label != previous
                context = note.role + is_change * model.CHANGE_CONTEXT_OFFSET
                degrees[context, mode, index, (note.pitch - key.tonic) % 12] += 1
                motions[context, (note.pitch - chord.root) % 12, note.motion] += 1
            previous = label
    initial = transitions.sum(axis=(0, 2)) + _PSEUDOCOUNT
    return model.ChordTables(
        initial / initial.sum(),
        _smooth_transitions(transitions, _normalize_rows(initial)),
        _smooth_degrees(degrees),
        _normalize_rows(motions + _PSEUDOCOUNT),
    )


def _iter_labeled_slots(line: BassLine) -> Iterator[tuple[Slot, Chord, Key]]:
    spans = []
    for chord, group in groupby(line.chords, lambda span: span.chord):
        parts = list(group)
        spans.append(ChordSpan(parts[0].start, parts[-1].end - parts[0].start, chord))
    keys = estimate_keys(spans)
    for slot in build_slots(line.notes, [(0, line.meter)]):
        index = find_span_index(spans, slot.start + TICKS_PER_EIGHTH)
        if chord := spans[index].chord:
            yield slot, chord, keys[index]


def _classify_chord(chord: Chord, key: Key, rules: str) -> int:
    """Return the index of the nearest chord type. A chord with no third gets that of `key`."""
    intervals = chord.intervals
    is_diatonic_minor = (chord.root + 4 - key.tonic) % 12 not in key.scale_intervals
    is_minor = chord.third == 3 if chord.third else is_diatonic_minor
    is_diminished = is_minor and 6 in intervals and 7 not in intervals
    if rules == "pop":
        name = "dim" if is_diminished else "m" if is_minor else ""
    elif is_diminished:
        name = "m7b5" if 10 in intervals else "dim7"
    else:
        name = "m7" if is_minor else "7" if 10 in intervals else "maj7"
    return model.CHORD_TYPES_BY_RULES[rules].index(name)


def _get_chord_index(type_and_root: tuple[int, int], key: Key) -> int:
    type_index, root = type_and_root
    return 12 * type_index + (root - key.tonic) % 12


def _smooth_transitions(counts: FloatArray, frequencies: FloatArray) -> FloatArray:
    """Back off to the counts of each pair of chord types at each root interval."""
    types, roots = np.divmod(np.arange(counts.shape[-1]), 12)
    cells = (types[:, None], types, (roots - roots[:, None]) % 12)
    backoffs = []
    for role_counts in counts:
        pooled = np.full((types[-1] + 1, types[-1] + 1, 12), _PSEUDOCOUNT)
        np.add.at(pooled, cells, role_counts.sum(axis=0))
        backoffs.append(_normalize_rows(pooled[cells] * np.sqrt(frequencies[:, None])))
    return _normalize_rows(counts + TRANSITION_BACKOFF_COUNT * np.array(backoffs))


def _smooth_degrees(counts: FloatArray) -> FloatArray:
    """Back off to the counts of each interval above the root of each chord type."""
    types, roots = np.divmod(np.arange(counts.shape[2]), 12)
    cells = (types[:, None], (np.arange(12) - roots[:, None]) % 12)
    backoffs = []
    for context_counts in counts:
        pooled = np.full((types[-1] + 1, 12), _PSEUDOCOUNT)
        np.add.at(pooled, cells, context_counts.sum(axis=0))
        backoffs.append(_normalize_rows(pooled[cells]))
    return _normalize_rows(counts + DEGREE_BACKOFF_COUNT * np.array(backoffs)[:, None])


def _normalize_rows(weights: FloatArray) -> FloatArray:
    normalized: FloatArray = weights / weights.sum(axis=-1, keepdims=True)
    return normalized
