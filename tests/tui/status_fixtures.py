"""Hand-built session statuses, so that screen snapshots do not depend on the trained models."""

from msgspec.structs import replace

from livecomp.config.device_settings import DeviceSettings
from livecomp.config.knobs import Knobs
from livecomp.config.midi_mapping import MidiMapping
from livecomp.config.preset import Preset, PresetEntry
from livecomp.engine.snapshot import RollNote, Snapshot, TimelineChord
from livecomp.harmony.result import HarmonizedNote
from livecomp.melody.request import Candidate, ChordWindow, Phrase
from livecomp.runtime.status import SessionStatus
from livecomp.theory.chord import Chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note, is_in_mask
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER

BAR_TICKS = COMMON_TIME.bar_ticks
CURRENT_TICK = 4 * BAR_TICKS + 600
TIMELINE_BARS = range(12)
PROGRESSION = tuple(
    Chord.from_root(*chord) for chord in ((2, "m7"), (7, "7"), (0, "maj7"), (9, "7b9"))
)
# (start in eighths, length in eighths, pitch)
MELODY_ROWS = (
    *((0, 2, 69), (2, 1, 72), (3, 1, 74), (4, 2, 76), (6, 1, 74), (7, 1, 74)),
    *((8, 3, 71), (11, 1, 69), (12, 3, 67), (17, 1, 64), (18, 1, 67), (19, 1, 69)),
    *((20, 4, 71), (24, 2, 73), (26, 1, 70), (27, 1, 67), (28, 2, 65), (30, 1, 64)),
)
MELODY = tuple(
    Note(start * TICKS_PER_EIGHTH, length * TICKS_PER_EIGHTH, pitch)
    for start, length, pitch in MELODY_ROWS
)


def replace_snapshot(status, **snapshot_fields):
    return replace(status, snapshot=replace(status.snapshot, **snapshot_fields))


def build_roll_notes():
    """Return the looped melody, with the performer's triads up to the current tick."""
    notes = []
    for bar in TIMELINE_BARS:
        chord, bar_start = PROGRESSION[bar % 4], bar * BAR_TICKS
        for note in MELODY:
            if note.start // BAR_TICKS == bar % 4:
                start = bar_start + note.start % BAR_TICKS
                category = "played" if start <= CURRENT_TICK else "planned"
                is_chord_tone = is_in_mask(note.pitch, chord.mask)
                notes.append(RollNote(start, note.length, note.pitch, category, is_chord_tone))
        if bar_start < CURRENT_TICK:
            length = min(BAR_TICKS - TICKS_PER_EIGHTH, CURRENT_TICK - bar_start)
            root_pitch = 43 + (chord.root + 5) % 12  # from G2 up
            for interval in chord.intervals[:3]:
                notes.append(RollNote(bar_start, length, root_pitch + interval, "performer", True))
    return tuple(notes)


def build_candidate(rank):
    """Return the melody for rank 0, and a scrambled, less fit version for any other rank."""
    scrambled = tuple(
        note._replace(pitch=64 + (note.pitch * (rank + 1) + 8) % 13) for note in MELODY[rank:]
    )
    return Candidate(scrambled if rank else MELODY, 0.86 - 0.04 * rank)


PHRASE = Phrase(
    phrase_id=2,
    window=ChordWindow(COMMON_TIME, 4, ()),
    notes=MELODY,
    generation=142,
    fitness=0.86,
    mean_fitness=0.61,
    diversity=0.42,
    candidates=tuple(build_candidate(rank) for rank in range(6)),
    reasons=("most long notes are chord tones", "it moves mostly by step", "a rhythm returns"),
)
READY = SessionStatus(
    snapshot=Snapshot(preset_name="pop"),
    is_ready=True,
    preset_entries=(
        PresetEntry("pop", 0, Preset(description="Singable lines in straight time"), "pop.npz"),
        PresetEntry("jazz", 2, Preset(description="Swung eighths through the changes"), "jazz.npz"),
        PresetEntry("late night", 16, Preset(), "jazz.npz"),
    ),
    available_inputs=("Keystation 49", "IAC Bus 1"),
    available_outputs=("FluidSynth", "IAC Bus 1"),
    open_inputs=("Keystation 49",),
    open_output="livecomp",
    synth_state="on",
)
NO_DEVICES = replace(
    READY,
    is_first_run=True,
    available_inputs=(),
    available_outputs=(),
    open_inputs=(),
    open_output=None,
    synth_state="off",
    device_errors=(
        "There is no MIDI system. On Linux, load ALSA's with: sudo modprobe snd-seq",
        "There is no sound card, so the built-in synth is off. Plug one in, or choose an output.",
    ),
)
PLAYING = replace_snapshot(
    READY,
    playback_status="playing",
    follow_status="following",
    tick=CURRENT_TICK,
    bpm=132.0,
    preset_name="jazz",
    section_label="A",
    chorus_number=1,
    knobs=Knobs(density=0.7, tension=0.35),
    chord=PROGRESSION[0],
    timeline_chords=tuple(
        TimelineChord(bar * BAR_TICKS, BAR_TICKS, PROGRESSION[bar % 4], min(1.0, 0.85 ** (bar - 4)))
        for bar in TIMELINE_BARS
    ),
    held_pitches=(50, 53, 57),
    roll_notes=build_roll_notes(),
    current_phrase=PHRASE,
    next_phrase=replace(PHRASE, phrase_id=3, generation=37, fitness=0.74),
    mappings=(MidiMapping("control", 1, 21, "density"), MidiMapping("note", 10, 36, "rate", 10)),
)
ALL_MODES_ACTIVE = replace_snapshot(
    PLAYING,
    pending_preset_name="late night",
    chart_text="Dm7 | G7 | Cmaj7 | A7b9",
    chord_source="chart",
    chart_bar_index=0,
    frozen_bar_count=4,
    redo_start_tick=4 * BAR_TICKS,
    trading_turn_bars=4,
    is_performer_turn=True,
    is_key_locked=True,
    transposition=-2,
    device_settings=DeviceSettings(click=True, split=60, clock="external"),
)
EMPTY_SLOTS = ("empty",) * 4
LOOPING = replace_snapshot(
    PLAYING, chart_text="Am | F", chord_source="loop", chart_bar_index=1, section_slots=EMPTY_SLOTS
)
CHART = replace_snapshot(LOOPING, chord_source="chart")
IN_SECTION = replace_snapshot(
    LOOPING, frozen_bar_count=2, section_slots=("stored", "active", "next", "empty")
)
LISTENING = replace_snapshot(READY, follow_status="listening", chord=PROGRESSION[0])
AUDITION = replace_snapshot(PLAYING, audition_index=2, auditioned_phrase=PHRASE)

G7_OVER_B = Chord.from_root(7, "7", 11)
LAST_BEAT = CURRENT_TICK - TICKS_PER_QUARTER, TICKS_PER_QUARTER  # (start, length)
BASS_MODE = replace_snapshot(
    PLAYING,
    mode="bass",
    preset_name="chorale",
    timeline_chords=(),
    roll_notes=(
        RollNote(*LAST_BEAT, 47, "performer", True),
        *(RollNote(*LAST_BEAT, pitch, "played", True) for pitch in (74, 65, 55)),
    ),
    held_pitches=(47,),
    current_phrase=None,
    next_phrase=None,
    chord=G7_OVER_B,
    harmonized_note=HarmonizedNote(
        (74, 65, 55), 47, False, G7_OVER_B, Key(), "V65", ("hidden fifths",)
    ),
)


class FakeSession:
    """Records the commands that it is sent. Its status changes only when a test assigns it."""

    def __init__(self, status=PLAYING):
        self.status = status
        self.on_change = None
        self.commands = []

    def send(self, command):
        self.commands.append(command)
