import wave

import numpy as np
import pytest

from livecomp.audio.timbres import SAMPLE_RATE
from livecomp.audio.wav import render_wav
from livecomp.errors import UserError
from livecomp.midi_protocol import PITCH_BEND
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score

HEADER_BYTES, BYTES_PER_FRAME = 44, 4


@pytest.fixture
def wav_path(tmp_path):
    return tmp_path / "output.wav"


def render_notes(path, *notes, **score_fields):
    return render_part(path, Part("Lead", 0, notes), **score_fields)


def render_part(path, part, **score_fields):
    """Render `part` to `path`, check the file's format, and return its left channel."""
    render_wav(Score((part,), **score_fields), path)
    with wave.open(str(path)) as file:
        assert (file.getnchannels(), file.getframerate()) == (2, SAMPLE_RATE)
        assert HEADER_BYTES + BYTES_PER_FRAME * file.getnframes() == path.stat().st_size
        return np.frombuffer(file.readframes(file.getnframes()), np.int16)[::2]


def test_notes_follow_the_tempo_map_and_the_file_ends_in_silence(wav_path):
    samples = render_notes(wav_path, Note(960, 480, 69), tempos=((0, 120), (480, 60)))
    assert np.flatnonzero(samples)[0] / SAMPLE_RATE == pytest.approx(1.5, abs=0.001)
    assert 2.5 < len(samples) / SAMPLE_RATE < 3
    assert not samples[-100:].any()


def test_note_off_does_not_end_an_overlapping_note_of_the_same_pitch(wav_path):
    samples = render_notes(wav_path, Note(0, 490, 60), Note(480, 960, 60))
    assert samples[round(1.3 * SAMPLE_RATE) :][:2000].std() > 1000


@pytest.mark.parametrize("name", ["Drums", "Pads", "Percussion", "Lead"])
def test_last_cymbal_of_a_drum_part_decays_within_the_file(wav_path, name):
    samples = render_part(wav_path, Part(name, 9, (Note(0, 60, 49),), is_drums=True))
    assert samples[SAMPLE_RATE // 2 :].any()
    assert not samples[-100:].any()


def test_pitch_bend_of_a_part_is_rendered(wav_path):
    part = Part("Keys", 2, (Note(0, 1920, 71),), expression=((0, (PITCH_BEND, 0, 0)),))
    magnitudes = abs(np.fft.rfft(render_part(wav_path, part)[:SAMPLE_RATE]))
    assert magnitudes.argmax() == 440


def test_empty_score_renders_silence(wav_path):
    assert not render_notes(wav_path).any()


def test_score_over_the_duration_limit_is_rejected_and_keeps_the_existing_file(wav_path):
    wav_path.write_text("old")
    with pytest.raises(UserError, match="limited to 60"):
        render_notes(wav_path, Note(0, 960 * 3700, 60))
    assert wav_path.read_text() == "old"
