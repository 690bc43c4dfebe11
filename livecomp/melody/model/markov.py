"""Variable-order Markov chains, sampled in batches."""

from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array, Rng

SYMBOL_BASE = 128  # symbols are 1 to 127, so a state of eight and its successor fit in 63 bits
MAX_DURATION_SYMBOL = 60  # in the duration chain: a note's cells, or this plus a rest's cells
UNISON_SYMBOL = 64  # in the interval chain: a repeated pitch


class MarkovChain(NamedTuple):
    """The counts of all n-grams up to some length. Both arrays have shape (n-gram,)."""

    ngrams: Array  # ascending; the symbols are the digits of a number in SYMBOL_BASE
    cumulative_counts: Array

    def sample_sequences(self, order: int, step_count: int, row_count: int, rng: Rng) -> Array:
        """Return symbols of shape (step, row), each conditioned on up to `order` earlier ones.

        A state with no successor backs off by dropping its oldest symbol.
        """
        symbols = np.zeros((step_count, row_count), np.int64)
        counts_before = np.append(0, self.cumulative_counts)
        state = np.zeros(row_count, np.int64)
        state_moduli = SYMBOL_BASE ** np.arange(order, -1, -1)[:, None]  # highest order first
        rows = np.arange(row_count)
        for step in range(step_count):
            # Shape (order, row): the range of cumulative counts of the state's successors.
            prefix = state % state_moduli * SYMBOL_BASE
            last_ngram = prefix + (SYMBOL_BASE - 1)
            low = counts_before[np.searchsorted(self.ngrams, prefix)]
            high = counts_before[np.searchsorted(self.ngrams, last_ngram, side="right")]
            backoff = (high > low).argmax(axis=0)
            sampled_count = rng.integers(low[backoff, rows], high[backoff, rows])
            ngram_indices = np.searchsorted(self.cumulative_counts, sampled_count, side="right")
            symbols[step] = self.ngrams[ngram_indices] % SYMBOL_BASE
            state = (state * SYMBOL_BASE + symbols[step]) % state_moduli[0]
        return symbols

    def validate_structure(self, name: str) -> None:
        """Raise ValueError, naming the chain `name`, if sampling from it could fail."""
        if not len(self.ngrams) or not 0 < self.ngrams[0] < SYMBOL_BASE:
            raise ValueError(f"Markov chain {name!r} has no n-gram of length 1")
        if (self.ngrams % SYMBOL_BASE == 0).any():
            raise ValueError(f"Markov chain {name!r} contains symbol 0; expected 1 to 127")
        has_ascending_ngrams = (np.diff(self.ngrams) > 0).all()
        has_positive_counts = (np.diff(self.cumulative_counts, prepend=0) > 0).all()
        if not has_ascending_ngrams or not has_positive_counts:
            raise ValueError(f"Markov chain {name!r} has n-grams or counts that do not ascend")
