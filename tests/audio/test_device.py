import os

import miniaudio
import numpy as np
import pytest

from livecomp.audio import device
from livecomp.audio.device import AudioOutput, BlockRenderer
from livecomp.audio.timbres import SAMPLE_RATE
from livecomp.errors import UserError
from livecomp.midi_protocol import NOTE_ON

BLOCK_FRAMES = 384
START_S = 100
NOTE_ON_MESSAGE = (NOTE_ON, 72, 100)


def decode_left_channel(data):
    return np.frombuffer(data, np.float32)[::2]


def simulate_device(renderer, click_times_s, duration_s, clock_ratio=1.0):
    """Return the left channel from a device whose callbacks are up to 5 ms late."""
    rng, pending_times_s, blocks = np.random.default_rng(1), list(click_times_s), []
    for index in range(round(duration_s * SAMPLE_RATE / BLOCK_FRAMES)):
        lateness_s = rng.choice([0, 0.002, 0.005])
        now_s = START_S + index * BLOCK_FRAMES / SAMPLE_RATE * clock_ratio + lateness_s
        while pending_times_s and START_S + pending_times_s[0] <= now_s:
            renderer.queue_message(START_S + pending_times_s.pop(0), "Click", NOTE_ON_MESSAGE)
        blocks.append(renderer.render_block(now_s, BLOCK_FRAMES))
    return decode_left_channel(b"".join(blocks))


def is_audible(renderer, *callback_times_s):
    return any(b"".join(renderer.render_block(now_s, BLOCK_FRAMES) for now_s in callback_times_s))


@pytest.mark.parametrize("clock_ratio", [0.9998, 1.0002])
def test_latency_is_constant_despite_callback_jitter_and_clock_drift(clock_ratio):
    click_times_s = np.arange(1, 20, 0.4137)
    samples = simulate_device(BlockRenderer(), click_times_s, 21, clock_ratio)
    audible_frames = np.flatnonzero(samples)
    onset_frames = audible_frames[np.diff(audible_frames, prepend=-SAMPLE_RATE) > 4000]
    latencies_s = onset_frames / SAMPLE_RATE * clock_ratio - click_times_s
    assert np.ptp(latencies_s) < 0.0003
    assert 0 < latencies_s.mean() < 0.012


def test_stall_drops_late_note_ons_and_adds_no_latency():
    renderer = BlockRenderer()
    simulate_device(renderer, [], 0.1)
    renderer.queue_message(101, "Lead", NOTE_ON_MESSAGE)
    assert not is_audible(renderer, 105, 105.008)
    renderer.queue_message(105.009, "Lead", NOTE_ON_MESSAGE)
    assert is_audible(renderer, 105.016, 105.024)


def test_mute_ramps_the_gain_and_a_held_note_resumes():
    renderer = BlockRenderer()
    renderer.queue_message(START_S, "Lead", NOTE_ON_MESSAGE)
    blocks = []
    for index in range(30):
        renderer.set_muted(10 <= index < 20)
        data = renderer.render_block(START_S + index * 0.008, BLOCK_FRAMES)
        blocks.append(decode_left_channel(data))
    assert [block.any() for block in blocks[9:13]] == [True, True, False, False]
    assert blocks[-1].any()
    assert abs(np.diff(np.concatenate(blocks), 2)).max() < 0.02


@pytest.fixture(autouse=True)
def alsa_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(device, "ALSA_DEVICE_DIRECTORY", tmp_path)
    monkeypatch.delenv("ALSA_CARD", raising=False)
    return tmp_path


class FakeAudioDevice:
    """Replaces miniaudio.PlaybackDevice. It fails to open while `backend` is None."""

    backend = "ALSA"

    def __init__(self, *_, **__):
        os.write(2, b"ALSA lib confmisc.c:855: cannot find card '0'\n")
        if not self.backend:
            raise miniaudio.MiniaudioError("failed to init device")

    def start(self, blocks):
        assert len(blocks.send(BLOCK_FRAMES)) == BLOCK_FRAMES * 8

    def close(self):
        pass


@pytest.mark.parametrize("backend", ["Null", None])
def test_missing_device_raises_user_error_without_stderr_output(monkeypatch, capfd, backend):
    monkeypatch.setattr(miniaudio, "PlaybackDevice", FakeAudioDevice)
    monkeypatch.setattr(FakeAudioDevice, "backend", backend)
    with pytest.raises(UserError, match=r"No sound output.*--out"):
        AudioOutput()
    assert capfd.readouterr().err == ""


def test_lost_device_is_reported_and_reopened(monkeypatch):
    monkeypatch.setattr(miniaudio, "PlaybackDevice", FakeAudioDevice)
    output = AudioOutput()
    monkeypatch.setattr(FakeAudioDevice, "backend", None)
    assert output.reopen_if_stalled() is None
    monkeypatch.setattr(device, "STALL_TIMEOUT_S", 0)
    assert "No sound output" in output.reopen_if_stalled()
    monkeypatch.setattr(FakeAudioDevice, "backend", "JACK")
    assert output.reopen_if_stalled() is None
    assert output.backend_name == "JACK"
    output.close()


def test_alsa_card_after_a_midi_only_card_is_used(monkeypatch, alsa_directory):
    for name in ("midiC0D0", "pcmC1D0c", "pcmC2D0p"):
        (alsa_directory / name).touch()
    monkeypatch.setattr(miniaudio, "PlaybackDevice", FakeAudioDevice)
    backend = property(lambda _: os.environ.get("ALSA_CARD") == "2" and "ALSA")
    monkeypatch.setattr(FakeAudioDevice, "backend", backend)
    assert AudioOutput().backend_name == "ALSA"
    monkeypatch.setattr(FakeAudioDevice, "backend", None)
    with pytest.raises(UserError, match="found but did not open"):
        AudioOutput()
