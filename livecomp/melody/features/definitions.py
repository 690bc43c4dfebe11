"""All features, in the paper's seven families. Each is defined in its module in `families/`.

Style files store the names in this order and are rejected on any difference, so adding, removing
or moving a feature requires retraining every style.
"""

from livecomp.melody.features.families.accent import ACCENT_FEATURES
from livecomp.melody.features.families.change import CHANGE_FEATURES
from livecomp.melody.features.families.contour import CONTOUR_FEATURES
from livecomp.melody.features.families.pattern import PATTERN_FEATURES
from livecomp.melody.features.families.pitch import PITCH_FEATURES
from livecomp.melody.features.families.rhythm import RHYTHM_FEATURES
from livecomp.melody.features.families.tonal import TONAL_FEATURES

FEATURES = (
    *PITCH_FEATURES,
    *TONAL_FEATURES,
    *CONTOUR_FEATURES,
    *RHYTHM_FEATURES,
    *PATTERN_FEATURES,
    *CHANGE_FEATURES,
    *ACCENT_FEATURES,
)
FEATURE_INDEX = {feature.name: index for index, feature in enumerate(FEATURES)}
FEATURE_FAMILIES = tuple(dict.fromkeys(feature.family for feature in FEATURES))

REGISTER_INDEX = FEATURE_INDEX["register"]
RANGE_INDEX = FEATURE_INDEX["range"]
DENSITY_INDEX = FEATURE_INDEX["density"]


def get_feature_indices(*names: str) -> list[int]:
    return [FEATURE_INDEX[name] for name in names]
