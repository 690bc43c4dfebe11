"""The parts of a style that produce and vary melodies."""

from typing import NamedTuple

from livecomp.melody.arrays import Array
from livecomp.melody.features.surprisal import SurprisalTables
from livecomp.melody.model.articulation import ArticulationModel
from livecomp.melody.model.markov import MarkovChain
from livecomp.melody.model.sequence_network import SequenceNetwork


class GenerativeModels(NamedTuple):
    """The sequence model's two networks, the paper's chains and patterns, and note statistics."""

    rhythm_network: SequenceNetwork
    pitch_network: SequenceNetwork
    duration_chain: MarkovChain  # note and rest lengths
    pitch_chain: MarkovChain  # absolute pitches in C major or A minor
    interval_chain: MarkovChain
    rhythm_patterns: Array  # (pattern, pulse): rhythm indices, padded with -1
    surprisal: SurprisalTables
    articulation: ArticulationModel
