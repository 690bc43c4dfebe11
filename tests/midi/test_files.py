import struct
from contextlib import suppress
from io import BytesIO
from random import Random

import mido
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from livecomp.errors import UserError
from livecomp.midi.files import encode_midi, read_midi, write_midi
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.timing.meter import Meter

NOTE_HEX = "00 90 3C 64 60 80 3C 00"  # a quarter note on middle C, at 96 ticks per quarter
MIDDLE_C = Note(0, 480, 60, 100)


def build_chunk(name, body):
    return name + struct.pack(">L", len(body)) + body


def build_smf(*tracks, smf_type=1, division=96, extra_chunks=b""):
    """Return a file whose `tracks` are event bytes in hexadecimal, without End of Track."""
    header = build_chunk(b"MThd", struct.pack(">HHH", smf_type, len(tracks), division))
    bodies = (build_chunk(b"MTrk", bytes.fromhex(f"{track} 00 FF 2F 00")) for track in tracks)
    return header + extra_chunks + b"".join(bodies)


@pytest.fixture
def read_smf(tmp_path):
    def write_and_read(content):
        (path := tmp_path / "sông [1] $x.mid").write_bytes(content)
        return read_midi(path)

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        build_smf(NOTE_HEX, smf_type=0),
        build_smf(NOTE_HEX, smf_type=2),
        build_smf("00 90 3C 64 60 3C 00"),
        build_smf("00 90 3C 64 00 FF 01 01 41 60 3C 00"),
        build_smf("00 90 3C 64 87 40 80 3C 00", division=960),
        build_smf("00 90 3C 64 30 FF 60 01 00 30 80 3C 00"),
        build_smf("00 90 3C 64 60 B0 7B 00"),
        build_smf(f"00 80 3C 00 {NOTE_HEX}"),
        build_smf(f"00 FF 59 02 08 00 {NOTE_HEX}"),
        build_smf(f"00 FF 59 02 FE FF {NOTE_HEX}"),
        build_smf(f"00 FF 59 00 00 FF 54 05 FF FF FF FF FF 00 FF 20 00 00 FF 00 01 01 {NOTE_HEX}"),
        build_smf(f"00 F0 05 7E 7F 09 01 F7 00 F0 02 7E F7 {NOTE_HEX}"),
        build_smf(NOTE_HEX, extra_chunks=build_chunk(b"XFIH", b"abc")),
        build_smf(NOTE_HEX) + b"\0" * 21,
        b"RIFF\0\0\0\0RMIDdata\0\0\0\0" + build_smf(NOTE_HEX),
    ],
    ids=lambda content: content[22:40].hex(),
)
def test_unusual_encodings_decode_to_the_same_note(read_smf, content):
    score = read_smf(content)
    assert ([part.notes for part in score.parts], score.warnings) == ([(MIDDLE_C,)], ())


def test_data_byte_above_127_is_clipped_with_warning(read_smf):
    score = read_smf(build_smf("00 90 3C C8 60 80 3C 00"))
    assert score.parts[0].notes == (Note(0, 480, 60, 127),)
    assert "above 127" in score.warnings[0]


@pytest.mark.parametrize("event", ["51 03 00 00 00", "51 01 07", "58 04 00 02 18 08", "58 01 03"])
def test_invalid_tempo_or_meter_is_ignored_with_warning(read_smf, event):
    score = read_smf(build_smf(f"00 FF {event} {NOTE_HEX}"))
    assert (score.parts[0].notes, score.bpm, score.meter) == ((MIDDLE_C,), 120, Meter(4, 4))
    assert "ignored" in score.warnings[0]


@pytest.mark.parametrize(
    ("events", "expected_notes", "warning_count"),
    [
        ("00 90 3C 64 60 3C 64 00 3C 00 60 3C 00", [(0, 480), (480, 480)], 0),
        ("00 90 3C 64 50 3C 64 10 3C 00 60 3C 00", [(0, 400), (400, 560)], 0),
        ("00 90 3C 64 00 3C 64 60 3C 00 00 3C 00", [(0, 480)], 0),
        ("00 90 3C 64 60 3C 64 30 3C 00 30 3C 64 30 3C 00", [(0, 480), (480, 240), (960, 240)], 1),
        ("00 90 3C 64 60 3C 64 00 3C 00 30 3C 00 30 3C 64", [(0, 480), (480, 240), (960, 480)], 1),
        ("00 90 3C 64 70 FF 01 00", [(0, 560)], 1),
    ],
)
def test_overlapping_and_unterminated_notes_are_paired(
    read_smf, events, expected_notes, warning_count
):
    score = read_smf(build_smf(events))
    assert [(note.start, note.length) for note in score.parts[0].notes] == expected_notes
    assert len(score.warnings) == warning_count


def test_type_0_is_split_by_channel_and_drums_are_detected(read_smf):
    score = read_smf(
        build_smf(f"00 FF 03 01 54 00 C1 21 {NOTE_HEX} 00 91 24 64 00 99 24 64", smf_type=0)
    )
    assert [(p.name, p.channel, p.program, p.is_drums) for p in score.parts] == [
        ("", 0, None, False),
        ("", 1, 33, False),
        ("", 9, None, True),
    ]


@pytest.mark.parametrize(
    "setup_event", ["B0 00 7F", "F0 0A 41 10 42 12 40 11 15 02 18 F7", "FF 03 05 44 72 75 6D 73"]
)
def test_drums_are_detected_by_bank_gs_sysex_or_name(read_smf, setup_event):
    assert read_smf(build_smf(f"00 {setup_event} {NOTE_HEX}")).parts[0].is_drums


def test_mpe_track_is_one_part(read_smf):
    (part,) = read_smf(
        build_smf(" ".join(f"00 9{channel:X} 3C 64 60 3C 00" for channel in range(1, 16)))
    ).parts
    assert (len(part.notes), part.is_drums) == (15, False)


def test_pedal_on_noteless_track_is_assigned_to_its_channel_part(read_smf):
    assert read_smf(build_smf(NOTE_HEX, "30 B0 40 7F")).parts[0].controls == ((240, 64, 127),)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"C | F", "not a Standard MIDI File"),
        (build_smf(NOTE_HEX)[:10], "truncated"),
        (build_smf(NOTE_HEX)[:-3], "truncated in track 1"),
        (build_smf(NOTE_HEX, NOTE_HEX)[:-20], "1 of its 2 tracks"),
        (build_smf(NOTE_HEX, division=0xE728), "SMPTE"),
        (build_smf(NOTE_HEX, division=0), "resolution of 0"),
        (build_smf(NOTE_HEX, NOTE_HEX, smf_type=2), "type 2"),
        (build_smf("00 3C 64"), "corrupt in track 1"),
        (build_smf(NOTE_HEX + " 00 F0 02 7E F7 00 3E 64" * 1000) + bytes(2**20), "too many SysEx"),
        (build_smf("FF " * 100_000), "corrupt"),
        (build_smf(f"FF FF FF 7F FF 01 00 {NOTE_HEX}"), "100,000 quarter notes"),
        (build_smf(f"00 FF 51 03 FF FF FF 9F FF 7F FF 01 00 {NOTE_HEX}"), "12 hours"),
        (build_smf(*[""] * 1025), "1,024"),
        (build_smf(NOTE_HEX) + bytes(2**21), "2 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_names_file_and_cause(read_smf, content, cause):
    with pytest.raises(UserError, match=rf"\$x\.mid .*{cause}"):
        read_smf(content)


def test_error_names_missing_file(tmp_path):
    with pytest.raises(UserError, match=r"none\.mid cannot be read"):
        read_midi(tmp_path / "none.mid")


@pytest.mark.parametrize(("name", "is_drums"), [("Rhodes", False), ("Guitar percussion", True)])
def test_track_name_decides_whether_channel_10_is_drums(read_smf, name, is_drums):
    assert read_smf(encode_midi(Score((Part(name, 9, (MIDDLE_C,)),)))).parts[0].is_drums == is_drums


def test_randomly_corrupted_file_is_rejected_or_has_valid_notes(read_smf):
    rng = Random(1)
    valid_content = build_smf(
        "00 FF 51 03 07 A1 20 00 FF 58 04 03 02 18 08", f"00 F0 02 7E F7 {NOTE_HEX} {NOTE_HEX}"
    )
    notes = []
    for _ in range(500):
        content = bytearray(valid_content)
        for _ in range(rng.randint(1, 3)):
            content[rng.randrange(len(content))] = rng.randrange(256)
        with suppress(UserError):
            notes += [
                note
                for part in read_smf(encode_midi(read_smf(content))).parts
                for note in part.notes
            ]
    assert notes
    assert all(note.start >= 0 and note.length > 0 and 0 < note.velocity < 128 for note in notes)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.integers(1, 999), st.integers(0, 127), st.integers(1, 127)), min_size=1),
    st.lists(st.integers(1, 2**24 - 1), min_size=1, max_size=4),
)
def test_score_round_trips_exactly(tmp_path, notes, tempos_us):
    notes = tuple(Note(999 * index, *note) for index, note in enumerate(notes))
    score = Score(
        (Part("Lead", 0, notes, ((5, 64, 127),), 4), Part("Chords", 1, notes)),
        tuple((100 * index, 60_000_000 / us) for index, us in enumerate(tempos_us)),
        ((0, Meter(1, 4)), (480, Meter(7, 8))),
        ((0, "Am7"), (480, "N.C.")),
    )
    write_midi(tmp_path / "out.mid", score)
    assert read_midi(tmp_path / "out.mid") == score


def test_written_file_is_type_1_with_ascii_text_and_no_overlaps():
    part = Part("Flûte\n歌", 0, (Note(-10, 500, 60), Note(480, 480, 60, 0)))
    file = mido.MidiFile(file=BytesIO(encode_midi(Score((part,), markers=((0, "B♭"),)))))
    assert (file.type, file.ticks_per_beat, file.tracks[1].name) == (1, 480, "Flute ?")
    assert [message.text for message in file.tracks[0] if message.type == "marker"] == ["Bb"]
    assert [(m.type, m.time, m.velocity) for m in file.tracks[1] if not m.is_meta] == [
        ("note_on", 0, 80),
        ("note_off", 480, 64),
        ("note_on", 0, 1),
        ("note_off", 480, 64),
    ]


@pytest.mark.parametrize("velocity", [2, 100])  # mido would take 2 for the length of a SysEx
def test_running_status_continues_after_sysex(read_smf, velocity):
    sysex = "00 F0 02 7E F7"
    content = build_smf(f"00 90 3C 64 {sysex} 60 3C 00 {sysex} 00 3E {velocity:02X} 60 3E 00")
    assert read_smf(content).parts[0].notes == (MIDDLE_C, Note(480, 480, 62, velocity))


def test_missing_last_byte_is_tolerated(read_smf):
    assert read_smf(build_smf(NOTE_HEX)[:-1]).parts[0].notes == (MIDDLE_C,)


@pytest.mark.parametrize(("text", "encoding"), [("B♭7", "utf-8"), ("Bø7", "cp1252")])
def test_marker_and_track_name_are_decoded(read_smf, text, encoding):
    data = bytes([len(text.encode(encoding))]).hex() + text.encode(encoding).hex()
    score = read_smf(build_smf(f"00 FF 06 {data} 00 FF 03 {data} {NOTE_HEX}"))
    assert (score.markers, score.parts[0].name) == (((0, text),), text)


@pytest.mark.parametrize(("program", "part_count"), [(114, 2), (115, 1), (119, 1), (126, 1)])
def test_unpitched_program_is_not_pitched_beside_another_part(read_smf, program, part_count):
    track = f"00 C1 {program:02X} 00 91 1E 64 60 81 1E 00"
    assert len(read_smf(build_smf(NOTE_HEX, track)).pitched_parts) == part_count
    assert len(read_smf(build_smf(track)).pitched_parts) == 1


@pytest.mark.parametrize(
    ("program", "pitch", "is_kept"),
    [(0, 12, False), (0, 24, True), (40, 24, False), (0, 120, False)],
)
def test_key_switch_is_not_a_pitch(read_smf, program, pitch, is_kept):
    switch = f"00 C0 {program:02X} 00 90 {pitch:02X} 64 01 80 {pitch:02X} 00"
    (part,) = read_smf(build_smf(f"{switch} {NOTE_HEX}")).pitched_parts
    assert {note.pitch for note in part.notes} == ({60, pitch} if is_kept else {60})
