"""The built-in synth: speed and memory when rendering a WAV file, and timing through JACK.

Needs Debian's jackd2. With fluidsynth and timgm6mb-soundfont, it also times FluidSynth.
"""

import multiprocessing
import resource
import shutil
import subprocess
import tempfile
import time
import tracemalloc
import wave
from pathlib import Path

import click
import numpy as np

from benchmarks.common.band_sound import report_band_sound
from harness.jack import run_jack_server
from harness.waiting import sleep_until
from livecomp.audio.device import AudioOutput
from livecomp.audio.timbres import SAMPLE_RATE
from livecomp.audio.wav import render_wav
from livecomp.midi.files import write_midi
from livecomp.midi_protocol import NOTE_ON
from livecomp.runtime.process_control import SYNTH_PRIORITY, raise_priority
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.ticks import TICKS_PER_EIGHTH

SOUND_FONT_PATH = Path("/usr/share/sounds/sf2/TimGM6mb.sf2")
SHORT_BAR_COUNT, LONG_BAR_COUNT = 16, 160
TARGET_BARS_PER_CPU_S = 80

CLICK_MESSAGE = (NOTE_ON | 9, 76, 100)
CLICK_COUNT = 30
CLICK_INTERVAL_S = 0.3137  # not a multiple of the block length
HELD_PITCHES = (36, 43, 48, 52, 55, 60)
HOLD_S = 5
MIN_SILENCE_FRAMES = 2000  # before an onset
# A dropout is a burst of large third differences of the signal.
DISCONTINUITY_THRESHOLD = 0.003
MAX_BURST_GAP_FRAMES = 9


def build_score(bar_count: int) -> Score:
    """Return eighth notes over one four-note chord per bar, at 100 BPM."""
    lead = tuple(
        Note(index * TICKS_PER_EIGHTH, 220, 67 + index * 5 % 14, 90)
        for index in range(8 * bar_count)
    )
    chords = tuple(
        Note(bar * COMMON_TIME.bar_ticks, COMMON_TIME.bar_ticks, pitch + bar % 5, 70)
        for bar in range(bar_count)
        for pitch in (48, 55, 60, 64)
    )
    return Score((Part("Lead", 0, lead), Part("Chords", 1, chords)), tempos=((0, 100.0),))


def read_left_channel(path: Path) -> np.ndarray:
    """Return the first channel of a 16-bit WAV file, scaled to the range -1 to 1."""
    with wave.open(str(path)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
        return samples[:: file.getnchannels()] / 32768


def report_wav_rendering(wav_path: Path, bar_count: int) -> float:
    """Print the cost of rendering `bar_count` bars, and return the CPU time in seconds."""
    start_s = time.process_time()
    render_wav(build_score(bar_count), wav_path)
    cpu_s = time.process_time() - start_s
    tracemalloc.start()
    render_wav(build_score(bar_count), wav_path)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    print(
        f"{bar_count} bars to WAV: {cpu_s:.3f} s of CPU "
        f"(target {bar_count / TARGET_BARS_PER_CPU_S:g}), "
        f"{peak_bytes / 1e6:.1f} MB beyond the wavetables, "
        f"peak level {abs(read_left_channel(wav_path)).max():.2f}"
    )
    return cpu_s


def report_fluidsynth(wav_path: Path, livecomp_cpu_s: float) -> None:
    midi_path = wav_path.with_suffix(".mid")
    write_midi(midi_path, build_score(LONG_BAR_COUNT))
    options = ["-qni", "-r", str(SAMPLE_RATE), "-F", str(wav_path)]
    subprocess.run(
        ["fluidsynth", *options, SOUND_FONT_PATH, midi_path],
        check=True,
        capture_output=True,
        timeout=60,
    )
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = usage.ru_utime + usage.ru_stime
    print(
        f"FluidSynth, {LONG_BAR_COUNT} bars: {cpu_s:.2f} s, "
        f"{cpu_s / livecomp_cpu_s:.1f} times livecomp's"
    )


def record_live_synth(wav_path: Path) -> None:
    """Record clicks, to measure timing, and then a held chord, to detect dropouts."""
    output = AudioOutput()
    raise_priority(SYNTH_PRIORITY)
    duration_s = round(CLICK_COUNT * CLICK_INTERVAL_S) + HOLD_S + 2
    command = ["jack_rec", "-f", str(wav_path), "-d", str(duration_s), "-B", "262144"]
    with subprocess.Popen([*command, "livecomp-sound:playback0"], stdout=subprocess.DEVNULL):
        origin_s = time.perf_counter() + 1
        for index in range(CLICK_COUNT):
            click_s = origin_s + index * CLICK_INTERVAL_S
            sleep_until(click_s)
            output.send_message("Click", CLICK_MESSAGE, click_s)
        time.sleep(CLICK_INTERVAL_S)
        for pitch in HELD_PITCHES:
            output.send_message("Keys", (NOTE_ON, pitch, 90))
        start_s = time.process_time()
        time.sleep(HOLD_S)
        cpu_fraction = (time.process_time() - start_s) / HOLD_S
    print(f"Live through {output.backend_name}, six notes held: {cpu_fraction:.1%} of a core")
    output.close()


def find_run_starts(indices: np.ndarray, max_gap: int) -> np.ndarray:
    """Return the first of each run of sorted `indices` that are at most `max_gap` apart."""
    return indices[np.diff(indices, prepend=-max_gap - 1) > max_gap]


def report_live_synth(wav_path: Path) -> None:
    with run_jack_server(period_frames=256):  # the synth has its own process, as in the app
        context = multiprocessing.get_context("spawn")
        process = context.Process(target=record_live_synth, args=(wav_path,))
        process.start()
        process.join(40)
        process.kill()
    samples = read_left_channel(wav_path)
    onset_frames = find_run_starts(np.flatnonzero(samples), MIN_SILENCE_FRAMES)
    errors_ms = abs(np.diff(onset_frames[:CLICK_COUNT]) / SAMPLE_RATE - CLICK_INTERVAL_S) * 1000
    print(
        f"  error of the inter-onset intervals: median {np.median(errors_ms):.2f} ms, maximum "
        f"{errors_ms.max():.2f} ms (starting notes on block boundaries would give up to 8 ms)"
    )
    chord_samples = samples[onset_frames[CLICK_COUNT] :]
    discontinuities = np.flatnonzero(abs(np.diff(chord_samples, 3)) > DISCONTINUITY_THRESHOLD)
    dropout_count = len(find_run_starts(discontinuities, MAX_BURST_GAP_FRAMES))
    print(f"  dropouts in the held chord: {dropout_count} (target 0)")


@click.command(help=__doc__)
@click.option("--band", "has_band", is_flag=True, help="Measure the synth with the whole band.")
@click.option("-o", "image_path", type=click.Path(path_type=Path), help="Spectrograms of --band.")
def main(has_band: bool, image_path: Path | None) -> None:
    if has_band:
        report_band_sound(image_path)
        return
    with tempfile.TemporaryDirectory() as directory:
        wav_path = Path(directory, "rendered.wav")
        report_wav_rendering(wav_path, SHORT_BAR_COUNT)
        cpu_s = report_wav_rendering(wav_path, LONG_BAR_COUNT)
        if shutil.which("fluidsynth") and SOUND_FONT_PATH.exists():
            report_fluidsynth(wav_path, cpu_s)
        report_live_synth(Path(directory, "live.wav"))


if __name__ == "__main__":
    main()
