"""Three performances without a click, played to `livecomp play` with default settings through JACK.

Prints how the app's clock and melody meet the performer's true beats, and draws piano rolls. The
only flag that is set besides the ports is --send-clock, whose pulses show the app's beats.
"""

import os
import tempfile
import time
from pathlib import Path
from random import Random
from typing import NamedTuple

import click
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.common.beat_cases import BeatCase, build_case, measure_beats
from benchmarks.live.metrics import find_clock_beats
from harness.app_process import AppProcess
from harness.jack import MidiRecorder, MidiSender, ReceivedMessage, run_jack_server
from harness.waiting import wait_until
from livecomp.midi_protocol import (
    CONTROL_CHANGE,
    MESSAGE_TYPE_MASK,
    NOTE_OFF,
    NOTE_ON,
    SUSTAIN,
)
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.pitch import Note
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.training.beat.performances import build_texture
from livecomp.training.beat.simulation import TimingNoise, simulate_performance

PERIOD_FRAMES = 256
PICKUP_PITCH = 67
SILENCE_S = 2.0
ENDING_TIMEOUT_S = 30  # for the app to close its phrase and stop


class Scenario(NamedTuple):
    """A chart, and how the simulated performer plays it."""

    chart_text: str
    texture: str
    bpm: float
    meter: Meter = COMMON_TIME
    swing: float = 0.5
    has_pickup: bool = False


SCENARIOS = {
    "ballad": Scenario(
        "C | G/B | Am | F | C | Dm7 | F | G | C | Am | F G | C", "broken chords", 72
    ),
    "waltz": Scenario(
        "C | C | F | C | Am | Dm | G7 | G7 | C | C7 | F | Dm | C | G7 | C | C",
        "stride",
        126,
        Meter(3, 4),
        has_pickup=True,
    ),
    "standard": Scenario(
        "Cm7 | F7 | Bbmaj7 | Ebmaj7 | Am7b5 | D7 | Gm7 | G7 | " * 2, "syncopated", 132, swing=0.64
    ),
}


def perform_scenario(name: str) -> BeatCase:
    chart_text, texture, bpm, meter, swing, has_pickup = SCENARIOS[name]
    random = Random(name)
    part = build_texture(parse_chart(chart_text).build_spans(meter), meter, texture, random)
    if has_pickup:
        pickup = Note(meter.bar_ticks - meter.beat_ticks, meter.beat_ticks, PICKUP_PITCH, 60)
        notes = (note._replace(start=note.start + meter.bar_ticks) for note in part.notes)
        part = part._replace(notes=(pickup, *notes), controls=())
    noise = TimingNoise(swing=swing)
    return build_case(name, simulate_performance(part, meter, 60 / bpm, noise, random))


def has_stopped(synth: MidiRecorder) -> bool:
    """Return True once the app has been silent for longer than a clock pulse can last."""
    return time.perf_counter() - synth.messages[-1].time_s > SILENCE_S


def play_case(case: BeatCase) -> tuple[list[ReceivedMessage], int]:
    """Return the app's output, timed like `case`, and the number of notes left sounding."""
    flags = ("--in", "keys:midi", "--out", "synth:midi", "--send-clock", "--seed", "1")
    with MidiSender("keys") as keyboard, MidiRecorder("synth") as synth, AppProcess(*flags) as app:
        synth.calibrate_clock()
        app.wait_for_text("Ready")
        origin_s = time.perf_counter()
        for message in case.messages:
            keyboard.play_schedule([message], origin_s)
            synth.drain_queue()
        keyboard.send_message((CONTROL_CHANGE, SUSTAIN, 0))
        wait_until(lambda: has_stopped(synth), "the app to stop", ENDING_TIMEOUT_S)
        messages = [each._replace(time_s=each.time_s - origin_s) for each in synth.messages]
        return messages, len(synth.sounding_notes)


def draw_notes(axes: Axes, messages: list[tuple[float, tuple[int, ...]]], color: str) -> None:
    starts_s: dict[int, float] = {}
    for time_s, message in messages:
        message_type = message[0] & MESSAGE_TYPE_MASK
        if message_type == NOTE_ON:
            starts_s[message[1]] = time_s
        elif message_type == NOTE_OFF and message[1] in starts_s:
            start_s = starts_s.pop(message[1])
            axes.barh(message[1], time_s - start_s, 1, start_s, color=color, ec="white", lw=0.4)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("-o", "image_path", type=click.Path(path_type=Path), help="A PNG of piano rolls.")
def main(names: tuple[str, ...], image_path: Path | None) -> None:
    names = names or tuple(SCENARIOS)
    figure = Figure(figsize=(20, 4 * len(names)), layout="constrained")
    print("piece     bars to lock  beat F  downbeat F  median error  stuck notes")
    with run_jack_server(PERIOD_FRAMES), tempfile.TemporaryDirectory() as home_directory:
        os.environ["LIVECOMP_HOME"] = home_directory
        for name, (axes,) in zip(names, figure.subplots(len(names), squeeze=False), strict=True):
            case = perform_scenario(name)
            messages, stuck_count = play_case(case)
            beats = find_clock_beats(messages, case.meter)
            beats_s = [time_s for time_s, _ in beats]
            downbeats_s = [time_s for time_s, tick in beats if tick % case.meter.bar_ticks == 0]
            beat_f, _, downbeat_f = measure_beats(case, beats_s, downbeats_s)
            lock_bars = (beats_s[0] - case.messages[0][0]) / np.diff(case.downbeats_s).mean()
            errors_s = [abs(case.beats_s - t).min() for t in beats_s if t < case.beats_s[-1]]
            print(
                f"{name:10}{lock_bars:12.1f}{beat_f:8.2f}{downbeat_f:12.2f}"
                f"{1000 * np.median(errors_s):11.0f} ms{stuck_count:13}",
                flush=True,
            )
            axes.vlines(case.beats_s, 30, 96, "0.85", zorder=0)
            axes.vlines(case.downbeats_s, 30, 96, "0.4", zorder=0)
            axes.plot(
                beats_s, [95] * len(beats_s), "r|", downbeats_s, [93] * len(downbeats_s), "rv"
            )
            draw_notes(axes, [(time_s, tuple(message)) for time_s, message in case.messages], "0.6")
            draw_notes(axes, list(messages), "tab:blue")
            axes.set(ylabel=name, ylim=(30, 96))
    if image_path:
        figure.savefig(image_path, dpi=100)


if __name__ == "__main__":
    main()
