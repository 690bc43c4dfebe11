import numpy as np
import pytest

from livecomp.audio.synth import MAX_POLYPHONY, TAIL_FRAMES, Synth
from livecomp.audio.timbres import SAMPLE_RATE
from livecomp.midi_protocol import (
    ALL_NOTES_OFF,
    ALL_SOUND_OFF,
    CONTROL_CHANGE,
    NOTE_OFF,
    NOTE_ON,
    PITCH_BEND,
    RESET_CONTROLLERS,
    SUSTAIN,
)

FFT_SIZE = 2**18
KEYS_PEDAL_EVENTS = [
    (0, "Keys", (CONTROL_CHANGE, SUSTAIN, 100)),
    (1.5, "Keys", (CONTROL_CHANGE, SUSTAIN, 30)),
]


def render_events(events, duration_s, block_frames=4096):
    """Return the left channel for `events`, each a tuple (time in seconds, track, message)."""
    synth = Synth()
    for time_s, track, message in sorted(events):
        synth.handle_message(round(time_s * SAMPLE_RATE), track, message)
    frame_count = round(duration_s * SAMPLE_RATE)
    blocks = [synth.render(block_frames) for _ in range(0, frame_count, block_frames)]
    return np.concatenate(blocks)[:frame_count, 0]


def build_note(track, pitch, start_s, end_s, velocity=100):
    return [(start_s, track, (NOTE_ON, pitch, velocity)), (end_s, track, (NOTE_OFF, pitch, 0))]


def compute_spectrum(samples):
    """Return the frequencies in Hz and their magnitudes."""
    magnitudes = abs(np.fft.rfft(samples * np.hanning(len(samples)), FFT_SIZE))
    return np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE), magnitudes


def measure_rms(samples, start_s):
    """Return the level of the 50 ms from `start_s`."""
    return samples[round(start_s * SAMPLE_RATE) :][:2400].std()


def measure_discontinuity(samples):
    """Return the peak fourth difference, which removes low tones and keeps steps and corners."""
    return abs(np.diff(samples.astype(float), 4)).max()


@pytest.mark.parametrize("track", ["Lead", "Chords", "Keys", "Soprano", "Bass"])
@pytest.mark.parametrize("pitch", [36, 69, 108])
def test_notes_are_in_tune_and_band_limited(track, pitch):
    samples = render_events(build_note(track, pitch, 0, 1.5), 1.5)
    frequencies_hz, magnitudes = compute_spectrum(samples)
    expected_hz = 440 * 2 ** ((pitch - 69) / 12)
    is_near = abs(frequencies_hz / expected_hz - 1) < 0.2
    centroid_hz = np.average(frequencies_hz[is_near], weights=magnitudes[is_near] ** 2)
    assert abs(1200 * np.log2(centroid_hz / expected_hz)) < 2
    assert magnitudes[frequencies_hz > 13_000].max() < 1e-3 * magnitudes.max()


@pytest.mark.parametrize("track", ["Lead", "Chords", "Alto"])
@pytest.mark.parametrize(
    "interruption",
    [
        (NOTE_OFF, 57, 0),
        (NOTE_ON, 57, 0),
        (NOTE_ON, 57, 127),
        (CONTROL_CHANGE, ALL_SOUND_OFF, 0),
        (CONTROL_CHANGE, ALL_NOTES_OFF, 0),
    ],
)
@pytest.mark.parametrize("time_s", [0.012, 0.3331])
def test_note_starts_and_ends_without_discontinuity(track, interruption, time_s):
    events = [*build_note(track, 57, 0.01, 0.5, velocity=127), (time_s, track, interruption)]
    samples = render_events(events, 1)
    assert measure_discontinuity(samples) < 3e-4  # an abrupt end would give about 0.3
    assert not samples[:470].any()
    assert not samples[SAMPLE_RATE // 2 + TAIL_FRAMES :].any()


def test_output_does_not_depend_on_block_size():
    events = build_note("Lead", 72, 0.013, 3.4) + build_note("Keys", 48, 0.5, 0.77)
    assert np.allclose(render_events(events, 4, 383), render_events(events, 4, 9000), atol=1e-6)


def test_sustain_pedal_holds_a_released_note_until_pedal_up():
    samples = render_events(KEYS_PEDAL_EVENTS + build_note("Keys", 60, 0.1, 0.2), 2.2)
    assert measure_rms(samples, 1.3) > 0.01
    assert measure_rms(samples, 2) == 0


def test_sustain_pedal_does_not_affect_other_tracks():
    samples = render_events(KEYS_PEDAL_EVENTS + build_note("Lead", 60, 0.1, 0.2), 1)
    assert measure_rms(samples, 0.9) == 0


def test_pedal_up_does_not_release_a_held_key():
    samples = render_events(KEYS_PEDAL_EVENTS + build_note("Keys", 60, 0.1, 9), 2.2)
    assert measure_rms(samples, 2) > 0.01


def measure_lead_rms(velocity):
    return render_events(build_note("Lead", 72, 0, 1, velocity), 1).std()


def test_lead_is_louder_than_a_chord():
    chord = [event for pitch in (48, 55, 60, 64) for event in build_note("Chords", pitch, 0, 1, 70)]
    assert measure_lead_rms(80) > 1.3 * render_events(chord, 1).std() > 0.02


def test_level_follows_velocity():
    assert measure_lead_rms(80) > 2 * measure_lead_rms(30)


def test_click_is_short_and_higher_when_accented():
    accented, unaccented = (
        render_events([(0, "Click", (NOTE_ON | 9, 76, velocity))], 0.4) for velocity in (100, 70)
    )
    assert measure_rms(accented, 0.081) == 0
    assert compute_spectrum(accented)[1].argmax() > compute_spectrum(unaccented)[1].argmax()


def overload_synth(synth):
    """Hold a lead note at 2,637 Hz, then yield a block after each of 40 bursts of note-ons."""
    rng = np.random.default_rng(0)
    synth.handle_message(0, "Lead", (NOTE_ON, 100, 127))
    synth.handle_message(0, "Keys", (CONTROL_CHANGE, SUSTAIN, 127))
    for _ in range(40):
        for pitch in rng.integers(0, 90, 60).tolist():
            synth.handle_message(synth.frame, "Keys", (NOTE_ON, pitch, 127))
        assert synth.voice_count <= 2 * MAX_POLYPHONY
        yield synth.render(512)


def test_overload_does_not_clip():
    assert all(abs(block).max() < 0.99 for block in overload_synth(Synth()))


def test_overload_does_not_steal_the_lead_voice():
    synth = Synth()
    list(overload_synth(synth))
    frequencies_hz, magnitudes = compute_spectrum(synth.render(SAMPLE_RATE // 2)[:, 0])
    assert magnitudes[abs(frequencies_hz - 2637) < 5].max() > 0.3 * magnitudes.max()


def test_stop_all_voices_silences_held_and_sustained_notes():
    synth = Synth()
    list(overload_synth(synth))
    synth.stop_all_voices()
    assert not synth.render(SAMPLE_RATE // 2)[-100:].any()
    assert synth.voice_count == 0


def measure_pitch(samples, start_s):
    """Return the MIDI pitch, with its fraction, of the strongest partial in the next 0.4 s."""
    frequencies_hz, magnitudes = compute_spectrum(samples[round(start_s * SAMPLE_RATE) :][:19_200])
    return 69 + 12 * np.log2(frequencies_hz[magnitudes.argmax()] / 440)


def build_bend(time_s, value, track="Keys", channel=0):
    return time_s, track, (PITCH_BEND | channel, value & 0x7F, value >> 7)


@pytest.mark.parametrize(("value", "semitones"), [(0, -2), (0x2000, 0), (0x2800, 0.5), (0x3FFF, 2)])
@pytest.mark.parametrize("bend_s", [0, 0.3331])
def test_pitch_bend_applies_to_new_and_sounding_notes(value, semitones, bend_s):
    samples = render_events([build_bend(bend_s, value), *build_note("Keys", 69, 0.01, 2)], 1)
    assert measure_pitch(samples, 0.55) == pytest.approx(69 + semitones, abs=0.03)


@pytest.mark.parametrize(
    "events",
    [
        [build_bend(0.1, 0, track="Lead")],
        [build_bend(0.1, 0, channel=1)],
        [build_bend(0.1, 0), (0.2, "Keys", (CONTROL_CHANGE | 5, RESET_CONTROLLERS, 0))],
    ],
)
def test_pitch_bend_is_per_track_and_channel_and_can_be_reset(events):
    samples = render_events(events + build_note("Keys", 69, 0, 2), 1)
    assert measure_pitch(samples, 0.55) == pytest.approx(69, abs=0.03)


def test_bends_and_drums_do_not_depend_on_block_size():
    events = [build_bend(0.05 + index / 300, 0x2000 + 80 * index) for index in range(100)]
    events += build_note("Keys", 60, 0.013, 0.8) + build_note("Drums", 49, 0.1, 0.2)
    assert np.allclose(render_events(events, 1, 383), render_events(events, 1, 9000), atol=1e-6)


def test_pitch_bend_keeps_the_phase_continuous():
    note = build_note("Keys", 48, 0, 1)
    bent_samples = render_events([*note, build_bend(0.3331, 0), build_bend(0.5, 0x2000)], 1)
    assert abs(np.diff(bent_samples)).max() <= 1.01 * abs(np.diff(render_events(note, 1))).max()


def measure_centroid_hz(samples):
    frequencies_hz, magnitudes = compute_spectrum(samples)
    return np.average(frequencies_hz, weights=magnitudes**2)


@pytest.mark.parametrize("track", ["Keys", "Bass"])
def test_higher_velocity_is_brighter(track):
    soft, loud = (render_events(build_note(track, 48, 0, 1, each), 0.2) for each in (30, 120))
    assert measure_centroid_hz(loud) > 1.15 * measure_centroid_hz(soft)


@pytest.mark.parametrize("pitch", range(35, 82))
def test_every_general_midi_drum_sounds_and_ends_without_a_note_off(pitch):
    samples = render_events([(0, "Drums", (NOTE_ON | 9, pitch, 127))], 2)
    assert 0.03 < abs(samples).max() < 0.6
    assert abs(samples[np.flatnonzero(samples)[-50:]]).max() < 1e-4
    assert not samples[-1000:].any()


def test_drums_are_in_their_registers():
    kick, floor_tom, high_tom, snare, hi_hat = (
        measure_centroid_hz(render_events(build_note("Pads", pitch, 0.05, 1), 0.2))
        for pitch in (36, 41, 50, 38, 42)
    )
    assert kick < floor_tom < high_tom < 300 < snare < 7000 < hi_hat


def test_drums_ignore_note_off_and_notes_outside_the_kit():
    note_on = [(0, "Drums", (NOTE_ON, 49, 100))]
    events = [*note_on, (0.01, "Drums", (NOTE_OFF, 49, 0)), *build_note("Drums", 5, 0.1, 0.2)]
    assert np.array_equal(render_events(events, 1), render_events(note_on, 1))


@pytest.mark.parametrize("message", [(NOTE_ON, 44, 100), (CONTROL_CHANGE, ALL_SOUND_OFF, 0)])
def test_open_hi_hat_is_silenced_by_the_pedal_and_by_all_sound_off(message):
    open_hi_hat = build_note("Drums", 46, 0, 0.05)
    assert measure_rms(render_events(open_hi_hat, 0.4), 0.25) > 0.002
    assert measure_rms(render_events([*open_hi_hat, (0.1, "Drums", message)], 0.4), 0.25) == 0
