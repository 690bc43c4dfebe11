"""Computing every feature for a batch of melodies."""

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.features.definitions import FEATURES
from livecomp.melody.features.idiom import compute_idiom_scores, hash_ngrams
from livecomp.melody.features.reductions import count_notes
from livecomp.melody.features.spec import NoteFraction
from livecomp.melody.features.surprisal import SurprisalTables
from livecomp.melody.features.terms import FeatureTerms
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.context import ContextTables

_CHUNK_SIZE = 1024  # melodies; the note arrays of this many stay in the CPU cache


def extract_features(
    batch: GenomeBatch, surprisal: SurprisalTables, ngram_weights: Array | None = None
) -> Array:
    """Return a float32 array of shape (feature, melody), in the order of FEATURES.

    With `ngram_weights`, the idiom scores follow as further rows.
    """
    if batch.size > _CHUNK_SIZE:
        starts = range(0, batch.size, _CHUNK_SIZE)
        chunks = (batch.select_rows(slice(start, start + _CHUNK_SIZE)) for start in starts)
        return np.hstack([extract_features(chunk, surprisal, ngram_weights) for chunk in chunks])
    terms = FeatureTerms(batch, surprisal)
    features = compute_features(terms)
    if ngram_weights is None:
        return features
    return np.vstack([features, compute_idiom_scores(hash_ngrams(terms), ngram_weights)])


def compute_features(terms: FeatureTerms) -> Array:
    """Return shape (feature, melody)."""
    features = np.empty((len(FEATURES), len(terms.genes)), np.float32)
    fraction_rows, masks, totals = [], [], []
    for row, feature in enumerate(FEATURES):
        value = feature.compute(terms)
        if isinstance(value, NoteFraction):
            fraction_rows.append(row)
            masks.append(value.is_counted)
            totals.append(value.total)
        else:
            features[row] = value
    counts = count_notes(np.array(masks) & terms.is_note)
    features[fraction_rows] = counts / np.maximum(np.array(totals, np.float32), 1)
    return features


def extract_genome_features(
    genome: Array, tables: ContextTables, surprisal: SurprisalTables
) -> Array:
    """Return the features (feature,) of one `genome` (cell,) in the first context of `tables`."""
    return extract_features(GenomeBatch.in_first_context(genome[None], tables), surprisal)[:, 0]
