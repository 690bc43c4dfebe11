from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.ireal_links import build_ireal_link
from livecomp.errors import UserError
from livecomp.theory.chart.formats import list_songs
from livecomp.theory.chart.song import ChartOptions, select_song


def parse_song(text, title=None):
    return select_song(list_songs(text, ChartOptions()), title).parse()


@pytest.mark.parametrize(
    ("music", "expected_text"),
    [
        ("[T44C^7   | x  |D-7 G7 |Eh7  A7b9Z", "Cmaj7 | % | Dm7 G7 | Em7b5 / / A7b9"),
        ("{T44C   |N1F   }        |N2G   }|N3A-   Z", "C | F | C | G | C | Am"),
        ("{C<3x>   |F   }", "C | F | C | F | C | F"),
        ("[C   |F   |   r|    |n   Z", "C | F | C | F | N.C."),
        ("[C(A-7)   |ppG7 |W/B   |sC,D,lE Z", "C | C G7 | G7/B | C D E /"),
        ("[T34C G |T24F |T34C   Z", "3/4 C / G | 2/4 F | 3/4 C"),
        ("[E   |SC  Q |<D.S. al Coda>G   ][QA-   Z", "E | C | G | C | Am"),
        ("[C  Q |G   ][QA-   Z", "C | G"),
        ("{C   |N1F<Fine>   }|N2G<D.C. al Fine>   Z", "C | F | C | G | C | F"),
        ("[C<Fine>   ][F<D.C. al Fine>   |G   Z", "C | F | G | C"),
        (
            "{C   |N1F   }|N2G   ][D<D.C. al 3rd End.>   ][N3A   Z",
            "C | F | C | G | D | C | A",
        ),
        ("{C   |N1F   }|N2G<Fine>   ][D<D.C. al 2nd ending>   Z", "C | F | C | G | D | C | G"),
    ],
)
def test_ireal_music_is_expanded(music, expected_text):
    assert parse_song(build_ireal_link({"Tune": music})).text == expected_text


LONG_MUSIC = "{*AT44Gb^7   |Eb-7 Ab7 |Db7sus   | x  }[*BB^7   |Bb-7   |Ab-7 Db7 |Gb6   |Gb6   Z"


@pytest.mark.parametrize(
    "template",
    ["{}", "{}\r\n", '<html><h3><a href="{}">Tune</a></h3>\n<p>a=b</p>', "See:\n{}\n\nAnn"],
)
def test_ireal_link_keeps_metadata_in_any_container(template):
    link = build_ireal_link({"<b>Tune & [red]": LONG_MUSIC}, key="Eb-", bpm=132)
    chart = parse_song(template.format(link))
    assert (chart.title, chart.key_name, chart.bpm) == ("<b>Tune & [red]", "Ebm", 132)
    assert chart.sections == (("A", 0, 4), ("A", 4, 4), ("B", 8, 5))
    assert chart.text.startswith("Gbmaj7 | Ebm7 Ab7 | Db7sus4 | % | Gbmaj7")


def test_plain_ireal_link_is_read():
    assert parse_song("irealbook://Tune=Ann=Swing=C=n=[T44C   |F G Z").text == "C | F G"


PLAYLIST = build_ireal_link({"Harbor, The": "C   Z", "Blue One": "F   Z", "Blue Two": "G   Z"})


@pytest.mark.parametrize(("query", "text"), [("the harbor", "C"), ("Blue One", "F"), ("two", "G")])
def test_song_is_selected_by_title(query, text):
    assert parse_song(PLAYLIST, query).text == text


@pytest.mark.parametrize(
    ("text", "query", "expected_cause"),
    [
        (PLAYLIST, None, "3 songs. Choose one with --song"),
        (PLAYLIST, "blue", "2 titles contain"),
        (PLAYLIST, "Blue Tow", "Did you mean Blue Two"),
        (build_ireal_link({"Tune": LONG_MUSIC})[:-20], None, "Copy the whole link"),
        (build_ireal_link({"Tune": "C<D.S. al Fine>   Z"}), None, "segno"),
        (build_ireal_link({"Tune": "{C |" * 5 + "C }" * 5}), None, "nest at most 4"),
        (build_ireal_link({"Tune": "{C |{C |{C<99x> }C<99x> }C<99x> }"}), None, "10,000 bars"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><score-partwise/>', None, "entities"),
        ("<score-partwise><part>", None, "malformed"),
        ("{title: A}\n[C]la [Hm]la la", None, "Line 2: 'Hm'"),
        ("[C]one line\n{transpose: 2}\n[C]two", None, "before the first chord"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_error_states_cause(text, query, expected_cause):
    with pytest.raises(UserError, match=expected_cause):
        parse_song(text, query)


CHORDPRO = """{title: Low Tide}
{key: G}
{time: 3/4}
{tempo: 90}
{define: G base-fret 1 frets 3 2 0 0 0 3}
{c: Intro}
[G] [D/F#]
{start_of_verse: Verse 1}
[G]Down by the [*softly]wa[Em]ter
A line with no chords
[A]nd one more
{end_of_verse}
{soc}
[C]Ring the [D7]bell (x2)
{eoc}
{sot}
E A D G
{eot}
{chorus}
"""


def test_chordpro_lyrics_give_one_bar_for_each_chord():
    chart = parse_song(CHORDPRO)
    assert chart.text == "G | D/F# | G | Em | A" + " | C | D7" * 4
    assert (chart.title, chart.key_name, chart.bpm, chart.meter) == ("Low Tide", "G", 90, (3, 4))
    assert [label for label, _, _ in chart.sections] == ["Intro", "Verse 1", "Chorus", "Chorus"]


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        ("{sog}\nIntro || C . G . | % . . . |. softly\n{eog}", "C / G / | %"),
        ("{sog}\n|: C . |1 F . :|2> G~A . |\n{eog}", "C / | F / | C / | G A / /"),
        ("{sog}\n| C . | F . | %% . | . . |\n{eog}", "C / | F / | C / | F /"),
        ("{transpose: -2}\n[C]Hello [G]there", "Bb | F"),
        ("Hello [Am]darkness my old [G]friend", "Am | G"),
        ("[A] little more [D] time", "A | D"),
        ("{key: D}\n[1]Hello [6m]there", "D | Bm"),
        ("{t: Tune}\nC    G\nWords below the chords", "C | G"),
        ("[A] C | F\n[B] G", "C | F | G"),
        ("Title\n[A] Segno C | F Fine\n[B] G D.S.", "C | F | G | C | F"),
        ("{C | F}", "C | F | C | F"),
    ],
)
def test_chordpro_variants(text, expected_text):
    assert parse_song(text).text == expected_text


def test_chordpro_songbook_is_a_playlist():
    assert parse_song("{t: One}\n[C]la la\n{new_song}\n{t: Two}\n[F]la la", "Two").text == "F"


def format_measure(chord="", beats=4, before="", after=""):
    step, _, kind = chord.partition(":")
    root = (
        f"<root><root-step>{step[:1]}</root-step><root-alter>{-step.count('b')}</root-alter></root>"
    )
    harmony = f"<harmony>{root}<kind>{kind or 'major'}</kind></harmony>" if chord else ""
    note = f"<note><rest/><duration>{beats}</duration></note>"
    return f"<measure>{before}{harmony}{note}{after}</measure>"


def parse_score(*parts):
    body = "".join(f"<part>{''.join(measures)}</part>" for measures in parts)
    return parse_song(f"<score-partwise>{body}</score-partwise>")


FORWARD = '<barline location="left"><repeat direction="forward"/></barline>'
BACKWARD = '<barline><repeat direction="backward"/></barline>'
ENDING = '<barline location="left"><ending type="start" number="{}"/></barline>'
WORDS = "<direction><direction-type><words>{}</words></direction-type></direction>"


@pytest.mark.parametrize(
    ("segno", "to_coda", "jump", "coda"),
    [
        [f'<sound {name}="a"/>' for name in ("segno", "tocoda", "dalsegno", "coda")],
        [WORDS.format(text) for text in ("Segno", "To Coda", "D.S.alCoda", "Coda")],
    ],
)
def test_musicxml_repeats_and_jumps_are_expanded(segno, to_coda, jump, coda):
    chart = parse_score(
        [
            format_measure("E"),
            format_measure("C", before=FORWARD + segno),
            format_measure("F", before=ENDING.format("1, 2"), after=BACKWARD),
            format_measure("Gb", before=ENDING.format("3"), after=to_coda),
            format_measure("D", after=jump),
            format_measure("A:minor", before=coda),
        ]
    )
    assert chart.text == "E | C | F | C | F | C | Gb | D | C | Gb | Am"


def test_musicxml_pickup_additive_meter_and_chords_on_second_part():
    time = "<attributes><time><beats>3+2</beats><beat-type>4</beat-type></time></attributes>"
    melody = [format_measure(beats=1, before=time), format_measure(beats=5)]
    chords = [format_measure(beats=1), format_measure("C:major-11th", beats=5)]
    assert parse_score(melody, chords).text == "1/4 N.C. | 5/4 Cmaj9(add11)"


IREAL_TOKENS = "C ,F-7,|,{,},[,],N1,N2,N3,x,r,p,W/E,Q,S,T34,*A,<3x>,<Fine>,<D.C. al Coda>,<D.S.>"
CHORDPRO_TOKENS = "{sog},{eog},{soc},{chorus},{ns},{c:},[C],[*a],[],word, ,|,:,.,%,~,x2,1,\n,\n"


@given(
    st.lists(st.sampled_from(IREAL_TOKENS.split(",")), max_size=20).map(
        lambda tokens: build_ireal_link({"Tune": "".join(tokens)})
    )
    | st.lists(st.sampled_from(CHORDPRO_TOKENS.split(",")), max_size=20).map("".join)
)
def test_arbitrary_tokens_give_bars_or_a_user_error(text):
    with suppress(UserError):
        assert parse_song(text).bars
