"""The processes, JACK clients and keyboard input that the scenarios share."""

import contextlib
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from benchmarks.live.metrics import TimingRun
from harness.app_process import DEFAULT_SCREEN_SIZE, LIVECOMP_COMMAND, AppProcess
from harness.jack import KEY_VELOCITY, MidiRecorder, MidiSender, ScheduledMessage
from harness.waiting import wait_until
from livecomp.midi_protocol import NOTE_OFF, NOTE_ON
from livecomp.runtime.process_control import drop_realtime_priority, raise_priority

BASELINES_COMMAND = (sys.executable, "-m", "benchmarks.live.baselines")
APP_FLAGS = ("--in", "keys:midi", "--out", "synth:midi", "--preset", "pop", "--seed", "1")
# C, Am, F and G, which form the repeating progression; then Dm7 and G7.
VOICINGS = ((48, 52, 55), (45, 48, 52), (41, 45, 48), (43, 47, 50), (50, 53, 57, 60), (43, 47, 53))
PROGRESSION_BARS = 4
ROLL_INTERVAL_S = 0.004  # between the notes of a chord
IN_PROGRESSION_PROBABILITY = 0.7
HELD_BAR_FRACTION = 0.95
SONG_VOICING_INDICES = (0, 1, 2, 3, 0, 1, 4, 5, 2, 3, 0, 1, 4, 5, 0, 0)  # one for each bar
BEATS_PER_BAR = 4
TIMING_DEVIATION_S = 0.008
HELD_BEAT_FRACTION = 0.9


class JackClients(NamedTuple):
    """The sender to the app, the recorder of the app, and the recorder of the baseline process."""

    keyboard: MidiSender
    synth: MidiRecorder
    baseline: MidiRecorder

    def collect_timing_run(self, bpm: float) -> TimingRun:
        """Return the messages recorded so far, starting at the app's first."""
        app_messages = self.synth.messages
        start_s = app_messages[0].time_s
        baseline_messages = [each for each in self.baseline.messages if each.time_s >= start_s]
        return TimingRun(bpm, app_messages, baseline_messages)


@contextlib.contextmanager
def open_jack_clients() -> Iterator[JackClients]:
    with (
        MidiSender("keys") as keyboard,
        MidiRecorder("synth") as synth,
        MidiRecorder("baseline") as baseline,
    ):
        yield JackClients(keyboard, synth.calibrate_clock(), baseline.calibrate_clock())


@contextlib.contextmanager
def run_baseline(*arguments: object) -> Iterator[None]:
    """Run `benchmarks.live.baselines` with `arguments` in another process."""
    command = [*BASELINES_COMMAND, *map(str, arguments)]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    try:
        yield
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def occupy_all_cores() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for _ in range(os.cpu_count() or 2):
            stack.enter_context(run_baseline("busy"))
        yield


@contextlib.contextmanager
def run_app(
    *flags: str,
    screen_size: tuple[int, int] = DEFAULT_SCREEN_SIZE,
    command: Sequence[str] = (*LIVECOMP_COMMAND, "play"),
    environment: Mapping[str, str] = {},
) -> Iterator[AppProcess]:
    """Run the app with its terminal UI. Meanwhile this process has real-time priority."""
    with AppProcess(
        *APP_FLAGS, *flags, screen_size=screen_size, command=command, environment=environment
    ) as app:
        app.wait_for_text("BPM")
        time.sleep(0.5)
        raise_priority()
        try:
            yield app
        finally:
            drop_realtime_priority()
        assert app.process.poll() is None, app.output_text[-2000:]


@contextlib.contextmanager
def run_app_as_clock_source(
    clients: JackClients,
    bpm: float,
    *flags: str,
    screen_size: tuple[int, int] = DEFAULT_SCREEN_SIZE,
) -> Iterator[AppProcess]:
    """Run the app and the baseline clock loop, both sending MIDI clock at `bpm`."""
    with (
        run_baseline("clock", bpm),
        run_app("--tempo", str(bpm), "--send-clock", *flags, screen_size=screen_size) as app,
    ):
        wait_until(lambda: clients.baseline.messages, "the baseline's first pulse")
        yield app


def build_rolled_chord(pitches: Sequence[int], start_s: float = 0.0) -> list[ScheduledMessage]:
    return [
        (start_s + index * ROLL_INTERVAL_S, (NOTE_ON, pitch, KEY_VELOCITY))
        for index, pitch in enumerate(pitches)
    ]


def build_chord_schedule(bar_s: float, duration_s: float) -> list[ScheduledMessage]:
    """Return one rolled chord per bar. Some are random, so that chord predictions fail."""
    rng = random.Random(1)
    schedule: list[ScheduledMessage] = []
    for bar in range(max(1, round(duration_s / bar_s))):
        if rng.random() < IN_PROGRESSION_PROBABILITY:
            pitches = VOICINGS[bar % PROGRESSION_BARS]
        else:
            pitches = rng.choice(VOICINGS)
        schedule += build_rolled_chord(pitches, bar * bar_s)
        schedule += [((bar + HELD_BAR_FRACTION) * bar_s, (NOTE_OFF, pitch, 0)) for pitch in pitches]
    return sorted(schedule)


def build_performance(bpm: float, bar_count: int) -> list[ScheduledMessage]:
    """Return a repeating song with human timing: a chord on every beat, a bass on each downbeat."""
    rng, beat_s = random.Random(1), 60 / bpm
    schedule: list[ScheduledMessage] = []
    for index in range(bar_count * BEATS_PER_BAR):
        bar, beat = divmod(index, BEATS_PER_BAR)
        chord = VOICINGS[SONG_VOICING_INDICES[bar % len(SONG_VOICING_INDICES)]]
        pitches = [pitch + 12 for pitch in chord] + ([] if beat else [chord[0] - 12])
        start_s = index * beat_s + abs(rng.gauss(0, TIMING_DEVIATION_S))
        schedule += build_rolled_chord(sorted(pitches), start_s)
        end_s = (index + HELD_BEAT_FRACTION) * beat_s
        schedule += [(end_s, (NOTE_OFF, pitch, 0)) for pitch in pitches]
    return sorted(schedule)
