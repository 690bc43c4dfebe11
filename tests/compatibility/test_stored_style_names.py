"""The melody names that style files, presets and `--net-features` depend on."""

import numpy as np
import pytest

from livecomp.melody.evolution.crossover import CROSSOVER_OPERATORS
from livecomp.melody.evolution.musical_mutations import MUSICAL_MUTATION_OPERATORS
from livecomp.melody.evolution.paper_initializers import PITCH_INITIALIZERS, RHYTHM_INITIALIZERS
from livecomp.melody.evolution.paper_mutations import PAPER_MUTATION_OPERATORS
from livecomp.melody.evolution.selection import SELECTION_OPERATORS
from livecomp.melody.features.definitions import FEATURE_FAMILIES, FEATURES
from livecomp.melody.fitness.discriminator import INPUT_NAMES
from livecomp.melody.style import STYLE_MODEL_KIND, StyleModel
from livecomp.storage.models import get_bundled_model_path

NETWORK_ARRAYS = "states aimed first_bias second second_bias votes vote_bias aim_mean aim_scale"
ARRAYS_BY_PREFIX = {
    "rhythm": NETWORK_ARRAYS,
    "pitch": NETWORK_ARRAYS,
    "values": "runs totals",
    "absolute": "runs totals",
    "relative": "runs totals",
    "habits": "contour chord key resolution rhythm groove",
    "touch": "inner last joined",
    "aims": "profiles circumstances forms touch piece half metre slopes scale limits low step",
    "net": "hidden hidden_bias output output_bias",
    "boosted": """version ngram_weights split_inputs thresholds node_values importances idiom_weight
        sufficient_logit wobble_frequency""",
    **{f"tree{count}": "feature threshold children grade examples" for count in range(2, 12)},
}
ARRAY_NAMES = {"features", "patterns"} | {
    f"{prefix}.{name}" for prefix, names in ARRAYS_BY_PREFIX.items() for name in names.split()
}
FEATURE_NAMES = """
    register range pitch_spread pitches pitch_variety pitch_classes mean_interval joint_range
    register_shift harmonicity chord_time key_centring outside_scale outside_key
    dissonant_intervals long_tensions resolved left_by_leap rub_time roots thirds tense_endings
    chord_surprise key_surprise resolution_surprise rising onward turns semitones steps skips
    leaps wide_leaps leaps_unreturned interval_variety slope climax_strength climax_place seam
    contour_surprise density silence mean_length rhythmic_variety rhythmic_range rhythmic_spread
    quick_notes eighths long_notes triplets short_rests breaths longest_rest lead_in last_note
    last_bar_notes rhythm_surprise repeated_pitch repeated_value returns pitch_patterns_3
    pitch_patterns_4 rhythm_patterns_3 rhythm_patterns_4 recalled_intervals recalled_rhythms
    repeated_bars returning_bars rhythm_echo_1 shape_echo_1 pitch_echo_1 rhythm_echo_2
    shape_echo_2 pitch_echo_2 rhythm_echo_4 shape_echo_4 pitch_echo_4 rhythm_echo_8 shape_echo_8
    pitch_echo_8 notes_on_changes moves_with_chord steps_into_chord misses_new_chord held_over
    held_against rests_on_downbeats notes_on_downbeats on_beats weak_sixteenths syncopation
    tensions_on_beats tensions_on_strong_beats
"""


@pytest.fixture(scope="module")
def stored_arrays():
    with np.load(get_bundled_model_path("styles/pop")) as archive:
        return dict(archive)


def test_style_file_kind_and_array_names(stored_arrays):
    assert stored_arrays["kind"] == STYLE_MODEL_KIND == "style"
    assert set(stored_arrays) == ARRAY_NAMES | {"kind", "version"}


def test_loading_and_saving_preserves_every_array(stored_arrays):
    saved_arrays = StyleModel.from_arrays(stored_arrays).to_arrays()
    assert set(saved_arrays) == ARRAY_NAMES
    assert saved_arrays["features"].tolist() == stored_arrays["features"].tolist()
    for name in ARRAY_NAMES - {"features"}:
        np.testing.assert_allclose(saved_arrays[name], stored_arrays[name], rtol=1e-5, err_msg=name)


def test_feature_names_and_order():
    assert [feature.name for feature in FEATURES] == FEATURE_NAMES.split()
    assert len(FEATURES) == 93


def test_idiom_input_names_and_order():
    names = "interval_idiom chord_idiom key_idiom rhythm_idiom timing_idiom resolution_idiom idiom"
    assert list(INPUT_NAMES) == FEATURE_NAMES.split() + names.split()


def test_feature_family_names():
    assert FEATURE_FAMILIES == (
        "pitch",
        "tonal",
        "contour",
        "rhythm",
        "pattern",
        "change",
        "accent",
    )


@pytest.mark.parametrize(
    ("registry", "names"),
    [
        (PAPER_MUTATION_OPERATORS, "point transpose invert move merge split rotate sort mirror"),
        (MUSICAL_MUTATION_OPERATORS, "repitch sequence echo restate regroove breathe approach"),
        (CROSSOVER_OPERATORS, "one-point intermediate"),
        (SELECTION_OPERATORS, "truncation crowding sharing deterministic proportional"),
        (RHYTHM_INITIALIZERS, "markov patterns uniform"),
        (PITCH_INITIALIZERS, "absolute relative walk gaussian"),
    ],
)
def test_operator_names(registry, names):
    assert list(registry) == names.split()
