import pytest

from livecomp.config.device_settings import DeviceSettings
from livecomp.config.midi_mapping import MidiMapping
from livecomp.config.preset import Preset
from livecomp.engine.commands.types import (
    ReplacePresetLibrary,
    ResetRatings,
    SelectPreset,
    UndoRating,
)
from livecomp.engine.events import MappingsChanged, RatingAdded
from livecomp.errors import UserError
from livecomp.melody.request import ChordWindow, Rating
from livecomp.runtime.error_log import write_crash_log
from livecomp.runtime.ipc.engine_messages import StorePreset
from livecomp.runtime.ipc.messages import ReloadModel
from livecomp.runtime.storage_service import StorageService
from livecomp.storage.settings import (
    Settings,
    load_mappings,
    load_settings,
    save_mappings,
    save_settings,
)
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.pitch import Note
from livecomp.theory.scale import analyze_spans
from livecomp.timing.meter import COMMON_TIME

HARMONY = tuple(analyze_spans(parse_chart("C").build_spans(COMMON_TIME)))
RATING = Rating(ChordWindow(COMMON_TIME, 1, HARMONY), (Note(0, 480, 60),), 7)


@pytest.fixture
def notifications():
    return []


@pytest.fixture
def service(notifications):
    return StorageService(None, notifications.append)


def test_first_run_ends_when_completed(service):
    assert service.is_first_run
    service.complete_first_run()
    assert not StorageService(None, print).is_first_run


def test_last_preset_is_restored_unless_another_is_requested(service):
    service.save_preset_name("jazz")
    assert StorageService(None, print).active_entry.name == "jazz"
    assert StorageService("folk", print).active_entry.name == "folk"


def test_missing_last_preset_falls_back_to_default(notifications):
    save_settings(Settings(preset_name="deleted"))
    assert StorageService(None, notifications.append).active_entry.name == "pop"
    assert "deleted" in notifications[0]


def test_missing_requested_preset_raises():
    with pytest.raises(UserError, match="jazz"):
        StorageService("jaz", print)


@pytest.mark.parametrize("name", ["settings.toml", "mappings.toml"])
def test_damaged_file_is_reported_and_left_unchanged(home, notifications, name):
    home.mkdir()
    (home / name).write_text("not = = toml")
    service = StorageService(None, notifications.append)
    assert name in notifications[0]
    service.save_preset_name("jazz")
    service.handle_request(MappingsChanged(()))
    assert (home / name).read_text() == "not = = toml"


def test_only_changed_settings_are_merged_into_file(service):
    save_settings(Settings(device_settings=DeviceSettings(split=60)))  # by another process
    service.save_changed_settings(DeviceSettings(thru=True), DeviceSettings(thru=True, click=True))
    assert load_settings().device_settings == DeviceSettings(split=60, click=True)


def test_mappings_are_saved_and_kept_for_a_restart(service):
    mappings = (MidiMapping("control", 1, 20, "density"),)
    assert service.handle_request(MappingsChanged(mappings)) == []
    assert service.mappings == load_mappings() == mappings


def test_each_rating_change_reloads_ratings(service):
    model_file = service.active_entry.model_file
    for request, expected_count in [
        (RatingAdded(model_file, RATING), 1),
        (ResetRatings(), 0),
        (UndoRating(), 1),
    ]:
        assert service.handle_request(request) == [ReloadModel(model_file, "ratings")]
        assert service.rating_count == expected_count


def test_rating_count_follows_active_preset(service):
    service.handle_request(RatingAdded(service.active_entry.model_file, RATING))
    service.set_active_preset("jazz")
    assert service.rating_count == 0


def test_saved_preset_is_added_to_library_and_then_selected(service):
    library_update, selection = service.handle_request(StorePreset("mine", Preset(tempo=77)))
    assert selection == SelectPreset("mine")
    (entry,) = [entry for entry in library_update.entries if entry.name == "mine"]
    assert entry.preset.tempo == 77


def test_poll_reports_changes_and_each_error_once(service, notifications, home):
    assert service.poll_presets() == []
    (home / "presets").mkdir(parents=True)
    (home / "presets" / "broken.toml").write_text("tempo = 'fast'")
    service.poll_presets()
    (home / "presets" / "new.toml").write_text("tempo = 80")
    assert service.poll_presets() == [ReplacePresetLibrary(service.preset_entries)]
    assert "new" in [entry.name for entry in service.preset_entries]
    assert ["broken.toml" in text for text in notifications] == [True]


def test_program_number_of_new_preset_is_stored(service, home):
    service.handle_request(StorePreset("mine", Preset()))
    assert "mine" in (home / "preset-numbers.toml").read_text()


def test_crash_log_is_written_to_data_directory(home):
    assert str(home / "last-fault.txt") in write_crash_log("Traceback\nKeyError: 1")
    assert (home / "last-fault.txt").read_text() == "Traceback\nKeyError: 1"


def test_unwritable_crash_log_gives_last_line(home):
    home.write_text("a file, not a directory")
    assert write_crash_log("Traceback\nKeyError: 1") == "KeyError: 1"


def test_mappings_learned_by_two_copies_are_all_kept(service):
    other_service = StorageService(None, print)
    first, second, third = (MidiMapping("control", 1, number, "freeze") for number in (20, 21, 22))
    service.handle_request(MappingsChanged((first,)))
    other_service.handle_request(MappingsChanged((second,)))
    assert load_mappings() == (first, second)
    service.handle_request(MappingsChanged((third,)))
    assert load_mappings() == (second, third)


def test_mappings_file_repaired_during_a_session_is_kept(home):
    home.mkdir()
    (home / "mappings.toml").write_text("[[mapping")
    service = StorageService(None, print)
    first, second, stored = (MidiMapping("note", 1, number, "freeze") for number in (20, 21, 22))
    service.handle_request(MappingsChanged((first,)))
    (home / "mappings.toml").unlink()
    save_mappings([stored])
    service.handle_request(MappingsChanged((first, second)))
    assert load_mappings() == (stored, first, second)
