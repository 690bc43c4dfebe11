import queue
import subprocess
import sys
import time
from pathlib import Path

import mido
import pytest

from livecomp.capture import recorder as recorder_module
from livecomp.capture import take_files
from livecomp.capture.recorder import Recorder
from livecomp.capture.recovery import list_journal_files, recover_recording, recover_takes
from livecomp.capture.take_files import get_takes_directory
from livecomp.errors import UserError
from livecomp.midi.files import read_midi
from livecomp.timing.meter import Meter
from tests.capture.builders import (
    BAR_TICKS,
    build_bars,
    build_meta,
    build_note,
    build_note_on,
    summarize_notes,
)

TIMEOUT_S = 10
RECORDING_SCRIPT = """
import time
from livecomp.capture.recorder import Recorder
from livecomp.engine.events import CaptureEvent
from livecomp.midi_protocol import NOTE_ON
recorder = Recorder(print)
for pitch in (60, 64, 67):
    recorder.add_event(CaptureEvent(0, "Keys", (NOTE_ON, pitch, 90)))
print(recorder.journal_path, flush=True)
time.sleep(60)
"""


def add_events(recorder, events):
    for event in events:
        recorder.add_event(event)


def start_recorder(events, record_path=None):
    notifications = queue.SimpleQueue()
    recorder = Recorder(notifications.put, record_path)
    add_events(recorder, events)
    return recorder, notifications


def record_and_close(events, record_path=None):
    recorder, notifications = start_recorder(events, record_path)
    recorder.close()
    return notifications


def read_pitches(path):
    return [note.pitch for part in read_midi(path).parts for note in part.notes]


def list_takes(pattern="*.mid"):
    return sorted(get_takes_directory().glob(pattern))


def test_last_bars_are_saved_as_type_1_file_from_a_bar_line():
    events = [build_meta(0, Meter(4, 4)), build_meta(0, 96.0), *build_bars(0, 12)]
    recorder, notifications = start_recorder(events + build_note(11 * BAR_TICKS, 480, 48, "Keys"))
    recorder.save_last_bars()
    recorder.close()
    (path,) = list_takes()
    assert path.name.startswith("bars-")
    assert str(path) in notifications.get_nowait()
    file, score = mido.MidiFile(path), read_midi(path)
    assert (file.type, file.ticks_per_beat) == (1, 480)
    assert [track.name for track in file.tracks[1:]] == ["Lead", "Keys"]
    expected_notes = [(bar * BAR_TICKS, bar + 4) for bar in range(8)]
    assert [(note.start, note.pitch) for note in score.parts[0].notes] == expected_notes
    assert (score.bpm, score.markers[0]) == (96, (0, "C4"))


def test_empty_take_is_not_saved():
    recorder, notifications = start_recorder([])
    recorder.save_whole_take()
    assert "nothing to save" in notifications.get(timeout=TIMEOUT_S)
    recorder.close()
    assert list_takes("**/*.mid") == []


def test_takes_saved_in_same_second_get_distinct_names(monkeypatch):
    monkeypatch.setattr(recorder_module, "format_current_time", lambda: "now")
    recorder, notifications = start_recorder([])
    for bar in range(3):
        add_events(recorder, build_bars(bar, bar + 1))
        recorder.save_whole_take()
        notifications.get(timeout=TIMEOUT_S)
    recorder.close()
    assert {path.name: read_pitches(path) for path in list_takes("**/*.mid")} == {
        "take-now.mid": [0],
        "take-now-2.mid": [0, 1],
        "take-now-3.mid": [0, 1, 2],
    }
    assert list_journal_files() == []


def test_recording_to_existing_path_keeps_earlier_file(tmp_path):
    path = tmp_path / "gig.mid"
    for events in (build_note(0, 9, 60), build_note(0, 9, 62), []):
        record_and_close(events, path)
    assert (read_pitches(path), read_pitches(tmp_path / "gig-earlier.mid")) == ([62], [60])


@pytest.mark.parametrize("name", ["", "missing/gig.mid"])
def test_unwritable_record_path_is_rejected_at_start(tmp_path, name):
    with pytest.raises(UserError, match="Cannot write"):
        Recorder(print, tmp_path / name)


def test_take_goes_to_takes_directory_if_record_directory_disappears(tmp_path):
    path = tmp_path / "usb" / "gig.mid"
    path.parent.mkdir()
    recorder, _ = start_recorder(build_note(0, 9, 60), path)
    path.parent.rmdir()
    recorder.close()
    assert list(map(read_pitches, list_takes())) == [[60]]


def test_restarted_engine_continues_at_next_bar_line(tmp_path):
    events = [build_meta(0, Meter(3, 4)), build_note_on(0, 60, channel=5), build_meta(1500, "G")]
    recorder, _ = start_recorder(events, tmp_path / "take.mid")
    recorder.handle_engine_restart()
    add_events(recorder, [build_meta(0, Meter(3, 4)), *build_note(0, 100, 62)])
    recorder.close()
    lead = read_midi(tmp_path / "take.mid").parts[0]
    assert summarize_notes(lead) == [(0, 1620, 60), (2880, 100, 62)]


def test_last_note_before_restart_is_not_merged_with_next(tmp_path):
    recorder, _ = start_recorder([build_note_on(0, 60)], tmp_path / "take.mid")
    recorder.handle_engine_restart()
    add_events(recorder, build_note(0, 100, 60))
    recorder.close()
    lead = read_midi(tmp_path / "take.mid").parts[0]
    assert summarize_notes(lead) == [(0, 120, 60), (1920, 100, 60)]


def test_unsaved_takes_are_limited_by_size_and_renamed_files_are_not_deleted(monkeypatch):
    for _ in range(12):
        record_and_close(build_note(0, 9, 50))
    paths = list_takes("unsaved/unsaved-*")
    assert len(paths) == 12
    monkeypatch.setattr(take_files, "MAX_UNSAVED_BYTES", 2 * paths[0].stat().st_size)
    renamed_path = get_takes_directory() / "unsaved" / "good one.mid"
    renamed_path.touch()
    for pitch in range(60, 64):
        record_and_close(build_note(0, 9, pitch))
        time.sleep(0.02)  # for distinct modification times
    assert sorted(map(read_pitches, list_takes("unsaved/unsaved-*"))) == [[62], [63]]
    assert renamed_path.exists()


def test_long_unsaved_take_is_written_silently_at_next_start(monkeypatch):
    monkeypatch.setattr(recorder_module, "MAX_NOTES_SAVED_ON_EXIT", 2)
    record_and_close(build_bars(0, 3))
    assert list_takes("**/*.mid") == []
    notifications = record_and_close([])
    assert list(map(read_pitches, list_takes("unsaved/*"))) == [[0, 1, 2]]
    assert notifications.empty()


def test_take_that_cannot_be_written_is_recovered_from_its_journal(home):
    home.mkdir()
    get_takes_directory().write_text("a file, not a directory")
    recorder, notifications = start_recorder(build_note(0, 9, 60))
    recorder.save_whole_take()
    message = notifications.get(timeout=TIMEOUT_S)
    assert message.startswith("Cannot") and str(get_takes_directory()) in message
    recorder.close()
    get_takes_directory().unlink()
    recover_takes(notifications.put)
    assert list(map(read_pitches, list_takes("recovered-*"))) == [[60]]


@pytest.fixture
def killed_journal_path():
    """The journal of a killed process. Recovery must ignore it while the process is alive."""
    notifications = []
    command = [sys.executable, "-c", RECORDING_SCRIPT]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            path = Path(process.stdout.readline().decode().strip())
            time.sleep(1)  # several flush intervals
            recover_takes(notifications.append)
            assert (notifications, list_takes()) == ([], [])
        finally:
            process.kill()
    return path


def test_take_of_killed_process_is_recovered(killed_journal_path):
    notifications = []
    recover_takes(notifications.append)
    (path,) = list_takes("recovered-*")
    assert str(path) in notifications[0]
    assert read_pitches(path) == [60, 64, 67]
    assert list(killed_journal_path.parent.iterdir()) == []


def test_recording_of_killed_process_is_written_to_its_path(killed_journal_path, tmp_path):
    recover_recording(killed_journal_path, tmp_path / "gig.mid")
    assert read_pitches(tmp_path / "gig.mid") == [60, 64, 67]
    assert list(killed_journal_path.parent.iterdir()) == []
