"""The built-in synth with the whole band: CPU time, levels, and underruns through JACK."""

import multiprocessing
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np

import livecomp
from harness.jack import run_jack_server
from harness.waiting import sleep_until
from livecomp.audio.device import BLOCK_MS, AudioOutput, BlockRenderer
from livecomp.audio.synth import Synth
from livecomp.audio.timbres import SAMPLE_RATE, Samples
from livecomp.runtime.process_control import SYNTH_PRIORITY, raise_priority

PRESETS = ("pop", "ballad", "jazz", "blues", "bossa", "funk")
LIVE_PRESET = "funk"  # has the most notes
CHART, BAR_COUNT = "Dm7 | G7 | Cmaj7 | A7", 8
ACCOMPANIMENT_TRACKS = ("Chords", "Bass", "Drums")
BLOCK_FRAMES = SAMPLE_RATE * BLOCK_MS // 1000
JACK_PERIOD_FRAMES = 256
TARGET_CPU_FRACTION = 0.15
A_WEIGHTING_POLES_HZ = (20.6, 20.6, 107.7, 737.9, 12194.0, 12194.0)
SPECTROGRAM_S = 8


class TrackMessage(NamedTuple):
    """A MIDI message of `track`, due at `time_s` from the start of the performance."""

    time_s: float
    track: str
    message: Sequence[int]


def render_band_messages(preset: str) -> list[TrackMessage]:
    midi_file = livecomp.render_melody(CHART, preset=preset, bars=BAR_COUNT, band=True).to_mido()
    track_by_channel = {
        message.channel: track.name
        for track in midi_file.tracks
        for message in track
        if message.type == "note_on"
    }
    messages, time_s = [], 0.0
    for message in midi_file:
        time_s += message.time
        if not message.is_meta:
            messages.append(
                TrackMessage(time_s, track_by_channel[message.channel], message.bytes())
            )
    return messages


def render_in_blocks(messages: Sequence[TrackMessage], tracks: Sequence[str]) -> Samples:
    """Return the left channel of `tracks`, rendered in blocks of the live length."""
    synth, blocks = Synth(), []
    for time_s, track, message in messages:
        frame = round(time_s * SAMPLE_RATE)
        while synth.frame + BLOCK_FRAMES <= frame:
            blocks.append(synth.render(BLOCK_FRAMES))
        if track in tracks:
            synth.handle_message(frame, track, message)
    return np.concatenate(blocks)[:, 0]


def measure_a_weighted_db(samples: Samples) -> float:
    """Return the A-weighted level of `samples`, relative to an arbitrary constant."""
    squared_hz = np.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE) ** 2
    weights = squared_hz**4 / np.prod([squared_hz + hz**2 for hz in A_WEIGHTING_POLES_HZ], axis=0)
    return float(10 * np.log10(weights @ abs(np.fft.rfft(samples)) ** 2))


def report_band_mix(preset: str, messages: Sequence[TrackMessage]) -> Samples:
    """Print the CPU time and the levels of `messages`, and return their mix."""
    start_s = time.process_time()
    mix = render_in_blocks(messages, ("Lead", *ACCOMPANIMENT_TRACKS))
    cpu_fraction = (time.process_time() - start_s) * SAMPLE_RATE / len(mix)
    stems = {track: render_in_blocks(messages, (track,)) for track in ACCOMPANIMENT_TRACKS}
    stems["all three"] = np.sum(list(stems.values()), axis=0)
    lead_db = measure_a_weighted_db(render_in_blocks(messages, ("Lead",)))
    levels = (f"{name} {measure_a_weighted_db(stem) - lead_db:.0f}" for name, stem in stems.items())
    print(
        f"{preset} with the band: {cpu_fraction:.1%} of a core, peak level {abs(mix).max():.2f}; "
        f"dB(A) relative to the melody: {', '.join(levels)}"
    )
    return mix


def play_band_live(messages: Sequence[TrackMessage]) -> None:
    """Play `messages` from empty caches. A block that takes longer than a period is an underrun."""
    durations_s, cpu_durations_s = [], []
    render_block = BlockRenderer.render_block

    def time_block(renderer: BlockRenderer, now_s: float, frame_count: int) -> bytes:
        start_cpu_s = time.thread_time()
        block = render_block(renderer, now_s, frame_count)
        durations_s.append(time.perf_counter() - now_s)
        cpu_durations_s.append(time.thread_time() - start_cpu_s)
        return block

    with mock.patch.object(BlockRenderer, "render_block", time_block):
        output = AudioOutput()
        raise_priority(SYNTH_PRIORITY)
        origin_s, start_cpu_s = time.perf_counter(), time.process_time()
        for time_s, track, message in messages:
            sleep_until(origin_s + time_s)
            output.send_message(track, message, origin_s + time_s)
        cpu_fraction = (time.process_time() - start_cpu_s) / (time.perf_counter() - origin_s)
        output.close()
    period_s = JACK_PERIOD_FRAMES / SAMPLE_RATE
    print(
        f"Live through {output.backend_name}, {LIVE_PRESET} with the band: {cpu_fraction:.1%} of a "
        f"core (target {TARGET_CPU_FRACTION:.0%}); slowest block {max(cpu_durations_s) * 1000:.1f} "
        f"ms of CPU; {sum(each > period_s for each in durations_s)} of {len(durations_s)} blocks "
        f"took longer than the period of {period_s * 1000:.1f} ms (target 0)"
    )


def save_spectrograms(mixes: dict[str, Samples], path: Path) -> None:
    figure, rows = plt.subplots(len(mixes), figsize=(16, 3 * len(mixes)), layout="tight")
    for axes, (title, mix) in zip(rows, mixes.items(), strict=True):
        samples = mix[: SPECTROGRAM_S * SAMPLE_RATE]
        with np.errstate(divide="ignore"):  # silence has no logarithm
            axes.specgram(
                samples, NFFT=2048, noverlap=1536, Fs=SAMPLE_RATE, vmin=-105, cmap="magma"
            )
        axes.set_yscale("function", functions=(np.cbrt, lambda root: root**3))
        axes.set(title=title, ylim=(30, 20_000), yticks=(100, 500, 2000, 8000, 16_000))
    figure.savefig(path, dpi=80)


def report_band_sound(image_path: Path | None) -> None:
    performances = {preset: render_band_messages(preset) for preset in PRESETS}
    mixes = {preset: report_band_mix(preset, each) for preset, each in performances.items()}
    if image_path:
        save_spectrograms(mixes, image_path)
    with run_jack_server(period_frames=JACK_PERIOD_FRAMES):
        context = multiprocessing.get_context("spawn")
        process = context.Process(target=play_band_live, args=(performances[LIVE_PRESET],))
        process.start()
        process.join(60)
        process.kill()
