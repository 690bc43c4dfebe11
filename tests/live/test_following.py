"""Following a performer with default settings, through JACK."""

import time

import pytest

from harness.app_process import AppProcess
from harness.engine_driver import build_block_chord
from harness.waiting import wait_until
from livecomp.midi.files import read_midi
from livecomp.midi_protocol import CLOCK_PULSE

BEAT_S = 0.45  # 133 BPM, while the default preset has about 100


def test_default_settings_find_the_tempo_and_record_it(keyboard, synth, tmp_path):
    take_path = tmp_path / "take.mid"
    ports = ("--in", "keys:midi", "--out", "synth:midi")
    with AppProcess(*ports, "--send-clock", "--record", str(take_path)) as app:
        app.wait_for_text("Ready")
        origin_s = time.perf_counter()
        for beat in range(16):
            pitches = build_block_chord(["C", "Am", "F", "G"][beat // 4])
            time.sleep(max(0, origin_s + beat * BEAT_S - time.perf_counter()))
            keyboard.hold_keys(pitches[bool(beat % 4) :])
        wait_until(lambda: (CLOCK_PULSE,) in (data for _, data in synth.messages), "a clock pulse")
    wait_until(lambda: not synth.sounding_notes, "every note to end")
    take = read_midi(take_path)
    assert {part.name for part in take.parts} == {"Lead", "Keys"}
    levels = [pytest.approx(factor * 60 / BEAT_S, rel=0.12) for factor in (1, 0.5)]
    assert take.bpm in levels
