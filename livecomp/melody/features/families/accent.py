"""Accent features: where the notes fall in the meter."""

from livecomp.melody.arrays import Array
from livecomp.melody.features.reductions import (
    count_notes,
    sum_notes,
)
from livecomp.melody.features.spec import FeatureSpec, NoteFraction
from livecomp.melody.features.terms import FeatureTerms
from livecomp.melody.genome.metric_grid import (
    DOWNBEAT,
    STRONG_BEAT,
    WEAK_SIXTEENTH,
)


def _compute_silent_downbeat_fraction(terms: FeatureTerms) -> Array:
    downbeats_before = terms.grid.downbeats_before_cell
    covered_downbeats = downbeats_before.take(terms.end) - downbeats_before.take(terms.start_index)
    return 1 - sum_notes(covered_downbeats) / terms.grid.bar_count


def _compute_downbeat_onset_fraction(terms: FeatureTerms) -> Array:
    return count_notes((terms.strength == DOWNBEAT) & terms.is_note) / terms.grid.bar_count


def _find_syncopations(terms: FeatureTerms) -> NoteFraction:
    """A syncopated note starts off the beat, and the next beat has no onset."""
    spans_next_pulse = terms.inter_onset > terms.grid.cells_to_next_pulse.take(terms.start_index)
    return NoteFraction(~terms.is_on_beat & spans_next_pulse, terms.note_count)


def _find_tensions_among(terms: FeatureTerms, mask: Array) -> NoteFraction:
    """Return the non-chord tones as a fraction of the notes in `mask`."""
    return NoteFraction(mask & ~terms.is_chord_tone, count_notes(mask & terms.is_note))


ACCENT_FEATURES = (
    FeatureSpec(
        name="rests_on_downbeats",
        family="accent",
        compute=_compute_silent_downbeat_fraction,
        unit="fraction",
        weight=0.5,
        description="downbeats in silence",
        low_summary="sounds on the downbeats",
        high_summary="rests on downbeats",
    ),
    FeatureSpec(
        name="notes_on_downbeats",
        family="accent",
        compute=_compute_downbeat_onset_fraction,
        unit="fraction",
        weight=0.7,
        description="downbeats with a new note",
        low_summary="avoids the downbeat",
        high_summary="marks the downbeat",
    ),
    FeatureSpec(
        name="on_beats",
        family="accent",
        compute=lambda terms: NoteFraction(terms.is_on_beat, terms.note_count),
        unit="fraction",
        weight=1.5,
        description="notes on the beat",
        low_summary="plays off the beat",
        high_summary="plays on the beat",
    ),
    FeatureSpec(
        name="weak_sixteenths",
        family="accent",
        compute=lambda terms: NoteFraction(terms.strength == WEAK_SIXTEENTH, terms.note_count),
        unit="fraction",
        weight=1,
        description="notes on weak sixteenths",
        low_summary="few weak sixteenths",
        high_summary="weak sixteenths",
    ),
    FeatureSpec(
        name="syncopation",
        family="accent",
        compute=_find_syncopations,
        unit="fraction",
        weight=1,
        description="syncopated notes",
        low_summary="little syncopation",
        high_summary="syncopated",
    ),
    FeatureSpec(
        name="tensions_on_beats",
        family="accent",
        compute=lambda terms: _find_tensions_among(terms, terms.is_on_beat),
        unit="fraction",
        weight=1,
        description="notes on the beat that are off the chord",
        low_summary="chord tones on the beat",
        high_summary="tensions on the beat",
    ),
    FeatureSpec(
        name="tensions_on_strong_beats",
        family="accent",
        compute=lambda terms: _find_tensions_among(terms, terms.strength >= STRONG_BEAT),
        unit="fraction",
        weight=0.7,
        description="notes on strong beats that are off the chord",
        low_summary="chord tones on strong beats",
        high_summary="tensions on strong beats",
    ),
)
