"""Users' band styles, and the band in rendered files."""

import pytest

import livecomp
from livecomp.errors import UserError
from livecomp.midi.files import read_midi
from livecomp.storage.presets import PresetLibrary, load_preset

STYLE_TEXT = 'bass = ["R-.."]\n[[grooves]]\nhits = { kick = "9..." }\n'


@pytest.fixture
def preset_path(tmp_path):
    (tmp_path / "disco.toml").write_text(STYLE_TEXT)
    (tmp_path / "song.toml").write_text('band = "disco.toml"')
    return tmp_path / "song.toml"


def test_render_plays_user_style_on_general_midi_tracks(preset_path, tmp_path):
    path = tmp_path / "out.mid"
    livecomp.render_melody("C | F | C", preset=preset_path, band=True, generations=0, output=path)
    parts = {part.name: part for part in read_midi(path).parts}
    assert parts["Drums"].channel == 9
    assert [(note.start, note.pitch) for note in parts["Drums"].notes[:8]] == [
        (beat * 480, 36) for beat in range(8)
    ]
    assert [note.pitch % 12 for note in parts["Bass"].notes] == [0] * 4 + [5] * 4 + [0]


def test_edited_style_is_reloaded(preset_path):
    library = PresetLibrary(preset_path)
    preset_path.with_name("disco.toml").write_text('drums = "funk"')
    assert library.poll_files()
    assert len(library.get_requested_entry().band_style.grooves) > 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [('bass = ["Q"]', "bass"), ('drums = "fnuk"', "funk"), ("version = 2", "version")],
)
def test_invalid_style_names_file_and_cause(preset_path, text, expected):
    preset_path.with_name("disco.toml").write_text(text)
    with pytest.raises(UserError, match=f"disco.toml.*{expected}"):
        load_preset(preset_path)


def test_unknown_style_suggests_bundled_name(preset_path):
    preset_path.write_text('band = "swign"')
    with pytest.raises(UserError, match="swing"):
        load_preset(preset_path)
