"""The type of one feature's definition."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from livecomp.melody.arrays import Array
from livecomp.melody.features.terms import FeatureTerms

Unit = Literal["fraction", "semitones", "beats", "number", "pitch", "surprisal"]


class NoteFraction(NamedTuple):
    """A feature value given as a count of notes over a total.

    `extract_features` excludes padding, raises a total below 1 to 1, and does the counting for
    all such features in one operation.
    """

    is_counted: Array  # (note, melody)
    total: Array  # (melody,)


class FeatureSpec(NamedTuple):
    """One feature: its stored name, formula, role in the target distance and display text."""

    name: str  # stored in style files and accepted by `--net-features`
    family: str
    compute: Callable[[FeatureTerms], Array | NoteFraction]  # an Array has shape (melody,)
    unit: Unit
    weight: float  # in the distance from the target
    description: str
    low_summary: str  # describes a melody with a low value
    high_summary: str
    tolerates_lower: bool = False  # a value below the target costs less than one above it
    tolerates_higher: bool = False
    lookback_bars: int = 0  # it compares the melody with the music this many bars earlier
    depends_on_length: bool = False  # it is comparable only between windows of equal length
