import pytest

from livecomp.errors import UserError
from livecomp.storage.presets import PresetLibrary, load_preset
from livecomp.theory.key import Key


def test_chart_path_is_relative_to_the_preset_and_is_reloaded(tmp_path):
    (tmp_path / "tune.txt").write_text("Tempo: 77\n1 4 5")
    (tmp_path / "gig.toml").write_text('chart = "tune.txt"\nkey = "D"\nmeter = "3/4"')
    library = PresetLibrary(tmp_path / "gig.toml")
    entry = library.get_requested_entry()
    assert (entry.song.chart.text, entry.song.meter, entry.song.key) == (
        "D | G | A",
        (3, 4),
        Key(2),
    )
    assert entry.preset.tempo == 77
    (tmp_path / "tune.txt").write_text("1 6m")
    assert library.poll_files()
    assert library.get_requested_entry().song.chart.text == "D | Bm"


@pytest.mark.parametrize("name", ["chart", "meter", "key"])
def test_invalid_value_error_names_the_key(tmp_path, name):
    (tmp_path / "gig.toml").write_text(f'{name} = "missing.txt"')
    with pytest.raises(UserError, match=rf"gig\.toml: `{name}` cannot be read"):
        load_preset(tmp_path / "gig.toml")
