"""Renders melodies over the chords of reference pieces, as `livecomp render` does."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from benchmarks.common.jazz_artifacts import clean_sample
from benchmarks.common.melody_sample import (
    DEFAULT_SAMPLE_BARS,
    MelodySample,
    get_lead_notes,
    sample_from_piece,
)
from benchmarks.common.pieces import load_pieces
from livecomp.engine.events import EngineConfig, GenerationJob
from livecomp.melody.generator import PhraseGenerator
from livecomp.melody.request import Phrase
from livecomp.melody.style import STYLE_MODEL_KIND, StyleModel
from livecomp.offline.improvisation import improvise_over_spans
from livecomp.storage.models import load_model
from livecomp.storage.presets import load_preset
from livecomp.theory.score import Score

# Each preset is compared with the corpus styles that its model was trained on.
STYLES_BY_PRESET = {
    "pop": ("pop",),
    "jazz": ("jazz", "blues"),
    "ballad": ("ballad", "folk"),
    "blues": ("blues",),
    "folk": ("folk",),
}
SWUNG_PRESETS = ("jazz", "blues")

preset_option = click.option(
    "--preset", type=click.Choice(list(STYLES_BY_PRESET)), default="pop", show_default=True
)


def build_pieces_option(default: int) -> Callable[..., Any]:
    help_text = "Maximum number of pieces per style."
    return click.option(
        "--pieces", "max_pieces", default=default, show_default=True, help=help_text
    )


def load_reference_samples(
    corpus: Path, preset: str, split: str, max_count: int, bar_count: int = DEFAULT_SAMPLE_BARS
) -> list[MelodySample]:
    """Return samples of up to `max_count` pieces, evenly spaced through `split`."""
    pieces = load_pieces(corpus, STYLES_BY_PRESET[preset], split)
    if len(pieces) > max_count:
        pieces = [pieces[index * len(pieces) // max_count] for index in range(max_count)]
    return [sample_from_piece(piece, bar_count) for piece in pieces]


def normalize_rhythms(preset: str, samples: Sequence[MelodySample]) -> list[MelodySample]:
    """Give a swung preset's `samples`, whether human or generated, their intended rhythm."""
    return [clean_sample(sample) if preset in SWUNG_PRESETS else sample for sample in samples]


@cache
def load_style(path: Path) -> StyleModel:
    return load_model(path, STYLE_MODEL_KIND, StyleModel.from_arrays)


class _RecordingPhraseSource:
    """A phrase source with one generator, which keeps every phrase that it returns."""

    def __init__(self, generator: PhraseGenerator) -> None:
        self._generator = generator
        self.phrases: list[Phrase] = []

    def generate_phrase(self, job: GenerationJob, generations: int) -> Phrase:
        self.phrases.append(self._generator.evolve_phrase(job.request, generations))
        return self.phrases[-1]


class PresetRenderer:
    """Renders with a preset whose style model or fields (`overrides`) may be replaced."""

    def __init__(self, preset: str, style: StyleModel | None = None, **overrides: object) -> None:
        entry = load_preset(preset)
        self.preset = replace(entry.preset, **overrides)
        self.style = style or load_style(Path(entry.model_file))
        self.generated_phrases: list[Phrase] = []
        self._entry = entry._replace(preset=self.preset)

    def create_generator(self, seed: int) -> PhraseGenerator:
        return PhraseGenerator(self.style, self.preset.evolution, seed)

    def render_sample(self, reference: MelodySample, seed: int) -> MelodySample:
        """Return a generated melody over the chords of `reference`."""
        source = _RecordingPhraseSource(self.create_generator(seed))
        config = EngineConfig(self._entry, seed=seed)
        timing = Score((), tempos=((0, self.preset.tempo),), meters=((0, reference.meter),))
        score = improvise_over_spans(config, timing, reference.chords, phrase_source=source)
        self.generated_phrases += source.phrases
        return reference._replace(notes=get_lead_notes(score))

    def render_samples(
        self, references: Sequence[MelodySample], first_seed: int = 0
    ) -> list[MelodySample]:
        return [self.render_sample(each, seed) for seed, each in enumerate(references, first_seed)]
