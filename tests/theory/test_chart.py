from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from livecomp.errors import UserError
from livecomp.theory.chart.formatter import format_chart
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.chart.transposition import transpose_chart
from livecomp.theory.chord import CHORD_TYPES, Chord, ChordSpan, format_chord
from livecomp.timing.meter import COMMON_TIME, Meter

CANONICAL_CHART = "Dm7 G7 | Cmaj7 | % | A7b9"


def parse_spans(text):
    return parse_chart(text).build_spans(COMMON_TIME)


def test_chords_divide_their_bar_equally():
    assert parse_spans("Dm7 G7 | C | % | N.C.") == [
        ChordSpan(0, 960, Chord.from_root(2, "m7")),
        ChordSpan(960, 960, Chord.from_root(7, "7")),
        ChordSpan(1920, 1920, Chord.from_root(0)),
        ChordSpan(3840, 1920, Chord.from_root(0)),
        ChordSpan(5760, 1920, None),
    ]


def test_text_of_canonical_chart_is_unchanged():
    assert parse_chart(CANONICAL_CHART).text == CANONICAL_CHART


@pytest.mark.parametrize(
    "text",
    [
        "| Dm7 G7 | Cmaj7 | % | A7b9 |",
        "|| D-7 G7 || CΔ | CM7 | A7(♭9) |]",
        "\ufeffDm7\tG7\u00a0|\u00a0Cmaj7 |\r\n\r\n| % | A7b9 |\r\n",
        "Dm7 G7 | Cmaj7\r% | A7 (b9)",
        "Dm7 G7|Cmaj7|%|A7b9",
        "Dm7, G7 │ Cmaj7 ‖ 𝄎 | A7b9",
        "Dm7 / G7 / | Cmaj7/// | / / / / | A7b9 . . .",
        "Dm7 - G7 | Cmaj7 | % | (A7b9)",
        "Autumn Song\nAnn Other (1947)\n=====\nKey: C\nCapo 2\n\n" + CANONICAL_CHART,
        "# A Song\n" + CANONICAL_CHART + "  # back to the top",
        "{title: C7}\n" + CANONICAL_CHART,
        "[A]\nDm7 G7 | Cmaj7\n[Bridge] % | A7b9",
        "A: Dm7 G7 | Cmaj7\nB:\n% | A7b9",
        "A1: | Dm7 G7 | Cmaj7\nA2: | % | A7b9",
        "A\n| Dm7 G7 | Cmaj7 |\nB\n| % | A7b9 |",
        "Verse 1\nDm7 G7 | Cmaj7\n(Chorus)\n% | A7b9",
        "(A) Dm7 G7 | Cmaj7\n(B) % | A7b9",
        "Intro | Dm7 G7 | Cmaj7\nSax solo: % | A7b9",
        "*A[Dm7 G7 |C^7 |% |A7b9 ]",
    ],
)
def test_notation_variants_equal_canonical_chart(text):
    assert parse_spans(text) == parse_spans(CANONICAL_CHART)


@pytest.mark.parametrize(
    ("text", "expanded_text"),
    [
        ("C Am\nF % G", "C | Am | F | F | G"),
        ("C, Am,F ,G", "C | Am | F | G"),
        ("A7B9 G7(B13) E7 (B9)", "A7b9 | G7b13 | E7 | B9"),
        ("C - Am - F", "C | Am | F"),
        ("A\nD E\nA", "A | D | E | A"),
        ("[C] [G]", "C | G"),
        ("C | F\nG", "C | F | G"),
        ("|: C | F :| G", "C | F | C | F | G"),
        ("C | F :| G", "C | F | C | F | G"),
        ("𝄆 C 𝄇 x3 G", "C | C | C | G"),
        ("|: C :|: F :| (3x)", "C | C | F | F | F"),
        ("|: C\nG7:|", "C | G7 | C | G7"),
        ("|: C |: F :| G :|", "C | F | F | G | C | F | F | G"),
        ("|: C |1. F :|2. G | Am", "C | F | C | G | Am"),
        ("|: C |\n|1 F :|\n|2 G |", "C | F | C | G"),
        ("{C |N1 F } |N2 G ]", "C | F | C | G"),
        ("C | F\nG | Am x2", "C | F | G | Am | G | Am"),
        ("C | F | %%", "C | F | C | F"),
        ("Verse: C\nChorus: F G\nVerse\nChorus", "C | F | G | C | F | G"),
        ("C / / G | F", "C C C G | F"),
        ("|: C |1. F :|2. G :|3. Am | E", "C F C G C Am E"),
        ("|: C |1,2. F :|3. G", "C F C F C G"),
        ("|: C |1. F :|2. G :|3. Am | E D.C.", "C F C G C Am E C Am E"),
        ("[Chorus x2]\nC G", "C G C G"),
        ("[Chorus]\nC\n[Verse]\nF\nChorus (x2)", "C F C C"),
        ("D / / / G / A /", "D | G A"),
        ("| D . . . | A . . . |.", "D A"),
        ("F d g7 C7", "F Dm Gm7 C7"),
        ("c g am f", "C G Am F"),
        ("Drop D tuning\nD A D G B E\nD G", "D G"),
        ("Am x02210\ne|---0---3---|\nAm F", "Am F"),
        ("Key: Eb\n1 6m7 2-7 57 b7 1/3", "Eb Cm7 Fm7 Bb7 Db Eb/G"),
        ("Key of A\n1 (4 5) 6-\n1_5 4", "A | D E | F#m | A E | D"),
        ("Key: F\n[Verse] |: ii7 V7 | Imaj7 :| V/V | vii°", "|: Gm7 C7 | Fmaj7 :| G | Edim"),
        ("Key: A minor\ni-VI-III-VII\nbII V7", "Am F C G Bb E7"),
        ("Dsus7 Dsus13 Fdim. A(2) A(4) Em+7 Bm5-", "D7sus D13sus Fdim Aadd9 Asus EmMaj7 Bdim"),
        ("C,G,Am,F\nF,G", "C G Am F F G"),
        ("Am-F-C-G\nDm7-G7 X2", "Am F C G Dm7 G7 Dm7 G7"),
        ("| [C] [G] | ./. |", "C G | C G"),
        ("[Verse 1]\nC\n[Chorus]\nF\n[Verse 2]\nRepeat chorus\n[Final Chorus]", "C F C F F"),
        ("Verse I\nC G\nVerse II\nF G\nVerse III\nVerse I", "C G F G F G C G"),
        ("[Intro]\n[A] C\n[B] F\n[A']", "C F C"),
        ("Form: AABA\n[A] C\n[A]\n[B] F\n[A]", "C C F C"),
        ("Form: AABA\n[A] |: C :|\n[B] F\n[A]  C", "C C F C"),
    ],
)
def test_repeats_and_shorthand_are_expanded(text, expanded_text):
    assert parse_spans(text) == parse_spans(expanded_text)


@pytest.mark.parametrize(
    ("text", "expanded_text"),
    [
        ("C | F Fine | G | Am D.C. al Fine", "C F G Am C F"),
        ("C | F (fine) | G | Am | (Da Capo)", "C F G Am C F"),
        ("C F\n[Fine]\nG\n[D.C. al Fine]", "C F G C F"),
        ("C | F | D.C.", "C F C F"),
        ("C | F Fine", "C F"),
        ("E | 𝄋 C | F <Fine> | G <D.S. al Fine> |", "E C F G C F"),
        ("Segno\nC | F (To Coda) | G\nD.S. al Coda\n[Coda]\nAm | E", "C F G C F Am E"),
        ("E |𝄋 C 𝄌| G D.S. al 𝄌 ||\n𝄌 |: Am :|", "E C G C Am Am"),
        ("C To Coda ⊕ | G DC al Coda\n⊕ Coda: Am", "C G C Am"),
        ("|: C |1. F :|2. G Fine || Am D.C. al Fine", "C F C G Am C G"),
        ("{C |N1 F } |N2 G <Fine> | Am <D.C. al 2nd End.> ]", "C F C G Am C G"),
        ("Intro: E\n[A] 𝄋 C | F\nFine\n[B] G D.S.", "E C F G C F"),
        ("Intro: E\n𝄋 [A] C | F\n[B] G\n[A]\nD.S.", "E C F G C F C F G C F"),
        ("[A] C | F To Coda\n[B] G D.C. al Coda\nCoda\n[B]", "C F G C F G"),
        ("        C | F\n        Fine\n        G\n                D.C.", "C F G C F"),
    ],
)
def test_jumps_are_expanded_without_inner_repeats(text, expanded_text):
    assert parse_spans(text) == parse_spans(expanded_text)


TITLES = """
A Foggy Day; Blue Bossa; C Jam Blues; Am I Blue; F Blues; Bb7 Blues; Blues in Bb; Dig; Four;
Emily; Fall; Ceora; E.S.P.; Mr. P.C.; 26-2; Take 5; So What; At Last; Do It Again; A Train;
Canon in D; As Time Goes By; Bridge over Troubled Water; Solo Flight; All of Me;
Águas de Março; 枯葉; Body and Soul: a ballad; Autumn Leaves (Gm); 500 Miles High;
Giant Steps - John Coltrane; I Feel Fine; A Fine Romance; A-Tisket, A-Tasket; Song (page 1/2);
Title: 3/4 in the Afternoon; Time: 3:45; Chords used: C G; Strumming: D DU UDU
"""


@pytest.mark.parametrize("title", [title.strip() for title in TITLES.split(";")])
@pytest.mark.parametrize("music", [CANONICAL_CHART, "C G Am F"])
def test_title_is_not_parsed_as_chords(title, music):
    assert parse_chart(f"{title}\n{music}")._replace(title="") == parse_chart(music)


@pytest.mark.parametrize(
    ("line", "invalid_symbol"),
    [
        *(
            (word, word)
            for word in ("Cmja7", "Cmja", "Hm", "H7", "Xm7", "Dmm", "Fx", "Gsuss", "C/X")
        ),
        ("Dm7 Foo", "Foo"),
        ("C G Am Fmajj", "Fmajj"),
        ("Am Xyz", "Xyz"),
        ("Gsus4 Foo Bar", "Foo"),
        ("F # G7", "#"),
        ("Cmj7 Dmn7 Hm", "Cmj7"),
        ("Verse: Foo", "Foo"),
        ("Blue | Bossa", "Blue"),
    ],
)
@pytest.mark.parametrize("preceding_text", ["", "My Song\n\n", "C | F\n"])
def test_invalid_chord_error_has_symbol_and_line_number(preceding_text, line, invalid_symbol):
    with pytest.raises(UserError) as raised:
        parse_chart(f"{preceding_text}{line}\nF | G")
    assert str(raised.value).startswith(
        f"Line {len(preceding_text.splitlines()) + 1}: {invalid_symbol!r} is not"
    )


@pytest.mark.parametrize(
    ("preceding_text", "meter", "bpm"),
    [
        ("Waltz\nTime: 3/4\nTempo: 132\n", "3/4", 132),
        ("Waltz\n[A]\nTempo: Medium (132)\n| (3/4) ", "3/4", 132),
        ("Waltz\n♩ = 132\n3/4 | ", "3/4", 132),
        ("Key: G  Tempo: 90  Time: 3 / 4\n", "3/4", 90),
        ("Artist: Ann | Key: G | BPM: 90 | Time: 3/4.\n", "3/4", 90),
        ("Style: Jazz waltz in ¾, 160 bpm\n", "3/4", 160),
        ("{time: 6/8}\n{tempo: 92,5}\n", "6/8", 92.5),
        ("Tempo: ♩. = 60\nFeel: 12/8\n", "12/8", 90),
        ("𝅗𝅥 = 100\nTime: cut\n", "2/2", 200),
        ("Tempo: 1/8 = 120\nTime: C\n", "4/4", 60),
    ],
)
def test_meter_and_tempo_are_parsed(preceding_text, meter, bpm):
    chart = parse_chart(f"{preceding_text}C | F")
    assert (chart.text, str(chart.meter), chart.bpm) == ("C | F", meter, bpm)


@pytest.mark.parametrize(
    ("text", "expected_cause"),
    [
        ("", "no chords"),
        ("Dm7 G7, Cmaj7, A7", "which chords share a bar"),
        ("||", "no chords"),
        ("hello world", "'hello'"),
        ("% | C", "nothing before"),
        ("C | | F", "empty"),
        ("|: C | F", "never closed"),
        ("|: C |1. F :| G", "no second"),
        ("C |2. F", "out of place"),
        ("C | F D.C. al Fine", "no Fine before"),
        ("C Fine | F D.S.", "no Segno before"),
        ("C Fine | F", "No jump leads to Fine"),
        ("C | F D.C. | G", "never reached"),
        ("C To Coda | F D.C. al Coda | G", "coda is not marked"),
        ("C To Coda | F D.C. al Coda", "coda is not marked"),
        ("C To Coda | F Fine | G D.C.", "Add al Fine or al Coda"),
        ("C To Coda | F D.C.\nCoda G D.C.", "only once"),
        ("𝄋 C | 𝄋 F D.S.", "second Segno"),
        ("C Fine | 𝄋 F D.S. al Fine", "no bars to go back"),
        ("C | Fine F | G D.C.", "after the last chord"),
        ("C 𝄋 | F D.S.", "before the first chord"),
        ("|: C |1. F Fine :|2. G D.C.", "first ending"),
        ("|: C | F D.C. :|", "never closed"),
        ("C | F | G\n      Fine\nAm D.C.", "which bar"),
        ("C G\nx2\nF", "no bars on its line"),
        ("[Chorus]\nC\n[Chrous]", "Chrous has no bars"),
        ("C | G | [B] F | G", "new line"),
        ("Chorus A\nC G", "unclear"),
        ("Tom: G\nG | D", "unclear whether"),
        ("Chords: C G\n[Verse]\nG C", "unclear whether"),
        ("A A B A\n[A] C | F", "Form:"),
        ("Form: AABA\n[A] C | F\n[B] G", "playing order"),
        ("Key: G | G | D |\nC | D", "line of their own"),
        ("Key: G   G D Em C\nC | D", "line of their own"),
        ("Time: waltz\nC", "not a meter"),
        ("Time: 3/4\nTime: 4/4\nC", "two meters"),
        ("C 3/4 F | G", "before the first chord"),
        ("Fis Cis Dis Hm\nG D", "German"),
        ("Lam Fa Do Sol\nG D", "solfège"),
        ("G D\nthe words of a song\nHm Fis", "German"),
        ("E b | A b7", "Write Eb"),
        ("F B ♭ C", "Write Bb"),
        ("C g am f", "major or minor"),
        ("E A D G B E\nC G", "may be a tuning"),
        ("C G\nthe words of a song\nRepeat twice", "cannot be followed"),
        ("ii V I", "need a key"),
        ("Key: C\n1 4 5\nF G", "mixes numerals"),
        ("Key: C\n1 4 5\n1 8 Foo", "not a numeral"),
        ("Key: C\n1 4\nKey: D\n1 4", "one key"),
        ("|: C |1. F :|3. G", "out of place"),
        ("C / / / F", "need bar lines"),
        ("A\nC | F", "unclear"),
        ("A\nC F\nB\nG Am", "unclear"),
        ("Emma\nC | F", "Title:"),
        ("Go\nC | F", "Title:"),
        ("[C]\n[G]\nF", "no bars"),
        pytest.param("C | " + " # a" * 49_000 + "|", "'#'", id="many comment signs"),
        pytest.param("ﷺ" * 100_000, "200,000", id="expands when normalized"),
        ("Tempo: 900\nC", "400"),
        ("|: C :| x100", "99"),
        ("|: |: |: C :| x99 :| x99 :| x99", "10,000"),
        ("|: " * 5 + "C", "nest"),
        ("C G " * 17 + "|", "32"),
        pytest.param("C " * 10_001, "10,000", id="bars"),
        pytest.param("C" * 200_001, "200,000", id="characters"),
    ],
)
def test_invalid_chart_error_states_cause(text, expected_cause):
    with pytest.raises(UserError, match=expected_cause):
        parse_chart(text)


pitch_classes = st.integers(0, 11)
chords = st.none() | st.builds(
    Chord.from_root, pitch_classes, st.sampled_from(list(CHORD_TYPES)), pitch_classes
)
meters = st.sampled_from([Meter(4, 4), Meter(3, 4), Meter(7, 8), Meter(1, 32)])


@given(st.lists(st.lists(chords, min_size=1, max_size=7), min_size=1, max_size=6), meters)
def test_arbitrary_chords_round_trip_and_fill_their_bars(bars, meter):
    chart = parse_chart("|" + "|".join(" ".join(map(format_chord, bar)) for bar in bars) + "|")
    assert [list(bar.chords) for bar in chart.bars] == bars
    spans = chart.build_spans(meter)
    assert (spans[0].start, spans[-1].end) == (0, len(bars) * meter.bar_ticks)
    for span, next_span in pairwise(spans):
        assert span.end == next_span.start
        assert span.length > 0


CHART_TOKENS = (
    "C,Am7,G/B,B♭Δ,N.C.,|,|:,:|,%,/,-,x2,1.,2.,[A],Verse:,(,),{,},Foo,3/4,𝄋,𝄌,Fine,D.C.,\n"
)


@given(
    st.lists(st.sampled_from(CHART_TOKENS.split(",")), max_size=12).map(" ".join)
    | st.text(max_size=30)
)
def test_arbitrary_text_is_rejected_or_round_trips(text):
    chart = None
    with suppress(UserError):
        chart = parse_chart(text)
    assert chart is None or parse_spans(chart.text) == chart.build_spans(COMMON_TIME)


def test_sections_are_listed_in_playing_order():
    chart = parse_chart("E\n[A] |: C | % :|\n[B] F | G | Am\n[A]")
    assert chart.sections == (
        ("", 0, 1), ("A", 1, 2), ("A", 3, 2), ("B", 5, 3), ("A", 8, 2), ("A", 10, 2),
    )  # fmt: skip


def test_metadata_and_spelling_are_kept():
    chart = parse_chart("Night Bus\nKey - Gb | Tempo - 80 | Time - 3/4\n| Gb - Cb | Db7 - - |")
    assert (chart.title, chart.key_name, chart.bpm, str(chart.meter)) == (
        "Night Bus", "Gb", 80, "3/4",
    )  # fmt: skip
    assert [(span.start, symbol) for span, symbol in chart.build_spelled_spans(chart.meter)] == [
        (0, "Gb"), (960, "Cb"), (1440, "Db7"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    "text", ["C | 2/4 F | 4/4 G", "4/4 C | (2/4) F | (4/4) G", "C |\nTime: 2/4\nF\nTime: 4/4\nG"]
)
def test_short_bar_changes_the_meter(text):
    chart = parse_chart(text)
    assert chart.build_meter_changes(chart.meter) == [(0, (4, 4)), (1920, (2, 4)), (2880, (4, 4))]
    assert parse_chart(chart.text) == chart


CHORD_SHEET = """Low Tide

[Intro] | Am G | F |
[Verse 1]
Am            F
Break the silence, go ahead
C       G
Be a man
[Chorus]
F    G  x2
Oh oh
[Verse 2]
Other words on the same chords
"""


def test_chords_over_lyrics_last_one_bar_each():
    chart = parse_chart(CHORD_SHEET)
    assert chart.text == "Am G | F | Am | F | C | G | F | G | F | G | Am | F | C | G"
    assert [section.label for section in chart.sections] == [
        "Intro", "Verse 1", "Chorus", "Verse 2",
    ]  # fmt: skip
    assert "each chord lasts one bar" in chart.notices[0]


def test_formatted_chart_parses_to_the_same_chart():
    chart = parse_chart("Title: Ebb\nKey: Ebm\nTempo: 72\n[A] Ebm | % | 3/4 Cb / Bb7\n[B] Gb")
    assert parse_chart(format_chart(chart)) == chart


@pytest.mark.parametrize(
    ("text", "semitones", "expected_text"),
    [
        ("Key: C\nC | E7/G# | Bb6/9 | N.C.", 3, "Eb | G7/B | Db6/9 | N.C."),
        ("Gb | Cb | Db7", 1, "G | C | D7"),
        ("Am | E7", -3, "F#m | C#7"),
    ],
)
def test_transposition_spells_chords_in_the_new_key(text, semitones, expected_text):
    assert transpose_chart(parse_chart(text), semitones).text == expected_text
