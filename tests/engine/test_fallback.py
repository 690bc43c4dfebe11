"""The melody that plays while the generator returns nothing."""

from random import Random

import pytest

from harness.engine_driver import EngineDriver
from livecomp.engine.commands.types import TogglePlayback
from livecomp.engine.melody.fallback import generate_fallback_melody
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.key import C_MAJOR
from livecomp.theory.scale import analyze_spans
from livecomp.theory.spans import get_span_at
from livecomp.timing.meter import Meter


def test_fallback_does_not_repeat_while_the_generator_is_silent():
    driver = EngineDriver("C", latency_s=1000)
    driver.execute_command(TogglePlayback())
    driver.run_for(64)
    phrases = [tuple(driver.get_melody_in_bars(bar, 2)) for bar in range(0, 32, 2)]
    assert all(phrases) and len(set(phrases)) == len(phrases)
    assert len({note.length for note in driver.get_captured_notes()}) >= 3


@pytest.mark.parametrize("meter_text", ["4/4", "3/4", "6/8", "7/8", "1/4", "2/2", "5/16", "1/8"])
def test_fallback_is_monophonic_with_a_chord_tone_on_each_downbeat(meter_text):
    meter = Meter.parse(meter_text)
    harmony = tuple(analyze_spans(parse_chart("C | F | G7 | Am").build_spans(meter), C_MAJOR))
    for seed in range(20):
        notes = generate_fallback_melody(meter, harmony, Random(seed)).notes
        next_starts = [*(note.start for note in notes[1:]), 4 * meter.bar_ticks]
        assert all(n.start < n.end <= start for n, start in zip(notes, next_starts, strict=True))
        downbeats = [note for note in notes if note.start % meter.bar_ticks == 0]
        assert len(downbeats) == 4
        assert all(get_span_at(harmony, n.start).chord.mask >> n.pitch % 12 & 1 for n in downbeats)
