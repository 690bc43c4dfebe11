from random import Random

import numpy as np
import pytest

from livecomp.beat.model import BeatModel
from livecomp.inference.mlp import run_mlp
from livecomp.theory.chord import Chord, ChordSpan
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.training.beat.networks import build_dataset, train_beat_model
from livecomp.training.beat.performances import build_texture
from livecomp.training.beat.simulation import TimingNoise, simulate_performance
from livecomp.training.beat.textures import TEXTURES, convert_meter

CHORDS = [ChordSpan(bar * 1920, 1920, Chord.from_root(bar * 5 % 12)) for bar in range(16)]


@pytest.mark.parametrize("texture", TEXTURES)
@pytest.mark.parametrize("meter", [COMMON_TIME, Meter(3, 4), Meter(6, 8), Meter(7, 8)], ids=str)
def test_texture_fills_its_bars(texture, meter):
    chords = convert_meter(CHORDS, COMMON_TIME, meter)
    notes = build_texture(chords, meter, texture, Random(0)).notes
    assert notes[0].start == 0
    assert notes[-1].start // meter.bar_ticks == len(CHORDS) - 1


def test_trained_model_survives_storage_and_finds_stride_downbeats():
    random = Random(0)
    parts = (build_texture(CHORDS, COMMON_TIME, "stride", random) for _ in range(60))
    performances = (
        (simulate_performance(part, COMMON_TIME, 0.5, TimingNoise(), random), False)
        for part in parts
    )
    dataset = build_dataset(performances, random)
    model = BeatModel.from_arrays(train_beat_model(dataset).to_arrays())
    downbeat_class = dataset.accent_classes[0]
    scores = run_mlp(model.accent, dataset.accent_features)[:, downbeat_class]
    is_downbeat = dataset.accent_classes == downbeat_class
    assert np.median(scores[is_downbeat]) > np.percentile(scores[~is_downbeat], 90)
