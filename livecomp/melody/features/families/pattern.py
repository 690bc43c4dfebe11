"""Pattern features: repetition within the melody and of the music before it."""

from collections.abc import Callable

import numpy as np

from livecomp.melody.arrays import Array, get_previous
from livecomp.melody.features.repetition import LagMatches
from livecomp.melody.features.spec import FeatureSpec, NoteFraction
from livecomp.melody.features.terms import FeatureTerms
from livecomp.melody.genome.history import RECENT_BARS


def _find_repeated_durations(terms: FeatureTerms) -> NoteFraction:
    is_repeated = terms.duration_class == get_previous(terms.duration_class)
    return NoteFraction(is_repeated & terms.has_previous & terms.has_next, terms.interval_count - 1)


def _find_pitch_returns(terms: FeatureTerms) -> NoteFraction:
    is_return = (terms.pitch == get_previous(terms.pitch, distance=2)) & (terms.interval != 0)
    return NoteFraction(is_return, terms.note_count - 2)


def _normalize_repeats(terms: FeatureTerms, repeat_count: Array, notes_per_ngram: int) -> Array:
    """Divide `repeat_count` by its maximum, which is the number of n-grams after the first."""
    return repeat_count / np.maximum(terms.note_count - notes_per_ngram, 1)


def _compute_repeated_bar_fraction(terms: FeatureTerms) -> Array:
    hashes = terms.bar_rhythm_hashes
    is_earlier_bar = np.tri(len(hashes), k=-1, dtype=bool)[:, :, None]  # (bar, other bar, 1)
    equals_earlier_bar = ((hashes[:, None] == hashes) & is_earlier_bar).any(axis=1)
    return (equals_earlier_bar & (hashes > 0)).mean(axis=0)


def _compute_recent_bar_fraction(terms: FeatureTerms) -> Array:
    hashes = terms.bar_rhythm_hashes
    recent_hashes = terms.history.bar_rhythm_hashes[:, terms.context_indices]
    equals_recent_bar = (hashes[:, None] == recent_hashes).any(axis=1)
    return (equals_recent_bar & (hashes > 0)).mean(axis=0)


def _define_lag_features(lag_bars: int, weight: float) -> list[FeatureSpec]:
    """Return the self-similarity features at `lag_bars`, which are stored as "echo" features.

    Each is the number of matching notes over the mean note count of the two passages.
    """
    long_lag_text = "the bar before" if lag_bars == 1 else f"{lag_bars} bars before"
    short_lag_text = "last bar" if lag_bars == 1 else f"{lag_bars} bars ago"

    def define_feature(
        prefix: str, noun: str, get_mask: Callable[[LagMatches], Array]
    ) -> FeatureSpec:
        def find_matches(terms: FeatureTerms) -> NoteFraction:
            matches = terms.lag_matches[lag_bars]
            return NoteFraction(get_mask(matches), matches.mean_note_count)

        return FeatureSpec(
            name=f"{prefix}_echo_{lag_bars}",
            family="pattern",
            compute=find_matches,
            unit="fraction",
            weight=weight,
            description=f"{noun} shared with {long_lag_text}",
            low_summary=f"{noun} unlike {short_lag_text}",
            high_summary=f"echoes the {noun} of {short_lag_text}",
            tolerates_higher=True,
            lookback_bars=lag_bars,
        )

    return [
        define_feature("rhythm", "rhythm", lambda matches: matches.has_same_onset),
        define_feature("shape", "shape", lambda matches: matches.has_similar_interval),
        define_feature("pitch", "notes", lambda matches: matches.has_same_pitch),
    ]


PATTERN_FEATURES = (
    FeatureSpec(
        name="repeated_pitch",
        family="pattern",
        compute=lambda terms: NoteFraction(
            (terms.interval == 0) & terms.has_previous, terms.interval_count
        ),
        unit="fraction",
        weight=1.5,
        description="repeated pitches",
        low_summary="few repeated notes",
        high_summary="repeats notes",
    ),
    FeatureSpec(
        name="repeated_value",
        family="pattern",
        compute=_find_repeated_durations,
        unit="fraction",
        weight=1,
        description="repeated note values",
        low_summary="changing note values",
        high_summary="steady note values",
    ),
    FeatureSpec(
        name="returns",
        family="pattern",
        compute=_find_pitch_returns,
        unit="fraction",
        weight=0.7,
        description="returns to the note before last",
        low_summary="seldom doubles back",
        high_summary="circles round a note",
    ),
    FeatureSpec(
        name="pitch_patterns_3",
        family="pattern",
        compute=lambda terms: _normalize_repeats(
            terms, terms.ngram_matches.interval_bigram_repeats, 3
        ),
        unit="fraction",
        weight=1,
        description="three-note shapes that recur",
        low_summary="few recurring turns",
        high_summary="recurring turns",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="pitch_patterns_4",
        family="pattern",
        compute=lambda terms: _normalize_repeats(
            terms, terms.ngram_matches.interval_trigram_repeats, 4
        ),
        unit="fraction",
        weight=2,
        description="four-note shapes that recur",
        low_summary="few recurring motifs",
        high_summary="recurring motifs",
        tolerates_higher=True,
        depends_on_length=True,
    ),
    FeatureSpec(
        name="rhythm_patterns_3",
        family="pattern",
        compute=lambda terms: _normalize_repeats(
            terms, terms.ngram_matches.duration_bigram_repeats, 3
        ),
        unit="fraction",
        weight=0.5,
        description="three-note rhythms that recur",
        low_summary="few recurring figures",
        high_summary="recurring figures",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="rhythm_patterns_4",
        family="pattern",
        compute=lambda terms: _normalize_repeats(
            terms, terms.ngram_matches.duration_trigram_repeats, 4
        ),
        unit="fraction",
        weight=1.5,
        description="four-note rhythms that recur",
        low_summary="few recurring rhythms",
        high_summary="recurring rhythms",
        tolerates_higher=True,
        depends_on_length=True,
    ),
    FeatureSpec(
        name="recalled_intervals",
        family="pattern",
        compute=lambda terms: NoteFraction(
            terms.ngram_matches.has_recent_interval_trigram, terms.note_count - 3
        ),
        unit="fraction",
        weight=3,
        description="shapes recalled from the phrase before",
        low_summary="new motifs",
        high_summary="recalls the last motifs",
        tolerates_higher=True,
        lookback_bars=RECENT_BARS,
    ),
    FeatureSpec(
        name="recalled_rhythms",
        family="pattern",
        compute=lambda terms: NoteFraction(
            terms.ngram_matches.has_recent_duration_trigram, terms.note_count - 3
        ),
        unit="fraction",
        weight=1,
        description="rhythms recalled from the phrase before",
        low_summary="new rhythms",
        high_summary="recalls the last rhythms",
        lookback_bars=RECENT_BARS,
    ),
    FeatureSpec(
        name="repeated_bars",
        family="pattern",
        compute=_compute_repeated_bar_fraction,
        unit="fraction",
        weight=3,
        description="bars with the rhythm of another in the phrase",
        low_summary="each bar its own rhythm",
        high_summary="bars share a rhythm",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="returning_bars",
        family="pattern",
        compute=_compute_recent_bar_fraction,
        unit="fraction",
        weight=3,
        description="bars with a rhythm from the phrase before",
        low_summary="new bars",
        high_summary="bars come back",
        lookback_bars=RECENT_BARS,
    ),
    *_define_lag_features(1, weight=1),
    *_define_lag_features(2, weight=1.4),
    *_define_lag_features(4, weight=2),
    *_define_lag_features(8, weight=1.4),
)
