"""The corpus loader and the data set readers, on minimal files in the upstream layouts."""

from collections import Counter
from zipfile import ZipFile

import pytest

from livecomp.errors import UserError
from livecomp.midi.files import write_midi
from livecomp.theory.chord import Chord, ChordSpan, format_chord
from livecomp.theory.pitch import Note
from livecomp.theory.score import Score
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.training.corpus.loader import load_corpus
from livecomp.training.corpus.piece import Piece, get_group_key, get_split
from tests.training.builders import build_block_chords, build_chord_spans, build_melody, build_score

# A pickup bar, then a bar with an altered chord, a grace note and a tie.
LEAD_SHEET = """<score-partwise><part>
<measure><attributes><divisions>3</divisions><time><beats>3</beats><beat-type>4</beat-type></time>
</attributes><note><pitch><step>G</step><octave>4</octave></pitch><duration>3</duration></note>
</measure><measure>
<harmony><root><root-step>B</root-step><root-alter>-1</root-alter></root><kind>dominant</kind>
<degree><degree-value>9</degree-value><degree-alter>-1</degree-alter><degree-type>add</degree-type>
</degree></harmony>
<note><grace/><pitch><step>C</step><octave>5</octave></pitch></note>
<note><pitch><step>D</step><octave>5</octave></pitch><duration>8</duration></note>
<note><pitch><step>D</step><octave>5</octave></pitch><duration>1</duration><tie type="stop"/></note>
</measure></part></score-partwise>"""


def create_parents(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_openewld(directory):
    for title, authors in (("Air", "[Traditional]"), ("Torch_Song", "A._Writer")):
        path = create_parents(directory / "dataset" / authors / title / f"{title}.mxl")
        with ZipFile(path, "w") as archive:
            archive.writestr("score.xml", LEAD_SHEET)


def write_weimar(directory):
    """Write a twelve-bar solo of one note, at 120 BPM."""
    beat_rows = ["onset,duration,bar,beat,signature,chord,chorus_id"]
    for index in range(48):
        chord = "Bb79b" if index < 4 else "Eb-j7/Gb"
        beat_rows.append(f"{index / 2},0.5,{index // 4 + 1},{index % 4 + 1},'4/4',{chord},1")
    beats_path = directory / "mcsv_beat/Al_TorchSong-2_FINAL_beattrack.csv"
    create_parents(beats_path).write_text("\n".join(beat_rows))
    create_parents(directory / "mcsv_melody/Al_TorchSong-2_FINAL.csv").write_text(
        "onset,duration,division,bar,beat,tatum,beat_duration,pitch\n2.83,0.25,3,2,2,3,0.5,65\n"
    )


def write_pop909(directory):
    """Write a song that starts at tick 100, and its corrected file, which starts at tick 480."""
    melody, chords = build_melody(), build_block_chords()
    melody_part, piano_part = build_score(melody, chords, shift_ticks=100).parts
    piano_part = piano_part._replace(name="PIANO", controls=((107, 64, 127),))
    song = Score((melody_part._replace(name="MELODY"), piano_part))
    write_midi(create_parents(directory / "POP909-Dataset/POP909/001/001.mid"), song)
    corrected = build_score(melody + chords, chords, shift_ticks=480)
    write_midi(create_parents(directory / "POP909-CL-Dataset/POP909_processed/001.mid"), corrected)


@pytest.fixture
def corpus(tmp_path):
    root = tmp_path / "corpus"
    write_openewld(root / "openewld")
    write_weimar(root / "weimar")
    write_pop909(root / "pop909")
    return root


def test_openewld_reader_parses_style_melody_and_chords(corpus):
    ballad, folk = load_corpus([corpus / "openewld"])
    assert (ballad.style, folk.style, folk.meter) == ("ballad", "folk", Meter(3, 4))
    assert folk.melody == (Note(960, 480, 67), Note(1440, 1440, 74))
    assert folk.chords == (
        ChordSpan(0, 1440, None),
        ChordSpan(1440, 1440, Chord.from_root(10, "7b9")),
    )


def format_note_xml(name, voice, duration, chord_tag=""):
    pitch = f"<pitch><step>{name[0]}</step><octave>{name[1]}</octave></pitch>"
    return f"<note>{chord_tag}{pitch}<duration>{duration}</duration><voice>{voice}</voice></note>"


def test_musicxml_melody_is_top_line_of_first_voice(tmp_path):
    elements = [
        "<harmony><root><root-step>C</root-step></root><kind>major</kind></harmony>",
        format_note_xml("C4", voice=1, duration=2),
        format_note_xml("G4", voice=1, duration=2, chord_tag="<chord/>"),
        format_note_xml("E4", voice=1, duration=2),
        "<backup><duration>4</duration></backup>",
        format_note_xml("C3", voice=5, duration=1) * 4,
    ]
    (tmp_path / "song.musicxml").write_text(
        f"<score-partwise><part><measure>{''.join(elements)}</measure></part></score-partwise>"
    )
    (piece,) = load_corpus([tmp_path])
    assert piece.melody == (Note(0, 960, 67), Note(960, 960, 64))


def test_weimar_reader_parses_style_tempo_melody_and_chords(corpus):
    (solo,) = load_corpus([corpus / "weimar"])
    assert (solo.style, solo.bpm, solo.melody) == ("blues", 120, (Note(2720, 240, 65),))
    assert [format_chord(span.chord) for span in solo.chords] == ["Bb7b9", "EbmMaj7/Gb"]


def test_solo_and_lead_sheet_of_same_title_share_group(corpus):
    (solo,) = load_corpus([corpus / "weimar"])
    lead_sheet, _ = load_corpus([corpus / "openewld"])
    assert solo.group == lead_sheet.group


def test_pop909_reader_aligns_song_with_corrected_chords(corpus):
    (song,) = load_corpus([corpus / "pop909"])
    assert [(span.start - 1920, span.chord.root) for span in song.chords if span.chord] == [
        (span.start, span.chord.root) for span in build_chord_spans()
    ]
    assert (song.melody[0].start, song.piano.notes[0].start) == (1920, 1920)
    assert song.piano.controls == ((1927, 64, 127),)


@pytest.mark.parametrize(
    "directory_name",
    ["POP909-Dataset", "POP909", "001", "POP909_processed", "mcsv_beat", "dataset"],
)
def test_data_set_is_identified_from_any_of_its_directories(corpus, directory_name):
    pieces = load_corpus(corpus.rglob(directory_name))
    assert pieces
    assert set(pieces) <= set(load_corpus([corpus]))


def test_overlapping_directories_yield_each_piece_once(corpus):
    pieces = load_corpus([corpus])
    assert len(pieces) == 4
    assert load_corpus([corpus, corpus / "pop909"]) == pieces


def test_loader_reports_progress_and_reason_for_each_skipped_file(tmp_path):
    usable_score = build_score(build_melody(), build_block_chords())
    write_midi(create_parents(tmp_path / "outer/inner/Good.MID"), usable_score)
    write_midi(tmp_path / "solo.mid", build_score(build_melody()))
    for name in ("text.mid", "bad.mxl", "._Good.mid", "cover.jpg", "translated_kern/a.krn"):
        create_parents(tmp_path / name).write_text("plain text")
    (tmp_path / "outer/cycle").symlink_to(tmp_path)
    reasons, progress_calls = {}, []
    pieces = load_corpus(
        [tmp_path],
        on_progress=lambda done, total: progress_calls.append((done, total)),
        on_skip=lambda path, reason: reasons.update({path.name: reason}),
    )
    assert [(piece.id, piece.style) for piece in pieces] == [("Good", "")]
    assert progress_calls == [(done, 4) for done in range(5)]
    assert {name: reason.split()[0] for name, reason in reasons.items()} == {
        "bad.mxl": "The",
        "solo.mid": "no",
        "text.mid": "the",
        "translated_kern": "chorales",
    }


def test_missing_directory_is_rejected(tmp_path):
    with pytest.raises(UserError, match="not a directory"):
        load_corpus([tmp_path / "missing"])


def test_versions_of_one_title_share_group_key():
    titles = ("Body and Soul", "BodyAndSoul", "body_and_soul (live)", "Body and Soul-v2")
    assert len(set(map(get_group_key, titles))) == 1
    assert get_group_key("song 1") != get_group_key("song 2")


def test_splits_have_expected_proportions():
    piece_count = 5000
    pieces = (Piece("", "", COMMON_TIME, 0, (), (), str(index)) for index in range(piece_count))
    counts = Counter(map(get_split, pieces))
    fractions = [counts[split] / piece_count for split in ("train", "tune", "test")]
    assert fractions == pytest.approx([0.72, 0.10, 0.18], abs=0.02)


def test_slashes_are_not_learned_as_melody(tmp_path):
    harmony = "<harmony><root><root-step>C</root-step></root><kind>major</kind></harmony>"
    slash = format_note_xml("B4", voice=1, duration=1, chord_tag="<notehead>slash</notehead>")
    (tmp_path / "song.xml").write_text(
        f"<score-partwise><part><measure>{harmony}{slash * 4}</measure></part></score-partwise>"
    )
    reasons = []
    assert not load_corpus([tmp_path], on_skip=lambda path, reason: reasons.append(reason))
    assert reasons == ["chords with no melody"]
