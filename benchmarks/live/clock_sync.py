"""The timing error of notes while livecomp follows an external MIDI clock."""

import random
import time
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from benchmarks.live.fixtures import open_jack_clients, run_app, run_baseline
from benchmarks.live.metrics import (
    PULSE_MESSAGE,
    PULSES_PER_NOTE_STEP,
    PULSES_PER_QUARTER,
    Measurement,
    compute_p99,
    get_pulse_period_s,
)
from harness.jack import ScheduledMessage
from livecomp.midi_protocol import CLOCK_START, CLOCK_STOP, SONG_POSITION
from livecomp.storage.paths import get_presets_directory

CLOCK_JITTER_S = 0.001
MAX_ERROR_MS = 3
MAX_OFFSET_MS = 2
# The starting tempo in BPM, the factor of its tempo jump, and the Song Position in sixteenths.
TRANSPORT_CASES = ((120, 1.25, 16), (170, 0.7, 5), (140, 1.1, 0), (200, 0.8, 34))

TimeRange = tuple[float, float]


class ClockSimulator:
    """Builds the schedule of a DAW's clock with jitter, and keeps its exact note grid."""

    def __init__(self) -> None:
        self.schedule: list[ScheduledMessage] = []
        self.now_s = 0.0
        self._grid_times_s: list[float] = []
        self._rng = random.Random(1)

    def add_message(self, *message: int) -> None:
        """Schedule `message` just before the next pulse."""
        self.schedule.append((self.now_s - 2 * CLOCK_JITTER_S, message))

    def add_pulses(self, bpm_by_pulse: Iterable[float]) -> None:
        for index, bpm in enumerate(bpm_by_pulse):
            jitter_s = self._rng.uniform(-CLOCK_JITTER_S, CLOCK_JITTER_S)
            self.schedule.append((self.now_s + jitter_s, PULSE_MESSAGE))
            if index % PULSES_PER_NOTE_STEP == 0:
                self._grid_times_s.append(self.now_s)
            self.now_s += get_pulse_period_s(bpm)

    def add_pause(self, duration_s: float) -> None:
        self.now_s += duration_s

    def compute_errors_ms(self, note_times_s: np.ndarray) -> np.ndarray:
        """Return each note's signed distance from the nearest time of the exact grid."""
        grid_times_s = np.array(self._grid_times_s)
        nearest_indices = np.abs(note_times_s[:, None] - grid_times_s).argmin(axis=1)
        return (note_times_s - grid_times_s[nearest_indices]) * 1000


def _play_clock(clock: ClockSimulator) -> tuple[np.ndarray, float]:
    """Return the app's note-on times in seconds, and the median latency of the ports in ms."""
    get_presets_directory().mkdir(parents=True, exist_ok=True)
    preset_path = get_presets_directory() / "pop-dense.toml"
    preset_path.write_text("[knobs]\ndensity = 1.0\n")
    flags = ("--clock", "external", "--chart", "C | Am | F | G", "--preset", str(preset_path))
    with open_jack_clients() as clients, run_baseline("echo"), run_app(*flags):
        origin_s = time.perf_counter() + 0.1
        clients.keyboard.play_schedule(clock.schedule, origin_s)
        time.sleep(0.5)
        notes, echoes = clients.synth.note_ons, clients.baseline.messages
    echo_times_s = [time_s - origin_s for time_s, message in echoes if message == PULSE_MESSAGE]
    send_times_s = [time_s for time_s, message in clock.schedule if message == PULSE_MESSAGE]
    port_latency_ms = float(np.median(np.subtract(echo_times_s, send_times_s))) * 1000
    return np.array([note.time_s - origin_s for note in notes]), port_latency_ms


def _is_in_ranges(times_s: np.ndarray, ranges: Sequence[TimeRange]) -> np.ndarray:
    return np.any([(times_s >= start_s) & (times_s < end_s) for start_s, end_s in ranges], axis=0)


def measure_tempo_ramp() -> Iterator[Measurement]:
    """A ramp from 100 to 130 BPM over 48 beats."""
    clock = ClockSimulator()
    clock.add_message(CLOCK_START)
    clock.add_pulses(np.linspace(100, 130, 48 * PULSES_PER_QUARTER))
    clock.add_message(CLOCK_STOP)
    note_times_s, port_latency_ms = _play_clock(clock)
    errors_ms = clock.compute_errors_ms(note_times_s)
    net_error_ms = compute_p99(np.abs(errors_ms - port_latency_ms))
    gross_error_ms = compute_p99(np.abs(errors_ms))
    yield Measurement(
        "Tempo ramp with jitter: note error, p99 ms",
        f"{net_error_ms:.2f} ({gross_error_ms:.2f} with port latency; {len(note_times_s)} notes)",
        str(MAX_ERROR_MS),
        net_error_ms <= MAX_ERROR_MS,
    )
    offset_ms = float(np.median(errors_ms)) - port_latency_ms
    yield Measurement(
        "Median offset minus port latency, ms",
        f"{offset_ms:+.2f} (ports {port_latency_ms:.2f})",
        str(MAX_OFFSET_MS),
        abs(offset_ms) < MAX_OFFSET_MS,
    )


def measure_transport_changes() -> Iterator[Measurement]:
    """Start at a new tempo, jump in position, jump in tempo, then Stop while pulses continue."""
    clock = ClockSimulator()
    first_beats: list[TimeRange] = []
    after_tempo_jumps: list[TimeRange] = []
    stopped_ranges: list[TimeRange] = []
    for bpm, tempo_factor, song_position in TRANSPORT_CASES:
        for message, pulse_count in ((CLOCK_START,), 66), ((SONG_POSITION, song_position, 0), 48):
            clock.add_message(*message)
            first_beats.append((clock.now_s - 0.005, clock.now_s + 60 / bpm))
            clock.add_pulses([bpm] * pulse_count)
        new_bpm = bpm * tempo_factor
        after_tempo_jumps.append((clock.now_s + 60 / new_bpm, clock.now_s + 4 * 60 / new_bpm))
        clock.add_pulses([new_bpm] * 4 * PULSES_PER_QUARTER)
        clock.add_message(CLOCK_STOP)
        stop_s = clock.now_s
        clock.add_pulses([new_bpm] * PULSES_PER_QUARTER)
        clock.add_pause(0.4)
        stopped_ranges.append((stop_s, clock.now_s - 0.01))
    note_times_s, port_latency_ms = _play_clock(clock)
    errors_ms = np.abs(clock.compute_errors_ms(note_times_s) - port_latency_ms)
    for name, ranges in (
        ("first beat after Start or a jump", first_beats),
        ("beats 2 to 4 after a tempo jump", after_tempo_jumps),
    ):
        selected_ms = errors_ms[_is_in_ranges(note_times_s, ranges)]
        yield Measurement(
            f"Maximum note error, {name}, ms",
            f"{selected_ms.max():.2f} ({len(selected_ms)} notes)",
            str(MAX_ERROR_MS),
            selected_ms.max() <= MAX_ERROR_MS,
        )
    silent_ranges = [(start_s + port_latency_ms / 1000, end_s) for start_s, end_s in stopped_ranges]
    late_count = int(_is_in_ranges(note_times_s, silent_ranges).sum())
    yield Measurement("Note-ons after Stop", str(late_count), "0", late_count == 0)
