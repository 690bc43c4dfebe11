"""The genome encoding, quantization and the metric grid."""

import numpy as np
import pytest

from livecomp.melody.genome.metric_grid import get_metric_grid
from livecomp.melody.genome.quantization import genome_from_notes
from livecomp.theory.pitch import Note
from livecomp.timing.meter import COMMON_TIME, Meter
from tests.melody.builders import parse_notes


def test_genome_uses_the_papers_hold_and_rest_codes():
    genome = genome_from_notes(parse_notes("C4:.25 -:.5 D4:.25"), get_metric_grid(Meter(1, 4), 1))
    assert genome.tolist() == [60, -1, -1, -2, -1, -1, -1, -1, -1, 62, -1, -1, -2]


def test_inexact_onsets_are_quantized_to_sixteenths_or_triplets():
    notes = [Note(start, 100, 60) for start in (-15, 255, 470, 645, 795, 1330)]
    genome = genome_from_notes(notes, get_metric_grid(COMMON_TIME, 1))
    assert np.flatnonzero(genome >= 0).tolist() == [0, 6, 12, 16, 20, 33]


@pytest.mark.parametrize(
    ("meter", "expected_cells"), [("6/8", [18, 18]), ("7/8", [12, 12, 18]), ("2/2", [12] * 4)]
)
def test_bar_is_divided_into_quarter_and_dotted_pulses(meter, expected_cells):
    assert get_metric_grid(Meter.parse(meter), 1).pulse_lengths.tolist() == expected_cells
