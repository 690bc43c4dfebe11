"""Response latency and shutdown."""

import random
import statistics
import tempfile
import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.common.source_trees import (
    BASELINE_VERSION,
    build_tree_environment,
    prepare_baseline_tree,
    prepare_working_tree,
)
from benchmarks.live.fixtures import (
    APP_FLAGS,
    VOICINGS,
    build_rolled_chord,
    open_jack_clients,
    run_app,
    run_baseline,
)
from benchmarks.live.metrics import Measurement, compute_p99
from harness.app_process import DEFAULT_SCREEN_SIZE, AppProcess
from harness.jack import ReceivedMessage
from harness.shutdown_scenarios import SHUTDOWN_SCENARIOS, run_shutdown_scenario
from harness.waiting import sleep_until

MAX_FIRST_NOTE_MS = 30
MAX_BASS_LATENCY_MS = 1.5
BASS_NOTE_COUNT = 160
BASS_NOTE_S = 0.15
BASS_SCALE = (41, 43, 45, 47, 48, 50, 52, 53, 55)
RESPONSE_WINDOW_S = 0.1


def measure_first_note() -> Iterator[Measurement]:
    """Start a new process for each voicing, and play the voicing as soon as the screen appears."""
    latencies_ms = []
    for voicing in VOICINGS:
        with (
            open_jack_clients() as clients,
            AppProcess(*APP_FLAGS, "--sound", "on", screen_size=DEFAULT_SCREEN_SIZE) as app,
        ):
            app.wait_for_text("BPM")
            ready_s = time.perf_counter()
            clients.keyboard.play_schedule(build_rolled_chord(voicing), ready_s)
            time.sleep(RESPONSE_WINDOW_S)
            first_note = (clients.synth.note_ons or clients.synth.wait_for_notes(1))[0]
            latencies_ms.append((first_note.time_s - ready_s) * 1000)
    yield Measurement(
        "First key to first note, maximum, ms",
        f"{max(latencies_ms):.1f} (median {statistics.median(latencies_ms):.1f})",
        str(MAX_FIRST_NOTE_MS),
        max(latencies_ms) <= MAX_FIRST_NOTE_MS,
    )


def _compute_latencies_ms(
    send_times_s: Sequence[float], notes: Sequence[ReceivedMessage]
) -> list[float]:
    """Return the time from each input to the last note-on of its response, if it has one."""
    note_times_s, latencies_ms = [note.time_s for note in notes], []
    for send_s in send_times_s:
        start = bisect_left(note_times_s, send_s)
        stop = bisect_left(note_times_s, send_s + RESPONSE_WINDOW_S)
        if start < stop:
            latencies_ms.append((note_times_s[stop - 1] - send_s) * 1000)
    return latencies_ms


def _measure_bass_latency_ms(tree: Path) -> tuple[float, float]:
    """Play a random walk on BASS_SCALE. Return the p99 latency of the app, and of the ports."""
    rng, send_times_s = random.Random(1), []
    flags, environment = ("--mode", "bass", "--tempo", "400"), build_tree_environment(tree)
    with (
        open_jack_clients() as clients,
        run_baseline("echo"),
        run_app(*flags, environment=environment),
    ):
        time_s, scale_index = time.perf_counter(), 4
        for _ in range(BASS_NOTE_COUNT):
            clients.keyboard.hold_keys([])
            time_s += rng.uniform(0.010, 0.012)  # varies the phase within JACK's period
            sleep_until(time_s)
            send_times_s.append(time.perf_counter())
            clients.keyboard.hold_keys([BASS_SCALE[scale_index]])
            scale_index = (scale_index + rng.choice((-4, -2, -1, 1, 1, 3))) % len(BASS_SCALE)
            time_s += BASS_NOTE_S
            sleep_until(time_s)
        latencies_ms = _compute_latencies_ms(send_times_s, clients.synth.note_ons)
        port_latencies_ms = _compute_latencies_ms(send_times_s, clients.baseline.note_ons)
    assert len(latencies_ms) > BASS_NOTE_COUNT / 2, "most bass notes must get a chord"
    return compute_p99(latencies_ms), compute_p99(port_latencies_ms)


def measure_bass_latency() -> Iterator[Measurement]:
    gross_ms, port_ms = _measure_bass_latency_ms(prepare_working_tree())
    old_gross_ms, old_port_ms = _measure_bass_latency_ms(prepare_baseline_tree())
    yield Measurement(
        "Bass note to chord, minus port latency, p99 ms",
        f"{gross_ms - port_ms:.2f} ({gross_ms:.2f} - {port_ms:.2f}); "
        f"{BASELINE_VERSION}: {old_gross_ms - old_port_ms:.2f}",
        str(MAX_BASS_LATENCY_MS),
        gross_ms - port_ms <= MAX_BASS_LATENCY_MS,
    )


def measure_shutdown() -> Iterator[Measurement]:
    stuck_count = leaked_count = 0
    for scenario in SHUTDOWN_SCENARIOS.values():
        with open_jack_clients() as clients, tempfile.TemporaryDirectory() as directory:
            take_path = Path(directory, "take.mid")
            result = run_shutdown_scenario(scenario, clients.keyboard, clients.synth, take_path)
        stuck_count += len(result.stuck_notes)
        leaked_count += len(result.leaked_processes)
    yield Measurement(
        f"Stuck notes and leaked processes after {len(SHUTDOWN_SCENARIOS)} shutdowns",
        f"{stuck_count} and {leaked_count}",
        "0 and 0",
        stuck_count + leaked_count == 0,
    )
