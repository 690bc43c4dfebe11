"""The schema of a preset file."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct, field

from livecomp.config.band import BandStyle
from livecomp.config.field_types import DataByte
from livecomp.config.harmony import HarmonySettings
from livecomp.config.knobs import Knobs
from livecomp.config.melody import (
    MAX_MELODY_PITCH,
    MIN_MELODY_PITCH,
    EvolutionSettings,
    ExpressionSettings,
)
from livecomp.config.song import PresetSong
from livecomp.theory.pitch import parse_pitch
from livecomp.timing.tempo import MAX_BPM, MIN_BPM

Mode = Literal["melody", "bass"]
Form = Literal["song", "solo", "blues"]
_Pitch = DataByte | Annotated[str, Meta(pattern=r"^[A-Ga-g][#b]?[0-9]\Z")]  # 60 or "C4"

DEFAULT_MIN_PITCH = 50  # D3
_BAND_BY_MODEL = {"jazz": "swing", "blues": "shuffle", "ballad": "ballad", "ambient": "ballad"}


class Preset(Struct, frozen=True, forbid_unknown_fields=True):
    """The settings that determine the generated music. docs/presets.md describes each key."""

    version: Literal[1] = 1
    number: DataByte | None = None  # the Program Change number that the preset requests
    description: str = ""
    model: str = "pop"  # the name or the path of a style model
    mode: Mode = "melody"
    tempo: Annotated[float, Meta(ge=MIN_BPM, le=MAX_BPM)] = 100.0  # in playback, only for a song
    meter: str | None = None
    key: str | None = None
    chart: str | None = None  # text, or a path relative to the preset
    song: str | None = None  # a title, if `chart` is a playlist
    use_blues_scales: bool = field(default=False, name="blues")
    program: DataByte | None = None  # sent to the output when the preset becomes active
    form: Form | None = None  # see `effective_form`
    lowest: _Pitch | None = None  # see `pitch_limits`
    highest: _Pitch | None = None
    band: str | None = None  # the name or the path of a band style; see `effective_band`
    knobs: Knobs = Knobs()
    evolution: EvolutionSettings = EvolutionSettings()
    expression: ExpressionSettings = field(default=ExpressionSettings(), name="feel")
    harmony: HarmonySettings = field(default=HarmonySettings(), name="voices")

    def __post_init__(self) -> None:
        min_pitch, max_pitch = self.pitch_limits
        if not MIN_MELODY_PITCH <= min_pitch <= max_pitch - 12 <= MAX_MELODY_PITCH - 12:
            raise ValueError(
                "`lowest` must be an octave or more below `highest`, and both must be from "
                f"C1 ({MIN_MELODY_PITCH}) to C8 ({MAX_MELODY_PITCH})"
            )

    @property
    def effective_form(self) -> Form:
        """`form`, or else the one that suits the model and the scales."""
        if self.form:
            return self.form
        if self.use_blues_scales or self.model == "blues":
            return "blues"
        return "solo" if self.model == "jazz" else "song"

    @property
    def effective_band(self) -> str:
        """`band`, or else the bundled style that suits the model."""
        return self.band or _BAND_BY_MODEL.get(self.model, "pop")

    @property
    def pitch_limits(self) -> tuple[int, int]:
        """`lowest` and `highest` as MIDI pitches. A low `highest` lowers the default `lowest`."""
        lowest, highest = (
            parse_pitch(limit) if isinstance(limit, str) else limit
            for limit in (self.lowest, self.highest)
        )
        highest = MAX_MELODY_PITCH if highest is None else highest
        return min(DEFAULT_MIN_PITCH, highest - 12) if lowest is None else lowest, highest


class PresetEntry(NamedTuple):
    """A preset in the library, with its assigned Program Change `number` and resolved model."""

    name: str
    number: int | None
    preset: Preset
    model_file: str
    song: PresetSong | None = None
    band_style: BandStyle | None = None  # set if the style is the user's own
