"""Kept phrases on disk, and their export."""

from xml.etree.ElementTree import parse

import pytest

from livecomp.engine.commands.types import ExportPhrase, RenamePhrase
from livecomp.engine.events import PhraseKept
from livecomp.engine.melody.kept_phrase import KeptPhrase
from livecomp.engine.melody.segment import MelodySegment
from livecomp.errors import UserError
from livecomp.runtime.phrase_service import PhraseService
from livecomp.storage.kept_phrases import (
    get_phrases_directory,
    list_kept_phrases,
    load_kept_phrase,
    rename_kept_phrase,
    save_kept_phrase,
)
from livecomp.theory.chord import AnalyzedChordSpan
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.theory.symbols import parse_chord
from livecomp.timing.meter import Meter

KEY = Key.parse("A minor")
HARMONY = (
    AnalyzedChordSpan(0, 960, parse_chord("Am7/G"), KEY, 2741),
    AnalyzedChordSpan(960, 480, None, KEY, 2741),
)
SEGMENT = MelodySegment(1440, (Note(0, 240, 69), Note(240, 720, 72, 90)), HARMONY)
PHRASE = KeptPhrase("hook", SEGMENT, Meter(3, 4), 96.5, 0.5)
VERSION_1_TEXT = """
version = 1
meter = "3/4"
bars = 1
tempo = 96.5
swing = 0.5
notes = [[0, 240, 69, 80], [240, 720, 72, 90]]
chords = [
    { start = 0, symbol = "Am7/G", key = "A minor", scale = 2741 },
    { start = 960, symbol = "N.C.", key = "A minor", scale = 2741 },
]
"""


def write_phrase_file(text):
    get_phrases_directory().mkdir(parents=True, exist_ok=True)
    (get_phrases_directory() / "hook.toml").write_text(text)


def test_version_1_file_opens():
    write_phrase_file(VERSION_1_TEXT)
    assert load_kept_phrase("HOOK") == PHRASE


def test_saving_and_renaming_never_replace_a_phrase():
    assert [save_kept_phrase(PHRASE), save_kept_phrase(PHRASE)] == ["phrase 1", "phrase 2"]
    rename_kept_phrase("phrase 1", "hook")
    with pytest.raises(UserError, match="already"):
        rename_kept_phrase("phrase 2", "Hook")
    assert load_kept_phrase("hook") == PHRASE


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("version = 1", "version = 2", "Upgrade"),
        ("[240, 720", "[1440, 720", "below 1440"),
        ("72, 90", "200, 90", "127"),
        ("Am7/G", "Hm", "not a chord"),
    ],
)
def test_invalid_file_is_reported_and_the_others_are_listed(old, new, expected):
    write_phrase_file(VERSION_1_TEXT.replace(old, new))
    save_kept_phrase(PHRASE)
    errors = []
    assert [phrase.name for phrase in list_kept_phrases(errors.append)] == ["phrase 1"]
    assert "hook.toml" in errors[0] and expected in errors[0]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("../../up", "up"),
        ("[bold]A & 夜 $(x)", "[bold]A & 夜 $(x)"),
        ("CON", "CON_"),
        ("a\x1bb", "a b"),
    ],
)
def test_name_stays_text_in_the_list_the_file_name_and_the_score(name, expected, home):
    service = PhraseService(print)
    service.handle_request(PhraseKept(PHRASE))
    service.handle_request(RenamePhrase("phrase 1", name))
    service.handle_request(ExportPhrase(expected, ".musicxml"))
    assert [phrase.name for phrase in service.phrases] == [expected]
    sheet = parse(home / "takes" / f"{expected}.musicxml")
    assert (sheet.findtext(".//work-title"), sheet.findtext(".//words")) == (expected, "Swing")
