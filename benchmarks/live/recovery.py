"""Resuming after an exception in the engine, and the melody beside busy processes."""

import contextlib
import re
import time
from collections.abc import Iterator
from itertools import pairwise

from benchmarks.live.fixtures import APP_FLAGS, build_chord_schedule, run_baseline
from benchmarks.live.metrics import PULSE_MESSAGE, Measurement
from harness.app_process import DEFAULT_SCREEN_SIZE, AppProcess
from harness.fault_injection import FAULT_TRIGGER, inject_engine_fault, patch_engine_process
from harness.jack import MidiRecorder, MidiSender, ReceivedMessage
from harness.waiting import wait_until
from livecomp.midi_protocol import CHANNEL_MASK
from livecomp.runtime.error_log import get_error_log_path

BPM = 160
BAR_S = 4 * 60 / BPM
CHART = "C | G | Am | F"
CHART_BAR_COUNT = 4
FAULT_BAR = 6.4  # counted from 0
CHORDS_CHANNEL = 1
BUSY_PROCESS_COUNT = 6
LOADED_BAR_COUNT = 30
MAX_FALLBACK_FRACTION = 0.02

# Logs the bar of each melody note, and whether the generator had not yet answered for its window.
_FALLBACK_LOGGER_SOURCE = """
from livecomp.engine.parts.melody import MelodyPart
send_due_messages = MelodyPart.send_due_messages
def log_and_send(self, step):
    tick = self.next_tick
    for plan in self.planner.plans if tick <= step.output_tick else ():
        if plan.start_tick <= tick < plan.end_tick:
            bar = int(tick) // self._state.transport.meter.bar_ticks
            print(f"bar {bar} fallback {plan.phrase is None}", file=sys.stderr)
    send_due_messages(self, step)
MelodyPart.send_due_messages = log_and_send
"""


def measure_engine_exception() -> Iterator[Measurement]:
    """A transposed chart plays to the virtual output, to which the recorder has connected."""
    flags = ("--chart", CHART, "--tempo", str(BPM), "--backing", "--send-clock", "--sound", "off")
    with (
        inject_engine_fault(),
        MidiSender("keys") as keyboard,
        AppProcess(*flags, "--in", "keys:midi", screen_size=DEFAULT_SCREEN_SIZE) as app,
    ):
        app.wait_for_text("BPM")
        with MidiRecorder("synth", connect_to="livecomp-out") as synth:
            synth.calibrate_clock()
            app.send_keys("' ")  # transpose up, and play
            start_s = wait_until(lambda: _get_pulse_times_s(synth.messages), "a pulse")[0]
            time.sleep(start_s + FAULT_BAR * BAR_S - time.perf_counter())
            keyboard.send_message(FAULT_TRIGGER)
            fault_s = time.perf_counter()
            app.wait_for_text("Internal error")
            time.sleep((CHART_BAR_COUNT + 1) * BAR_S)
            messages = synth.messages

    pulse_times_s = _get_pulse_times_s(messages)
    gap_s = max(later_s - earlier_s for earlier_s, later_s in pairwise(pulse_times_s))
    yield Measurement("Gap in the clock output", f"{gap_s * 1000:.0f} ms")
    note_ons = [each for each in messages if each.is_note_on]
    delay_s = next(each.time_s for each in note_ons if each.time_s > fault_s + 0.01) - fault_s
    yield Measurement(
        "Exception to the next note", f"{delay_s / BAR_S:.2f} bars", "1 bar", delay_s < BAR_S
    )
    chords: dict[int, set[int]] = {}
    grid_errors_s = []
    for time_s, (status, pitch, _) in note_ons:
        bar, offset_s = divmod(time_s - start_s + BAR_S / 8, BAR_S)
        if status & CHANNEL_MASK == CHORDS_CHANNEL and offset_s < BAR_S / 4:
            chords.setdefault(int(bar), set()).add(pitch % 12)
            if time_s > fault_s:
                grid_errors_s.append(abs(offset_s - BAR_S / 8))
    later_bars = range(int(FAULT_BAR) + 1, int(FAULT_BAR) + 1 + CHART_BAR_COUNT)
    match_count = sum(chords.get(bar) == chords[bar % CHART_BAR_COUNT] for bar in later_bars)
    yield Measurement(
        "Later bars with the chord and key of the first pass",
        f"{match_count} of {CHART_BAR_COUNT}",
        "all",
        match_count == CHART_BAR_COUNT,
    )
    yield Measurement("Their distance from the first grid", f"{max(grid_errors_s) * 1000:.1f} ms")


def _get_pulse_times_s(messages: list[ReceivedMessage]) -> list[float]:
    return [time_s for time_s, message in messages if message == PULSE_MESSAGE]


def measure_fallback_bars() -> Iterator[Measurement]:
    """Live jazz over a chord per bar. One fallback note makes a fallback bar."""
    with contextlib.ExitStack() as stack:
        keyboard = stack.enter_context(MidiSender("keys"))
        stack.enter_context(MidiRecorder("synth"))
        stack.enter_context(patch_engine_process(_FALLBACK_LOGGER_SOURCE))
        flags = (*APP_FLAGS, "--preset", "jazz", "--tempo", str(BPM))
        app = stack.enter_context(AppProcess(*flags, screen_size=DEFAULT_SCREEN_SIZE))
        app.wait_for_text("BPM")
        for _ in range(BUSY_PROCESS_COUNT):
            stack.enter_context(run_baseline("busy"))
        time.sleep(2)  # until they have loaded
        schedule = build_chord_schedule(BAR_S, LOADED_BAR_COUNT * BAR_S)
        keyboard.play_schedule(schedule, time.perf_counter())
    notes = re.findall(r"bar (\d+) fallback (\w+)", get_error_log_path().read_text())
    bar_count = len({bar for bar, _ in notes})
    fallback_bars = sorted({int(bar) + 1 for bar, is_fallback in notes if is_fallback == "True"})
    fallback_count = len(fallback_bars)
    yield Measurement(
        f"Bars with a fallback note, beside {BUSY_PROCESS_COUNT} busy processes",
        f"{fallback_count} of {bar_count} {fallback_bars or ''}",
        f"under {MAX_FALLBACK_FRACTION:.0%}",
        fallback_count < MAX_FALLBACK_FRACTION * bar_count,
    )
