"""Routes generation jobs to phrase generators, which it loads on demand."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import LRUCache

from livecomp.config.melody import EvolutionSettings
from livecomp.engine.events import GenerationJob
from livecomp.loading.model_loader import load_shared_model
from livecomp.melody.request import MAX_CANDIDATES, Phrase, Rating

if TYPE_CHECKING:
    from livecomp.melody.generator import PhraseGenerator

MAX_CACHED_GENERATORS = 8


def create_generator(model_file: str, settings: EvolutionSettings, seed: int) -> "PhraseGenerator":
    """Raise UserError if the model cannot be loaded. Generators share their models."""
    # Imported here because `chords` and `harmonize` run an engine but generate no phrase.
    from livecomp.melody.generator import PhraseGenerator
    from livecomp.melody.style import STYLE_MODEL_KIND, StyleModel

    style = load_shared_model(Path(model_file), STYLE_MODEL_KIND, StyleModel.from_arrays)
    return PhraseGenerator(style, settings, seed)


class GeneratorCache:
    """Holds one `PhraseGenerator` for each recently used model file and evolution settings.

    `max_candidates` limits `Phrase.candidates`. With 1, no time is spent on comparing them.
    """

    def __init__(self, seed: int, max_candidates: int = MAX_CANDIDATES) -> None:
        self._seed = seed
        self._max_candidates = max_candidates
        self._generators: LRUCache[tuple[str, EvolutionSettings], PhraseGenerator] = LRUCache(
            MAX_CACHED_GENERATORS
        )
        self._ratings_by_model: dict[str, Sequence[Rating]] = {}

    def generate_phrase(self, job: GenerationJob, generations: int) -> Phrase:
        """Evolve the job's phrase further. Raise UserError if its model cannot be loaded."""
        key = job.model_file, job.evolution
        if key not in self._generators:
            self._generators[key] = self._load_generator(job)
        return self._generators[key].evolve_phrase(job.request, generations, self._max_candidates)

    def set_ratings(self, model_file: str, ratings: Sequence[Rating]) -> None:
        self._ratings_by_model[model_file] = ratings
        for key in self._get_model_keys(model_file):
            self._generators[key].set_ratings(ratings)

    def evict_model(self, model_file: str) -> None:
        """Discard the generators of `model_file`, so that the next job reads the file again."""
        for key in self._get_model_keys(model_file):
            del self._generators[key]

    def _get_model_keys(self, model_file: str) -> list[tuple[str, EvolutionSettings]]:
        return [(file, evolution) for file, evolution in self._generators if file == model_file]

    def _load_generator(self, job: GenerationJob) -> "PhraseGenerator":
        generator = create_generator(job.model_file, job.evolution, self._seed)
        generator.set_ratings(self._ratings_by_model.get(job.model_file, ()))
        return generator
