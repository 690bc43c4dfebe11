import sqlite3
from contextlib import closing

import pytest

from livecomp.capture import journal as journal_module
from livecomp.capture.journal import Journal, downsample_events
from livecomp.capture.recovery import claim_journal, list_journal_files
from livecomp.capture.score_builder import build_score
from livecomp.capture.trimming import trim_take
from livecomp.errors import UserError
from livecomp.midi_protocol import EXPRESSION, SUSTAIN
from livecomp.timing.meter import Meter
from tests.capture.builders import BAR_TICKS, build_bars, build_control, build_meta, build_note_on

OPENING_EVENTS = [build_meta(0, Meter(2, 2)), build_meta(0, 77.0), build_note_on(0, 30, "Keys")]


@pytest.fixture
def journal():
    journal = Journal()
    yield journal
    journal.close("kept")


@pytest.fixture
def set_disk_full(monkeypatch):
    """Return a function that limits, or stops limiting, the size of the journal's database."""
    connections, connect = [], sqlite3.connect

    def record_connection(*args, **kwargs):
        connections.append(connect(*args, **kwargs))
        return connections[-1]

    monkeypatch.setattr(sqlite3, "connect", record_connection)
    return lambda is_full: connections[0].execute(
        f"PRAGMA max_page_count={1 if is_full else 10**6}"
    )


def write_bars(journal, start_bar, stop_bar):
    """Write one batch per bar, and return the error messages."""
    results = [journal.write(build_bars(bar, bar + 1)) for bar in range(start_bar, stop_bar)]
    return [message for message in results if message]


def test_slice_of_last_bars_reads_few_rows_and_matches_whole_take(journal):
    journal.write(OPENING_EVENTS)
    write_bars(journal, 0, 900)
    expected = build_score(OPENING_EVENTS + build_bars(0, 900))
    assert journal.read_slice().decode_score() == trim_take(expected)
    assert journal.read_slice(8).decode_score() == trim_take(expected, 8)
    assert len(journal.read_slice(8).rows) < 150


def test_downsampling_keeps_last_value_of_each_controller():
    events = [build_control(index // 30, index % 60, index % 128) for index in range(3000)]
    kept = downsample_events(events)
    assert len(kept) == 6
    assert kept[-1] == [event for event in events if event.payload[1] == EXPRESSION][-1]


def test_downsampling_keeps_quick_pedal_change():
    events = [build_control(0, SUSTAIN, value) for value in (90, 40, 0, 70, 127)]
    assert [event.payload[2] for event in downsample_events(events)] == [0, 127]


def test_oldest_rows_are_deleted_above_size_limit(journal, monkeypatch):
    monkeypatch.setattr(journal_module, "MAX_JOURNAL_BYTES", 40_000)
    journal.write(OPENING_EVENTS)
    write_bars(journal, 0, 3000)
    score = journal.read_slice().decode_score()
    assert not journal.is_complete
    assert journal.path.stat().st_size < 60_000
    assert 100 < len(score.parts[0].notes) < 1000
    assert score.markers[-1][1] == "C2999"
    assert (score.tempos, score.meters) == (((0, 77),), ((0, Meter(2, 2)),))


def test_full_disk_is_reported_once_and_buffered_rows_are_written_later(journal, set_disk_full):
    write_bars(journal, 0, 1)
    set_disk_full(True)
    (message,) = write_bars(journal, 1, 400)
    assert "full" in message
    assert len(journal.read_slice().decode_score().parts[0].notes) == 400
    set_disk_full(False)
    journal.write([])
    journal.close("failed")
    with claim_journal(journal.path) as take:
        assert take.score == trim_take(build_score(build_bars(0, 400)))


def test_buffer_is_bounded_on_full_disk_and_no_note_spans_the_gap(
    journal, set_disk_full, monkeypatch
):
    monkeypatch.setattr(journal_module, "MAX_UNWRITTEN_BYTES", 50_000)
    journal.write(OPENING_EVENTS)
    set_disk_full(True)
    write_bars(journal, 0, 300)
    journal.write([build_note_on(300 * BAR_TICKS, 30, "Keys", velocity=0)])
    write_bars(journal, 300, 2000)
    lead, keys = journal.read_slice().decode_score().parts
    assert len(lead.notes) < 400
    assert lead.notes[-1].start == 1999 * BAR_TICKS
    assert max(note.end for note in keys.notes) <= 300 * BAR_TICKS


def test_events_stay_in_memory_if_directory_cannot_be_created(journal, home):
    home.write_text("a file, not a directory")
    assert len(write_bars(journal, 0, 5)) == 1
    assert len(journal.read_slice(2).decode_score().parts[0].notes) == 2


def test_open_journal_cannot_be_claimed_and_stays_writable(journal):
    write_bars(journal, 0, 2)
    with claim_journal(journal.path) as take:
        assert take is None
    assert write_bars(journal, 2, 3) == []


def test_journal_is_claimed_once_and_deleted_only_if_block_succeeds(journal):
    write_bars(journal, 0, 3)
    journal.close("unsaved")
    with pytest.raises(UserError), claim_journal(journal.path):
        raise UserError("disk full")
    with claim_journal(journal.path) as take, claim_journal(journal.path) as second_take:
        assert (take.has_crashed, len(take.score.markers), second_take) == (False, 3, None)
    assert list_journal_files() == []


def test_journal_of_later_version_is_rejected_and_kept(journal):
    write_bars(journal, 0, 2)
    journal.close("failed")
    with closing(sqlite3.connect(journal.path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(UserError, match="version 2"), claim_journal(journal.path):
        pass
    assert journal.path.exists()


def test_damaged_journal_is_rejected_and_kept(journal):
    journal.path.parent.mkdir(parents=True)
    journal.path.write_bytes(b"junk" * 999)
    with pytest.raises(UserError, match="cannot be read"), claim_journal(journal.path):
        pass
    assert journal.path.read_bytes() == b"junk" * 999


@pytest.mark.parametrize("damaged_value", [b"\x93\xc1", None, "text"])
def test_rows_before_a_damaged_row_are_recovered(journal, damaged_value):
    for bar in range(3):
        journal.write(build_bars(bar, bar + 1))
    journal.close("failed")
    with closing(sqlite3.connect(journal.path)) as connection, connection:
        connection.execute("UPDATE batches SET events = ? WHERE id = 3", (damaged_value,))
    with claim_journal(journal.path) as take:
        assert take.is_damaged
        assert [note.pitch for note in take.score.parts[0].notes] == [0, 1]
