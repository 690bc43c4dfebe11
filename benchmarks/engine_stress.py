"""Engine fuzzing and an eight-hour soak test, on the virtual clock.

The fuzzer mixes notes, pedal, transport, clock, every action, changes of preset, mode and meter,
stalls and disconnection. Both commands count stuck notes.
"""

import math
import time
from random import Random
from statistics import median

import click
import psutil

from harness.engine_driver import (
    EngineDriver,
    SoundingNote,
    build_block_chord,
    find_sounding_notes,
)
from harness.engine_fuzzer import CHORD_SYMBOLS, find_stuck_notes_after_session, run_band_session
from livecomp.engine.commands.types import SelectPreset
from livecomp.loading.generator_cache import GeneratorCache
from livecomp.midi_protocol import CLOCK_PULSE
from livecomp.storage.presets import PresetLibrary
from livecomp.timing.ticks import TICKS_PER_QUARTER

BAND_SESSION_INTERVAL = 4
SOAK_BPM = 120
BAR_S, BEAT_S = 2, 0.5
TIMING_DEVIATION_S = 0.008
MEAN_DELAY_S = TIMING_DEVIATION_S * math.sqrt(2 / math.pi)  # of the absolute deviation
PULSES_PER_S = 48
GENERATOR_LATENCY_S = 0.05
MODE_CHANGE_INTERVAL_MINUTES = 7
SOAK_REPORT_COUNT = 8


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command("sequences")
@click.option("--count", default=10_000, show_default=True)
@click.option("--real-every", default=50, help="Use the bundled models for one in this many.")
def run_random_sequences(count: int, real_every: int) -> None:
    """Run seeded random sequences of 40 steps each."""
    library, stuck_count, crash_count = PresetLibrary().entries, 0, 0
    for seed in range(count):
        try:
            if seed % real_every == 0:
                stuck_notes = find_stuck_notes_after_session(
                    seed, phrase_source=GeneratorCache(seed), library=library
                )
            elif seed % BAND_SESSION_INTERVAL == 1:
                stuck_notes = run_band_session(seed).find_stuck_notes()
            else:
                stuck_notes = find_stuck_notes_after_session(seed)
        except Exception as error:
            crash_count += 1
            print(f"seed {seed}: {error!r}", flush=True)
        else:
            stuck_count += len(stuck_notes)
    print(f"{count} sequences: {stuck_count} stuck notes, {crash_count} crashes (target 0, 0)")


def play_minute(driver: EngineDriver, progression: list[str], rng: Random) -> list[float]:
    """Loop `progression` with human timing: a chord, or in bass mode a note, on each beat.

    Return how far the engine's beat is from the performer's at the end of each bar, in seconds.
    """
    start_s, errors_s = 60 * round(driver.now_s / 60), []
    for bar in range(60 // BAR_S):
        bass, *chord = build_block_chord(progression[bar % len(progression)])
        is_bass_mode = driver.snapshot.mode == "bass"
        for beat in range(round(BAR_S / BEAT_S)):
            driver.run_for(abs(rng.gauss(0, TIMING_DEVIATION_S)))
            pitches = [bass] if is_bass_mode else chord if beat else [bass, *chord]
            driver.press_keys(*pitches, velocity=70 if beat else 90)
            driver.run_for(start_s + bar * BAR_S + (beat + 1) * BEAT_S - driver.now_s)
        beats = driver.snapshot.tick / TICKS_PER_QUARTER
        errors_s.append((beats - round(beats)) * BEAT_S + MEAN_DELAY_S)
    return errors_s


@main.command("soak")
@click.option("--hours", default=8.0, show_default=True)
@click.option("--generations", default=2, help="Per window. More take time, but no more memory.")
@click.option("--follow/--no-follow", default=True, help="Or fix the tempo, and check each pulse.")
def run_soak(hours: float, generations: int, follow: bool) -> None:
    """Change chords, presets and modes at 120 BPM, with the band, clock output and real models."""
    rng, library = Random(0), PresetLibrary().entries
    driver = EngineDriver(
        latency_s=GENERATOR_LATENCY_S,
        phrase_source=GeneratorCache(0),
        config={"preset_entry": library[0], "library": library, "bpm": SOAK_BPM, "follow": follow},
        generations=generations,
        send_clock=True,
        band=True,
    )
    driver.send_action("play")
    minute_count, pulse_count, max_error_s = round(60 * hours), 0, 0.0
    report_minutes = max(1, minute_count // SOAK_REPORT_COUNT)
    beat_errors_s: list[float] = []
    sounding: set[SoundingNote] = set()
    cpu_start_s = time.process_time()
    for minute in range(1, minute_count + 1):
        progression = rng.choices(CHORD_SYMBOLS, k=rng.choice((2, 4, 8)))
        if minute % MODE_CHANGE_INTERVAL_MINUTES == 0:
            driver.send_action("mode")
        else:
            driver.execute_command(SelectPreset(rng.choice(library).name))
        beat_errors_s += play_minute(driver, progression, rng)
        for pulse_s in driver.get_send_times((CLOCK_PULSE,)):
            max_error_s = max(max_error_s, abs(pulse_s - pulse_count / PULSES_PER_S))
            pulse_count += 1
        sounding = find_sounding_notes((output for _, output in driver.sent_messages), sounding)
        driver.sent_messages.clear()  # so that the driver's logs do not count as memory growth
        driver.events.clear()
        if minute % report_minutes == 0:
            print(
                f"minute {minute}: {psutil.Process().memory_info().rss / 1e6:.1f} MB, "
                f"{len(driver.engine.tune_bars)} bars remembered, {driver.snapshot.follow_status}, "
                f"beat {1000 * median(beat_errors_s):+.1f} ms from the performer's",
                flush=True,
            )
            beat_errors_s.clear()
    driver.release_all_notes()
    stuck_notes = find_sounding_notes((output for _, output in driver.sent_messages), sounding)
    print(f"{pulse_count} pulses of {minute_count * 60 * PULSES_PER_S}")
    if not follow:
        print(f"maximum error of a pulse: {max_error_s * 1e6:.2f} µs")
    print(f"{len(stuck_notes)} stuck notes; {time.process_time() - cpu_start_s:.0f} s of CPU")


if __name__ == "__main__":
    main()
