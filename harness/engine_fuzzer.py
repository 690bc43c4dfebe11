"""Seeded random sequences of MIDI input, commands and stalls for an engine.

Recorded digests and regression seeds depend on the order of the random draws in this module.
"""

import math
from collections.abc import Callable
from random import Random
from typing import Any

from harness.engine_driver import TEST_PRESETS, EngineDriver, SoundingNote, build_block_chord
from livecomp.config.preset import PresetEntry
from livecomp.engine.commands import types as commands
from livecomp.engine.commands.base import MappingTarget
from livecomp.engine.commands.registry import ACTIONS
from livecomp.engine.commands.types import KNOB_NAMES
from livecomp.midi_protocol import (
    ALL_NOTES_OFF,
    ALL_SOUND_OFF,
    CLOCK_CONTINUE,
    CLOCK_START,
    CLOCK_STOP,
    CONTROL_CHANGE,
    MAX_DATA_VALUE,
    MODULATION,
    NOTE_OFF,
    NOTE_ON,
    PROGRAM_CHANGE,
    RESET_CONTROLLERS,
    SONG_POSITION,
    SOSTENUTO,
    SUSTAIN,
)
from livecomp.offline.virtual_runner import PhraseSource
from livecomp.theory.chart.parser import parse_chart
from livecomp.timing.meter import Meter

ACTIVE_SENSING = 0xFE
CHANNELS = (0, 0, 0, 1, 9)
PITCHES = (0, 36, 43, 48, 60, 64, 67, 72, 127)
CONTROLLERS = (MODULATION, SOSTENUTO, ALL_SOUND_OFF, RESET_CONTROLLERS, ALL_NOTES_OFF)
SYSTEM_STATUSES = (CLOCK_START, CLOCK_CONTINUE, CLOCK_STOP, ACTIVE_SENSING)
CHORD_SYMBOLS = ["C", "Am7", "F", "G7", "Ebmaj7", "F#m7b5", "Dsus4", "Bb/D"]
CHART_TEXTS = ("C", "Dm7 G7 | N.C. | C E7 Am", "N.C.", "C | 1/4 F | 7/8 G | 6/8 Am")
CHARTS = [None, *map(parse_chart, CHART_TEXTS)]
METERS = [Meter(4, 4), Meter(3, 4), Meter(6, 8), Meter(7, 8), Meter(2, 2), Meter(1, 4)]
FREQUENT_ACTIONS = ("play", "mode", "freeze", "looper")
LEARN_TARGETS = [
    None,
    MappingTarget("freeze"),
    MappingTarget("density"),
    MappingTarget("tempo"),
    MappingTarget("rate", 3),
]
DEVICE_SETTING_CHANGES: list[dict[str, Any]] = [
    {"clock": "external"},
    {"clock": "internal"},
    {"send_clock": True},
    {"send_clock": False},
    {"out_channel": 2},
    {"out_channel": 1},
    {"in_channel": 2},
    {"in_channel": None},
    {"offset_ms": -80},
    {"offset_ms": 40},
    {"split": 60},
]
BAND_SETTING_CHANGES: list[dict[str, Any]] = [
    {"band": True},
    {"band": True, "mute_drums": False, "mute_bass": False, "mute_comping": False},
    {"bass_channel": 1, "drums_channel": 1, "backing_channel": 1},
    {"bass_channel": None, "drums_channel": 10, "backing_channel": None},
    {"drums_level": 150, "bass_level": 10},
]
BAND_ACTIONS = ("band", "mute_drums", "mute_bass", "mute_comping", "demo", "ending", "play")
GENERATOR_LATENCIES_S = (0.0, 0.02, 0.5, math.inf)
STEP_DURATIONS_S = (0, 0, 0.001, 0.02, 0.3, 1.0, 3.0)
PAUSE_DURATIONS_S = (0, 0, 0, 0.3, 7, 16)
FOLLOWING_ACTIONS = (
    "tap",
    "tap",
    "beat_one",
    "half_time",
    "double_time",
    "tempo_lock",
    "looper",
    "trade",
)
STALL_DURATIONS_S = (0.1, 3, 900)


def _send_random_action(driver: EngineDriver, rng: Random) -> None:
    spec = rng.choice(list(ACTIONS.values()))
    if spec.name in KNOB_NAMES:
        driver.send_action(spec.name, rng.random())
    elif spec.name == "tempo":
        driver.send_action(spec.name, rng.uniform(40, 300))
    else:
        driver.send_action(spec.name, rng.choice(spec.values) if spec.values else None)


def run_random_operation(driver: EngineDriver, rng: Random) -> None:
    choose, send_midi, execute = rng.choice, driver.handle_midi, driver.execute_command
    channel, pitch = choose(CHANNELS), choose(PITCHES)

    def press_random_chord() -> None:
        driver.press_keys(*build_block_chord(choose(CHORD_SYMBOLS)), velocity=rng.randint(1, 127))

    weighted_operations: list[tuple[int, Callable[[], object]]] = [
        (8, press_random_chord),
        (2, driver.release_keys),
        (4, lambda: send_midi((NOTE_ON | channel, pitch, choose((0, 1, 90))))),
        (2, lambda: send_midi((NOTE_OFF | channel, pitch, 64))),
        (3, lambda: send_midi((CONTROL_CHANGE | channel, SUSTAIN, choose((0, 30, 70, 127))))),
        (1, lambda: send_midi((CONTROL_CHANGE | channel, choose(CONTROLLERS), 127))),
        (2, lambda: send_midi((PROGRAM_CHANGE, choose((0, 1, 6, 99))))),
        (2, lambda: send_midi((choose(SYSTEM_STATUSES),))),
        (1, lambda: send_midi((SONG_POSITION, rng.randrange(128), choose((0, 0, 1, 127))))),
        (3, lambda: driver.send_clock_pulses(rng.randint(1, 60), choose((60, 120, 240)))),
        (12, lambda: _send_random_action(driver, rng)),
        (2, lambda: driver.send_action(choose(FREQUENT_ACTIONS))),
        (1, lambda: execute(commands.ReleaseInput())),
        (1, lambda: execute(commands.SetChart(choose(CHARTS)))),
        (1, lambda: execute(commands.SetMeter(choose(METERS)))),
        (2, lambda: execute(commands.UpdateDeviceSettings(choose(DEVICE_SETTING_CHANGES)))),
        (1, lambda: execute(commands.LearnMapping(choose(LEARN_TARGETS)))),
        (1, lambda: driver.simulate_stall(choose(STALL_DURATIONS_S))),
        (1, lambda: driver.snapshot),
    ]
    weights, operations = zip(*weighted_operations, strict=True)
    (operation,) = rng.choices(operations, weights)
    operation()


def run_random_step(driver: EngineDriver, rng: Random) -> None:
    run_random_operation(driver, rng)
    driver.run_for(rng.choice(STEP_DURATIONS_S))


def _stop_and_release_keys(driver: EngineDriver) -> None:
    """Stop as a performer would. The mappings go first, since they would consume the releases."""
    driver.execute_command(commands.LearnMapping(None))
    for mapping in driver.snapshot.mappings:
        driver.execute_command(commands.RemoveMapping(MappingTarget(mapping.action, mapping.value)))
    driver.execute_command(commands.Stop())
    pedal_up_value = MAX_DATA_VALUE if driver.engine.device_settings.pedal_inverted else 0
    for channel in sorted(set(CHANNELS)):
        for pitch in range(MAX_DATA_VALUE + 1):
            driver.handle_midi((NOTE_OFF | channel, pitch, 0))
        driver.handle_midi((CONTROL_CHANGE | channel, SUSTAIN, pedal_up_value))
    driver.run_for(0.1)


def run_random_session(
    seed: int,
    step_count: int = 40,
    phrase_source: PhraseSource | None = None,
    library: tuple[PresetEntry, ...] = TEST_PRESETS,
    on_step: Callable[[EngineDriver], None] | None = None,
) -> EngineDriver:
    """Run random steps, then either shut down or stop and release all keys. Return the driver."""
    rng = Random(seed)
    latency_s = rng.choice(GENERATOR_LATENCIES_S)
    config = {"preset_entry": library[0], "library": library}
    device_settings = rng.choice(DEVICE_SETTING_CHANGES)
    driver = EngineDriver(None, latency_s, phrase_source, config, **device_settings)
    for _ in range(step_count):
        run_random_step(driver, rng)
        if on_step:
            on_step(driver)
    if rng.random() < 0.5:
        driver.release_all_notes()
    else:
        _stop_and_release_keys(driver)
    return driver


def _play_in_time(driver: EngineDriver, rng: Random) -> None:
    """Play a few bars at a random tempo, and then hold the last chord or lift the hands."""
    beat_s, beats_per_bar = rng.uniform(0.3, 1.1), rng.choice((3, 4))
    for _ in range(rng.randint(1, 4)):
        pitches = build_block_chord(rng.choice(CHORD_SYMBOLS))
        beat_s *= rng.choice((1, 1, 1, 1.2))
        for beat in range(beats_per_bar):
            driver.press_keys(*pitches[bool(beat) :])
            driver.run_for(beat_s * rng.gauss(1, 0.03))
    if rng.random() < 0.3:
        driver.release_keys()
    driver.run_for(rng.choice(PAUSE_DURATIONS_S))


def run_following_session(seed: int, step_count: int = 40) -> EngineDriver:
    """Mix playing in time and tempo overrides with random steps, while following the performer."""
    rng = Random(seed)
    config = {"follow": rng.choice((None, True)), "mode": rng.choice(("melody", "melody", "bass"))}
    latency_s, offset_ms = rng.choice(GENERATOR_LATENCIES_S), rng.choice((0, 0, -80, 40))
    driver = EngineDriver(None, latency_s, config=config, send_clock=True, offset_ms=offset_ms)
    for _ in range(step_count):
        draw = rng.random()
        if draw < 0.3:
            _play_in_time(driver, rng)
        elif draw < 0.55:
            action_name, interval_s = rng.choice(FOLLOWING_ACTIONS), rng.uniform(0.05, 1.5)
            for _ in range(rng.randint(1, 6) if action_name == "tap" else 1):
                driver.send_action(action_name)
                driver.run_for(interval_s)
        else:
            run_random_operation(driver, rng)
            driver.run_for(rng.choice(STEP_DURATIONS_S))
    _stop_and_release_keys(driver)
    return driver


def run_band_session(seed: int, step_count: int = 40) -> EngineDriver:
    """Mix changes of the band's settings and playing in time with random steps."""
    rng = Random(seed)
    config = {"follow": rng.choice((None, False)), "chart": rng.choice(CHARTS)}
    driver = EngineDriver(None, rng.choice(GENERATOR_LATENCIES_S), config=config, band=True)
    for _ in range(step_count):
        draw = rng.random()
        if draw < 0.1:
            _play_in_time(driver, rng)
        elif draw < 0.25:
            driver.execute_command(commands.UpdateDeviceSettings(rng.choice(BAND_SETTING_CHANGES)))
        elif draw < 0.4:
            driver.send_action(rng.choice(BAND_ACTIONS))
        else:
            run_random_operation(driver, rng)
        driver.run_for(rng.choice(STEP_DURATIONS_S))
    _stop_and_release_keys(driver)
    return driver


def find_stuck_notes_after_session(
    seed: int,
    step_count: int = 40,
    phrase_source: PhraseSource | None = None,
    library: tuple[PresetEntry, ...] = TEST_PRESETS,
) -> set[SoundingNote]:
    return run_random_session(seed, step_count, phrase_source, library).find_stuck_notes()
