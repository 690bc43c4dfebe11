import json
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from livecomp import filesystem
from livecomp.errors import UserError
from livecomp.melody.request import ChordWindow, Rating
from livecomp.storage import ratings
from livecomp.storage.ratings import RatingLog, get_ratings_path
from livecomp.theory.chord import AnalyzedChordSpan, Chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter

MODEL_FILE = "model.npz"
SPAN = AnalyzedChordSpan(0, 1440, Chord.from_root(9, "m7", 7), Key(9, True), 0xAB5)
WINDOW = ChordWindow(Meter(3, 4), 1, (SPAN,), Chord.from_root(2))


def build_rating(score):
    return Rating(WINDOW, (Note(0, 480, 69, 80), Note(480, 960, 72, 90)), score)


def load_scores():
    return [rating.score for rating in RatingLog(MODEL_FILE).ratings]


def test_rating_round_trips_with_its_melody():
    RatingLog(MODEL_FILE).add_rating(build_rating(7))
    assert RatingLog(MODEL_FILE).ratings == (build_rating(7),)


def test_undo_on_empty_log_returns_none():
    assert RatingLog(MODEL_FILE).undo_last() is None


def test_undo_removes_last_rating():
    log = RatingLog(MODEL_FILE)
    for score in (1, 2, 3):
        log.add_rating(build_rating(score))
    assert log.undo_last() == "rating"
    assert load_scores() == [1, 2]


def test_reset_can_be_undone_after_restart():
    log = RatingLog(MODEL_FILE)
    for score in (1, 2):
        log.add_rating(build_rating(score))
    log.reset_ratings()
    log.reset_ratings()  # writes nothing, so one undo is enough
    log.add_rating(build_rating(4))
    assert load_scores() == [4]
    assert [RatingLog(MODEL_FILE).undo_last() for _ in range(2)] == ["rating", "reset"]
    assert load_scores() == [1, 2]


def test_concurrent_instances_keep_all_ratings_and_undo_their_own():
    def add_ratings(log, score):
        for _ in range(30):
            log.add_rating(build_rating(score))

    first_log, second_log = RatingLog(MODEL_FILE), RatingLog(MODEL_FILE)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(add_ratings, (first_log, second_log), (1, 2)))
    second_log.add_rating(build_rating(3))
    first_log.undo_last()
    assert sorted(load_scores()) == [1] * 29 + [2] * 30 + [3]


def test_ratings_path_of_named_style_is_its_name(bundled_directory, home):
    assert get_ratings_path(bundled_directory / "models/styles/pop.npz").name == "pop.jsonl"
    assert get_ratings_path(home / "models/Mine.npz").name == "mine.jsonl"


def test_ratings_path_of_external_model_depends_on_directory(tmp_path):
    names = {get_ratings_path(tmp_path / directory / "pop.npz").name for directory in ("a", "b")}
    assert len(names - {"pop.jsonl"}) == 2


@pytest.mark.parametrize(
    ("valid_text", "invalid_text", "expected_message"),
    [
        ('"score":5', '"score":11', "Expected `float` <= 10.0 - at `$.rating.score`"),
        ('"version":1', '"version":2', "reads version 1"),
        ("[3,4]", "[3,0]", "playable meter"),
        ("480,69", '480,"A"', "Expected `int`, got `str` - at `$.rating.notes[0][2]`"),
        ("480,69", "480,690", "pitches from 0 to 127"),
        ("}}\n", "", "truncated"),
    ],
)
def test_invalid_line_is_reported_skipped_and_preserved(valid_text, invalid_text, expected_message):
    log = RatingLog(MODEL_FILE)
    log.add_rating(build_rating(5))
    line = log.path.read_text()
    content = line + line.replace(valid_text, invalid_text)
    log.path.write_text(content)

    log = RatingLog(MODEL_FILE)
    assert "line 2" in log.error
    assert expected_message in log.error
    log.add_rating(build_rating(6))
    assert load_scores() == [5, 6]
    assert log.path.read_text().startswith(content)


def test_log_accepts_bom_crlf_and_blank_lines():
    log = RatingLog(MODEL_FILE)
    log.add_rating(build_rating(5))
    log.path.write_bytes(b"\xef\xbb\xbf" + log.path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert (load_scores(), RatingLog(MODEL_FILE).error) == ([5], None)


def test_add_rating_rejects_nan_score():
    with pytest.raises(UserError, match="score"):
        RatingLog(MODEL_FILE).add_rating(build_rating(float("nan")))


def test_append_waits_for_the_lock_of_another_instance(monkeypatch):
    monkeypatch.setattr(filesystem, "LOCK_TIMEOUT_S", 0.05)
    log = RatingLog(MODEL_FILE)
    log.add_rating(build_rating(1))
    with filesystem.lock_file(log.path), pytest.raises(UserError, match="another livecomp"):
        log.add_rating(build_rating(2))
    log.add_rating(build_rating(3))
    assert load_scores() == [1, 3]


def test_only_the_active_ratings_of_a_long_log_are_decoded(monkeypatch):
    log = RatingLog(MODEL_FILE)
    log.add_rating(build_rating(5))
    entry = json.loads(log.path.read_text())
    log.path.write_text("".join(json.dumps(entry | {"id": str(n)}) + "\n" for n in range(5000)))
    decode_entry = Mock(wraps=ratings._decode_entry)
    monkeypatch.setattr(ratings, "_decode_entry", decode_entry)
    log = RatingLog(MODEL_FILE)
    assert len(log.ratings) == decode_entry.call_count == ratings.MAX_ACTIVE_RATINGS
    assert log.error is None
