"""Runs an engine on a virtual clock, with helpers to play input and to query the output."""

from collections import Counter
from collections.abc import Iterable, Mapping
from random import Random
from typing import Any

from harness.random_walk import generate_random_walk
from livecomp.capture.score_builder import build_score
from livecomp.config.device_settings import DeviceSettings
from livecomp.config.preset import Preset, PresetEntry
from livecomp.engine.commands.registry import build_command
from livecomp.engine.events import (
    CaptureEvent,
    EngineConfig,
    GenerationJob,
    Notification,
    OutputMessage,
    Track,
)
from livecomp.engine.snapshot import Snapshot
from livecomp.melody.request import Candidate, Phrase
from livecomp.midi_protocol import (
    CHANNEL_MASK,
    CLOCK_PULSE,
    CONTROL_CHANGE,
    MESSAGE_TYPE_MASK,
    NOTE_OFF,
    NOTE_ON,
    PEDAL_DOWN_THRESHOLD,
    SUSTAIN,
)
from livecomp.offline.virtual_runner import PhraseSource, VirtualRunner
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.pitch import Note
from livecomp.theory.score import Score
from livecomp.theory.symbols import parse_chord
from livecomp.timing.clock_follower import PULSES_PER_QUARTER

BAR_TICKS = 1920  # one bar of 4/4: two seconds at the default tempo of 120 BPM
TEST_PRESETS = (
    PresetEntry("one", 0, Preset(tempo=120), "one"),
    PresetEntry("two", 1, Preset(tempo=90, program=5), "two"),
    PresetEntry("voices", 6, Preset(tempo=120, mode="bass"), "one"),
)
STUB_CANDIDATE_COUNT = 3
MODEL_TWO_TRANSPOSITION = 24

# The destination ("port", or a track of the built-in synth), the channel, and a pitch or "pedal".
SoundingNote = tuple[str, int, int | str]


class StubGenerator:
    """A fast phrase source that returns another random walk for each job, and records the `jobs`.

    The model "two" plays two octaves higher, so that a test can tell the presets apart.
    """

    def __init__(self) -> None:
        self.jobs: list[GenerationJob] = []

    def generate_phrase(self, job: GenerationJob, generations: int) -> Phrase:
        self.jobs.append(job)
        request, window = job.request, job.request.window
        start, end = request.editable_range or (0, window.length_ticks)
        fixed_notes = [note for note in request.existing_notes if not start <= note.start < end]
        transposition = MODEL_TWO_TRANSPOSITION if job.model_file == "two" else 0
        candidates = []
        for index in range(STUB_CANDIDATE_COUNT):
            rng = Random(job.job_id + index)
            new_notes = [
                note._replace(pitch=note.pitch + transposition)
                for note in generate_random_walk(window.meter, window.harmony, rng).notes
                if start <= note.start < end
            ]
            candidates.append(Candidate(tuple(sorted(fixed_notes + new_notes)), fitness=1.0))
        return Phrase(request.phrase_id, window, candidates[0].notes, candidates=tuple(candidates))


def build_block_chord(symbol: str) -> list[int]:
    """Return the pitches of a bass note and a root-position chord above it."""
    chord = parse_chord(symbol)
    return [36 + chord.bass, *(48 + chord.root + interval for interval in chord.intervals)]


def is_note_on(message: tuple[int, ...]) -> bool:
    return message[0] & MESSAGE_TYPE_MASK == NOTE_ON


def find_sounding_notes(
    outputs: Iterable[OutputMessage], already_sounding: Iterable[SoundingNote] = ()
) -> set[SoundingNote]:
    """Return the notes and pedals that `outputs` leave on, at the port and the built-in synth."""
    sounding = set(already_sounding)
    for track, message, to_port in outputs:
        message_type, channel = message[0] & MESSAGE_TYPE_MASK, message[0] & CHANNEL_MASK
        for destination in (track, "port") if to_port else (track,):
            if message_type == NOTE_ON:
                sounding.add((destination, channel, message[1]))
            elif message_type == NOTE_OFF:
                sounding.discard((destination, channel, message[1]))
            elif message_type == CONTROL_CHANGE and message[1] == SUSTAIN:
                if message[2] >= PEDAL_DOWN_THRESHOLD:
                    sounding.add((destination, channel, "pedal"))
                else:
                    sounding.discard((destination, channel, "pedal"))
    return sounding


class EngineDriver(VirtualRunner):
    """A virtual runner with `TEST_PRESETS` and, by default, a `StubGenerator`.

    `config` overrides fields of `EngineConfig`; other keywords are fields of `DeviceSettings`.
    """

    def __init__(
        self,
        chart_text: str | None = None,
        latency_s: float = 0.02,
        phrase_source: PhraseSource | None = None,
        config: Mapping[str, Any] | None = None,
        generations: int | None = None,
        **device_settings: Any,
    ) -> None:
        default_config = EngineConfig(
            TEST_PRESETS[0],
            TEST_PRESETS,
            DeviceSettings(**device_settings),
            chart=parse_chart(chart_text) if chart_text else None,
            follow=False,
        )
        engine_config = default_config._replace(**config or {})
        super().__init__(engine_config, generations, latency_s, phrase_source or StubGenerator())
        self._held_pitches: tuple[int, ...] = ()

    # Input

    def send_action(self, action_name: str, value: float | None = None) -> None:
        """Execute a command by its stored action name."""
        self.execute_command(build_command(action_name, value))

    def release_keys(self) -> None:
        for pitch in self._held_pitches:
            self.handle_midi((NOTE_OFF, pitch, 0))
        self._held_pitches = ()

    def press_keys(self, *pitches: int, velocity: int = 80) -> None:
        """Release the previously pressed keys, and press `pitches`."""
        self.release_keys()
        self._held_pitches = pitches
        for pitch in pitches:
            self.handle_midi((NOTE_ON, pitch, velocity))

    def play_chords(self, symbols: str, duration_s: float = 2.0, velocity: int = 80) -> None:
        """Play each of the space-separated `symbols` for `duration_s`. The last stays held."""
        for symbol in symbols.split():
            self.press_keys(*build_block_chord(symbol), velocity=velocity)
            self.run_for(duration_s)

    def send_clock_pulses(self, pulse_count: int, bpm: float = 120) -> None:
        for _ in range(pulse_count):
            self.handle_midi((CLOCK_PULSE,))
            self.run_for(60 / bpm / PULSES_PER_QUARTER)

    def simulate_stall(self, duration_s: float) -> None:
        """Advance the clock without running the engine."""
        self.now_s += duration_s

    # Queries

    @property
    def snapshot(self) -> Snapshot:
        return self.engine.get_snapshot(self.now_s)

    @property
    def notifications(self) -> list[str]:
        return [event.text for event in self.events if isinstance(event, Notification)]

    @property
    def captured_score(self) -> Score:
        return build_score(event for event in self.events if isinstance(event, CaptureEvent))

    def get_captured_notes(self, track: Track = "Lead") -> tuple[Note, ...]:
        return next((part.notes for part in self.captured_score.parts if part.name == track), ())

    def get_melody_in_bars(self, first_bar: int, bar_count: int) -> list[tuple[int, int]]:
        """Return the (tick, pitch) of each captured melody note, counted from `first_bar`."""
        start_tick = first_bar * BAR_TICKS
        return [
            (note.start - start_tick, note.pitch)
            for note in self.get_captured_notes()
            if 0 <= note.start - start_tick < bar_count * BAR_TICKS
        ]

    def get_note_ons(self, track: Track = "Lead") -> list[tuple[float, int]]:
        """Return the (time in seconds, pitch) of each note-on sent on `track`."""
        return [
            (time_s, output.message[1])
            for time_s, output in self.sent_messages
            if output.track == track and is_note_on(output.message)
        ]

    def get_send_times(self, message: tuple[int, ...]) -> list[float]:
        return [time_s for time_s, output in self.sent_messages if output.message == message]

    def get_port_messages(self) -> list[tuple[int, ...]]:
        return [output.message for _, output in self.sent_messages if output.to_port]

    def count_notes_by_channel(self) -> Counter[int]:
        note_ons = filter(is_note_on, self.get_port_messages())
        return Counter(message[0] & CHANNEL_MASK for message in note_ons)

    def find_stuck_notes(self) -> set[SoundingNote]:
        return find_sounding_notes(output for _, output in self.sent_messages)
