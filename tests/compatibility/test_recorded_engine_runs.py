"""Seeded engine runs must reproduce their recorded digests.

A digest covers output times and bytes, events, generation jobs and sampled snapshot values. It
contains no Python identifier and no notification text, so only a change of behavior changes it.
"""

import hashlib
import json

import pytest
from msgspec.structs import astuple

from harness.engine_driver import BAR_TICKS, TEST_PRESETS, EngineDriver
from harness.engine_fuzzer import run_random_session
from livecomp.engine.commands import types as commands
from livecomp.engine.commands.base import MappingTarget
from livecomp.engine.commands.registry import build_command
from livecomp.engine.commands.types import KNOB_NAMES
from livecomp.engine.events import (
    CaptureEvent,
    DeviceSettingsChanged,
    GenerationJob,
    MappingsChanged,
    Notification,
    RatingAdded,
)
from livecomp.engine.snapshot import Snapshot
from livecomp.midi_protocol import (
    ALL_NOTES_OFF,
    BANK_SELECT,
    CLOCK_CONTINUE,
    CLOCK_START,
    CLOCK_STOP,
    CONTROL_CHANGE,
    NOTE_ON,
    PROGRAM_CHANGE,
    SONG_POSITION,
    SUSTAIN,
)
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.key import Key
from livecomp.theory.symbols import parse_chord
from livecomp.timing.meter import Meter
from tests.compatibility.recording import Recording

PITCH_BEND = 0xE0
PAD_NOTE_ON = NOTE_ON | 9
RECORDING = Recording("recorded_engine_runs.json")
RECORDED_SETTING_COUNT = 17  # settings added later do not change the digests
RECORDED_COMMAND_COUNT = 67  # the command types that the scripts send
FUZZER_SEEDS = range(100, 148)


def select_snapshot_values(snapshot: Snapshot):
    phrases = (snapshot.current_phrase, snapshot.next_phrase, snapshot.auditioned_phrase)
    return [
        [snapshot.playback_status, snapshot.tick, snapshot.bpm, snapshot.meter, snapshot.mode],
        [snapshot.preset_name, snapshot.pending_preset_name, astuple(snapshot.knobs)],
        [
            snapshot.chord,
            snapshot.is_no_chord,
            snapshot.key,
            snapshot.is_key_locked,
            snapshot.transposition,
        ],
        [
            snapshot.chord_source,
            snapshot.chart_text,
            snapshot.chart_bar_index,
            snapshot.held_pitches,
            snapshot.is_pedal_down,
        ],
        [snapshot.timeline_chords, snapshot.roll_notes],
        [snapshot.phrase_start_tick, *(phrase and phrase.notes for phrase in phrases)],
        [
            snapshot.frozen_bar_count,
            snapshot.redo_start_tick,
            snapshot.redo_bar_count,
            snapshot.history_depth,
        ],
        [
            snapshot.audition_index,
            snapshot.trading_turn_bars,
            snapshot.is_performer_turn,
            snapshot.is_ending,
        ],
        [snapshot.learn_target is None, snapshot.is_awaiting_split, len(snapshot.mappings)],
        [snapshot.input_message_count, snapshot.output_message_count, snapshot.clock_pulse_count],
    ]


def select_job_values(job: GenerationJob):
    request = job.request
    return [
        [
            job.job_id,
            job.model_file,
            request.phrase_id,
            request.window,
            request.start_bar,
            request.bpm,
        ],
        [astuple(request.knobs), request.history, request.history_harmony, request.existing_notes],
        [
            request.editable_range,
            request.keep_rhythm,
            request.motif,
            request.motif_similarity,
            request.force_new,
        ],
        [request.min_pitch, request.is_opening, request.is_closing],
    ]


def select_event_values(event):
    if isinstance(event, CaptureEvent):
        return ["capture", event.tick, event.track, event.payload]
    if isinstance(event, RatingAdded):
        rating = event.rating
        return ["rating", event.model_file, rating.window, rating.notes, float(rating.score)]
    if isinstance(event, MappingsChanged):
        return ["mappings", [astuple(mapping) for mapping in event.mappings]]
    if isinstance(event, DeviceSettingsChanged):
        return ["device settings", astuple(event.settings)[:RECORDED_SETTING_COUNT]]
    return ["notification" if isinstance(event, Notification) else "runtime command"]


def round_floats(value):
    """Round to 6 decimals: the last bits of a network's output depend on the processor."""
    if isinstance(value, (list, tuple)):
        return [round_floats(item) for item in value]
    return round(value, 6) + 0.0 if isinstance(value, float) else value


def compute_digests(driver: EngineDriver, snapshots):
    """Return one digest per category, so that a failure shows which category changed."""
    categories = {
        "output": driver.sent_messages,
        "events": [select_event_values(event) for event in driver.events],
        "jobs": [select_job_values(job) for job in driver.phrase_source.jobs],
        "snapshots": [select_snapshot_values(snapshot) for snapshot in snapshots],
    }
    return {
        name: hashlib.sha256(json.dumps(round_floats(values)).encode()).hexdigest()[:12]
        for name, values in categories.items()
    }


class ScriptedRun:
    """Drives an engine and samples a snapshot after each step."""

    def __init__(self, driver: EngineDriver):
        self.driver = driver
        self.snapshots = []
        self.command_types = set()

    def wait_and_sample(self, wait_s):
        self.driver.run_for(wait_s)
        self.snapshots.append(self.driver.snapshot)

    def send_command(self, command, wait_s=0.7):
        self.command_types.add(type(command))
        self.driver.execute_command(command)
        self.wait_and_sample(wait_s)

    def send_action(self, action, value=None, wait_s=0.7):
        self.send_command(build_command(action, value), wait_s)

    def send_actions(self, actions, wait_s=0.7):
        for action in actions.split():
            self.send_action(action, wait_s=wait_s)

    def send_midi(self, *messages, wait_s=0.1):
        for message in messages:
            self.driver.handle_midi(message)
            self.wait_and_sample(wait_s)

    def play_chords(self, symbols, duration_s=2.0):
        for symbol in symbols.split():
            self.driver.play_chords(symbol, duration_s)
            self.wait_and_sample(0)

    def play_notes(self, *pitches, duration_s=0.25):
        for pitch in pitches:
            self.driver.press_keys(pitch)
            self.wait_and_sample(duration_s)
        self.driver.release_keys()

    def send_clock_pulses(self, pulse_count, bpm=120):
        self.driver.send_clock_pulses(pulse_count, bpm)
        self.wait_and_sample(0)


def run_chart_script():
    run = ScriptedRun(EngineDriver("C | G7 | Am F | Dm7 G7", split=60, send_clock=True))
    run.send_actions("freeze like count_in click backing play")
    run.wait_and_sample(9)
    run.send_actions("like dislike vary renew freeze vary renew back back forward", wait_s=2.3)
    run.send_action("redo", 2, wait_s=3)
    run.send_action("redo", 8)
    run.send_action("rate", 7)
    run.send_action("audition")
    run.send_action("audition", 2, wait_s=3)
    run.send_actions("like freeze end_phrase", wait_s=3.1)
    for index, knob in enumerate(KNOB_NAMES):
        run.send_action(knob, 0.9 - index / 10, wait_s=0.3)
    run.send_command(commands.AdjustKnob("density", -0.05))
    run.send_action("tempo", 132.5)
    run.send_actions("faster slower slower tap tap tap transpose_up transpose_up transpose_down")
    run.play_notes(72, 74, 76, 79)
    run.send_actions("motif make_room trade")
    run.play_notes(*(72, 75, 79, 77) * 6, duration_s=0.5)
    run.send_actions("trade trade trade next_preset", wait_s=2.9)
    run.send_action("density", 0.1, wait_s=0)
    run.send_action("previous_preset", wait_s=0.01)
    run.send_action("swing", 0.6, wait_s=3)
    edited_library = (TEST_PRESETS[0]._replace(model_file="two"), *TEST_PRESETS[1:])
    run.send_command(commands.ReplacePresetLibrary(edited_library), wait_s=4)
    run.send_actions("mute undo_rating reset_taste save_preset save_bars save_take", wait_s=0.1)
    run.send_command(commands.SetChart(parse_chart("Tempo: 150\n3/4\nC | G | N.C. | F")))
    run.send_action("play", wait_s=5)
    run.send_command(commands.SetMeter(Meter(6, 8)), wait_s=3)
    run.send_action("ending", wait_s=12)
    run.send_action("demo", wait_s=5)
    run.send_action("panic")
    return run


def run_played_chords_script():
    driver = EngineDriver()
    driver.engine.planning_margin_s = 0.003
    run = ScriptedRun(driver)
    run.send_actions("looper thru rest_on_lift")
    run.play_chords("C G Am F C G Am F")
    run.send_action("freeze", wait_s=0)
    run.play_chords("C G Eb F", duration_s=1.98)
    run.send_actions("freeze key_lock", wait_s=0)
    run.play_chords("Dm7 G7 Cmaj7 A7 Dm7 G7 Cmaj7 A7")
    run.send_action("looper", wait_s=9)
    run.send_actions("key_lock looper pedal_inverted split")
    run.play_notes(72)
    run.send_midi(
        (CONTROL_CHANGE, SUSTAIN, 0),
        (PITCH_BEND, 0, 80),
        (CONTROL_CHANGE, SUSTAIN, 127),
        (CONTROL_CHANGE, ALL_NOTES_OFF, 0),
        wait_s=1,
    )
    run.send_action("key_lock", Key(3))
    run.send_action("latch", 4, wait_s=2)
    run.send_action("latch_seventh", 5, wait_s=2)
    run.send_command(commands.SetChord(parse_chord("Abmaj7")), wait_s=2)
    run.send_command(commands.SetChord(None), wait_s=2)
    spans = tuple(parse_chart("Em | A7 | D").build_spans(Meter(4, 4)))
    run.send_command(commands.SetProgression(spans), wait_s=4)
    run.send_command(commands.SetChart(None))
    run.play_chords("Bb F")
    run.send_command(commands.ReleaseInput())
    run.send_action("split")
    run.send_command(commands.Stop())
    run.play_chords("F#m B7")
    run.send_command(commands.SetStopTick(5 * BAR_TICKS), wait_s=8)
    return run


def run_bass_mode_script():
    run = ScriptedRun(EngineDriver(config={"mode": "bass", "key": Key(7)}, thru=True))
    run.play_notes(43, 48, 50, 52, 48, 50, 43, duration_s=0.5)
    run.send_actions("freeze key_lock transpose_down key_lock")
    run.play_notes(45, 47, 48, 50, 52, 40, 45)
    run.send_action("mode")
    run.play_chords("Am Dm E7")
    run.send_command(commands.SelectPreset("voices"), wait_s=0.2)
    run.play_notes(45, 41, 43, 36, 43, 36, duration_s=0.5)
    run.send_midi((PROGRAM_CHANGE, 1), (PROGRAM_CHANGE, 99))
    run.send_command(commands.SelectPreset("unknown"))
    run.play_chords("C F")
    run.send_command(commands.SelectProgram(6), wait_s=2)
    run.send_action("latch", 1, wait_s=2)
    return run


def run_external_clock_script():
    run = ScriptedRun(EngineDriver("C | Eb | Gb | A", clock="external", offset_ms=-20))
    run.send_actions("play faster")
    run.send_clock_pulses(10)
    run.send_midi((CLOCK_START,), wait_s=0)
    run.send_clock_pulses(96 * 3)
    run.send_midi((SONG_POSITION, 0, 0), wait_s=0)
    run.send_clock_pulses(102)
    run.send_action("next_preset", wait_s=0)
    run.send_midi((CLOCK_STOP,), (SONG_POSITION, 16, 0), (CLOCK_CONTINUE,), wait_s=0)
    run.send_clock_pulses(96 * 3, bpm=100)
    run.send_command(commands.SetMeter(Meter(3, 4)), wait_s=0)
    run.send_clock_pulses(96)
    run.send_action("play", wait_s=0)
    run.send_clock_pulses(48)
    run.send_action("play", wait_s=0)
    run.send_clock_pulses(96)
    run.wait_and_sample(2)
    run.send_command(
        commands.UpdateDeviceSettings({"clock": "internal", "send_clock": True, "out_channel": 3})
    )
    run.send_command(commands.UpdateDeviceSettings({"out_channel": 17}))
    run.send_action("play", wait_s=3)
    return run


def run_midi_learn_script():
    run = ScriptedRun(EngineDriver("C | F"))
    run.send_action("play", wait_s=9)
    controls = {
        (PAD_NOTE_ON, 36): MappingTarget("freeze"),
        (PAD_NOTE_ON, 37): MappingTarget("rate", 3),
        (PAD_NOTE_ON, 38): MappingTarget("swing"),
        (CONTROL_CHANGE, 21): MappingTarget("tension"),
        (CONTROL_CHANGE, 22): MappingTarget("tempo"),
        (CONTROL_CHANGE, SUSTAIN): MappingTarget("transpose_up"),
    }
    for control, target in controls.items():
        run.send_command(commands.LearnMapping(target), wait_s=0.1)
        run.send_midi((CONTROL_CHANGE, BANK_SELECT, 1), (*control, 100), (*control, 0))
    for control in controls:
        run.send_midi(*((*control, value) for value in (5, 40, 70, 127, 127, 30, 0)))
    run.send_command(commands.RemoveMapping(MappingTarget("freeze")))
    run.send_midi((PAD_NOTE_ON, 36, 100), (PAD_NOTE_ON, 36, 0))
    run.send_command(commands.LearnMapping(MappingTarget("vary")))
    run.send_command(commands.LearnMapping(None))
    return run


SCRIPTS = {
    "chart": run_chart_script,
    "played chords": run_played_chords_script,
    "bass mode": run_bass_mode_script,
    "external clock": run_external_clock_script,
    "midi learn": run_midi_learn_script,
}


def compute_script_digests(run: ScriptedRun):
    run.driver.release_all_notes()
    return compute_digests(run.driver, run.snapshots)


def compute_fuzzer_digests(seed):
    snapshots = []
    driver = run_random_session(seed, on_step=lambda driver: snapshots.append(driver.snapshot))
    return compute_digests(driver, snapshots)


@pytest.fixture(scope="module")
def scripted_runs():
    return {name: run_script() for name, run_script in SCRIPTS.items()}


@pytest.mark.parametrize("name", SCRIPTS)
def test_scripted_run_matches_recording(name, scripted_runs):
    RECORDING.check_digest(name, compute_script_digests(scripted_runs[name]))


def test_scripts_use_every_recorded_command(scripted_runs):
    used_types = set().union(*(run.command_types for run in scripted_runs.values()))
    assert len(used_types) == RECORDED_COMMAND_COUNT


@pytest.mark.parametrize("seed", FUZZER_SEEDS)
def test_random_session_matches_recording(seed):
    RECORDING.check_digest(f"seed {seed}", compute_fuzzer_digests(seed))
