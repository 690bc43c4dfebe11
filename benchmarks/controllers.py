"""Real controllers on the virtual clock: state left on in a synth, drum pads, and lost pulses."""

from collections import Counter
from itertools import cycle
from random import Random

import click

from harness.engine_driver import EngineDriver, build_block_chord
from harness.engine_fuzzer import CHORD_SYMBOLS
from harness.port_fuzzer import find_changed_state_after_session
from livecomp.midi_protocol import CLOCK_PULSE, CLOCK_START, DRUM_CHANNEL, NOTE_OFF, NOTE_ON
from livecomp.theory.symbols import parse_chord
from livecomp.timing.clock_follower import PULSES_PER_QUARTER

EIGHTH_S = 0.25
KICK, SNARE, HI_HAT = 36, 38, 42
PAD_BEAT = ((KICK, HI_HAT), (HI_HAT,), (SNARE, HI_HAT), (HI_HAT,)) * 2  # one bar of eighths
LOSS_INTERVAL_PULSES = 200
JITTER_S = 0.001


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command("sequences")
@click.option("--count", default=10_000, show_default=True)
@click.option("--first-seed", default=0, show_default=True)
def run_random_sequences(count: int, first_seed: int) -> None:
    """Run seeded sequences with thru, unplugging, re-routing and crashes against modeled synths."""
    totals: Counter[str] = Counter()
    for seed in range(first_seed, first_seed + count):
        try:
            changed_state = find_changed_state_after_session(seed)
        except Exception as error:
            totals["exceptions"] += 1
            print(f"seed {seed}: {error!r}", flush=True)
            continue
        totals["left on"] += len(changed_state)
        if changed_state:
            print(f"seed {seed}: {sorted(changed_state)}", flush=True)
    print(f"{count} sequences: {totals['left on']} left on, {totals['exceptions']} exceptions")


def count_correct_eighths(
    symbols: list[str], channels: range, pad_statuses: tuple[int, ...]
) -> int:
    """Play a chord in each bar, with its keys on `channels` in turn, and the pad beat."""
    driver = EngineDriver(config={"follow": None})
    next_channels, correct_count = cycle(channels), 0
    for symbol in symbols:
        keys = [(next(next_channels), pitch) for pitch in build_block_chord(symbol)]
        for channel, pitch in keys:
            driver.handle_midi((NOTE_ON | channel, pitch, 80))
        for pad_pitches in PAD_BEAT:
            for status in pad_statuses:
                for pitch in pad_pitches:
                    driver.handle_midi((status | DRUM_CHANNEL, pitch, 100))
            driver.run_for(EIGHTH_S)
            correct_count += driver.snapshot.chord == parse_chord(symbol)
        for channel, pitch in keys:
            driver.handle_midi((NOTE_OFF | channel, pitch, 0))
    return correct_count


@main.command("pads")
@click.option("--bars", default=100, show_default=True)
def measure_pads(bars: int) -> None:
    """Count the eighths on which the recognized chord is the one played."""
    symbols = Random(0).choices(CHORD_SYMBOLS, k=bars)
    for label, channels, pad_statuses in (
        ("channel 1", range(1), ()),
        ("channel 1 and pads", range(1), (NOTE_ON, NOTE_OFF)),
        ("channel 1 and pads without note-offs", range(1), (NOTE_ON,)),
        ("MPE on channels 2 to 16", range(1, 16), ()),
    ):
        correct_count = count_correct_eighths(symbols, channels, pad_statuses)
        print(f"{label}: {correct_count} of {bars * len(PAD_BEAT)}")


def measure_click_errors_ms(bpm: int, loss_count: int) -> list[float]:
    """Return each click's distance from its true beat, if it is a beat or more after a loss."""
    driver, rng = EngineDriver(clock="external", click=True), Random(bpm)
    period_s = 60 / bpm / PULSES_PER_QUARTER
    driver.handle_midi((CLOCK_START,))
    for index in range((loss_count + 1) * LOSS_INTERVAL_PULSES):
        driver.run_until(index * period_s + rng.uniform(-JITTER_S, JITTER_S))
        if index == 0 or index % LOSS_INTERVAL_PULSES:
            driver.handle_midi((CLOCK_PULSE,))
    return [
        1000 * abs(time_s - beat * 60 / bpm)
        for beat, (time_s, _) in enumerate(driver.get_note_ons("Click"))
        if beat * PULSES_PER_QUARTER % LOSS_INTERVAL_PULSES >= PULSES_PER_QUARTER
    ]


@main.command("clock")
@click.option("--losses", default=50, show_default=True)
def measure_lost_pulses(losses: int) -> None:
    """Follow a clock with ±1 ms of jitter that loses one pulse in 200."""
    for bpm in (60, 120, 200):
        errors_ms = measure_click_errors_ms(bpm, losses)
        print(f"{bpm} BPM: worst of {len(errors_ms)} beats {max(errors_ms):.2f} ms")


if __name__ == "__main__":
    main()
