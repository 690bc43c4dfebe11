"""The `[evolution]` and `[feel]` tables of a preset."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct, field

from livecomp.config.field_types import UnitInterval

MAX_MARKOV_ORDER = 8
MIN_CLASS_COUNT, MAX_CLASS_COUNT = 2, 11
MAX_GENERATIONS = 10_000
MIN_MELODY_PITCH, MAX_MELODY_PITCH = 24, 108

RhythmMethod = Literal["markov", "patterns", "uniform"]
PitchMethod = Literal["absolute", "relative", "walk", "gaussian"]
SelectionName = Literal["truncation", "crowding", "sharing", "deterministic", "proportional"]

# The operators of the paper described in docs/melody.md, and those that use the chords.
PaperMutationName = Literal[
    "point", "transpose", "invert", "move", "merge", "split", "rotate", "sort", "mirror"
]
HarmonicMutationName = Literal[
    "repitch", "sequence", "echo", "restate", "regroove", "breathe", "approach"
]
MutationName = Literal[PaperMutationName, HarmonicMutationName, "resample"]
RESAMPLE_MUTATION: MutationName = "resample"  # from the sequence model
PAPER_MUTATIONS: tuple[MutationName, ...] = get_args(PaperMutationName)
HARMONIC_MUTATIONS: tuple[MutationName, ...] = get_args(HarmonicMutationName)

_MarkovOrder = Annotated[int, Meta(ge=0, le=MAX_MARKOV_ORDER)]
_Sixteenths = Annotated[int, Meta(ge=1, le=32)]
# Bars separated by `|`; see `livecomp.melody.syncopation`.
_SyncopationPattern = Annotated[str, Meta(pattern=r"^[.1-3]+(\|[.1-3]+)*\Z", max_length=256)]
_Weight = Annotated[float, Meta(ge=0, le=10)]


class EvolutionSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Parameters of the evolutionary algorithm. docs/presets.md describes each key."""

    population_size: Annotated[int, Meta(ge=4, le=1024)] = field(default=48, name="population")
    generations: Annotated[int, Meta(ge=0, le=MAX_GENERATIONS)] = 8
    window_bars: Annotated[int, Meta(ge=1, le=8)] = 4

    # Initialization. This fraction of a new population is sampled from the sequence model; each
    # other individual combines one of `rhythm_methods` with one of `pitch_methods`.
    sequence_model_fraction: UnitInterval = field(default=1.0, name="joint")
    rhythm_methods: Annotated[tuple[RhythmMethod, ...], Meta(min_length=1)] = field(
        default=("markov", "patterns"), name="rhythms"
    )
    pitch_methods: Annotated[tuple[PitchMethod, ...], Meta(min_length=1)] = field(
        default=("absolute", "relative"), name="pitches"
    )
    rhythm_order: _MarkovOrder = 3
    pitch_order: _MarkovOrder = 2
    min_duration_sixteenths: _Sixteenths = field(default=2, name="shortest")
    max_duration_sixteenths: _Sixteenths = field(default=8, name="longest")
    rest_probability: Annotated[float, Meta(ge=0, le=0.9)] = field(default=0.15, name="rest_chance")
    pitch_spread: Annotated[float, Meta(ge=0, le=24)] = 4.0  # semitones around the chord root

    # Variation and selection. A mutation that is listed n times is chosen n times as often.
    mutations: Annotated[tuple[MutationName, ...], Meta(max_length=64)] = HARMONIC_MUTATIONS
    keep_in_scale: bool = True
    crossover: Literal["splice", "one-point", "intermediate", "none"] = "splice"
    crossover_rate: UnitInterval = 0.6
    selection: SelectionName = "truncation"

    # Fitness.
    evaluator: Literal["boosted", "tree", "net", "ratings", "none"] = "boosted"
    class_count: Annotated[int, Meta(ge=MIN_CLASS_COUNT, le=MAX_CLASS_COUNT)] = field(
        default=5, name="classes"
    )
    evaluator_weight: _Weight = 0.5
    target_weight: _Weight = field(default=1.0, name="aim_weight")
    preference_weight: _Weight = field(default=1.0, name="taste_weight")

    # Applied to the evolved melody. Each phrase uses one of the patterns.
    syncopation_patterns: Annotated[tuple[_SyncopationPattern, ...], Meta(max_length=64)] = field(
        default=(), name="syncopation"
    )

    def __post_init__(self) -> None:
        if self.min_duration_sixteenths > self.max_duration_sixteenths:
            raise ValueError("`shortest` must not be more than `longest`")


class ExpressionSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How generated notes are given their played durations and velocities."""

    articulation: Annotated[float, Meta(ge=0.1, le=2)] = 1.0  # scales the model's note durations

    # In MIDI velocity units.
    velocity_offset: Annotated[int, Meta(ge=-60, le=40)] = field(default=0, name="velocity")
    accent: Annotated[float, Meta(ge=-30, le=30)] = 6.0  # on strong beats; if negative, off-beats
    contour: Annotated[float, Meta(ge=0, le=30)] = 6.0  # on high notes, peaks and long notes
    taper: Annotated[float, Meta(ge=0, le=30)] = 5.0  # subtracted at the end of a phrase
