"""Timing with everything on: following, form memory, band, synth, capture and screen.

A followed clock has no fixed grid, so the engine logs when each note is due. A note's error is its
arrival minus that time, less the median. The baseline's is the same distance from its exact grid.
"""

import contextlib
import itertools
import os
import re
import time
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.live.fixtures import (
    BEATS_PER_BAR,
    JackClients,
    build_performance,
    occupy_all_cores,
    open_jack_clients,
    run_app,
    run_baseline,
)
from benchmarks.live.metrics import (
    Measurement,
    compute_drift_ms,
    compute_jitter_ms,
    compute_p99,
    compute_pulse_offsets_s,
    find_clock_beats,
    get_pulse_period_s,
)
from harness.app_process import AppProcess
from harness.fault_injection import patch_engine_process
from harness.waiting import wait_until
from livecomp.midi_protocol import PROGRAM_CHANGE
from livecomp.runtime.error_log import get_error_log_path
from livecomp.storage.presets import PresetLibrary
from livecomp.timing.meter import COMMON_TIME

BPM, BAR_COUNT = 128, 48
BEAT_S = 60 / BPM
MIN_NOTE_COUNT = 1000
MAX_EXCESS_JITTER_MS = 0.3
SOAK_MINUTES = int(os.environ.get("SOAK_MINUTES", 20))  # shorter for a trial
SOAK_WARMUP_FRACTION = 0.25
PRESET_INTERVAL_S = 15
MAX_SOAK_GROWTH_MB = 5
MAX_BEAT_DRIFT_MS = 5

# A note that answers input, such as the band's correction of a mispredicted chord, is not on
# the grid: it is queued already, or its time had passed at the previous call. It is logged as inf.
_DUE_TIME_LOGGER_SOURCE = """
import array, math
from livecomp.engine.engine import Engine
advance_time, drain_output = Engine.advance_time, Engine.drain_output
release_all_notes = Engine.release_all_notes
due_times_s, due_s, previous_call_s = array.array("d"), math.inf, -math.inf
def drain_output_and_log(self, now_s):
    outputs = drain_output(self, now_s)
    due_times_s.extend(due_s for _, message, to_port in outputs if to_port and message[0] >> 4 == 9)
    return outputs
def advance_time_with_due_time(self, now_s):
    global due_s, previous_call_s
    if previous_call_s < (send_s := self._sequencer.next_send_s) <= now_s:
        due_s = send_s
    outputs = advance_time(self, now_s)
    due_s, previous_call_s = math.inf, now_s
    return outputs
def print_log_and_release(self, now_s):
    print("due", *due_times_s, file=sys.stderr)
    return release_all_notes(self, now_s)
Engine.advance_time, Engine.drain_output = advance_time_with_due_time, drain_output_and_log
Engine.release_all_notes = print_log_and_release
"""


@contextlib.contextmanager
def _run_with_everything(clients: JackClients) -> Iterator[AppProcess]:
    with (
        patch_engine_process(_DUE_TIME_LOGGER_SOURCE),
        run_baseline("clock", BPM),
        run_app("--band", "--follow", "--send-clock", "--sound", "on") as app,
        occupy_all_cores(),
    ):
        wait_until(lambda: clients.baseline.messages, "the baseline's first pulse")
        yield app


def _measure_jitter(name: str, clients: JackClients, time_range_s: Sequence[float]) -> Measurement:
    """Call it after the app has exited."""
    (log_line,) = re.findall(r"^due(.*)", get_error_log_path().read_text(), re.MULTILINE)
    arrivals_s = np.array([note.time_s for note in clients.synth.note_ons])
    offsets_s = arrivals_s - np.array(log_line.split(), float)
    errors_ms = compute_jitter_ms(offsets_s[np.isfinite(offsets_s)])
    start_s, end_s = time_range_s
    pulses = [each for each in clients.baseline.messages if start_s <= each.time_s <= end_s]
    baseline_errors_ms = compute_jitter_ms(compute_pulse_offsets_s(pulses, get_pulse_period_s(BPM)))
    notes_ms, baseline_ms = compute_p99(errors_ms), compute_p99(baseline_errors_ms)
    return Measurement(
        f"{name}: jitter, p99 ms",
        f"{len(errors_ms)} notes {notes_ms:.2f} (maximum {errors_ms.max():.2f}), "
        f"baseline {baseline_ms:.2f} (maximum {baseline_errors_ms.max():.2f}); "
        f"{len(offsets_s) - len(errors_ms)} more notes answered input",
        f"baseline + {MAX_EXCESS_JITTER_MS}, over {MIN_NOTE_COUNT} notes",
        notes_ms <= baseline_ms + MAX_EXCESS_JITTER_MS and len(errors_ms) >= MIN_NOTE_COUNT,
    )


def _count_stuck_notes(name: str, clients: JackClients) -> Measurement:
    stuck_count = len(clients.synth.sounding_notes)
    title = f"{name}: stuck notes of {len(clients.synth.note_ons)}"
    return Measurement(title, str(stuck_count), "0", stuck_count == 0)


def measure_full_load() -> Iterator[Measurement]:
    schedule = build_performance(BPM, BAR_COUNT)
    with open_jack_clients() as clients:
        with _run_with_everything(clients) as app:
            origin_s = time.perf_counter()
            clients.keyboard.play_schedule(schedule, origin_s)
            end_s, memory_mb = time.perf_counter(), app.measure_memory_mb()
        yield _measure_jitter("Everything on", clients, (origin_s, end_s))
        yield Measurement("Everything on: memory, MB PSS", f"{memory_mb:.0f}")
        yield _count_stuck_notes("Everything on", clients)


def measure_soak() -> Iterator[Measurement]:
    """Play for SOAK_MINUTES, and select each bundled preset in turn, bass mode included."""
    numbers = itertools.cycle(entry.number for entry in PresetLibrary().entries)
    changes = [
        (time_s + 1.1, (PROGRAM_CHANGE, next(numbers)))
        for time_s in range(PRESET_INTERVAL_S, 60 * SOAK_MINUTES, PRESET_INTERVAL_S)
    ]
    schedule = sorted(build_performance(BPM, SOAK_MINUTES * BPM // BEATS_PER_BAR) + changes)
    memory_by_minute_mb = []
    with open_jack_clients() as clients:
        with _run_with_everything(clients) as app:
            origin_s = time.perf_counter()
            for _, messages in itertools.groupby(schedule, lambda message: message[0] // 60):
                clients.keyboard.play_schedule(messages, origin_s)
                memory_by_minute_mb.append(app.measure_memory_mb())
                clients.synth.drain_queue()
                clients.baseline.drain_queue()
            end_s = time.perf_counter()
        yield _measure_jitter("Soak", clients, (origin_s, end_s))
        yield _count_stuck_notes("Soak", clients)
        beats = find_clock_beats(clients.synth.messages, COMMON_TIME)

    beats_s = np.array([time_s for time_s, _ in beats if time_s < end_s]) - origin_s
    drift_ms = compute_drift_ms(beats_s - np.round(beats_s / BEAT_S) * BEAT_S)
    yield Measurement(
        "Soak: drift from the performer, last fifth minus first, ms",
        f"{drift_ms:+.2f} ({len(beats_s)} beats of {SOAK_MINUTES * BPM})",
        "none",
        abs(drift_ms) < MAX_BEAT_DRIFT_MS,
    )
    warm_mb = memory_by_minute_mb[max(0, round(SOAK_WARMUP_FRACTION * SOAK_MINUTES) - 1)]
    yield Measurement(
        "Soak: memory each minute, MB",
        " ".join(f"{mb:.0f}" for mb in memory_by_minute_mb),
        "flat after the first quarter",
        memory_by_minute_mb[-1] - warm_mb < MAX_SOAK_GROWTH_MB,
    )
