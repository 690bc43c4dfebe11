from random import Random
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from livecomp.midi_protocol import SUSTAIN
from livecomp.recognition.recognizer import ChordRecognizer
from livecomp.theory.chord import CHORD_TYPES, Chord, ChordSpan, format_chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part
from livecomp.theory.symbols import parse_chord
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH
from livecomp.training.listen import comping
from livecomp.training.listen.labeled_recording import (
    NO_JITTER,
    TimingJitter,
    render_recording,
    replay_recording,
)

BAR_TICKS = COMMON_TIME.bar_ticks
NOTE_LENGTHS = [TICKS_PER_SIXTEENTH, TICKS_PER_EIGHTH, TICKS_PER_QUARTER]
C, AM, F, G7 = (48, 52, 55), (45, 48, 52), (53, 57, 60), (55, 59, 62, 65)
PEDAL_DOWN = ((0, SUSTAIN, 127),)  # controller events: tick, number, value


class ReportedChange(NamedTuple):
    """A change in the recognizer's output."""

    beat: float  # at which it was reported
    symbol: str
    start_beat: float  # at which the recognizer says that the chord started


def build_block_chords(*voicings, length=BAR_TICKS, start=0):
    return [
        Note(start + index * length, length, pitch)
        for index, voicing in enumerate(voicings)
        for pitch in voicing
    ]


def build_line(*pitches, start=0, length=TICKS_PER_EIGHTH):
    return build_block_chords(*([pitch] for pitch in pitches), length=length, start=start)


def generate_scale(random, start, end):
    """Has the signature of `comping.generate_drums`, but ignores `end`."""
    intervals = random.choice([(0, 2, 4, 5, 7, 9, 11, 12), range(12), (12, 10, 8, 7, 5, 3, 2, 0)])
    tonic, length = random.randint(40, 75), random.choice(NOTE_LENGTHS)
    return build_line(*(tonic + interval for interval in intervals), start=start, length=length)


def recognize_changes(recognizer, notes, controls=(), jitter=NO_JITTER):
    """Play `notes` in 4/4 at 120 BPM, and return the list of ReportedChange."""
    recording = render_recording(Part("", 0, tuple(notes), controls), (), COMMON_TIME, 120, jitter)
    changes, previous = [], None
    for now_s in replay_recording(recording, recognizer):
        beat = recording.get_beat(now_s)
        recognizer.update_chord(now_s, beat)
        current = "N.C." if recognizer.is_no_chord else recognizer.chord
        if current != previous:
            symbol = (
                "N.C." if current == "N.C." else format_chord(current, recognizer.estimated_key)
            )
            changes.append(ReportedChange(beat, symbol, recognizer.chord_start_beat))
            previous = current
    return changes


def recognize_symbols(*args, **kwargs):
    return [change.symbol for change in recognize_changes(*args, **kwargs)]


def get_symbols_at_bar_ends(changes, bar_count):
    return [
        [change.symbol for change in changes if change.beat < 4 * bar + 3.9][-1]
        for bar in range(bar_count)
    ]


@pytest.mark.parametrize("chord_type", CHORD_TYPES)
def test_complete_voicing_is_recognized_immediately_on_every_root(recognizer, chord_type):
    chords = [Chord.from_root(root * 5, chord_type) for root in range(12)]
    voicings = [[48 + chord.root + interval for interval in chord.intervals] for chord in chords]
    changes = recognize_changes(recognizer, build_block_chords(*voicings))
    assert [parse_chord(change.symbol) for change in changes] == chords
    assert all(change.beat % 4 < 0.02 and change.start_beat % 4 == 0 for change in changes)


@pytest.mark.parametrize("chord_type", ["", "m", "dim", "7", "m7", "maj7"])
def test_first_chord_is_recognized_immediately_in_every_register(classifier, chord_type):
    for root in range(24, 84):
        chord = Chord.from_root(root, chord_type)
        close_voicing = [root + interval for interval in chord.intervals]
        open_voicing = [root, *(pitch + 12 for pitch in close_voicing[1:]), root + 24]
        for voicing in (close_voicing, open_voicing):
            notes = build_block_chords(voicing, length=TICKS_PER_QUARTER)
            (change,) = recognize_changes(ChordRecognizer(classifier), notes)
            assert parse_chord(change.symbol) == chord
            assert change.beat < 0.02


@pytest.mark.parametrize(
    ("pitches", "expected"),
    [
        ((45, 48, 52, 55), "Am7"),
        ((48, 52, 55, 57), "C6"),
        ((47, 50, 55), "G/B"),
        ((55, 60, 64), "C/G"),
        ((53, 55, 59, 62), "G7/F"),
        ((43, 53, 57, 60), "F/G"),
        ((48, 52, 58), "C7"),
        ((50, 53, 60), "Dm7"),
        ((36, 52, 58, 62), "C9"),
        ((43, 53, 59, 64), "G13"),
        ((40, 47, 52), "E5"),
        ((36, 48, 55, 60, 64, 67, 72), "C"),
    ],
)
def test_ambiguous_voicing_is_resolved_by_bass_and_simplicity(recognizer, pitches, expected):
    assert recognize_symbols(recognizer, build_block_chords(pitches)) == [expected]


@pytest.mark.parametrize("roll_s", [0.01, 0.025, 0.04])
@pytest.mark.parametrize("controls", [(), PEDAL_DOWN])
def test_timeout_adapts_to_rolled_chords_within_four_bars(recognizer, roll_s, controls):
    notes = build_block_chords(*[(48, 52, 55, 59), (45, 48, 52, 55), (50, 53, 57, 60), G7] * 2)
    changes = recognize_changes(recognizer, notes, controls, TimingJitter(roll_s=roll_s))
    expected = ["Cmaj7", "Am7", "Dm7", "G7"]
    assert get_symbols_at_bar_ends(changes, 8) == expected * 2
    assert [change.symbol for change in changes if change.beat > 16] == expected
    assert all(change.start_beat % 4 < 0.01 for change in changes)


@pytest.mark.parametrize("controls", [(), PEDAL_DOWN])
def test_legato_overlap_and_held_pedal_add_no_chords(recognizer, controls):
    notes = build_block_chords(C, F, G7, AM, (50, 53, 57), G7, C)
    symbols = recognize_symbols(recognizer, notes, controls, TimingJitter(overlap_s=0.08))
    assert symbols == ["C", "F", "G7", "Am", "Dm", "G7", "C"]


@pytest.mark.parametrize("overlap_s", [-0.02, 0, 0.04])
def test_replacing_one_held_note_changes_chord(recognizer, overlap_s):
    bar = BAR_TICKS
    outer_voices = [Note(0, 4 * bar, 60), Note(0, 3 * bar, 67), Note(3 * bar, bar, 69)]
    inner_voice = [Note(0, bar, 65), Note(bar, bar, 63), Note(2 * bar, 2 * bar, 64)]
    jitter = TimingJitter(overlap_s=overlap_s)
    changes = recognize_changes(recognizer, outer_voices + inner_voice, jitter=jitter)
    assert [change.symbol for change in changes] == ["Csus4", "Cm", "C", "Am/C"]
    assert all(change.beat % 4 < 0.15 for change in changes)


def test_seventh_added_to_held_chord_is_recognized(recognizer):
    notes = [*build_block_chords(C, length=2 * BAR_TICKS), Note(BAR_TICKS, BAR_TICKS, 58)]
    assert recognize_symbols(recognizer, notes) == ["C", "C7"]


def test_staggered_note_offs_do_not_change_chord(recognizer):
    notes = [Note(0, BAR_TICKS + 60 * index, pitch) for index, pitch in enumerate((48, 52, 55, 59))]
    assert recognize_symbols(recognizer, notes) == ["Cmaj7"]


@pytest.mark.parametrize("controls", [(), PEDAL_DOWN])
@pytest.mark.parametrize("length", NOTE_LENGTHS)
def test_melody_over_held_chord_does_not_change_chord(recognizer, controls, length):
    pitches = (72, 74, 76, 77, 79, 81, 83, 84, 83, 81, 80, 79, 77, 75, 74)
    melody = build_line(*pitches, start=TICKS_PER_QUARTER, length=length)
    chord = build_block_chords(C, length=16 * length + TICKS_PER_QUARTER)
    assert recognize_symbols(recognizer, chord + melody, controls) == ["C"]


@pytest.mark.parametrize("texture", ["stride", "alberti", "arpeggio", "two hands"])
@pytest.mark.parametrize("pedal_style", comping.PEDAL_STYLES)
def test_broken_chords_are_recognized_with_few_extra_changes(recognizer, texture, pedal_style):
    symbols = ["C", "Am", "F", "G"] * 2
    spans = [
        ChordSpan(bar * BAR_TICKS, BAR_TICKS, parse_chord(symbol))
        for bar, symbol in enumerate(symbols)
    ]
    part = comping.generate_comping(spans, texture, Random(2), pedal_style)
    changes = recognize_changes(recognizer, part.notes, part.controls)
    assert get_symbols_at_bar_ends(changes, 8) == symbols
    assert sum(change.beat > 16 for change in changes) <= 5


def test_broken_chord_is_backdated_to_its_bass_note(recognizer):
    notes = build_line(45, 52, 57, 60, 64, 60, start=BAR_TICKS)
    change = recognize_changes(recognizer, notes, PEDAL_DOWN)[-1]
    assert (change.symbol, change.start_beat) == ("Am", 4)
    assert change.beat > 4.4


FIFTH_ROOTS = (45, 41, 48, 43) * 3
FIFTHS = build_block_chords(*[(root, root + 7) for root in FIFTH_ROOTS])


def test_open_fifth_is_power_chord(recognizer):
    assert recognize_symbols(recognizer, FIFTHS)[-4:] == ["A5", "F5", "C5", "G5"]


def test_open_fifth_is_triad_if_third_usually_follows(recognizer):
    arpeggios = [
        Note(bar * BAR_TICKS + beat * TICKS_PER_QUARTER, TICKS_PER_QUARTER, root + interval)
        for bar, root in enumerate(FIFTH_ROOTS)
        for beat, interval in enumerate((12, 15 if root == 45 else 16, 19), 1)
    ]
    changes = recognize_changes(recognizer, sorted(FIFTHS + arpeggios))[-4:]
    expected = [(32, "Am"), (36, "F"), (40, "C"), (44, "G")]
    assert [(round(change.beat), change.symbol) for change in changes] == expected


def test_rootless_voicings_are_inferred_from_context(recognizer):
    turnaround = [(53, 57, 60, 64), (53, 57, 59, 64), (52, 55, 59, 62), (55, 58, 61, 66)]
    changes = recognize_changes(recognizer, build_block_chords(*turnaround * 2))
    symbols = get_symbols_at_bar_ends(changes, 7)
    assert symbols[1:3] == symbols[5:7] == ["G13", "Cmaj9"]
    assert symbols[4] == "Dm9"
    assert "N.C." not in [change.symbol for change in changes]


NOISE_GENERATORS = [comping.generate_drums, comping.generate_clusters, generate_scale]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("generate_noise", NOISE_GENERATORS)
def test_noise_is_no_chord(recognizer, generate_noise, seed):
    assert recognize_symbols(recognizer, generate_noise(Random(seed), 0, 4 * BAR_TICKS)) == ["N.C."]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("generate_noise", NOISE_GENERATORS)
def test_last_chord_is_kept_during_noise(recognizer, generate_noise, seed):
    notes = build_block_chords(C, F) + generate_noise(Random(seed), 2 * BAR_TICKS, 6 * BAR_TICKS)
    assert recognize_symbols(recognizer, notes) == ["C", "F", "N.C."]
    assert recognizer.chord == parse_chord("F")


@pytest.mark.parametrize("pitch", range(30, 90, 7))
def test_single_note_is_no_chord(recognizer, pitch):
    assert recognize_symbols(recognizer, build_block_chords([pitch])) == ["N.C."]


@pytest.mark.parametrize("pitch", range(30, 90, 7))
def test_single_note_after_chords_is_not_a_new_chord(recognizer, pitch):
    symbols = recognize_symbols(recognizer, build_block_chords(C, F, [pitch]))
    assert symbols in (["C", "F"], ["C", "F", "N.C."])


def test_chord_after_cluster_clears_no_chord(recognizer):
    notes = build_block_chords(C, (60, 61, 62, 63), C)
    assert recognize_symbols(recognizer, notes) == ["C", "N.C.", "C"]


def test_control_changes_schedule_no_update(recognizer):
    recognize_changes(recognizer, build_block_chords(C))
    for index in range(3000):
        recognizer.control_change(5 + index / 3000, None, 0, index % 128, index * 7 % 128)
    assert recognizer.next_deadline_s is None
    assert recognizer.chord == parse_chord("C")


def test_estimated_key_follows_modulation(recognizer):
    cadence_in_c = [C, AM, F, G7]
    cadence_in_e = [[pitch + 4 for pitch in voicing] for voicing in cadence_in_c]
    notes = build_block_chords(*cadence_in_c * 2, *cadence_in_e * 2)
    assert recognize_symbols(recognizer, notes)[-4:] == ["E", "C#m", "A", "B7"]
    assert recognizer.estimated_key == Key(4)


def test_chord_is_recognized_while_transport_is_stopped(recognizer):
    for pitch in AM:
        recognizer.note_on(100.0, None, 0, pitch, 90)
    assert recognizer.next_deadline_s < 100.01
    recognizer.update_chord(recognizer.next_deadline_s, None)
    assert (recognizer.chord, recognizer.chord_start_beat) == (parse_chord("Am"), 0)


def test_release_all_keeps_chord_and_cancels_update(recognizer):
    for pitch in AM:
        recognizer.note_on(100.0, None, 0, pitch, 90)
    recognizer.update_chord(recognizer.next_deadline_s, None)
    recognizer.release_all()
    assert recognizer.keyboard_state.sounding_pitches == ()
    assert recognizer.chord == parse_chord("Am")
    assert recognizer.next_deadline_s is None


EVENTS = st.tuples(
    st.sampled_from([0, 0.001, 0.03, 0.3, 5, 1e5]),  # seconds since the previous event
    st.none() | st.floats(-8, 1e6),  # beat
    st.sampled_from(["note_on", "note_on", "note_on", "control_change", "note_off"]),
    st.integers(0, 15),
    st.integers(0, 127),
    st.integers(0, 127),
)


@given(st.lists(EVENTS, max_size=60))
def test_every_update_advances_deadline_for_arbitrary_input(classifier, events):
    recognizer, now_s = ChordRecognizer(classifier), 0.0
    for delay_s, beat, event_type, channel, number, value in events:
        now_s += delay_s
        while (deadline_s := recognizer.next_deadline_s) is not None and deadline_s <= now_s:
            previous_chord = recognizer.chord
            recognizer.update_chord(deadline_s, beat)
            assert recognizer.next_deadline_s is None or recognizer.next_deadline_s > deadline_s
            if recognizer.chord != previous_chord and beat is not None:
                assert recognizer.chord_start_beat <= beat
        if event_type == "note_on":
            recognizer.note_on(now_s, beat, channel, number, value)
        elif event_type == "note_off":
            recognizer.note_off(now_s, beat, channel, number)
        else:
            recognizer.control_change(now_s, beat, channel, number, value)
