"""The jitter of notes and clock pulses under each load, with livecomp as the clock source."""

import itertools
import random
import time
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.live.fixtures import (
    BASELINES_COMMAND,
    PROGRESSION_BARS,
    VOICINGS,
    build_chord_schedule,
    occupy_all_cores,
    open_jack_clients,
    run_app,
    run_app_as_clock_source,
)
from benchmarks.live.metrics import (
    JITTER_MARGIN_MS,
    Measurement,
    TimingRun,
    compute_jitter_ms,
    compute_p99,
)
from harness.app_process import ARROW_DOWN, ARROW_UP
from harness.jack import ScheduledMessage
from harness.waiting import sleep_until, wait_until
from livecomp.midi_protocol import (
    CONTROL_CHANGE,
    EXPRESSION,
    MODULATION,
    NOTE_OFF,
    NOTE_ON,
    PROGRAM_CHANGE,
    SUSTAIN,
)
from livecomp.storage.paths import get_presets_directory
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

BPM = 120
BAR_S = 2  # of 4/4 at BPM
BRIGHTNESS_CONTROLLER = 74
FLOOD_MESSAGES_PER_S = 3000
PRESET_CHANGE_COUNT = 1000


def _record_run(bpm: float, schedule: Sequence[ScheduledMessage], *flags: str) -> TimingRun:
    with open_jack_clients() as clients, run_app_as_clock_source(clients, bpm, *flags):
        clients.keyboard.play_schedule(sorted(schedule), time.perf_counter())
        return clients.collect_timing_run(bpm)


def measure_typical_load() -> Iterator[Measurement]:
    run = _record_run(BPM, build_chord_schedule(BAR_S, 30), "--sound", "on")
    yield run.measure_jitter(f"{BPM} BPM with sound")
    yield run.measure_drift(f"{BPM} BPM")


def measure_isobar() -> Iterator[Measurement]:
    command = [*BASELINES_COMMAND, "isobar", str(BPM)]
    with open_jack_clients() as clients, run_app("--tempo", str(BPM), command=command):
        start_s = time.perf_counter()
        clients.keyboard.play_schedule(build_chord_schedule(BAR_S, 24), start_s)
        times_s = np.array([n.time_s for n in clients.baseline.note_ons if n.time_s > start_s])
    sixteenth_s = BAR_S / 16
    jitter_ms = compute_p99(compute_jitter_ms(times_s - np.arange(len(times_s)) * sixteenth_s))
    yield Measurement("isobar under equal load: jitter, p99 ms", f"{jitter_ms:.2f}")


def measure_extreme_tempos_and_meters() -> Iterator[Measurement]:
    yield _record_run(40, build_chord_schedule(6, 18)).measure_jitter("40 BPM")
    yield _record_run(300, build_chord_schedule(0.2, 10)).measure_jitter("300 BPM, a chord a beat")
    bpm = 170
    for meter in (Meter(7, 8), Meter(5, 4)):
        schedule = build_chord_schedule(meter.bar_ticks / TICKS_PER_QUARTER * 60 / bpm, 10)
        run = _record_run(bpm, schedule, "--meter", str(meter))
        yield run.measure_jitter(f"{meter} at {bpm} BPM")


def measure_cpu_contention() -> Iterator[Measurement]:
    with occupy_all_cores():
        yield _record_run(BPM, build_chord_schedule(BAR_S, 20)).measure_jitter("Every core busy")


def measure_dense_piano() -> Iterator[Measurement]:
    """Broken chords and runs at about 30 notes per second, with a continuous sustain pedal."""
    bar_count, notes_per_bar, notes_per_s, note_duration_s = 10, 56, 29, 0.12
    pedal_curve = (90, 40, 0, 0, 50, 90, 127)
    rng, schedule = random.Random(1), build_chord_schedule(BAR_S, bar_count * BAR_S)
    for bar, index in itertools.product(range(bar_count), range(notes_per_bar)):
        pitch = rng.choice(VOICINGS[bar % PROGRESSION_BARS]) + rng.choice((12, 24, 36))
        if index % 7 == 3:
            pitch += 2  # a passing note
        start_s = bar * BAR_S + 0.05 + index / notes_per_s + rng.uniform(0, 0.01)
        schedule.append((start_s, (NOTE_ON, pitch, rng.randint(50, 110))))
        schedule.append((start_s + note_duration_s, (NOTE_OFF, pitch, 0)))
    for bar, (index, value) in itertools.product(range(bar_count), enumerate(pedal_curve)):
        schedule.append((bar * BAR_S + 0.03 + 0.02 * index, (CONTROL_CHANGE, SUSTAIN, value)))
    yield _record_run(BPM, schedule).measure_jitter("Dense piano with pedal")


def measure_controller_flood() -> Iterator[Measurement]:
    duration_s, controllers = 16, (MODULATION, EXPRESSION, BRIGHTNESS_CONTROLLER)
    schedule = build_chord_schedule(BAR_S, duration_s)
    for index in range(duration_s * FLOOD_MESSAGES_PER_S):
        ramp_position, controller_index = divmod(index, len(controllers))
        message = (CONTROL_CHANGE, controllers[controller_index], ramp_position % 128)
        schedule.append((0.1 + index / FLOOD_MESSAGES_PER_S, message))
    name = f"{FLOOD_MESSAGES_PER_S:,} controller messages per second"
    yield _record_run(BPM, schedule).measure_jitter(name)


def measure_key_presses() -> Iterator[Measurement]:
    """Twelve key presses per second on a large screen: knobs, views, ratings and saving."""
    keys = itertools.cycle([ARROW_UP, ARROW_DOWN, *"\tv", ARROW_UP, ARROW_DOWN, *"g';nfsf"])
    key_presses = [(0.5 + index / 12, ()) for index in range(230)]  # an empty message is a key
    schedule = sorted(build_chord_schedule(BAR_S, 20) + key_presses)
    with (
        open_jack_clients() as clients,
        run_app_as_clock_source(clients, BPM, screen_size=(200, 60)) as app,
    ):
        origin_s = time.perf_counter()
        for offset_s, message in schedule:
            sleep_until(origin_s + offset_s)
            if message:
                clients.keyboard.send_message(message)
            else:
                app.send_keys(next(keys))
        run = clients.collect_timing_run(BPM)
    yield run.measure_jitter("200x60 with key presses")


def measure_preset_changes() -> Iterator[Measurement]:
    """A preset change in every bar of 1/4 at 400 BPM. Each preset sends its own Program Change."""
    bpm, bar_s, lead_in_bars, rng = 400, 0.15, 4, random.Random(1)
    model_by_number = {20: "pop", 21: "ballad", 22: "folk"}
    get_presets_directory().mkdir(parents=True, exist_ok=True)
    for number, model in model_by_number.items():
        text = f'model = "{model}"\nnumber = {number}\nprogram = {number}\n'
        (get_presets_directory() / f"bench-{number}.toml").write_text(text)
    numbers = list(itertools.islice(itertools.cycle(model_by_number), PRESET_CHANGE_COUNT))
    schedule = [
        ((bar + rng.uniform(0.2, 0.8)) * bar_s, (PROGRAM_CHANGE, number))
        for bar, number in enumerate(numbers)
    ]
    flags = ("--meter", "1/4", "--chart", "C | % | Am | % | F | % | G | %")
    with open_jack_clients() as clients, run_app_as_clock_source(clients, bpm, *flags) as app:
        app.send_keys(" ")
        start_s = wait_until(lambda: clients.synth.messages, "the first message")[0].time_s
        clients.keyboard.play_schedule(schedule, start_s + lead_in_bars * bar_s)
        time.sleep(2 * bar_s)
        run = clients.collect_timing_run(bpm)

    changes = [each for each in run.app_messages if each.message[0] == PROGRAM_CHANGE]
    on_time_count = 0
    for bar, (change, number) in enumerate(zip(changes, numbers, strict=False)):
        next_bar_line_s = run.origin_s + (lead_in_bars + bar + 1) * bar_s
        is_on_time = abs(change.time_s - next_bar_line_s) < run.pulse_period_s / 2
        on_time_count += is_on_time and change.message[1] == number
    yield Measurement(
        "Preset changes on the next bar line",
        str(on_time_count),
        str(PRESET_CHANGE_COUNT),
        on_time_count == PRESET_CHANGE_COUNT,
    )
    yield run.measure_jitter("During preset changes")
    max_error_ms = run.compute_note_errors_ms().max()
    baseline_ms = compute_jitter_ms(run.baseline_offsets_s).max()
    yield Measurement(
        "During preset changes: maximum note error, ms",
        f"{max_error_ms:.2f}, baseline {baseline_ms:.2f}",
        f"baseline + {JITTER_MARGIN_MS}",
        max_error_ms <= baseline_ms + JITTER_MARGIN_MS,
    )
