"""Chord change features: what the melody does where the chord changes."""

from livecomp.melody.features.spec import FeatureSpec, NoteFraction
from livecomp.melody.genome.pitch_roles import IN_NEXT_CHORD

CHANGE_FEATURES = (
    FeatureSpec(
        name="notes_on_changes",
        family="change",
        compute=lambda terms: NoteFraction(
            terms.tables.is_chord_change.take(terms.table_indices), terms.change_count
        ),
        unit="fraction",
        weight=0.4,
        description="chord changes met by a note",
        low_summary="floats over the changes",
        high_summary="marks the changes",
    ),
    FeatureSpec(
        name="moves_with_chord",
        family="change",
        compute=lambda terms: NoteFraction(
            terms.is_first_on_chord & (terms.interval != 0), terms.first_on_chord_count
        ),
        unit="fraction",
        weight=0.2,
        description="chord changes that bring a new pitch",
        low_summary="common tones link chords",
        high_summary="moves with the chords",
    ),
    FeatureSpec(
        name="steps_into_chord",
        family="change",
        compute=lambda terms: NoteFraction(
            terms.is_first_on_chord & terms.is_step, terms.first_on_chord_count
        ),
        unit="fraction",
        weight=0.3,
        description="new chords reached by step",
        low_summary="seldom steps into chords",
        high_summary="steps into new chords",
    ),
    FeatureSpec(
        name="misses_new_chord",
        family="change",
        compute=lambda terms: NoteFraction(
            terms.is_first_on_chord & ~terms.is_chord_tone, terms.first_on_chord_count
        ),
        unit="fraction",
        weight=0.5,
        description="new chords met off the chord",
        low_summary="lands on new chords",
        high_summary="leans on new chords",
    ),
    FeatureSpec(
        name="held_over",
        family="change",
        compute=lambda terms: NoteFraction(terms.is_held_over_change, terms.change_count),
        unit="fraction",
        weight=0.3,
        description="chord changes with a note held over",
        low_summary="seldom holds over a change",
        high_summary="holds over the changes",
    ),
    FeatureSpec(
        name="held_against",
        family="change",
        compute=lambda terms: NoteFraction(
            terms.is_held_over_change & (terms.roles & IN_NEXT_CHORD == 0), terms.change_count
        ),
        unit="fraction",
        weight=0.5,
        description="chord changes that a held note does not fit",
        low_summary="held notes fit the next chord",
        high_summary="suspends over changes",
        tolerates_lower=True,
    ),
)
