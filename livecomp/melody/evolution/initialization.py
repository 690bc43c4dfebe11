"""Creating genomes, with the sequence model or with the paper's rhythm and pitch methods."""

import numpy as np

from livecomp.config.knobs import Knobs
from livecomp.config.melody import EvolutionSettings
from livecomp.melody.arrays import Array, Rng
from livecomp.melody.evolution.initialization_spec import GenomeTemplate, InitializationSpec
from livecomp.melody.evolution.paper_initializers import sample_paper_genomes
from livecomp.melody.evolution.sequence_initializer import sample_sequence_genomes
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.encoding import HOLD
from livecomp.melody.model.generative import GenerativeModels

_SEQUENCE_MODEL_METHOD = -1
_BASE_TEMPERATURE = 0.65  # with the adventure knob at 0
_TEMPERATURE_KNOB_RANGE = 0.45


def get_temperature(knobs: Knobs) -> float:
    """Return the temperature at which the sequence model is sampled."""
    return _BASE_TEMPERATURE + _TEMPERATURE_KNOB_RANGE * knobs.adventure


def initialize_genomes(
    models: GenerativeModels,
    settings: EvolutionSettings,
    spec: InitializationSpec,
    rng: Rng,
    temperature: float = 1.0,
    template: GenomeTemplate | None = None,
) -> Array:
    """Return genes (melody, cell), creating each row by a method sampled from `settings`.

    `temperature` and `template` apply only to the rows that the sequence model creates.
    """
    shape = (spec.melody_count, spec.tables.grid.genome_length)
    if template is None:
        template = GenomeTemplate(np.full(shape, HOLD), np.zeros(shape, bool))
    method_pairs = [
        (rhythm, pitch) for rhythm in settings.rhythm_methods for pitch in settings.pitch_methods
    ]
    uses_sequence_model = rng.random(spec.melody_count) < settings.sequence_model_fraction
    pair_indices = rng.integers(len(method_pairs), size=spec.melody_count)
    methods = np.where(uses_sequence_model, _SEQUENCE_MODEL_METHOD, pair_indices)

    genes = np.empty(shape, np.int8)
    for method in sorted(set(methods.tolist())):
        rows = methods == method
        row_spec = spec.select_rows(rows)
        if method == _SEQUENCE_MODEL_METHOD:
            row_template = template.select_rows(rows)
            genes[rows] = sample_sequence_genomes(models, row_spec, row_template, temperature, rng)
        else:
            rhythm_method, pitch_method = method_pairs[method]
            genes[rows] = sample_paper_genomes(
                models, settings, row_spec, rhythm_method, pitch_method, rng
            )
    return GenomeBatch(genes, spec.context_indices, spec.tables).remove_invalid_notes()
