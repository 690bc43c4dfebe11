"""The evaluators' inputs and conditions as text, for `livecomp explain` and the screen."""

from math import exp, inf
from typing import NamedTuple

from livecomp.melody.features.definitions import FEATURES
from livecomp.melody.features.idiom import IDIOM_STREAMS
from livecomp.theory.pitch import format_pitch

_MAX_DISPLAYED_SURPRISAL = 20  # nats
_IDIOM_DESCRIPTIONS = (*(stream.description for stream in IDIOM_STREAMS), "note sequences overall")


def describe_input(index: int) -> str:
    """Describe a feature or, for an `index` past the features, an idiom score."""
    if index < len(FEATURES):
        return FEATURES[index].description
    return f"idiom of {_IDIOM_DESCRIPTIONS[index - len(FEATURES)]}"


def summarize_input(index: int, is_high: bool) -> str:
    """Return a few words for a melody with a high or a low value of that input."""
    if index < len(FEATURES):
        return FEATURES[index].high_summary if is_high else FEATURES[index].low_summary
    return f"{'idiomatic' if is_high else 'unusual'} {_IDIOM_DESCRIPTIONS[index - len(FEATURES)]}"


class FeatureCondition(NamedTuple):
    """The condition `low < value <= high` on one feature."""

    feature_index: int
    low: float = -inf
    high: float = inf

    def __str__(self) -> str:
        feature = FEATURES[self.feature_index]
        if self.low == -inf:
            bounds = f"at most {self._format_value(self.high)}"
        elif self.high == inf:
            bounds = f"over {self._format_value(self.low)}"
        else:
            bounds = f"{self._format_value(self.low)} to {self._format_value(self.high)}"
        unit_suffix = f" {feature.unit}" if feature.unit in ("semitones", "beats") else ""
        return f"{feature.description}: {bounds}{unit_suffix}"

    @property
    def summary(self) -> str | None:
        """A few words for a one-sided condition; None for one that is bounded on both sides."""
        feature = FEATURES[self.feature_index]
        if self.low == -inf:
            return feature.low_summary
        return feature.high_summary if self.high == inf else None

    def _format_value(self, value: float) -> str:
        unit = FEATURES[self.feature_index].unit
        if unit == "surprisal":
            return f"1 in {exp(min(value, _MAX_DISPLAYED_SURPRISAL)):.3g}"
        if unit == "pitch":
            return format_pitch(round(value))
        return f"{value:.0%}" if unit == "fraction" else f"{round(value, 2):.3g}"
